// Ops that make a tensor from a description of it.
#include <cmath>

#include "ops/family.h"

namespace runnel {
namespace {

Value* FilledLike(Builder& b, Value* like, double number) {
  return b("BroadcastTo",
           {b.Scalar(like, number), b("Shape", {like}, {{"out_type", DType::kInt64}})});
}

void RangeShape(Call& c) {
  c.out() = Shape::OfRank(1);
  const Tensor* bounds[] = {c.value(0), c.value(1), c.value(2)};
  if (c.lacks_values) return;
  Dispatch(Indices::With<float, double>{}, c.dtype(0), [&]<class T> {
    const T start = bounds[0]->item<T>();
    const T limit = bounds[1]->item<T>();
    const T delta = bounds[2]->item<T>();
    Require(delta > 0 ? start <= limit : delta < 0 && start >= limit,
            "cannot count from {} to {} by {}", start, limit, delta);
    if constexpr (std::is_integral_v<T>) {
      const __int128_t length = (__int128_t{limit} - start + delta - (delta > 0 ? 1 : -1)) / delta;
      Require(length <= INT64_MAX, "the range from {} to {} is too long", start, limit);
      c.out()[0] = static_cast<int64_t>(length);
    } else {
      const T length = std::ceil((limit - start) / delta);
      Require(length < T{0x1p63}, "the range from {} to {} is too long", start, limit);
      c.out()[0] = static_cast<int64_t>(length);
    }
  });
}

void RunRange(Context& x) {
  Dispatch(Indices::With<float, double>{}, x.in(0).dtype(), [&]<class T> {
    const T start = *x.in<T>(0);
    const T delta = *x.in<T>(2);
    for (int64_t i = 0; T & out : x.out().flat<T>()) out = start + static_cast<T>(i++) * delta;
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
  DispatchStorage(x.out().dtype(), [&]<class T> {
    std::ranges::fill(x.out().flat<T>(), *x.in<T>(3));
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      if (indices[i] < 0 || indices[i] >= s.length) continue;
      x.out<T>()[(i / s.inner * s.length + indices[i]) * s.inner + i % s.inner] = *x.in<T>(2);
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
     }},
    {.signature = "OnesLike(x: T) -> (y: T) {T: reals|complexes|bool}",
     .summary = "Ones in the shape of a tensor.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return FilledLike(b, c.inputs[0], 1); }},
    {.signature = "Range(start: Tidx, limit: Tidx, delta: Tidx) -> (output: Tidx) {Tidx: "
                  "floats|signed|uint16|uint32 = int32}",
     .summary = "Evenly spaced numbers from `start`, short of `limit`.",
     .shape = RangeShape,
     .run = RunRange,
     .traits = kAnyRank},
    {.signature = "OneHot(indices: TI, depth: int32, on_value: T, off_value: T) -> (output: T) "
                  "{axis: int = -1, TI: indices|uint8|int8 = int64}",
     .summary = "Marks each index along a new axis.",
     .shape = OneHotShape,
     .run = RunOneHot},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
