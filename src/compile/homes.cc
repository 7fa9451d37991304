#include "compile/homes.h"

#include "runnel/node.h"

namespace runnel {
namespace {

const Object* ObjectOf(const Value& handle) {
  return handle.constant.count() > 0 ? handle.constant.data<Handle>()->get() : nullptr;
}

std::string Describe(const Value& handle) {
  const auto* variable =
      handle.constant ? dynamic_cast<const Variable*>(ObjectOf(handle)) : nullptr;
  return variable ? fmt::format("the variable '{}'", variable->name()) : "a resource";
}

}  // namespace

void Homes::Settle(const Value& handle, int device) {
  const int home = settled_.emplace(ObjectOf(handle), device).first->second;
  if (devices_.TaskOf(home) == devices_.TaskOf(device)) return;
  Fail(Code::kUnimplemented,
       "one step names {} on both task {} and task {}; give each its own name", Describe(handle),
       devices_.TaskOf(home), devices_.TaskOf(device));
}

std::optional<int> Homes::Of(const Value& value) const {
  if (value.dtype != DType::kResource) return std::nullopt;
  if (value.captured) return Of(*value.captured);
  if (value.producer) return value.producer->device;
  const auto found = value.constant ? settled_.find(ObjectOf(value)) : settled_.end();
  return found == settled_.end() ? std::nullopt : std::optional(found->second);
}

void Homes::CheckAt(const Value& value, int device) const {
  const int home = devices_.TaskOf(Of(value).value_or(device));
  if (home == devices_.TaskOf(device)) return;
  Fail(Code::kUnimplemented, "{} is on task {}, and its handle cannot pass to task {}",
       Describe(value), home, devices_.TaskOf(device));
}

int Homes::DeviceFor(const Values& inputs, int asked) const {
  for (const Value* input : inputs) {
    if (const std::optional<int> home = Of(*input))
      return devices_.TaskOf(*home) == devices_.TaskOf(asked) ? asked : *home;
  }
  return asked;
}

int Homes::DeviceForLoop(const Block& condition, const Block& body, int asked) const {
  const Call* first = nullptr;
  for (const Block* block : {&condition, &body}) {
    for (const Call* call : block->calls) {
      if (!call->op->Has(kStateful) || call->Is("_Fail")) continue;
      if (first == nullptr) first = call;
      if (devices_.TaskOf(call->device) == devices_.TaskOf(first->device)) continue;
      Fail(Code::kUnimplemented,
           "a loop that is not unrolled runs on one task, but '{}' is on task {} and '{}' on task "
           "{}",
           first->origin->name(), devices_.TaskOf(first->device), call->origin->name(),
           devices_.TaskOf(call->device));
    }
  }
  const int device = first ? first->device : asked;
  for (const Block* block : {&condition, &body}) {
    for (const Value& value : block->value_storage) {
      if (value.constant && value.uses > 0) CheckAt(value, device);
    }
  }
  return device;
}

}  // namespace runnel
