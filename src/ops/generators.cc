// Ops that make a tensor from a description of it.
#include <cmath>

#include "core/half.h"
#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

Value* FilledLike(Builder& b, Value* like, double number) {
  return b("BroadcastTo", {b.Scalar(like, number), DimsOf(b, like)});
}

using Countable = Reals::With<Half, Bfloat16>;

void RangeShape(Call& c) {
  c.out() = Shape::OfRank(1);
  const Tensor* bounds[] = {c.value(0), c.value(1), c.value(2)};
  if (c.lacks_values) return;
  Dispatch(Countable{}, c.dtype(0), [&]<class T> {
    // The unary plus widens halves to float.
    const auto start = +bounds[0]->item<T>();
    const auto limit = +bounds[1]->item<T>();
    const auto delta = +bounds[2]->item<T>();
    Require(delta > 0 ? start <= limit : delta != 0 && start >= limit,
            "cannot count from {} to {} by {}", start, limit, delta);
    if constexpr (std::is_integral_v<T>) {
      const __int128_t length = (__int128_t{limit} - start + delta - (delta > 0 ? 1 : -1)) / delta;
      Require(length <= INT64_MAX, "the range from {} to {} is too long", start, limit);
      c.out()[0] = static_cast<int64_t>(length);
    } else {
      const double length = std::ceil(+T(T(limit - start) / delta));
      Require(length >= 0 && length < 0x1p63, "the range from {} to {} is too long", start, limit);
      c.out()[0] = static_cast<int64_t>(length);
    }
  });
}

template <class T>
void Count(T start, T step, std::span<T> out) {
  ParallelFor(std::ssize(out), 0.5 * static_cast<double>(out.size()),
              [=](int64_t begin, int64_t end) {
                const auto fill = [&](auto first, auto last) {
                  for (auto i = first; i < last; ++i) out[i] = T(start + T(T(i) * step));
                };
                // Only 32-bit integers convert to floats in vectors.
                if (end > INT32_MAX) return fill(begin, end);
                fill(static_cast<int32_t>(begin), static_cast<int32_t>(end));
              });
}

void RunRange(Context& x) {
  Dispatch(Countable{}, x.out().dtype(),
           [&]<class T> { Count(*x.in<T>(0), *x.in<T>(2), x.out().flat<T>()); });
}

void LinSpaceShape(Call& c) {
  for (int i = 0; i < 3; ++i) c.ShapeOfRank(i, 0);
  const std::optional<int64_t> count = c.ValueAsInt(2);
  Require(count.value_or(1) > 0, "num must be positive, but is {}", count.value_or(1));
  c.out() = {count.value_or(kUnknownDim)};
}

void RunLinSpace(Context& x) {
  Dispatch(Floats{}, x.out().dtype(), [&]<class T> {
    const std::span<T> out = x.out().flat<T>();
    const T start = *x.in<T>(0);
    const T stop = *x.in<T>(1);
    Count(start, (stop - start) / static_cast<T>(out.size() - 1), out);
    out.back() = stop;
    out.front() = start;
  });
}

int OneHotAxis(const Call& c) {
  Require(c.Int("axis") >= -1, "axis must be -1 or more, not {}", c.Int("axis"));
  return NormalizeAxis(c.Int("axis"), c.shape(0).rank() + 1);
}

void OneHotShape(Call& c) {
  for (int i = 1; i < 4; ++i) c.ShapeOfRank(i, 0);
  const std::optional<int64_t> depth = c.ValueAsInt(1);
  Require(depth.value_or(0) >= 0, "depth must not be negative, but is {}", depth.value_or(0));
  c.out() = c.shape(0).Inserting(OneHotAxis(c), depth.value_or(kUnknownDim));
}

void RunOneHot(Context& x) {
  const AxisSplit s = SplitAround(x.out().shape(), OneHotAxis(x.call()));
  const Ints indices = x.in(0).ToInts();
  FillWith(x.in(3), x.out());
  DispatchStorage(x.out().dtype(), [&]<class T> {
    for (int64_t block = 0; block < s.outer; ++block) {
      for (int64_t i = 0; i < s.inner; ++i) {
        const int64_t index = indices[block * s.inner + i];
        if (index >= 0 && index < s.length)
          x.out<T>()[(block * s.length + index) * s.inner + i] = *x.in<T>(2);
      }
    }
  });
}

constexpr Op kOps[] = {
    {.signature = "Fill(dims: index_type, value: T) -> (output: T) {index_type: indices = int32}",
     .summary = "A tensor of a given shape with one value throughout.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("BroadcastTo", {b.Reshape(c.inputs[1], {}), c.inputs[0]});
     }},
    {.signature = "ZerosLike(x: T) -> (y: T)",
     .summary = "Zeros in the shape of a tensor.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       if (IsHandle(c.dtype(0))) return b("_ZerosLikeList", c.inputs);
       return FilledLike(b, c.inputs[0], 0);
     },
     .gradient = NoGradient},
    {.signature = "OnesLike(x: T) -> (y: T) {T: reals|complexes|bool}",
     .summary = "Ones in the shape of a tensor.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return FilledLike(b, c.inputs[0], 1); },
     .gradient = NoGradient},
    {.signature = "Empty(shape: int32) -> (output: dtype) {dtype: type, init: bool = false}",
     .summary = "A tensor of a given shape. Runnel fills it with zeros, even if `init` does not "
                "ask for them.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Fill", {c.inputs[0], b.Constant(Tensor::Zeros(c.out_dtype(), {}))});
     }},
    {.signature = "Range(start: Tidx, limit: Tidx, delta: Tidx) -> (output: Tidx) {Tidx: "
                  "floats|signed|uint16|uint32 = int32}",
     .summary = "The numbers from `start` in steps of `delta`, short of `limit`.",
     .shape = RangeShape,
     .run = RunRange,
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature =
         "LinSpace(start: T, stop: T, num: Tidx) -> (output: T) {T: floats, Tidx: indices = int32}",
     .summary = "A given number of evenly spaced values, from `start` to `stop`.",
     .shape = LinSpaceShape,
     .run = RunLinSpace,
     .gradient = NoGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "OneHot(indices: TI, depth: int32, on_value: T, off_value: T) -> (output: T) "
                  "{axis: int = -1, TI: indices|uint8|int8 = int64}",
     .summary = "One-hot encoding: a new axis of length `depth`, with `on_value` at each index and "
                "`off_value` elsewhere.",
     .shape = OneHotShape,
     .run = RunOneHot,
     .gradient = NoGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
