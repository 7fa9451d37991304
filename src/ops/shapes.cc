// Ops that read or change a shape, and leave the elements alone.
#include "graph/known_dims.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

Attrs OutType(const Call& c) { return {{"out_type", c.Type("out_type")}}; }

void ReshapeShape(Call& c) {
  Require(c.shape(1).rank() <= 1, "expected a vector of dimensions, got the shape {}", c.shape(1));
  std::optional<Ints> dims = c.ValueAsInts(1);
  const int64_t count = c.shape(0).count();
  if (!dims) {
    // A lone dimension that is not known yet can be worked out as if it were -1.
    c.out() = KnownDims(c.inputs[1]);
    if (count <= 0 || std::ranges::count(std::as_const(c).out(), kUnknownDim) != 1) return;
    dims = c.out().ToInts();
  }
  const auto check = [&](bool possible) {
    if (!possible)
      Fail(Code::kInvalidArgument, "cannot reshape {} to {}", c.shape(0), ListToString(*dims));
  };
  check(std::ranges::count(*dims, -1) <= 1 &&
        std::ranges::all_of(*dims, [](int64_t d) { return d >= -1; }));
  c.out() = *dims;
  if (count < 0) return;
  if (const auto free = std::ranges::find(*dims, -1); free != dims->end()) {
    // If both shapes have a zero, the other dimensions decide.
    const bool skip_zeros = std::ranges::count(*dims, 0) > 0;
    const auto product = [&](IntSpan shape) {
      int64_t total = 1;
      for (const int64_t dim : shape)
        total = dim < 0 || (dim == 0 && skip_zeros) ? total : MultiplyDims(total, dim);
      return total;
    };
    c.out()[free - dims->begin()] = product(c.shape(0).sizes()) / product(*dims);
  }
  check(c.out().count() == count);
}

void SqueezeShape(Call& c) {
  const Shape& in = c.shape(0);
  const Ints& axes = c.IntList("squeeze_dims");
  if (axes.empty() && !in.known()) return;
  std::vector<bool> dropped(in.rank());
  for (const int64_t given : axes) {
    const int axis = NormalizeAxis(given, in.rank());
    Require(in[axis] == 1 || in[axis] < 0, "cannot squeeze axis {} of the shape {}", given, in);
    dropped[axis] = true;
  }
  c.out() = Shape();
  for (int axis = 0; axis < in.rank(); ++axis) {
    if (axes.empty() ? in[axis] != 1 : !dropped[axis]) c.out().Append(in[axis]);
  }
}

void ExpandDimsShape(Call& c) {
  const int rank = c.shape(0).rank() + 1;
  const std::optional<int64_t> axis = c.ValueAsInt(1);
  c.out() = axis ? c.shape(0).Inserting(NormalizeAxis(*axis, rank), 1) : Shape::OfRank(rank);
}

StridedView SameElements(const Call& c) { return StridedView::Dense(c.out()); }

Values ReshapeGradient(Builder& b, const Call& c, const Values& dy) {
  return PassGradient(b, c, {ReshapeLike(b, dy[0], c.inputs[0])});
}

void BitcastShape(Call& c) {
  const int from = ElementSize(c.dtype(0));
  const int to = ElementSize(c.out_dtype());
  c.out() = c.shape(0);
  if (from > to) c.out().Append(from / to);
  if (from >= to) return;
  const Shape& in = c.ShapeOfLeastRank(0, 1);
  Require(in.back() < 0 || in.back() == to / from, "one {} takes {} of {}, but the shape is {}",
          c.out_dtype(), to / from, c.dtype(0), in);
  c.out() = in.Removing(in.rank() - 1);
}

void RunBitcast(Context& x) {
  const DType dtype = x.call().out_dtype();
  // A slice of narrow elements may start at an address that wider ones cannot have.
  const bool aligned = reinterpret_cast<uintptr_t>(x.in<void>(0)) % ElementSize(dtype) == 0;
  const Tensor in = aligned ? x.in(0) : x.in(0).Copy();
  x.out() = Tensor(dtype, x.call().out(), in.data(), in.buffer());
}

Shape DimsIn(const Tensor& vector) {
  const Shape shape = vector.ToInts();
  if (!shape.known())
    Fail(Code::kInvalidArgument, "the dimensions {} must not be negative",
         ListToString(shape.sizes()));
  return shape;
}

