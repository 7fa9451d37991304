#include <cstdlib>
#include <sstream>

#include "compile/passes.h"
#include "gradients/symbolic_gradient.h"
#include "plan/step_recorder.h"
#include "runnel/function_runtime.h"
#include "runtime/plan_cache.h"
#include "runtime/run_scope.h"
#include "runtime/tasks.h"

namespace runnel {
namespace {

// Kernels that call functions nest on the stack.
constexpr int kMaxCalleeDepth = 64;

int ThreadsOf(const ConfigProto& config, const Job* job) {
  int threads = config.intra_op_parallelism_threads;
  if (threads == 0) threads = job ? job->cluster().cores() : UsableCores();
  return std::clamp(threads, 1, UsableCores());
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

// `function` is kept alive by `owner`.
Program ProgramOfFunction(std::shared_ptr<const Graph> library,
                          const std::shared_ptr<const void>& owner, const Function& function,
                          int device) {
  Signature signature = {{}, function.results, function.effects};
  for (const Node* argument : function.arguments) signature.feeds.push_back({argument, 0});
  return {std::move(library), {owner, &function.nodes}, std::move(signature), device};
}

void Invoke(PlanCache& plans, PlanCache::Feeds args, bool allow_dead,
            FunctionRef<void(size_t, Tensor&&)> receive) {
  const Signature& signature = plans.program().signature;
  Require(args.size() == signature.feeds.size(), "expected {} arguments, got {}",
          signature.feeds.size(), args.size());
  plans.Run(args, Passing::kShare, [&](size_t i, Tensor&& result) {
    if (!result && !allow_dead) FailDead(signature.fetches[i].name());
    receive(i, std::move(result));
  });
}

// A dataset holds its functions, and its handle may outlive the session that made it.
Callee CalleeOf(std::shared_ptr<PlanCache> plans, std::weak_ptr<Environment> environment) {
  return [plans = std::move(plans),
          environment = std::move(environment)](std::span<const Tensor> args) {
    const std::shared_ptr<Environment> alive = environment.lock();
    if (!alive)
      Fail(Code::kFailedPrecondition, "the function's session or context has been deleted");
    thread_local int depth = 0;
    if (depth >= kMaxCalleeDepth)
      Fail(Code::kResourceExhausted, "calls are nested more than {} deep", kMaxCalleeDepth);
    const auto leave = [](int* level) { --*level; };
    const std::unique_ptr<int, decltype(leave)> nested(&++depth, leave);
    std::vector<Tensor> results;
    Invoke(*plans, PointersTo(args), false,
           [&](size_t /*index*/, Tensor&& result) { results.push_back(result.OnHost()); });
    return results;
  };
}

Environment* NewEnvironment(const ConfigProto& config, const std::shared_ptr<Job>& job) {
  if (!job) return new Environment{.devices = Devices(config), .disabled_passes = DisabledPasses()};
  return new Environment{.devices = Devices(config, job->cluster().task(), job->cluster().tasks()),
                         .job = job,
                         .store = job->store(),
                         .disabled_passes = DisabledPasses()};
}

Rendezvous::ParsedKey KeyOf(const std::string& source, const std::string& target,
                            const std::string& prefix, uint64_t incarnation, size_t index) {
  Rendezvous::ParsedKey key;
  ThrowIfError(Rendezvous::ParseKey(
      Rendezvous::CreateKey(source, incarnation, target, prefix + std::to_string(index)), &key));
  return key;
}

}  // namespace

ProcessFunctionLibraryRuntime::ProcessFunctionLibraryRuntime(std::shared_ptr<const Graph> library,
                                                             const ConfigProto& config,
                                                             std::string_view target)
    : ProcessFunctionLibraryRuntime(std::move(library), config, JobOf(target)) {}

ProcessFunctionLibraryRuntime::ProcessFunctionLibraryRuntime(std::shared_ptr<const Graph> library,
                                                             const ConfigProto& config,
                                                             const std::shared_ptr<Job>& job)
    : FunctionLibraryRuntime(this, 0),
      environment_(NewEnvironment(config, job)),
      threads_(ThreadsOf(config, job.get())),
      library_(library ? std::move(library) : std::make_shared<Graph>()) {
  ActiveInstructionSet();  // Reports a bad setting now, rather than under some node's name.
  for (int device = 0; device < environment_->devices.size(); ++device)
    runtimes_.push_back(FunctionLibraryRuntime(this, device));
  device_ = environment_->devices.preferred();
  environment_->instantiate_on = [this](const NameAttrList& function, int device) {
    return CalleeOf(PlansOfFunction(function.name, function.attr, device), environment_);
  };
  environment_->instantiate = [this](const NameAttrList& function) {
    return environment_->instantiate_on(function, environment_->devices.own());
  };
}

ProcessFunctionLibraryRuntime::~ProcessFunctionLibraryRuntime() = default;

const std::vector<DeviceAttributes>& ProcessFunctionLibraryRuntime::devices() const {
  return environment_->devices.list();
}

Rendezvous* ProcessFunctionLibraryRuntime::rendezvous() const {
  return environment_->job ? &environment_->job->rendezvous() : nullptr;
}

FunctionLibraryRuntime* ProcessFunctionLibraryRuntime::GetFLR(const std::string& device_name) {
  FunctionLibraryRuntime* found = nullptr;
  Catching([&] { found = &runtimes_[environment_->devices.Get(device_name)]; }).IgnoreError();
  return found;
}

std::shared_ptr<const Graph> ProcessFunctionLibraryRuntime::library() const {
  const std::lock_guard lock(mutex_);
  return library_;
}

void ProcessFunctionLibraryRuntime::ReplaceLibrary(std::shared_ptr<const Graph> library) {
  const std::lock_guard lock(mutex_);
  library_ = std::move(library);
  plans_.clear();
}

std::shared_ptr<PlanCache> ProcessFunctionLibraryRuntime::PlansOfFunction(
    const std::string& name, const Map<AttrValue>& attrs, int device) {
  std::string key = fmt::format("{} {} {}", device, name.size(), name);
  AppendKey(attrs, key);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<PlanCache> plans = plans_[key].lock();
  if (plans) return plans;
  const auto reading = library_->Lock();
  const std::shared_ptr<const Graph> graph =
      name == kSymbolicGradient ? WithSymbolicGradient(*library_, attrs, name) : library_;
  Program program =
      ProgramOfFunction(graph, graph, graph->functions().Instantiate(name, attrs), device);
  program.allow_dead = true;
  plans_[key] = plans = std::make_shared<PlanCache>(std::move(program), *environment_);
  return plans;
}

std::shared_ptr<PlanCache> ProcessFunctionLibraryRuntime::PlansOfNode(const NodeDef& def,
                                                                      int device) {
  const std::shared_ptr<const Graph> graph = library();
  const auto reading = graph->Lock();
  const auto function = std::make_shared<const Function>(FunctionOfNode(def, graph->functions()));
  return std::make_shared<PlanCache>(ProgramOfFunction(graph, function, *function, device),
                                     *environment_);
}

std::shared_ptr<PlanCache> ProcessFunctionLibraryRuntime::PlansOf(Handle handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = instances_.find(handle);
  if (found == instances_.end())
    Fail(Code::kNotFound, "there is no function with the handle {}", handle);
  return found->second.plans;
}

void ProcessFunctionLibraryRuntime::Execute(const Options& options, PlanCache& plans,
                                            std::span<const Tensor* const> args,
                                            FunctionRef<void(size_t, Tensor&&)> receive) const {
  std::optional<StepRecorder> recorder;
  if (options.step_stats) recorder.emplace(environment_->devices, *options.step_stats);
  const RunScope scope({.cancellation = options.cancellation_manager,
                        .rendezvous = options.rendezvous ? options.rendezvous : rendezvous(),
                        .recorder = recorder ? &*recorder : nullptr},
                       threads_, args);
  if (options.cancellation_manager) ThrowIfStopped();
  Invoke(plans, args, options.allow_dead_tensors, receive);
}

Status ProcessFunctionLibraryRuntime::SendTensors(const std::string& source_device,
                                                  const std::string& target_device,
                                                  const std::string& key_prefix,
                                                  uint64_t src_incarnation,
                                                  std::span<const Tensor> tensors,
                                                  Rendezvous* rendezvous) {
  return Catching([&] {
    for (size_t i = 0; i < tensors.size(); ++i) {
      ThrowIfError(Required(rendezvous, "rendezvous")
                       .Send(KeyOf(source_device, target_device, key_prefix, src_incarnation, i),
                             {}, tensors[i], false));
    }
  });
}

void ProcessFunctionLibraryRuntime::ReceiveTensorsAsync(
    const std::string& source_device, const std::string& target_device,
    const std::string& key_prefix, uint64_t src_incarnation, int64_t num_tensors,
    Rendezvous* rendezvous, std::vector<Tensor>* received, StatusCallback done) {
  // Reports when the last receiver lets go of it.
  struct Progress {
    ~Progress() { done(status); }

    StatusCallback done;
    std::mutex mutex = {};
    Status status = {};
  };
  const std::shared_ptr<Progress> progress(new Progress{std::move(done)});
  const auto note = [progress](const Status& status) {
    const std::lock_guard lock(progress->mutex);
    progress->status.Update(status);
  };
  note(Catching([&] {
    Require(num_tensors >= 0, "cannot receive {} tensors", num_tensors);
    Required(received, "received").assign(num_tensors, Tensor());
    for (size_t i = 0; i < received->size(); ++i) {
      Required(rendezvous, "rendezvous")
          .RecvAsync(
              KeyOf(source_device, target_device, key_prefix, src_incarnation, i), {},
              [=](const Status& status, const auto&, const auto&, const Tensor& value, bool dead) {
                (*received)[i] = value;
                note(status.ok() && dead
                         ? Status(Code::kInvalidArgument, fmt::format("tensor {} is dead", i))
                         : status);
              });
    }
  }));
}

}  // namespace runnel
