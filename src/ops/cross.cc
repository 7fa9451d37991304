// The cross product.
#include "ops/family.h"
#include "ops/pointwise.h"

namespace runnel {
namespace {

void CrossShape(Call& c) {
  c.out() = Unify(c.ShapeOfLeastRank(0, 1), c.ShapeOfLeastRank(1, 1));
  if (c.out().has_rank() && c.out().back() != 3 && c.out().back() != kUnknownDim)
    Fail(Code::kFailedPrecondition, "expected vectors of 3 elements, got the shape {}", c.out());
}

template <class T>
void Cross(const T* a, const T* b, T* out, int64_t count) {
  for (; count > 0; --count, a += 3, b += 3, out += 3) {
    const T product[] = {static_cast<T>(a[1] * b[2] - a[2] * b[1]),
                         static_cast<T>(a[2] * b[0] - a[0] * b[2]),
                         static_cast<T>(a[0] * b[1] - a[1] * b[0])};
    std::copy_n(product, 3, out);
  }
}

void RunCross(Context& x) {
  Dispatch(Words::With<float, double>{}, Unsigned(x.out().dtype()), [&]<class T> {
    ParallelFor(x.out().count() / 3, MemoryNanoseconds(3 * x.out().bytes()),
                [&](int64_t begin, int64_t end) {
                  Cross(x.in<T>(0) + 3 * begin, x.in<T>(1) + 3 * begin, x.out<T>() + 3 * begin,
                        end - begin);
                });
  });
}

Values CrossGradient(Builder& b, const Call& c, const Values& gradients) {
  return {b("Cross", {c.inputs[1], gradients[0]}), b("Cross", {gradients[0], c.inputs[0]})};
}

constexpr Op kOps[] = {
    {.signature = "Cross(a: T, b: T) -> (product: T) {T: reals}",
     .summary = "The cross products of the vectors along the last axis.",
     .shape = CrossShape,
     .run = RunCross,
     .gradient = CrossGradient,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
