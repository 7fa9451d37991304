#include "runtime/plan_cache.h"

#include <algorithm>

#include "runtime/tasks.h"

namespace runnel {
namespace {

constexpr size_t kPlansAtFirstSight = 4;
constexpr size_t kMostPlans = 16;
// Shapes get their own plan once they are this many of the last misses.
constexpr size_t kMissesRemembered = 32;
constexpr int kMissesToDeservePlan = 8;

}  // namespace

std::vector<const Tensor*> PointersTo(std::span<const Tensor> tensors) {
  std::vector<const Tensor*> pointers(tensors.size());
  std::ranges::transform(tensors, pointers.begin(), [](const Tensor& tensor) { return &tensor; });
  return pointers;
}

std::vector<DType> DTypesOf(std::span<const Port> ports) {
  std::vector<DType> dtypes;
  for (const Port& port : ports) dtypes.push_back(RemoveRef(port.dtype()));
  return dtypes;
}

void CheckFeed(const Port& port, const Tensor& feed) {
  const DType expected = RemoveRef(port.dtype());
  if (feed && (expected == feed.dtype() || expected == DType::kInvalid)) return;
  Fail(Code::kInvalidArgument, "expected '{}' to be fed with {}, got {}", port.name(), expected,
       feed ? ToString(feed.dtype()) : "an empty tensor");
}

void FailDead(const std::string& name) {
  Fail(Code::kInvalidArgument, "'{}' has no value: it is on a branch that was not taken", name);
}

PlanCache::Entry::Entry(std::vector<FeedFact> facts, Compiled compiled)
    : facts(std::move(facts)),
      assumptions(std::move(compiled.assumptions)),
      exact(std::ranges::all_of(this->facts,
                                [](const FeedFact& fact) { return fact.shape.known(); })),
      runner(std::move(compiled.plan)) {}

bool PlanCache::Entry::Accepts(Feeds feeds) const {
  for (size_t i = 0; i < feeds.size(); ++i) {
    const FeedFact& fact = facts[i];
    const Tensor& feed = *feeds[i];
    if (fact.dtype != feed.dtype() || fact.on_gpu != (feed && feed.on_gpu()) ||
        !(exact ? fact.shape == feed.shape() : fact.shape.CompatibleWith(feed.shape())))
      return false;
    if (fact.value && fact.value != feed) return false;
  }
  return true;
}

bool PlanCache::Entry::IsCurrent() const {
  return std::ranges::all_of(assumptions, &Assumption::Holds);
}

PlanCache::PlanCache(Program program, Environment& environment)
    : program_(std::move(program)), environment_(environment) {}

PlanCache::~PlanCache() { delete parked_.load(); }

void PlanCache::Run(Feeds feeds, Passing passing, FunctionRef<void(size_t, Tensor&&)> receive) try {
  std::unique_ptr<Lease> lease = Acquire(feeds, false);
  Workspace& workspace = *lease->workspace;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (passing == Passing::kShare) {
      workspace.parameter(i) = *feeds[i];
    } else {
      workspace.parameter(i).Borrow(*feeds[i]);
    }
  }
  workspace.RunWatched();
  for (size_t i = 0, next = 0; i < program_.signature.fetches.size(); ++i) {
    const bool alive = !program_.allow_dead || *workspace.TakeResult(next++).data<bool>();
    Tensor result = workspace.TakeResult(next++);
    if (!alive) result.Reset();
    receive(i, std::move(result));
  }
  Release(std::move(lease));
} catch (...) {
  if (environment_.job) ReportFailure(*environment_.job, program_, CurrentStatus());
  throw;
}

std::vector<Shape> PlanCache::Prepare(Feeds feeds) {
  std::unique_ptr<Lease> lease = Acquire(feeds, true);
  std::vector<Shape> shapes;
  for (const Value* result : lease->entry->runner.plan().block->results)
    shapes.push_back(result->shape);
  Release(std::move(lease));
  return shapes;
}

