// Ops that combine the elements along some axes.
#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/reduction_gradients.h"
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
Kernel ReductionKernel(const Call& c, Reduction kind, bool mean) {
  const int64_t count = c.shape(0).count() / c.out().count();
  return [=, passes = Passes(c)](Context& x) {
    Tensor partial;
    const T* in = x.in<T>(0);
    for (const AxisSplit& pass : passes) {
      Tensor next =
          &pass == &passes.back() ? Tensor() : Tensor(kDTypeOf<T>, {pass.outer * pass.inner});
      T* out = next ? next.data<T>() : x.out<T>();
      Reduce(kind, pass, in, out, x.scratch());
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
  return Dispatch(Numbers{}, c.dtype(0) == DType::kBool ? DType::kUint8 : Unquantized(c.dtype(0)),
                  [&]<class T> { return ReductionKernel<T>(c, kKind, kMean); });
}

// The reduction `op` of `x`, along the call's axes.
Term Reduced(std::string_view op, const Call& c, Term x) {
  return x.With({{"keep_dims", c.Bool("keep_dims")}}, op, Term(x.builder(), c.inputs[1]));
}

// Reducing only axes of length one is a reshape.
Lowered SimplifyReduction(Builder& b, const Call& c) {
  return c.IsStatic() && c.out().count() == c.shape(0).count() ? b.Reshape(c.inputs[0], c.out())
                                                               : Lowered();
}

Lowered LowerSum(Builder& b, const Call& c) {
  const Term x(b, c.inputs[0]);
  if (!IsComplex(x->dtype)) return SimplifyReduction(b, c);
  return {Reduced(c.op->name(), c, x.Part("Real")).PlusI(Reduced(c.op->name(), c, x.Part("Imag")))};
}

// Integers are summed in 64 bits, so that a mean cannot overflow where its operands fit.
Lowered LowerMean(Builder& b, const Call& c) {
  if (IsInexact(c.dtype(0))) return LowerSum(b, c);
  const Term x(b, c.inputs[0]);
  const DType wide = x->dtype == DType::kUint64 ? DType::kUint64 : DType::kInt64;
  const Term sum = Reduced("Sum", c, x.As(wide));
  const auto size = [](Term t) {
    return t.With({{"out_type", DType::kInt64}}, "Size")("Maximum", 1);
  };
  return {(sum / (size(x) / size(sum))("Maximum", 1).As(wide)).As(x->dtype)};
}

Lowered LowerEuclideanNorm(Builder& b, const Call& c) {
  const Term x(b, c.inputs[0]);
  const Term squares =
      IsComplex(x->dtype) ? x.Part("Real")("Square") + x.Part("Imag")("Square") : x("Square");
  const Term sum = Reduced("Sum", c, squares);
  return {(IsFloating(sum->dtype) ? sum : sum.As(DType::kDouble))("Sqrt").As(x->dtype)};
}

Term HalfSumOfSquares(Term x) {
  Builder& b = x.builder();
  return Term(b, b("Sum", {b.Reshape(x("Square"), {-1}), b.Int32(0)})) * 0.5;
}

using enum Reduction;

constexpr Op kOps[] = {
    {.signature = "Sum(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = false, "
                  "T: numbers, Tidx: indices = int32}",
     .summary = "The sum along some axes.",
     .shape = ReductionShape,
     .lower = LowerSum,
     .prepare = PrepareReduction<kSum>,
     .gradient = SumGradient,
     .traits = kWidensHalves},
    {.signature = "Mean(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The mean along some axes.",
     .shape = ReductionShape,
     .lower = LowerMean,
     .prepare = PrepareReduction<kSum, true>,
     .gradient = MeanGradient,
     .traits = kWidensHalves},
    {.signature = "Prod(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = "
                  "false, T: numbers, Tidx: indices = int32}",
     .summary = "The product along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kProduct>,
     .gradient = ProdGradient,
     .traits = kWidensHalves},
    {.signature = "Max(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = false, "
                  "T: reals|quantized, Tidx: indices = int32}",
     .summary = "The largest element along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kMax>,
     .gradient = ExtremeGradient,
     .traits = kWidensHalves},
    {.signature = "Min(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: bool = false, "
                  "T: reals|quantized, Tidx: indices = int32}",
     .summary = "The smallest element along some axes.",
     .shape = ReductionShape,
     .lower = SimplifyReduction,
     .prepare = PrepareReduction<kMin>,
     .gradient = ExtremeGradient,
     .traits = kWidensHalves},
    {.signature = "All(input: bool, reduction_indices: Tidx) -> (output: bool) {keep_dims: bool = "
                  "false, Tidx: indices = int32}",
     .summary = "Whether every element along some axes is true.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("Min", c.inputs, c.attrs); }},
    {.signature = "Any(input: bool, reduction_indices: Tidx) -> (output: bool) {keep_dims: bool = "
                  "false, Tidx: indices = int32}",
     .summary = "Whether some element along some axes is true.",
     .lower = [](Builder& b, const Call& c) -> Lowered { return b("Max", c.inputs, c.attrs); }},
    {.signature = "EuclideanNorm(input: T, reduction_indices: Tidx) -> (output: T) {keep_dims: "
                  "bool = false, T: numbers, Tidx: indices = int32}",
     .summary = "The root of the sum of squared magnitudes along some axes.",
     .shape = ReductionShape,
     .lower = LowerEuclideanNorm,
     .gradient = EuclideanNormGradient,
     .traits = kWidensHalves},
    {.signature = "L2Loss(t: T) -> (output: T) {T: floats}",
     .summary = "Half the sum of the squares of all elements.",
     .lower = Composed([](Term x) { return HalfSumOfSquares(x); }),
     .gradient = Derivative([](Term x, Term, Term g) { return x * g; }),
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
