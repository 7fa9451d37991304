#include "runnel/function_runtime.h"

#include "core/spawn.h"
#include "runtime/plan_cache.h"
#include "runtime/request.h"

namespace runnel {
namespace {

bool RunsInPlace(const FunctionLibraryRuntime::Options& options) {
  return !options.runner && !options.rendezvous && !options.cancellation_manager;
}

void Start(const FunctionLibraryRuntime::Options& options, const std::function<Status()>& call,
           const StatusCallback& done) {
  const auto task = [call, done] { done(call()); };
  if (options.runner) return (*options.runner)(task);
  if (const Status started = Catching([&] { Spawn(task); }); !started.ok()) done(started);
}

}  // namespace

const DeviceAttributes& FunctionLibraryRuntime::device() const {
  return parent_->devices()[device_];
}

Status FunctionLibraryRuntime::Instantiate(const std::string& name, const AttrSlice& attrs,
                                           const InstantiateOptions& options, Handle* handle) {
  return Catching([&] {
    Handle& result = Required(handle, "handle");
    const int device =
        options.target.empty() ? device_ : parent_->environment().devices.Get(options.target);
    const std::shared_ptr<PlanCache> plans = parent_->PlansOfFunction(name, attrs.map(), device);
    const std::lock_guard lock(parent_->mutex_);
    result = parent_->handles_.try_emplace(plans.get(), parent_->next_handle_++).first->second;
    ++parent_->instances_.try_emplace(result, plans).first->second.references;
  });
}

Status FunctionLibraryRuntime::ReleaseHandle(Handle handle) {
  return Catching([&] {
    const std::shared_ptr<PlanCache> plans = parent_->PlansOf(handle);
    const std::lock_guard lock(parent_->mutex_);
    if (--parent_->instances_[handle].references > 0) return;
    parent_->instances_.erase(handle);
    parent_->handles_.erase(plans.get());
  });
}

Status FunctionLibraryRuntime::GetRetTypes(Handle handle, DataTypeVector* types) const {
  return Catching([&] {
    Required(types, "types") = DTypesOf(parent_->PlansOf(handle)->program().signature.fetches);
  });
}

Status FunctionLibraryRuntime::RunSync(const Options& options, Handle handle,
                                       std::span<const Tensor> args,
                                       std::vector<Tensor>* rets) const {
  return Collect(rets, [&](Session::Receiver receive) {
    parent_->Execute(options, *parent_->PlansOf(handle), PointersTo(args), receive);
    return Status();
  });
}

Status FunctionLibraryRuntime::RunSync(const Options& options, Handle handle,
                                       FunctionCallFrame* frame) const {
  return Catching([&] {
    std::vector<const Tensor*> args(Required(frame, "frame").num_args());
    for (int i = 0; i < std::ssize(args); ++i) ThrowIfError(frame->GetArg(i, &args[i]));
    Options lenient = options;
    lenient.allow_dead_tensors = true;
    parent_->Execute(lenient, *parent_->PlansOf(handle), args, [&](size_t i, Tensor&& result) {
      if (result) ThrowIfError(frame->SetRetval(static_cast<int>(i), result));
    });
  });
}

void FunctionLibraryRuntime::Run(const Options& options, Handle handle,
                                 std::span<const Tensor> args, std::vector<Tensor>* rets,
                                 const DoneCallback& done) const {
  if (RunsInPlace(options)) return done(RunSync(options, handle, args, rets));
  Start(
      options,
      [=, this, kept = std::vector(args.begin(), args.end())] {
        return RunSync(options, handle, kept, rets);
      },
      done);
}

void FunctionLibraryRuntime::Run(const Options& options, Handle handle, FunctionCallFrame* frame,
                                 const DoneCallback& done) const {
  if (RunsInPlace(options)) return done(RunSync(options, handle, frame));
  Start(options, [=, this] { return RunSync(options, handle, frame); }, done);
}

}  // namespace runnel
