// Finding the interval in which each element lies.
#include "ops/family.h"

namespace runnel {
namespace {

// The searches of a block go down together, so that none waits for its own last step.
constexpr int64_t kBlock = 512;

// Counts the boundaries that are not above each element, without a branch.
template <class T>
void Search(std::span<const float> boundaries, const T* in, int32_t* out, int64_t count) {
  using Number = std::common_type_t<T, float>;
  std::fill_n(out, count, 0);
  for (auto left = static_cast<int32_t>(boundaries.size()); left > 0; left /= 2) {
    const int32_t step = left - left / 2;
    const float* middle = boundaries.data() + left / 2;
    for (int64_t i = 0; i < count; ++i)
      out[i] += step * int32_t{!(static_cast<Number>(in[i]) < middle[out[i]])};
  }
}

void BucketizeShape(Call& c) {
  Require(std::ranges::is_sorted(ListOf(c.Attr("boundaries")).f), "the boundaries must be sorted");
  SameShape(c);
}

Kernel PrepareBucketize(const Call& c) {
  return Dispatch(Indices::With<float, double>{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [boundaries = ListOf(c.Attr("boundaries")).f](Context& x) {
      const int64_t count = x.out().count();
      ParallelFor(count, 2.0 * static_cast<double>(count), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; i += kBlock)
          Search(boundaries, x.in<T>(0) + i, x.out<int32_t>() + i, std::min(kBlock, end - i));
      });
    };
  });
}

constexpr Op kOps[] = {
    {.signature = "Bucketize(input: T) -> (output: int32) {T: indices|float32|float64, boundaries: "
                  "list(float)}",
     .summary = "For each element, how many of the boundaries are not above it.",
     .shape = BucketizeShape,
     .prepare = PrepareBucketize},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
