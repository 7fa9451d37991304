#include "runnel/session.h"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <set>

#include "core/heap.h"
#include "plan/step_recorder.h"
#include "runnel/function_runtime.h"
#include "runtime/partial_run.h"
#include "runtime/request.h"
#include "runtime/run_scope.h"
#include "runtime/tasks.h"

namespace runnel {
namespace {

// The sessions that Reset() reaches. Never destroyed: they may outlive static destructors.
struct OpenSessions {
  static OpenSessions& Get() {
    static OpenSessions* const open = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      pthread_atfork([] { Get().mutex.lock(); }, unlock, unlock);
      return new OpenSessions;
    }();
    return *open;
  }

  std::mutex mutex;
  std::set<Session*> sessions;
};

void CheckFeeds(const Session::Request& request) {
  Require(request.feeds.size() == request.feed_ports.size(), "expected {} feeds, got {}",
          request.feed_ports.size(), request.feeds.size());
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

// The caller may write to what it is given.
void Deliver(size_t index, Tensor&& result, Session::Receiver receive) {
  const bool shared = !result.buffer().unique() || result.data() != result.buffer().data();
  if (shared && !result.on_gpu()) result = result.Copy();
  receive(index, std::move(result));
}

void RunPlans(PlanCache& plans, const Session::Request& request, Session::Receiver receive) {
  try {
    plans.Run(request.feeds, Passing::kBorrow,
              [&](size_t i, Tensor&& result) { Deliver(i, std::move(result), receive); });
  } catch (const Error& error) {
    RethrowNamingFeeds(request, error);
  }
}

struct Callable {
  std::unique_ptr<PlanCache> plans;
  RunOptions options;
};

}  // namespace

struct Session::State {
  State(const SessionOptions& options, std::shared_ptr<Graph> given)
      : created(given != nullptr),
        graph(given ? std::move(given) : std::make_shared<Graph>()),
        timeout_ms(options.config.operation_timeout_in_ms),
        functions(graph, options.config, options.target),
        partial_runs(graph, functions.environment()) {
    functions.environment().trace = options.trace;
  }

  void CheckOpen() const {
    if (closing.IsCancelled()) Fail(Code::kCancelled, "the session has been closed");
  }

  ~State() { returning_memory.emplace(); }

  // First, so that it lasts until the rest has gone.
  std::optional<ReturningMemory> returning_memory;
  std::atomic<bool> created;
  const std::shared_ptr<Graph> graph;
  const int64_t timeout_ms;
  ProcessFunctionLibraryRuntime functions;
  Rendezvous* const between_tasks = functions.rendezvous();
  PartialRuns partial_runs;
  CancellationManager closing;

