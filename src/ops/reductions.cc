// Ops that combine the elements along some axes.
#include <limits>

#include "ops/family.h"
#include "ops/term.h"

namespace runnel {
namespace {

std::vector<bool> ReducedAxes(const Call& c, const Tensor& axes) {
  std::vector<bool> reduced(c.shape(0).rank());
  for (const int64_t given : axes.ToInts()) {
    const int axis = NormalizeAxis(given, c.shape(0).rank());
    Require(!reduced[axis], "axis {} is given more than once", axis);
    reduced[axis] = true;
  }
  return reduced;
}

void ReductionShape(Call& c) {
  const Shape& in = c.shape(0);
  const bool keep = c.Bool("keep_dims");
  const Tensor* axes = c.value(1);
  if (axes == nullptr) {
    if (keep) c.out() = Shape::OfRank(in.rank());
    return;
  }
  const std::vector<bool> reduced = ReducedAxes(c, *axes);
  c.out() = Shape();
  for (int axis = 0; axis < in.rank(); ++axis) {
    if (!reduced[axis] || keep) c.out().Append(reduced[axis] ? 1 : in[axis]);
  }
}

// One pass for each run of neighbouring reduced axes; at least one.
std::vector<AxisSplit> Passes(const Call& c) {
  const std::vector<bool> reduced = ReducedAxes(c, *c.value(1));
  Shape shape = c.shape(0);
  std::vector<AxisSplit> passes;
  for (int first = 0; first < shape.rank(); ++first) {
    if (!reduced[first]) continue;
    int last = first;
    while (last < shape.rank() && (reduced[last] || shape[last] == 1)) ++last;
    passes.push_back(
        {shape.Count(0, first), shape.Count(first, last), shape.Count(last, shape.rank())});
    for (; first < last; ++first) shape[first] = 1;
  }
  if (passes.empty()) passes.push_back({1, 1, shape.count()});
  return passes;
}

template <class T>
void ReduceIntegers(Reduction kind, const AxisSplit& s, const T* in, T* out) {
  const auto reduce = [&](T identity, auto combine) {
    std::fill_n(out, s.outer * s.inner, identity);
    for (int64_t i = 0; i < s.outer; ++i) {
      for (int64_t k = 0; k < s.length; ++k) {
        for (T* to = out + i * s.inner; to < out + (i + 1) * s.inner; ++to)
          *to = static_cast<T>(combine(*to, *in++));
      }
    }
  };
  if (kind == Reduction::kSum) reduce(0, std::plus());
  if (kind == Reduction::kProduct) reduce(1, std::multiplies());
  if (kind == Reduction::kMax) reduce(std::numeric_limits<T>::lowest(), std::ranges::max);
  if (kind == Reduction::kMin) reduce(std::numeric_limits<T>::max(), std::ranges::min);
}

template <class T>
Kernel ReductionKernel(const Call& c, Reduction kind, bool mean) {
  const int64_t count = c.shape(0).count() / c.out().count();
  return [kind, mean, count, passes = Passes(c)](Context& x) {
    Tensor partial;
    const T* in = x.in<T>(0);
    for (const AxisSplit& pass : passes) {
      Tensor next =
          &pass == &passes.back() ? Tensor() : Tensor(kDTypeOf<T>, {pass.outer * pass.inner});
      T* out = next ? next.data<T>() : x.out<T>();
      if constexpr (std::is_floating_point_v<T>) {
        Reduce(kind, pass, in, out, x.scratch());
      } else {
        ReduceIntegers(kind, pass, in, out);
      }
      in = out;
      partial = std::move(next);
    }
    if constexpr (std::is_floating_point_v<T>) {
      for (int64_t i = 0; mean && i < x.out().count(); ++i) x.out<T>()[i] /= static_cast<T>(count);
    }
  };
}

template <Reduction kKind, bool kMean = false>
Kernel PrepareReduction(const Call& c) {
  return Dispatch(Reals::With<bool>{}, c.dtype(0),
                  [&]<class T> { return ReductionKernel<T>(c, kKind, kMean); });
}

// Reducing only axes of length one is a reshape.
Lowered SimplifyReduction(Builder& b, const Call& c) {
  if (IsComplex(c.dtype(0)) && !c.Is("Prod")) {
    const auto reduce = [&](std::string_view part) {
      return Term(b, c.inputs[0]).Part(part).With(c.attrs, c.op->name(), Term(b, c.inputs[1]));
    };
    return {reduce("Real").PlusI(reduce("Imag"))};
  }
  return c.IsStatic() && c.out().count() == c.shape(0).count() ? b.Reshape(c.inputs[0], c.out())
                                                               : Lowered();
}

// Integers are summed in 64 bits, so that a mean cannot overflow where its operands fit.
Lowered LowerMean(Builder& b, const Call& c) {
  if (IsInexact(c.dtype(0))) return SimplifyReduction(b, c);
  const Attrs wide = {{"out_type", DType::kInt64}};
  Value* sum = b("Sum", {b.Cast(c.inputs[0], DType::kInt64), c.inputs[1]},
                 {{"keep_dims", c.Bool("keep_dims")}});
  const auto at_least_one = [&](Value* x) { return b("Maximum", {x, b.Scalar(x, 1)}); };
  Value* count =
      b("RealDiv", {b("Size", {c.inputs[0]}, wide), at_least_one(b("Size", {sum}, wide))});
  return b.Cast(b("RealDiv", {sum, at_least_one(count)}), c.dtype(0));
}

void CumsumShape(Call& c) {
  c.ShapeOfRank(1, 0);
  SameShape(c);
}

void RunCumsum(Context& x) {
  const AxisSplit s = SplitAround(x.in(0).shape(), NormalizeAxis(x.in(1).ToInt(), x.in(0).rank()));
  const bool exclusive = x.call().Bool("exclusive");
  const int64_t step = x.call().Bool("reverse") ? -s.inner : s.inner;
  Dispatch(Reals{}, x.in(0).dtype(), [&]<class T> {
    for (int64_t i = 0; i < s.outer; ++i) {
      const int64_t start = (i * s.length + (step < 0 ? s.length - 1 : 0)) * s.inner;
      const T* in = x.in<T>(0) + start;
      T* out = x.out<T>() + start;
      for (int64_t j = 0; j < s.inner; ++j) out[j] = exclusive ? T{0} : in[j];
      for (int64_t k = 1; k < s.length; ++k) {
        for (int64_t j = k * step; j < k * step + s.inner; ++j)
          out[j] = static_cast<T>(out[j - step] + in[exclusive ? j - step : j]);
      }
    }
  });
}

using enum Reduction;

constexpr Op kOps[] = {
    {.signature = "Sum(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = false, "
                  "T: numbers, Tidx: indices = int32}",
     .summary = "The sum along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kSum>,
     .traits = kWidensHalves},
    {.signature = "Mean(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The mean along some axes.",
     .shape = ReductionShape,
     .lower = LowerMean,
     .prepare = PrepareReduction<kSum, true>,
     .traits = kWidensHalves},
    {.signature = "Prod(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The product along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kProduct>,
     .traits = kWidensHalves},
    {.signature = "Max(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = false, "
                  "T: reals|quantized, Tidx: indices = int32}",
     .summary = "The largest element along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kMax>,
     .traits = kWidensHalves},
    {.signature = "Min(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = false, "
                  "T: reals|quantized, Tidx: indices = int32}",
     .summary = "The smallest element along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kMin>,
     .traits = kWidensHalves},
    {.signature = "All(input: bool, reduction_indices: Tidx) -> (output: bool) {keep_dims: bool = "
                  "false, Tidx: indices = int32}",
     .summary = "Whether every element along some axes is true.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("Min", c.inputs, c.attrs); }},
    {.signature = "Any(input: bool, reduction_indices: Tidx) -> (output: bool) {keep_dims: bool = "
                  "false, Tidx: indices = int32}",
     .summary = "Whether some element along some axes is true.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("Max", c.inputs, c.attrs); }},
    {.signature = "Cumsum(x: T, axis: Tidx) -> (out: T) {exclusive: bool = false, reverse: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The running sum along an axis.",
     .shape = CumsumShape,
     .run = RunCumsum,
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
