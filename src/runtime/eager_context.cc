#include "runnel/eager.h"
#include "runtime/plan_cache.h"
#include "runtime/request.h"

namespace runnel {
namespace {

// Attributes that never repeat, such as the values of constants, must not fill the memory. Kernels
// with state of their own, such as a random stream, are kept whatever their number.
constexpr size_t kMostKernels = 4096;
constexpr size_t kLongestKey = 4096;

bool CallsFunctions(const OpType* op) {
  return op == nullptr || std::ranges::any_of(op->def.attr, [](const OpDef::Attr& attr) {
           return attr.type == "func" || attr.type == "list(func)";
         });
}

bool HasOwnState(const OpType* op) {
  return op == nullptr ||
         (op->Has(kStateful) &&
          std::ranges::count(op->def.input_arg, DType::kResource, &OpDef::Arg::type) == 0);
}

}  // namespace

EagerContext::EagerContext(const ConfigProto& config) : runtime_(library_, config) {}

Status EagerContext::Execute(std::string_view op, const std::vector<Tensor>& inputs,
                             const Attrs& attrs, std::vector<Tensor>* outputs) {
  return Collect(outputs, [&](Session::Receiver receive) {
    const std::vector<const Tensor*> pointers = PointersTo(inputs);
    std::shared_ptr<const KernelAndDevice> kernel;
    RUNNEL_RETURN_IF_ERROR(
        GetKernel({.op = std::string(op), .attr = attrs.map()}, pointers, {}, &kernel));
    return kernel->Run(pointers, receive);
  });
}

Status EagerContext::GetKernel(const NodeDef& def, std::span<const Tensor* const> inputs,
                               std::span<const int> lengths,
                               std::shared_ptr<const KernelAndDevice>* kernel) {
  return Catching([&] {
    thread_local std::string key;
    key.assign(def.op.c_str(), def.op.size() + 1).append(def.device.c_str(), def.device.size() + 1);
    for (const Tensor* input : inputs) key += static_cast<char>(input->dtype());
    key += '\xff';
    key.append(reinterpret_cast<const char*>(lengths.data()), lengths.size_bytes());
    AppendKey(def.attr, key);

    const std::lock_guard lock(mutex_);
    if (const auto found = kernels_.find(key); found != kernels_.end()) {
      Required(kernel, "kernel") = found->second.kernel;
      return;
    }
    Required(kernel, "kernel") = NewKernel(def, inputs, lengths);
    const OpType* op = FindOp(def.op);
    const std::string kept = std::exchange(key, {});
    const bool has_state = HasOwnState(op);
    if (!has_state && kept.size() > kLongestKey) return;
    if (!has_state && ++stateless_ > kMostKernels) {
      std::erase_if(kernels_, [](const auto& entry) { return !entry.second.has_state; });
      stateless_ = 1;
    }
    kernels_[kept] = {*kernel, has_state, CallsFunctions(op)};
  });
}

std::shared_ptr<const KernelAndDevice> EagerContext::NewKernel(
    NodeDef def, std::span<const Tensor* const> inputs, std::span<const int> lengths) {
  const OpDef& signature = SignatureNamed(def.op, library_.get());
  const Devices& devices = runtime_.environment().devices;
  const bool absent = devices.Find(DeviceName::Parse(def.device)) < 0;
  FunctionLibraryRuntime& runtime =
      absent && devices.soft() ? runtime_
                               : *runtime_.GetFLR(devices.list()[devices.Get(def.device)].name);
  def.device.clear();
  def.name = def.op;

  std::vector<DType> dtypes;
  for (const Tensor* input : inputs) dtypes.push_back(input->dtype());
  if (lengths.size() != signature.input_arg.size()) lengths = {};
  Naming(def, [&] { InferAttrs(signature, dtypes, lengths, def.attr); });
  std::shared_ptr<KernelAndDevice> kernel;
  if (FindPublicOp(def.op)) {
    kernel = std::make_shared<KernelAndDeviceOp>(runtime, &rendezvous_);
  } else {
    kernel = std::make_shared<KernelAndDeviceFunc>(runtime, &rendezvous_);
  }
  ThrowIfError(kernel->Init(def));
  return kernel;
}

Status EagerContext::AddFunctionDef(const FunctionDef& def) {
  return Catching([&] {
    const std::lock_guard lock(mutex_);
    library_->AddFunctions({.function = {ToLazy(def)}});
    ++registrations_[def.signature.name];
  });
}

// Datasets may still call it, so the old library is left as it is, to those who hold it.
Status EagerContext::RemoveFunction(const std::string& name) {
  return Catching([&] {
    const std::lock_guard lock(mutex_);
    const auto found = registrations_.find(name);
    Require(found != registrations_.end(), "there is no function named '{}' to remove", name);
    if (--found->second > 0) return;
    registrations_.erase(found);
    FunctionDefLibrary rest = library_->functions().ToDef();
    std::erase_if(rest.function,
                  [&](const LazyFunctionDef& def) { return def.signature.name == name; });
    library_ = std::make_shared<Graph>();
    library_->AddFunctions(std::move(rest));
    runtime_.ReplaceLibrary(library_);
    std::erase_if(kernels_, [](const auto& entry) { return entry.second.calls_functions; });
  });
}

std::shared_ptr<const OpDef> EagerContext::FindSignature(std::string_view name) const {
  if (const OpType* op = FindPublicOp(name)) return {std::shared_ptr<void>(), &op->def};
  const std::lock_guard lock(mutex_);
  const OpDef* signature = library_->functions().FindSignature(std::string(name));
  return signature ? std::shared_ptr<const OpDef>(library_, signature) : nullptr;
}

bool EagerContext::HasFunction(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return registrations_.contains(name);
}

void EagerContext::ClearCaches() {
  const std::lock_guard lock(mutex_);
  kernels_.clear();
  stateless_ = 0;
  runtime_.environment().resources.Clear(ResourceStore::kOfKernels);
}

}  // namespace runnel