  std::mutex mutex;
  std::map<Signature, std::unique_ptr<PlanCache>> plans;
  std::atomic<PlanCache*> last_plans = nullptr;
  std::map<CallableHandle, std::shared_ptr<const Callable>> callables;
  CallableHandle next_callable = 0;
};

Session::Session(const SessionOptions& options, std::shared_ptr<Graph> graph)
    : state_(std::make_unique<State>(options, std::move(graph))) {
  const std::lock_guard lock(OpenSessions::Get().mutex);
  OpenSessions::Get().sessions.insert(this);
}

Session::~Session() {
  const std::lock_guard lock(OpenSessions::Get().mutex);
  OpenSessions::Get().sessions.erase(this);
}

const std::shared_ptr<Graph>& Session::graph() const { return state_->graph; }

const Graph& Session::CreatedGraph() const {
  state_->CheckOpen();
  if (!state_->created) Fail(Code::kFailedPrecondition, "the session has not been given a graph");
  return *state_->graph;
}

ProcessFunctionLibraryRuntime& Session::functions() const { return state_->functions; }

Status Session::Create(GraphDef def) {
  if (state_->created && !def.node.empty())
    return {Code::kAlreadyExists, "the session has a graph already; call Extend() to add to it"};
  return Extend(std::move(def));
}

Status Session::Extend(GraphDef def) {
  return Catching([&] {
    state_->CheckOpen();
    const bool has_nodes = !def.node.empty();
    state_->graph->Import(std::move(def));
    if (has_nodes) state_->created = true;
  });
}

std::unique_ptr<PlanCache> Session::NewPlans(Signature signature,
                                             std::span<const std::string> fetch_devices) const {
  CheckSignature(CreatedGraph(), signature);
  Environment& environment = state_->functions.environment();
  Program program = ProgramOf(state_->graph, std::move(signature));
  for (const std::string& name : fetch_devices) {
    program.fetch_devices.push_back(name.empty() ? environment.devices.own()
                                                 : environment.devices.Get(name));
  }
  return std::make_unique<PlanCache>(std::move(program), environment);
}

PlanCache& Session::PlansFor(const Request& request) {
  CheckFeeds(request);
  PlanCache* last = state_->last_plans.load(std::memory_order_acquire);
  if (last && Matches(last->program().signature, request)) return *last;
  Signature signature = SignatureOf(request);
  const std::lock_guard lock(state_->mutex);
  auto found = state_->plans.find(signature);
  if (found == state_->plans.end())
    found = state_->plans.emplace(signature, NewPlans(signature)).first;
  state_->last_plans.store(found->second.get(), std::memory_order_release);
  return *found->second;
}

void Session::Execute(const Request& request, FunctionRef<void()> body) const {
  state_->CheckOpen();
  const RunOptions* options = request.options;
  LocalRendezvous rendezvous;
  RunContext run = {
      .closing = &state_->closing,
      .cancellation = request.cancellation,
      .deadline = DeadlineAfter(options && options->timeout_in_ms > 0 ? options->timeout_in_ms
                                                                      : state_->timeout_ms),
      .rendezvous = state_->between_tasks ? state_->between_tasks : &rendezvous,
      .pool = request.pools.intra_op_threadpool};
  std::optional<StepRecorder> recorder;
  if (request.metadata && options && options->trace_level != RunOptions::NO_TRACE) {
    *request.metadata = {};
    run.recorder =
        &recorder.emplace(state_->functions.environment().devices, request.metadata->step_stats);
  }
  const auto work = [&] {
    const RunScope scope(run, run.pool ? run.pool->NumThreads() + 1 : state_->functions.threads(),
                         request.feeds_allow_paths ? request.feeds : PlanCache::Feeds());
    body();
  };
  ThreadPoolInterface* host = request.pools.inter_op_threadpool;
  if (host == nullptr || host->CurrentThreadId() >= 0) return work();
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  std::future<void> done = task->get_future();
  host->Schedule([task] { (*task)(); });
  done.get();
}

Status Session::Run(const Request& request, Receiver receive) {
  return Catching(
      [&] { Execute(request, [&] { RunPlans(PlansFor(request), request, receive); }); });
}

Status Session::Prepare(const Request& request) {
  return Catching([&] { Execute(request, [&] { PlansFor(request).Prepare(request.feeds); }); });
}

Status Session::Run(const NamedTensorList& inputs, const Names& output_names,
                    const Names& target_names, std::vector<Tensor>* outputs) {
  return Run({}, inputs, output_names, target_names, outputs, nullptr);
}

Status Session::Run(const RunOptions& options, const NamedTensorList& inputs,
                    const Names& output_names, const Names& target_names,
                    std::vector<Tensor>* outputs, RunMetadata* metadata,
                    const ThreadPoolOptions& pools) {
  return Collect(outputs, [&](Receiver receive) {
    const NamedRequest named(CreatedGraph(), inputs, output_names, target_names);
    Request request = named.request();
    request.options = &options;
    request.metadata = metadata;
    request.pools = pools;
    return Run(request, receive);
  });
}

Status Session::PRunSetup(const Request& request, std::string* handle) {
  return Catching([&] {
    CreatedGraph();
    Required(handle, "handle") = state_->partial_runs.Begin(SignatureOf(request));
  });
}

Status Session::PRunSetup(const Names& input_names, const Names& output_names,
                          const Names& target_names, std::string* handle) {
  return Catching([&] {
    const NamedRequest named(CreatedGraph(), input_names, output_names, target_names);
    ThrowIfError(PRunSetup(named.request(), handle));
  });
}

Status Session::PRun(std::string_view handle, const Request& request, Receiver receive) {
  return Catching([&] {
    CheckFeeds(request);
    Execute(request, [&] {
      state_->partial_runs.Continue(handle, request, [&](size_t i, Tensor&& result) {
        Deliver(i, std::move(result), receive);
      });
    });
  });
}

Status Session::PRun(const std::string& handle, const NamedTensorList& inputs,
                     const Names& output_names, std::vector<Tensor>* outputs) {
  return Collect(outputs, [&](Receiver receive) {
    return PRun(handle, NamedRequest(CreatedGraph(), inputs, output_names, {}).request(), receive);
  });
}

void Session::ReleasePRun(std::string_view handle, bool only_if_begun) {
  state_->partial_runs.End(handle, only_if_begun);
}

Status Session::MakeCallable(const CallableOptions& options, CallableHandle* handle) {
  return Catching([&] {
    const NamedRequest named(CreatedGraph(), options.feed, options.fetch, options.target);
    std::vector<std::string> devices(options.fetch.size());
    for (const auto& entry : options.fetch_devices) {
      const auto fetch = std::ranges::find(options.fetch, entry.key);
      Require(fetch != options.fetch.end(), "fetch_devices has '{}', which is not a fetch",
              entry.key);
      devices[fetch - options.fetch.begin()] = entry.value;
    }
    auto callable = std::make_shared<const Callable>(
        NewPlans(SignatureOf(named.request()), devices), options.run_options);
    const std::lock_guard lock(state_->mutex);
    state_->callables[Required(handle, "handle") = state_->next_callable++] = std::move(callable);
  });
}

Status Session::RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                            std::vector<Tensor>* fetches, RunMetadata* metadata,
                            const ThreadPoolOptions& pools) {
  return Collect(fetches, [&](Receiver receive) {
    std::unique_lock lock(state_->mutex);
    const auto found = state_->callables.find(handle);
    Require(found != state_->callables.end(), "there is no callable {}; was it released?", handle);
    const std::shared_ptr<const Callable> callable = found->second;
    lock.unlock();
    const std::vector<const Tensor*> pointers = PointersTo(feeds);
    const Request request = {.feed_ports = callable->plans->program().signature.feeds,
                             .feeds = pointers,
                             .options = &callable->options,
                             .metadata = metadata,
                             .pools = pools};
    CheckFeeds(request);
    Execute(request, [&] { RunPlans(*callable->plans, request, receive); });
    return Status();
  });
}

