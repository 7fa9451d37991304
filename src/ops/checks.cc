// Ops that fail a run when a condition does not hold.
#include <cmath>

#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

void RunAssert(Context& x) {
  if (x.in(0).item<bool>()) return;
  const int64_t most = x.call().Int("summarize");
  std::string message = "assertion failed:";
  for (int i = 1; i < x.call().arity(); ++i) {
    const Tensor& data = x.in(i);
    const int64_t shown = most < 0 ? data.count() : std::min(most, data.count());
    message += " [";
    for (int64_t k = 0; k < shown; ++k) {
      if (k > 0) message += ' ';
      message += data.dtype() == DType::kString ? std::string(data.data<TString>()[k].view())
                                                : ElementToString(data, k);
    }
    message += shown < data.count() ? "...]" : "]";
  }
  throw Error(Code::kInvalidArgument, message);
}

void RunCheckNumerics(Context& x) {
  Dispatch(Floats{}, x.in(0).dtype(), [&]<class T> {
    const std::span<const T> values = x.in(0).flat<T>();
    ParallelFor(
        std::ssize(values), MemoryNanoseconds(x.in(0).bytes()), [&](int64_t begin, int64_t end) {
          int found = 0;
          for (int64_t i = begin; i < end; ++i) found |= !std::isfinite(values[i]);
          if (found == 0) return;
          Fail(Code::kInvalidArgument, "{}: the tensor holds {}", x.call().String("message"),
               *std::ranges::find_if(values, [](T value) { return !std::isfinite(value); }));
        });
  });
  x.out() = x.in(0);
}

constexpr Op kOps[] = {
    {.signature = "Assert(condition: bool, data: T) {T: list(type) >= 1, summarize: int = 3}",
     .summary = "Fails, showing `data`, if the condition is false.",
     .lower = [](Builder&, const Call& c) -> Lowered {
       if (c.constant(0) && c.constant(0)->item<bool>()) return Values();
       return {};
     },
     .run = RunAssert,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature = "CheckNumerics(tensor: T) -> (output: T) {T: floats, message: string}",
     .summary = "Its input, which must hold no NaN or infinity.",
     .shape = SameShape,
     .run = RunCheckNumerics,
     .gradient =
         [](Builder& b, const Call& c, const Values& dy) {
           return b.Emit("CheckNumerics", dy,
                         {{"message", "in the gradient of " + c.String("message")}});
         },
     .traits = kStateful | kAllocates | kKeepsInputs | kWidensHalves},
    {.signature = "EnsureShape(input: T) -> (output: T) {shape: shape}",
     .summary = "Its input, which must have a shape that fits `shape`.",
     .shape = [](Call& c) { c.out() = Unify(c.shape(0), c.ShapeAttr("shape")); },
     .view = [](const Call& c) { return StridedView::Dense(c.shape(0)); },
     .gradient = PassGradient,
     .traits = kAnyRank},
    {.signature = "_Fail()",
     .summary = "Throws the Error in its payload: a fault in a branch or loop that may never run.",
     .run = [](Context& x) { throw Error(x.call().Payload<Error>()); },
     .traits = kStateful},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