std::unique_ptr<PlanCache::Lease> PlanCache::Acquire(Feeds feeds, bool insist) {
  std::unique_ptr<Lease> lease(parked_.exchange(nullptr, std::memory_order_acquire));
  if (lease && lease->entry->exact && lease->entry->Accepts(feeds) && lease->entry->IsCurrent())
    return lease;
  if (lease) lease->entry->runner.Return(std::move(lease->workspace));
  lease = std::make_unique<Lease>();  // An outdated plan is freed before its successor is made.
  lease->entry = Find(feeds, insist);
  lease->workspace = lease->entry->runner.Take();
  return lease;
}

void PlanCache::Release(std::unique_ptr<Lease> lease) {
  lease.reset(parked_.exchange(lease.release(), std::memory_order_acq_rel));
  if (lease) lease->entry->runner.Return(std::move(lease->workspace));
}

// A single bool usually picks between training and inference, so each value of it gets its own
// plan.
FeedFact FactOf(const Tensor& feed) {
  return {
      feed.dtype(), feed.shape(),
      feed.dtype() == DType::kBool && feed.rank() == 0 && !feed.on_gpu() ? feed.Copy() : Tensor(),
      feed && feed.on_gpu()};
}

std::vector<FeedFact> PlanCache::FactsOf(Feeds feeds) const {
  std::vector<FeedFact> facts;
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Tensor& feed = *feeds[i];
    if (feed || program_.done.empty()) CheckFeed(program_.signature.feeds[i], feed);
    facts.push_back(FactOf(feed));
  }
  return facts;
}

bool PlanCache::IsFrequent(const std::vector<FeedFact>& facts) {
  size_t hash = 0;
  for (const FeedFact& fact : facts) {
    for (const int64_t dim : fact.shape) hash = hash * 1000003 + dim;
    hash = hash * 31 + (fact.value && fact.value.item<bool>());
  }
  recent_misses_.push_back(hash);
  if (recent_misses_.size() > kMissesRemembered) recent_misses_.pop_front();
  if (std::ranges::count(recent_misses_, hash) < kMissesToDeservePlan) return false;
  std::erase(recent_misses_, hash);
  return true;
}

// Compiling holds the lock, so that callers who arrive together compile once.
std::shared_ptr<PlanCache::Entry> PlanCache::Find(Feeds feeds, bool insist) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) { return !entry->IsCurrent(); });
  const auto use = [&](bool exact) -> std::shared_ptr<Entry> {
    const auto found = std::ranges::find_if(entries_, [&](const auto& entry) {
      return entry->exact == exact && entry->Accepts(feeds);
    });
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front();
  };
  if (std::shared_ptr<Entry> entry = use(true)) return entry;
  std::vector<FeedFact> facts = FactsOf(feeds);
  const Devices& devices = environment_.devices;
  if (insist || devices.gpu(program_.device.value_or(devices.preferred())) ||
      entries_.size() < kPlansAtFirstSight || IsFrequent(facts))
    return Add(std::move(facts));
  if (std::shared_ptr<Entry> entry = use(false)) return entry;
  for (size_t i = 0; i < facts.size(); ++i) {
    for (const auto& entry : entries_) {
      const FeedFact& seen = entry->facts[i];
      facts[i].shape = facts[i].shape.CommonWith(seen.shape);
      if (facts[i].value && facts[i].value != seen.value) facts[i].value = Tensor();
    }
  }
  return Add(std::move(facts));
}

std::shared_ptr<PlanCache::Entry> PlanCache::Add(std::vector<FeedFact> facts) {
  Compiled compiled = Compile(program_, environment_, facts);
  if (entries_.size() == kMostPlans) entries_.pop_back();
  return *entries_.insert(entries_.begin(),
                          std::make_shared<Entry>(std::move(facts), std::move(compiled)));
}

}  // namespace runnel