Status Session::ReleaseCallable(CallableHandle handle) {
  return Catching([&] {
    const std::lock_guard lock(state_->mutex);
    Require(state_->callables.erase(handle) > 0, "there is no callable {}", handle);
  });
}

Status Session::ListDevices(std::vector<DeviceAttributes>* devices) const {
  return Catching([&] { Required(devices, "devices") = state_->functions.devices(); });
}

Status Session::Close() {
  return Catching([&] {
    state_->closing.StartCancel();
    state_->partial_runs.EndAll();
  });
}

Status NewSession(const SessionOptions& options, Session** session) {
  return Catching([&] {
    Required(session, "session") = nullptr;
    *session = new Session(options);
  });
}

Session* NewSession(const SessionOptions& options) {
  Session* session = nullptr;
  NewSession(options, &session).IgnoreError();
  return session;
}

Status Reset(const SessionOptions& options, const std::vector<std::string>& containers) {
  return Catching([&] {
    CheckTarget(options.target);
    const std::lock_guard lock(OpenSessions::Get().mutex);
    for (Session* session : OpenSessions::Get().sessions) {
      ThrowIfError(session->Close());
      ResourceStore& resources = session->state_->functions.environment().resources;
      if (containers.empty()) resources.Clear("");
      for (const std::string& container : containers) resources.Clear(container);
    }
  });
}

}  // namespace runnel
