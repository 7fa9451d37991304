// Ops that call a function at run time. TensorFlow 1 made them; the compiler inlines the others.
#include "core/cancellation.h"
#include "ops/family.h"

namespace runnel {
namespace {

void SetOutputs(Context& x, std::vector<Tensor> results) {
  Require(std::ranges::equal(results, x.call().outputs, {}, &Tensor::dtype, &Value::dtype),
          "the function's results are not of the node's types");
  for (int i = 0; i < std::ssize(results); ++i) x.out(i) = std::move(results[i]);
}

std::vector<Tensor> InputsFrom(const Context& x, int first) {
  std::vector<Tensor> inputs;
  for (int i = first; i < x.call().arity(); ++i) inputs.push_back(x.in(i));
  return inputs;
}

Kernel PrepareFor(const Call& c) {
  return [body = c.environment->instantiate(*c.Attr("body").func)](Context& x) {
    const int64_t start = x.in(0).ToInt(), limit = x.in(1).ToInt(), delta = x.in(2).ToInt();
    Require(start == limit || (delta != 0 && (delta > 0) == (limit > start)),
            "cannot count from {} to {} in steps of {}", start, limit, delta);
    std::vector<Tensor> carried = InputsFrom(x, 3);
    for (int64_t i = start; delta > 0 ? i < limit : i > limit; i += delta) {
      ThrowIfStopped();
      carried.insert(carried.begin(), Tensor::Scalar(DType::kInt32, static_cast<double>(i)));
      carried = body(carried);
    }
    SetOutputs(x, std::move(carried));
  };
}

Kernel PrepareSymbolicGradient(const Call& c) {
  return [callee = c.environment->instantiate({.name = c.op->def.name, .attr = c.attrs.map()})](
             Context& x) { SetOutputs(x, callee(InputsFrom(x, 0))); };
}

constexpr uint32_t kTraits = kStateful | kAllocates | kKeepsInputs | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "For(start: int32, limit: int32, delta: int32, input: T) -> (output: T) {T: "
                  "list(type) >= 0, body: func}",
     .summary = "Applies `body` to a counter and the tensors, for each number of a range.",
     .prepare = PrepareFor,
     .traits = kTraits},
    {.signature = "SymbolicGradient(input: Tin) -> (output: Tout) {Tin: list(type) >= 1, Tout: "
                  "list(type) >= 1, f: func}",
     .summary =
         "The gradients of a function's arguments, from these and the gradients of its results.",
     .prepare = PrepareSymbolicGradient,
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
