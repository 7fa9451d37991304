#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "compile/compile.h"
#include "plan/workspace.h"

namespace runnel {

// The plans of one signature. Thread-safe.
//
// The first few sets of feed shapes each get a plan of their own. Others share a plan that leaves
// the varying dimensions to run time, until one of them turns up often enough to deserve its own.
class PlanCache {
 public:
  using Feeds = std::span<const Tensor* const>;

  struct Entry {
    Entry(std::vector<FeedFact> facts, Compiled compiled);

    bool Accepts(Feeds feeds) const;
    bool IsCurrent() const;

    const std::vector<FeedFact> facts;
    const std::vector<Assumption> assumptions;
    const bool exact;
    Runner runner;
  };

  // The use of one workspace.
  struct Lease {
    std::shared_ptr<Entry> entry;
    std::unique_ptr<Workspace> workspace;
  };

  PlanCache(const Graph& graph, Environment& environment, Signature signature);
  PlanCache(const PlanCache&) = delete;
  PlanCache& operator=(const PlanCache&) = delete;
  ~PlanCache();

  const Signature& signature() const { return signature_; }

  std::unique_ptr<Lease> Acquire(Feeds feeds);
  // After a run that did not throw.
  void Release(std::unique_ptr<Lease> lease);

 private:
  std::shared_ptr<Entry> Find(Feeds feeds);
  std::vector<FeedFact> FactsOf(Feeds feeds) const;
  bool IsFrequent(const std::vector<FeedFact>& facts);
  std::shared_ptr<Entry> Add(std::vector<FeedFact> facts);

  const Graph& graph_;
  Environment& environment_;
  const Signature signature_;

  // The last lease that was released. A caller who repeats a call takes it back without a lock.
  std::atomic<Lease*> parked_ = nullptr;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Entry>> entries_;  // The most recently used first.
  std::deque<size_t> recent_misses_;             // Hashes of shapes.
};

}  // namespace runnel
