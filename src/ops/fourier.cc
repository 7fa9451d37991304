// Discrete Fourier transforms. Lengths that the kernel does not suit are made of ones that it does.
#include "kernels/fourier.h"

#include <bit>

#include "ops/family.h"
#include "ops/term_axes.h"

namespace runnel {
namespace {

// What an op's name says: [I][R]FFT[2D|3D].
struct Kind {
  explicit Kind(const Call& c)
      : name(c.op->name()),
        inverse(name[0] == 'I'),
        real(name[inverse] == 'R'),
        rank(name.back() == 'D' ? name.end()[-2] - '0' : 1) {}

  std::string Opposite() const { return inverse ? name.substr(1) : "I" + name; }

  std::string name;
  bool inverse, real;
  int rank;
};

int64_t Bins(int64_t length) { return length <= 0 ? length : length / 2 + 1; }

void TransformShape(Call& c) {
  const Kind kind(c);
  c.out() = c.ShapeOfLeastRank(0, kind.rank);
  if (!kind.real) return;
  Require(PartOf(c.dtype(0)) == PartOf(c.out_dtype()), "{} and {} differ in precision", c.dtype(0),
          c.out_dtype());
  Unify(c.ShapeOfRank(1, 1), {kind.rank});
  const Shape lengths = Unify(c.ValueAsShape(1), Shape::OfRank(kind.rank));
  for (int i = 0; i < kind.rank; ++i) {
    int64_t& dim = c.out()[c.out().rank() - kind.rank + i];
    const int64_t bins = i == kind.rank - 1 ? Bins(lengths[i]) : lengths[i];
    Require(dim <= 0 || dim >= (kind.inverse ? bins : lengths[i]),
            "the shape {} is too short for the lengths {}", c.shape(0), lengths);
    dim = kind.inverse ? lengths[i] : bins;
  }
}

// A constant of the dtype of `like`, from the function of each element's index.
Term Table(Term like, const Shape& shape, const auto& element) {
  const Tensor table(DType::kComplex128, shape);
  for (int64_t i = 0; i < table.count(); ++i) table.data<std::complex<double>>()[i] = element(i);
  return Term(like.builder(), like.builder().Constant(table)).As(like->dtype);
}

Term Reshape(Term x, const Shape& shape) { return {x.builder(), x.builder().Reshape(x, shape)}; }

// Cuts the axis short, or extends it with zeros.
Term Resize(Term x, int axis, int64_t length) {
  Builder& b = x.builder();
  if (length <= x->shape[axis]) return {b, b.Narrow(x, axis, 0, length)};
  Ints pads(2L * x->shape.rank());
  pads[2L * axis + 1] = length - x->shape[axis];
  return {b, b("Pad", {x, b.Reshape(b.Vector(pads), {x->shape.rank(), 2})})};
}

bool IsSmooth(int64_t length) { return length == 1 || Radices(length).back() <= kLargestRadix; }

// The kernel's buffers should stay in the second-level cache, and its lanes should be in use.
bool SuitsKernel(int64_t length, int64_t transforms) {
  return length <= std::clamp<int64_t>(64 * transforms, 256, 2048) && IsSmooth(length);
}

Term TransformAxis(Term x, int axis, bool inverse);

// With the middle axis as a matrix: transforms its columns, turns each point, and transforms its
// rows. Both steps have many transforms to put in lanes.
Term FourStep(Term x, bool inverse) {
  const auto [outer, n, inner] = SplitAround(x->shape, 1);
  int64_t rows = 1;
  for (int64_t divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) rows = divisor;
  }
  const int64_t columns = n / rows;
  const Term turns = Table(x, {rows, columns, 1}, [&](int64_t i) {
    const std::complex<double> root = RootOfUnity(i / columns * (i % columns), rows * columns);
    return inverse ? std::conj(root) : root;
  });
  x = TransformAxis(Reshape(x, {outer, rows, columns, inner}), 1, inverse) * turns;
  return {x.builder(), x.builder().Transpose(TransformAxis(x, 2, inverse), {0, 2, 1, 3})};
}

// Bluestein's method: the transform of the middle axis is a convolution with a chirp, which may be
// done at any greater length.
Term Bluestein(Term x, bool inverse) {
  const int64_t n = x->shape[1];
  Require(n <= INT32_MAX, "cannot transform a length of {}", n);
  const auto power = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n - 1));
  const int64_t length = RoundUp(2 * n - 1, power / 8);
  const auto chirp = [&](int64_t k) {
    const std::complex<double> root = RootOfUnity(k * k, 2 * n);
    return inverse ? std::conj(root) : root;
  };
  const Term wide(x.builder(), x.builder().Constant(Tensor::Zeros(DType::kComplex128, {})));
  const Term filter = Table(wide, {length, 1}, [&](int64_t i) {
    const int64_t k = std::min(i, length - i);
    return k < n ? std::conj(chirp(k)) / static_cast<double>(inverse ? n : 1) : 0;
  });
  const Term turns = Table(x, {n, 1}, chirp);
  x = TransformAxis(Resize(x * turns, 1, length), 1, false);
  x = x * TransformAxis(filter, 0, false).As(x->dtype);
  return Resize(TransformAxis(x, 1, true), 1, n) * turns;
}

