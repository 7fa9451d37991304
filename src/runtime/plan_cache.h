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

// Whether a run may keep the memory of its feeds, in a result or a variable.
enum class Passing : uint8_t { kBorrow, kShare };

std::vector<const Tensor*> PointersTo(std::span<const Tensor> tensors);
std::vector<DType> DTypesOf(std::span<const Port> ports);
// What a plan that is made for this feed takes for granted.
FeedFact FactOf(const Tensor& feed);
// Throws unless the port can be fed with the tensor.
void CheckFeed(const Port& port, const Tensor& feed);
[[noreturn]] void FailDead(const std::string& name);

// The plans of one program: what sessions, partial runs, functions and eager ops all run.
// Thread-safe.
//
// The first few sets of feed shapes each get a plan of their own. Others share a plan that leaves
// the varying dimensions to run time, until one of them turns up often enough to deserve its own.
// On a GPU, which needs all shapes, every set gets its own.
class PlanCache {
 public:
  using Feeds = std::span<const Tensor* const>;

  PlanCache(Program program, Environment& environment);
  PlanCache(const PlanCache&) = delete;
  PlanCache& operator=(const PlanCache&) = delete;
  ~PlanCache();

  const Program& program() const { return program_; }

  // Hands over each fetch in turn, within a RunScope. It may share its memory; a dead one is empty.
  void Run(Feeds feeds, Passing passing, FunctionRef<void(size_t, Tensor&&)> receive);
  // Makes sure that these feeds have a plan of their own. Returns the shapes of its results.
  std::vector<Shape> Prepare(Feeds feeds);

 private:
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

  std::unique_ptr<Lease> Acquire(Feeds feeds, bool insist);
  // After a run that did not throw.
  void Release(std::unique_ptr<Lease> lease);

  std::shared_ptr<Entry> Find(Feeds feeds, bool insist);
  std::vector<FeedFact> FactsOf(Feeds feeds) const;
  bool IsFrequent(const std::vector<FeedFact>& facts);
  std::shared_ptr<Entry> Add(std::vector<FeedFact> facts);

  const Program program_;
  Environment& environment_;

  // The last lease that was released. A caller who repeats a call takes it back without a lock.
  std::atomic<Lease*> parked_ = nullptr;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Entry>> entries_;  // The most recently used first.
  std::deque<size_t> recent_misses_;             // Hashes of shapes.
};

}  // namespace runnel
