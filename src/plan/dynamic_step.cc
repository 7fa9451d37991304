#include "plan/dynamic_step.h"

#include <algorithm>

namespace runnel {
namespace {

// Enough for the levels of an image pyramid.
constexpr size_t kMostForms = 16;

bool Fits(const DynamicStep::Form& form, Tensor* const* inputs) {
  for (size_t i = 0; i < form.consulted.size(); ++i) {
    if (form.values[i].shape != inputs[i]->shape()) return false;
    if (form.consulted[i] && form.consulted[i] != *inputs[i]) return false;
  }
  return true;
}

}  // namespace

const DynamicStep::Form& DynamicStep::For(Tensor* const* inputs) {
  auto found = std::ranges::find_if(forms_, [&](const auto& form) { return Fits(*form, inputs); });
  if (found == forms_.end()) {
    std::unique_ptr<Form> form = Prepare(inputs);
    if (forms_.size() == kMostForms) forms_.pop_back();
    found = forms_.insert(forms_.end(), std::move(form));
  }
  std::rotate(forms_.begin(), found, found + 1);
  return *forms_.front();
}

std::unique_ptr<DynamicStep::Form> DynamicStep::Prepare(Tensor* const* inputs) const {
  auto form = std::make_unique<Form>();
  Call& call = form->call = *step_.call;
  form->values.reserve(call.inputs.size() + call.outputs.size());
  for (int i = 0; i < call.arity(); ++i) {
    call.inputs[i] = &form->values.emplace_back(Value{.dtype = call.dtype(i),
                                                      .shape = inputs[i]->shape(),
                                                      .constant = call.inputs[i]->constant,
                                                      .actual = inputs[i]});
  }
  for (Value*& output : call.outputs)
    output = &form->values.emplace_back(Value{.dtype = output->dtype});
  call.InferShapes();
  for (int i = 0; i < std::ssize(call.outputs); ++i) {
    if (!step_.own_outputs) Unify(call.out(i), step_.call->out(i));
  }
  form->kernel = step_.specialize(call);
  for (Value* input : call.inputs) {
    form->consulted.push_back(input->consulted ? input->actual->Copy() : Tensor());
    input->actual = nullptr;
  }
  return form;
}

}  // namespace runnel
