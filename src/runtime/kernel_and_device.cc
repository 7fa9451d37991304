#include "runnel/eager.h"
#include "runtime/plan_cache.h"
#include "runtime/request.h"

namespace runnel {

Status KernelAndDeviceOp::Init(const NodeDef& def) {
  return Catching([&] { plans_ = runtime_.parent().PlansOfNode(def, device_index()); });
}

Status KernelAndDeviceFunc::Init(const NodeDef& def) {
  return Catching(
      [&] { plans_ = runtime_.parent().PlansOfFunction(def.op, def.attr, device_index()); });
}

Status KernelAndDevice::Run(std::span<const Tensor* const> inputs,
                            FunctionRef<void(size_t, Tensor&&)> receive,
                            FunctionLibraryRuntime::Options options) const {
  if (plans_ == nullptr) return {Code::kFailedPrecondition, "the kernel has not been initialized"};
  if (options.rendezvous == nullptr) options.rendezvous = rendezvous_;
  return Catching([&] { runtime_.parent().Execute(options, *plans_, inputs, receive); });
}

Status KernelAndDevice::Run(std::span<const Tensor> inputs, std::vector<Tensor>* outputs,
                            CancellationManager* cancellation_manager) const {
  return Collect(outputs, [&](Session::Receiver receive) {
    return Run(PointersTo(inputs), receive, {.cancellation_manager = cancellation_manager});
  });
}

DataTypeVector KernelAndDevice::input_dtypes() const {
  return plans_ ? DTypesOf(plans_->program().signature.feeds) : DataTypeVector();
}

DataTypeVector KernelAndDevice::output_dtypes() const {
  return plans_ ? DTypesOf(plans_->program().signature.fetches) : DataTypeVector();
}

int KernelAndDevice::num_inputs() const {
  return plans_ ? static_cast<int>(plans_->program().signature.feeds.size()) : 0;
}

int KernelAndDevice::num_outputs() const {
  return plans_ ? static_cast<int>(plans_->program().signature.fetches.size()) : 0;
}

}  // namespace runnel