Term TransformAxis(Term x, int axis, bool inverse) {
  const Shape shape = x->shape;
  const auto [outer, n, inner] = SplitAround(shape, axis);
  x = Reshape(x, {outer, n, inner});
  if (outer > 1 && inner > 1 && inner < 8) {
    // So few columns would leave most lanes idle.
    Builder& b = x.builder();
    x = {b, b.Transpose(TransformAxis({b, b.Transpose(x, {0, 2, 1})}, 2, inverse), {0, 2, 1})};
  } else if (SuitsKernel(n, outer * inner)) {
    x = x.With({{"inverse", inverse}, {"length", n}, {"Tout", x->dtype}}, "_Fourier");
  } else {
    x = IsSmooth(n) ? FourStep(x, inverse) : Bluestein(x, inverse);
  }
  return Reshape(x, shape);
}

// How many of a real signal's `length` frequencies each of its bins stands for.
Term Multiplicities(Term length, DType dtype) {
  const Term twice = length.Like(0)("Range", length + 1, 2);
  return Where(twice("Equal", 0)("LogicalOr", twice("Equal", length)), twice.Like(1), 2).As(dtype);
}

// Along the last axis, between `n` reals and their bins.
Term TransformReals(Term x, int64_t n, bool inverse) {
  const int last = x->shape.rank() - 1;
  Shape shape = x->shape;
  shape[last] = inverse ? n : Bins(n);
  const int64_t rows = shape.Count(0, last);
  // The other way does twice the work, so the kernel is worth keeping to for twice as long.
  if (n % 2 == 0 && SuitsKernel(n % 4 == 0 ? n / 4 : n / 2, rows)) {
    const DType dtype = inverse ? PartOf(x->dtype) : ComplexOf(x->dtype);
    x = Reshape(x, {rows, x->shape.back(), 1});
    return Reshape(x.With({{"inverse", inverse}, {"length", n}, {"Tout", dtype}}, "_Fourier"),
                   shape);
  }
  if (!inverse) return Resize(TransformAxis(x.As(ComplexOf(x->dtype)), last, false), last, Bins(n));
  x = x * Multiplicities(Int32(x.builder(), n), x->dtype);
  return TransformAxis(Resize(x, last, n), last, true).Part("Real");
}

Lowered ExpandTransform(Builder& b, const Call& c) {
  if (c.shape(0).count() == 0) return b.Constant(Tensor::Zeros(c.out_dtype(), c.out()));
  const Kind kind(c);
  Term x(b, c.inputs[0]);
  const int last = x->shape.rank() - 1;
  const int first = last + 1 - kind.rank;
  const Ints lengths = kind.real ? c.value(1)->ToInts() : c.out().Slice(first).ToInts();
  for (int axis = first; axis <= last; ++axis) {
    const int64_t length = lengths[axis - first];
    x = Resize(x, axis, kind.real && kind.inverse && axis == last ? Bins(length) : length);
  }
  if (kind.real && !kind.inverse) x = TransformReals(x, lengths.back(), false);
  for (int axis = last - kind.real; axis >= first; --axis) x = TransformAxis(x, axis, kind.inverse);
  return {kind.real && kind.inverse ? TransformReals(x, lengths.back(), true) : x};
}

