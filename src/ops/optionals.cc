// Optionals: variants that hold some tensors, or none.
#include "ops/dataset.h"
#include "ops/gradient.h"
#include "ops/sequence.h"

namespace runnel {
namespace {

const Element& ComponentsOf(const Tensor& handle) {
  return handle.object<Optional>("optional").items;
}

void RunGetValue(Context& x) {
  Require(!ComponentsOf(x.in(0)).empty(), "the optional has no value");
  OutputElement(x, Element(ComponentsOf(x.in(0))));
}

Lowered ForwardValue(Builder& /*b*/, const Call& c) {
  const Call* made = c.inputs[0]->From("OptionalFromValue");
  const auto fits = [](const Value* in, const Value* out) {
    return in->dtype == out->dtype && in->shape.CommonWith(out->shape) == out->shape;
  };
  return made && std::ranges::equal(made->inputs, c.outputs, fits) ? made->inputs : Lowered();
}

Values FromValueGradient(Builder& b, const Call& c, const Values& gradients) {
  std::vector<DType> dtypes;
  AttrValue shapes = {.list = std::make_shared<AttrValue::List>()};
  for (const Value* input : c.inputs) {
    dtypes.push_back(input->dtype);
    shapes.list->shape.push_back(ToProto(input->shape));
  }
  return b.Emit("OptionalGetValue", gradients,
                {{"output_types", dtypes}, {"output_shapes", shapes}});
}

Values GetValueGradient(Builder& b, const Call& c, const Values& gradients) {
  Values components;
  for (size_t i = 0; i < gradients.size(); ++i)
    components.push_back(gradients[i] ? gradients[i] : b("ZerosLike", {c.outputs[i]}));
  return {b("OptionalFromValue", components)};
}

constexpr uint32_t kTraits = kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "OptionalFromValue(components: Toutput_types) -> (optional: variant) "
                  "{Toutput_types: list(type) >= 1}",
     .summary = "An optional that holds some tensors.",
     .shape = ScalarShapes,
     .run = [](Context& x) { x.out() = MakeOptional(KeptInputs(x, 0, x.call().arity())); },
     .gradient = FromValueGradient,
     .traits = kTraits | kKeepsInputs},
    {.signature = "OptionalNone() -> (optional: variant)",
     .summary = "An optional that holds nothing.",
     .shape = ScalarShapes,
     .lower = [](Builder& b, const Call& /*c*/) -> Lowered {
       return b.Constant(MakeOptional({}));
     }},
    {.signature = "OptionalHasValue(optional: variant) -> (has_value: bool)",
     .summary = "Whether an optional holds anything.",
     .shape = ScalarShapes,
     .run = [](Context& x) { *x.out<bool>() = !ComponentsOf(x.in(0)).empty(); },
     .traits = kAnyRank | kAnyShape},
    {.signature = "OptionalGetValue(optional: variant) -> (components: output_types) "
                  "{output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "The tensors that an optional holds.",
     .shape = ElementShapes,
     .lower = ForwardValue,
     .run = RunGetValue,
     .gradient = GetValueGradient,
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
