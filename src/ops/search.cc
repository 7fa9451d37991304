// Ops that find or count elements.
#include <functional>
#include <unordered_map>

#include "ops/family.h"

namespace runnel {
namespace {

void RunWhere(Context& x) {
  const Tensor& in = x.in(0);
  Dispatch(Reals::With<bool>{}, in.dtype(), [&]<class T> {
    const int64_t found = in.count() - std::ranges::count(in.flat<T>(), T{});
    auto* out = x.Allocate(0, {found, in.rank()}).data<int64_t>();
    for (int64_t i = 0; i < in.count(); ++i) {
      if (in.data<T>()[i] == T{}) continue;
      int64_t rest = i;
      for (int axis = in.rank() - 1; axis > 0; rest /= in.dim(axis--))
        out[axis] = rest % in.dim(axis);
      if (in.rank() > 0) out[0] = rest;
      out += in.rank();
    }
  });
}

void RunUnique(Context& x) {
  Dispatch(Reals::With<bool, TString>{}, x.in(0).dtype(), [&]<class T> {
    // Integers of all widths share one kind of table.
    using Key = std::conditional_t<std::is_same_v<T, TString>, std::string_view,
                                   std::conditional_t<std::is_integral_v<T>, uint64_t, double>>;
    const std::span<const T> in = x.in(0).flat<T>();
    std::unordered_map<Key, int64_t> seen(in.size());
    Ints firsts;
    Ints positions(in.size());
    for (int64_t i = 0; i < std::ssize(in); ++i) {
      Key key;
      if constexpr (std::is_same_v<T, TString>) {
        key = in[i].view();
      } else {
        key = static_cast<Key>(in[i]);
      }
      const auto [entry, fresh] = seen.try_emplace(key, std::ssize(firsts));
      if (fresh) firsts.push_back(i);
      positions[i] = entry->second;
    }
    T* out = x.Allocate(0, {std::ssize(firsts)}).data<T>();
    for (const int64_t i : firsts) *out++ = in[i];
    x.out(1) = Tensor::OfInts(positions, x.call().out_dtype(1));
  });
}

void ArgShape(Call& c) {
  const Shape& in = c.ShapeOfLeastRank(0, 1);
  const std::optional<int64_t> given = c.ValueAsInt(1);
  if (!given) {
    c.out() = Shape::OfRank(in.rank() - 1);
    return;
  }
  const int axis = NormalizeAxis(*given, in.rank());
  Require(in[axis] != 0, "axis {} of the shape {} is empty", axis, in);
  c.out() = in.Removing(axis);
}

template <class Better>
void RunArg(Context& x) {
  const AxisSplit s = SplitAround(x.in(0).shape(), NormalizeAxis(x.in(1).ToInt(), x.in(0).rank()));
  const bool wide =
      Dispatch(Indices{}, x.out().dtype(), []<class Index> { return sizeof(Index) == 8; });
  Dispatch(Reals::With<bool>{}, x.in(0).dtype(), [&]<class T> {
    for (int64_t i = 0; i < s.outer * s.inner; ++i) {
      const T* in = x.in<T>(0) + i / s.inner * s.length * s.inner + i % s.inner;
      // Starting from the worst value, rather than the first, passes over NaN as TensorFlow does.
      constexpr bool kLargest = Better()(1, 0);
      T best = kLargest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
      int64_t where = 0;
      for (int64_t k = 0; k < s.length; ++k) {
        if (Better()(in[k * s.inner], best)) best = in[(where = k) * s.inner];
      }
      if (wide) {
        x.out<int64_t>()[i] = where;
      } else {
        x.out<int32_t>()[i] = static_cast<int32_t>(where);
      }
    }
  });
}

void BincountShape(Call& c) {
  c.ShapeOfRank(1, 0);
  c.out() = Unify(c.ValueAsShape(1), Shape::OfRank(1));
  if (c.shape(2).count() > 0) Unify(c.shape(0), c.shape(2));
}

void RunBincount(Context& x) {
  Dispatch(Indices::With<float, double>{}, x.out().dtype(), [&]<class T> {
    const std::span<T> bins = x.out().flat<T>();
    std::ranges::fill(bins, T{0});
    for (int64_t i = 0; i < x.in(0).count(); ++i) {
      const int32_t bin = x.in<int32_t>(0)[i];
      Require(bin >= 0, "cannot count the negative value {}", bin);
      if (bin < std::ssize(bins)) bins[bin] += x.in(2).count() > 0 ? x.in<T>(2)[i] : T{1};
    }
  });
}

constexpr Op kOps[] = {
    {.signature = "Where(input: T) -> (index: int64) {T: numbers|bool = bool}",
     .summary = "The positions of the elements that are true or not zero.",
     .shape = [](Call& c) { c.out() = {kUnknownDim, c.shape(0).rank()}; },
     .run = RunWhere,
     .traits = kAllocates | kAnyRank},
    {.signature = "Unique(x: T) -> (y: T, idx: out_idx) {out_idx: indices = int32}",
     .summary = "The distinct values in order of appearance, and each element's place among them.",
     .shape =
         [](Call& c) {
           c.out(0) = Shape::OfRank(1);
           c.out(1) = c.ShapeOfRank(0, 1);
         },
     .run = RunUnique,
     .traits = kAllocates | kAnyRank},
    {.signature =
         "ArgMax(input: T, dimension: Tidx) -> (output: output_type) {T: reals|quantized|bool, "
         "Tidx: indices|int16 = int32, output_type: indices|int16|uint16 = int64}",
     .summary = "The first position of the largest element along an axis.",
     .shape = ArgShape,
     .run = RunArg<std::greater<>>},
    {.signature = "ArgMin(input: T, dimension: Tidx) -> (output: output_type) {T: "
                  "reals|quantized|bool, Tidx: indices = int32, output_type: indices = int64}",
     .summary = "The first position of the smallest element along an axis.",
     .shape = ArgShape,
     .run = RunArg<std::less<>>},
    {.signature =
         "Bincount(arr: int32, size: int32, weights: T) -> (bins: T) {T: indices|float32|float64}",
     .summary = "How often each value below `size` occurs, or the sum of its weights.",
     .shape = BincountShape,
     .run = RunBincount},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