// The adjoint of a transform is the opposite one, scaled.
Values TransformGradient(Builder& b, const Call& c, const Values& gradients) {
  const Kind kind(c);
  const auto last_dims = [&](Term x) {
    Values dims;
    for (int axis = -kind.rank; axis < 0; ++axis) dims.push_back(Dim(x, axis));
    return Term(b, b("Pack", dims));
  };
  Term g(b, gradients[0]);
  const Term lengths = kind.real ? Term(b, c.inputs[1]) : last_dims(g);
  const DType part = PartOf(g->dtype);
  Term scale = lengths.As(part)("Prod", Int32(b, 0));
  if (kind.real) {
    const Term length = lengths("GatherV2", kind.rank - 1, 0);
    scale = scale / Multiplicities(length, part);
  }
  scale = (kind.inverse ? 1 / scale : scale).As(ComplexOf(part));
  if (!kind.real) return {g(kind.Opposite()) * scale};
  const Attrs dtypes = {{"Treal", part}, {"Tcomplex", ComplexOf(part)}};
  g = kind.inverse ? g.With(dtypes, kind.Opposite(), lengths) * scale
                   : (g * scale).With(dtypes, kind.Opposite(), lengths);
  // What the transform cut off has no gradient.
  const Term ends(b, b.Concat({b.Reshape(b.Int32(0), {1}), last_dims(g)}, 0));
  return {b("StridedSliceGrad",
            {b("Shape", {c.inputs[0]}), ends("ZerosLike"), ends, ends("OnesLike"), g},
            {{"ellipsis_mask", 1}}),
          nullptr};
}

Kernel PrepareFourier(const Call& c) {
  return Dispatch(Floats{}, PartOf(c.dtype(0)), [&]<class T>() -> Kernel {
    return [fourier = Fourier<T>(c.Int("length"), c.dtype(0) != c.out_dtype()),
            split = SplitAround(c.shape(0), 1), inverse = c.Bool("inverse")](Context& x) {
      fourier.Run(split, inverse, x.in<T>(0), x.out<T>());
    };
  });
}

constexpr Op Transform(Op op) {
  op.shape = TransformShape;
  op.expand = ExpandTransform;
  op.gradient = TransformGradient;
  return op;
}

constexpr Op kOps[] = {
    Transform({.signature =
                   "FFT(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complexes = complex64}",
               .summary = "The Fourier transform of the last axis."}),
    Transform({.signature =
                   "FFT2D(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complexes = complex64}",
               .summary = "The Fourier transform of the last two axes."}),
    Transform({.signature =
                   "FFT3D(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complexes = complex64}",
               .summary = "The Fourier transform of the last three axes."}),
    Transform({.signature =
                   "IFFT(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complexes = complex64}",
               .summary = "The inverse of FFT."}),
    Transform(
        {.signature =
             "IFFT2D(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complexes = complex64}",
         .summary = "The inverse of FFT2D."}),
    Transform(
        {.signature =
             "IFFT3D(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complexes = complex64}",
         .summary = "The inverse of FFT3D."}),
    Transform({.signature = "RFFT(input: Treal, fft_length: int32) -> (output: Tcomplex) {Treal: "
                            "float32|float64 = float32, Tcomplex: complexes = complex64}",
               .summary = "FFT of reals, without the negative frequencies."}),
    Transform({.signature = "RFFT2D(input: Treal, fft_length: int32) -> (output: Tcomplex) {Treal: "
                            "float32|float64 = float32, Tcomplex: complexes = complex64}",
               .summary = "FFT2D of reals, with the last axis as in RFFT."}),
    Transform({.signature = "RFFT3D(input: Treal, fft_length: int32) -> (output: Tcomplex) {Treal: "
                            "float32|float64 = float32, Tcomplex: complexes = complex64}",
               .summary = "FFT3D of reals, with the last axis as in RFFT."}),
    Transform({.signature = "IRFFT(input: Tcomplex, fft_length: int32) -> (output: Treal) {Treal: "
                            "float32|float64 = float32, Tcomplex: complexes = complex64}",
               .summary = "The inverse of RFFT."}),
    Transform({.signature = "IRFFT2D(input: Tcomplex, fft_length: int32) -> (output: Treal) "
                            "{Treal: float32|float64 = float32, Tcomplex: complexes = complex64}",
               .summary = "The inverse of RFFT2D."}),
    Transform({.signature = "IRFFT3D(input: Tcomplex, fft_length: int32) -> (output: Treal) "
                            "{Treal: float32|float64 = float32, Tcomplex: complexes = complex64}",
               .summary = "The inverse of RFFT3D."}),
    {.signature = "_Fourier(input: T) -> (output: Tout) {inverse: bool, length: int}",
     .summary = "A transform of the middle of three axes; a real one if the dtypes differ.",
     .shape =
         [](Call& c) {
           SameShape(c);
           c.out()[1] = IsComplex(c.dtype(0)) ? c.Int("length") : Bins(c.Int("length"));
         },
     .prepare = PrepareFourier},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