void RunBroadcastGradientArgs(Context& x) {
  const Shape shapes[] = {DimsIn(x.in(0)), DimsIn(x.in(1))};
  const int rank = Broadcast(shapes[0], shapes[1]).rank();
  for (int i = 0; i < 2; ++i) {
    Ints axes;
    for (int axis = 0; axis < rank && shapes[0] != shapes[1]; ++axis) {
      const int own = axis - rank + shapes[i].rank();
      if (own < 0 || shapes[i][own] == 1) axes.push_back(axis);
    }
    x.out(i) = Tensor::OfInts(axes, x.call().out_dtype(i));
  }
}

constexpr Op kOps[] = {
    {.signature = "Shape(input: T) -> (output: out_type) {out_type: indices = int32}",
     .summary = "The dimensions of a tensor.",
     .shape = [](Call& c) { c.out() = {c.shape(0).rank()}; },
     .lower = [](Builder& b, const Call& c) -> Lowered {
       if (c.shape(0).known()) return b.Constant(Tensor::OfInts(c.shape(0).sizes(), c.out_dtype()));
       return {};
     },
     .run =
         [](Context& x) {
           x.out() = Tensor::OfInts(x.in(0).shape().sizes(), x.call().out_dtype());
         },
     .gradient = NoGradient,
     .traits = kAnyRank | kAnyShape | kAllocates},
    {.signature = "ShapeN(input: N*T) -> (output: N*out_type) {out_type: indices = int32}",
     .summary = "The dimensions of each of several tensors.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Values shapes;
       for (Value* input : c.inputs) shapes.push_back(b("Shape", {input}, OutType(c)));
       return shapes;
     },
     .gradient = NoGradient},
    {.signature = "Size(input: T) -> (output: out_type) {out_type: indices = int32}",
     .summary = "The number of elements in a tensor.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("Prod", {b("Shape", c.inputs, OutType(c)), b.Int32(0)});
     },
     .gradient = NoGradient},
    {.signature = "Rank(input: T) -> (output: int32)",
     .summary = "The number of dimensions of a tensor.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return c.shape(0).has_rank() ? b.Int32(c.shape(0).rank())
                                    : b("Size", {b("Shape", c.inputs)});
     },
     .gradient = NoGradient},
    {.signature = "BroadcastArgs(s0: T, s1: T) -> (r0: T) {T: indices = int32}",
     .summary = "The shape to which two shapes broadcast.",
     .shape =
         [](Call& c) {
           const int64_t a = c.ShapeOfRank(0, 1)[0];
           const int64_t b = c.ShapeOfRank(1, 1)[0];
           c.out() = {a < 0 || b < 0 ? kUnknownDim : std::max(a, b)};
         },
     .run =
         [](Context& x) {
           x.out() = Tensor::OfInts(Broadcast(DimsIn(x.in(0)), DimsIn(x.in(1))).sizes(),
                                    x.call().out_dtype());
         },
     .traits = kAllocates | kAnyRank},
    {.signature = "BroadcastGradientArgs(s0: T, s1: T) -> (r0: T, r1: T) {T: indices = int32}",
     .summary = "For each of two shapes, the axes to sum over to undo broadcasting them together.",
     .shape = [](Call& c) { c.out(0) = c.out(1) = Shape::OfRank(1); },
     .run = RunBroadcastGradientArgs,
     .gradient = NoGradient,
     .traits = kAllocates | kAnyRank},
    {.signature = "Reshape(tensor: T, shape: Tshape) -> (output: T) {Tshape: indices = int32}",
     .summary = "The same elements in another shape; one dimension may be -1, to be worked out.",
     .shape = ReshapeShape,
     .view = SameElements,
     .gradient = ReshapeGradient,
     .traits = kAnyRank},
    {.signature = "Squeeze(input: T) -> (output: T) {squeeze_dims: list(int) >= 0 = []}",
     .summary = "Drops the given axes of length one, or all of them.",
     .shape = SqueezeShape,
     .view = SameElements,
     .gradient = ReshapeGradient},
    {.signature = "ExpandDims(input: T, dim: Tdim) -> (output: T) {Tdim: indices = int32}",
     .summary = "Inserts an axis of length one.",
     .shape = ExpandDimsShape,
     .view = SameElements,
     .gradient = ReshapeGradient},
    {.signature = "Bitcast(input: T) -> (output: type) {T: numbers, type: numbers}",
     .summary = "The same bytes as another dtype; a last axis comes or goes if the sizes differ.",
     .shape = BitcastShape,
     .run = RunBitcast,
     .traits = kAllocates | kKeepsInputs},
    {.signature = "DeepCopy(x: T) -> (y: T)",
     .summary = "A copy of its input. Runnel shares the memory, since no op changes a tensor that "
                "another can see.",
     .lower = PassThrough},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
