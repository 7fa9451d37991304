#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/plan_cache.h"
#include "runtime/request.h"

namespace runnel {

// A session's partial runs. Thread-safe.
//
// Each call is an ordinary plan. Besides the caller's fetches it returns the values that later
// calls may need, and those are fed to them. The calls that have been made so far lead, through a
// tree of stages, to the plan for the next, so a sequence that repeats compiles nothing.
class PartialRuns {
 public:
  PartialRuns(std::shared_ptr<const Graph> graph, Environment& environment);
  ~PartialRuns();

  // Returns the handle.
  std::string Begin(const Signature& whole);
  void Continue(std::string_view handle, const Session::Request& request,
                Session::Receiver receive);
  void End(std::string_view handle, bool only_if_begun = false);
  void EndAll();

 private:
  struct Stage;
  class Setup;
  struct Run;

  const std::shared_ptr<const Graph> graph_;
  Environment& environment_;
  std::mutex mutex_;
  std::map<Signature, std::shared_ptr<Setup>> setups_;
  uint64_t revision_ = 0;  // Of the graph, when the setups were made.
  std::map<std::string, std::shared_ptr<Run>, std::less<>> runs_;
  uint64_t begun_ = 0;
};

}  // namespace runnel
