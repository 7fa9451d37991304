#include "runtime/session.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include "compile/passes.h"
#include "core/thread_pool.h"

namespace runnel {
namespace {

void CheckSignature(const Graph& graph, const Signature& signature) {
  Require(!signature.fetches.empty() || !signature.targets.empty(),
          "there is nothing to fetch or run");
  for (const Node* target : signature.targets) graph.Check(target);
  for (const Port& feed : signature.feeds) graph.Check(feed);
  for (const Port& fetch : signature.fetches) {
    graph.Check(fetch);
    if (IsHandle(fetch.dtype()))
      Fail(Code::kUnimplemented, "Runnel cannot fetch '{}', which is a {}", fetch.name(),
           fetch.dtype());
  }
  std::set<Port> fed;
  for (const Port& feed : signature.feeds)
    Require(fed.insert(feed).second, "'{}' is fed more than once", feed.name());
}

// RUNNEL_DISABLE_PASSES has names separated by commas, or "all".
std::set<std::string, std::less<>> DisabledPasses() {
  const char* setting = std::getenv("RUNNEL_DISABLE_PASSES");
  if (setting == nullptr) return {};
  const std::vector<std::string_view> passes = PassNames();
  std::set<std::string, std::less<>> disabled;
  std::istringstream names(setting);
  for (std::string name; std::getline(names, name, ',');) {
    if (name == "all") return {passes.begin(), passes.end()};
    Require(std::ranges::count(passes, name) > 0,
            "RUNNEL_DISABLE_PASSES names '{}', which is not a pass{}", name,
            Suggestion(name, passes));
    disabled.insert(name);
  }
  return disabled;
}

// Like libtensorflow, a run accepts any shape that the ops can work with. But if they cannot, a
// feed that does not fit its placeholder is the likely cause.
[[noreturn]] void RethrowNamingFeeds(const Session::Request& request, const Error& error) {
  for (size_t i = 0; i < request.feeds.size() && error.code() == Code::kInvalidArgument; ++i) {
    const Port& port = request.feed_ports[i];
    if (port.node->role() != Role::kPlaceholder) continue;
    const Shape declared = port.node->DeclaredShape(0);
    if (!declared.CompatibleWith(request.feeds[i]->shape())) {
      Fail(error.code(), "expected '{}' to be fed with the shape {}, got {}; then {}", port.name(),
           declared, request.feeds[i]->shape(), error.what());
    }
  }
  throw Error(error);
}

}  // namespace

Session::Session(std::shared_ptr<const Graph> graph, const SessionOptions& options)
    : graph_(std::move(graph)),
      threads_(options.threads > 0 ? std::min(options.threads, UsableCores()) : UsableCores()) {
  ActiveInstructionSet();  // Reports a bad setting now, rather than under some node's name.
  environment_.disabled_passes = DisabledPasses();
  environment_.trace = options.trace;
}

PlanCache& Session::CacheFor(const Request& request) {
  if (PlanCache* last = last_cache_.load(std::memory_order_acquire)) {
    const Signature& s = last->signature();
    if (std::ranges::equal(s.feeds, request.feed_ports) &&
        std::ranges::equal(s.fetches, request.fetches) &&
        std::ranges::equal(s.targets, request.targets)) {
      return *last;
    }
  }
  Signature signature = {{request.feed_ports.begin(), request.feed_ports.end()},
                         {request.fetches.begin(), request.fetches.end()},
                         {request.targets.begin(), request.targets.end()}};
  const std::lock_guard lock(mutex_);
  auto found = caches_.find(signature);
  if (found == caches_.end()) {
    CheckSignature(*graph_, signature);
    found = caches_.try_emplace(signature, *graph_, environment_, signature).first;
  }
  last_cache_.store(&found->second, std::memory_order_release);
  return found->second;
}

void Session::Run(const Request& request, FunctionRef<void(size_t, Tensor&&)> receive) {
  if (closed_.load(std::memory_order_relaxed))
    Fail(Code::kCancelled, "the session has been closed");
  PlanCache& cache = CacheFor(request);
  const CallerScope caller;
  const ComputeScope scope(threads_);
  try {
    std::unique_ptr<PlanCache::Lease> lease = cache.Acquire(request.feeds);
    Workspace& workspace = *lease->workspace;
    for (size_t i = 0; i < request.feeds.size(); ++i)
      workspace.parameter(i).Borrow(*request.feeds[i]);
    workspace.Run(request.profile ? &request.profile->seconds : nullptr);
    for (size_t i = 0; i < request.fetches.size(); ++i) {
      Tensor result = workspace.TakeResult(i);
      // The caller may write to it.
      if (!result.buffer().unique() || result.data() != result.buffer().data())
        result = result.Copy();
      receive(i, std::move(result));
    }
    if (request.profile && request.profile->steps.empty()) {
      for (const Step& step : lease->entry->runner.plan().steps)
        request.profile->steps.push_back(Describe(*step.call));
    }
    cache.Release(std::move(lease));
  } catch (const Error& error) {
    RethrowNamingFeeds(request, error);
  }
}

std::vector<Tensor> Session::Run(const Request& request) {
  std::vector<Tensor> results;
  Run(request, [&](size_t /*index*/, Tensor&& result) { results.push_back(std::move(result)); });
  return results;
}

}  // namespace runnel
