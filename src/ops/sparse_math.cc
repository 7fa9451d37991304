// Sums and products of sparse tensors, and their dense forms.
#include "kernels/indexed_copy.h"
#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/sparse.h"
#include "ops/term.h"

namespace runnel {
namespace {

// Where the entries lie in a dense tensor with these strides. The result is in the scratch memory.
IntSpan Offsets(const Context& x, const Positions& positions, const Shape& shape, IntSpan strides) {
  auto* offsets = x.scratch().Get<int64_t>(positions.count);
  for (int64_t i = 0; i < positions.count; ++i) offsets[i] = positions.Offset(i, shape, strides);
  return {offsets, offsets + positions.count};
}

// A scalar or a vector of indices is into a vector.
void ToDenseShape(Call& c) {
  const Shape& indices = c.shape(0);
  Require(indices.rank() <= 2, "expected at most a matrix of indices, got the shape {}", indices);
  c.ShapeOfRank(3, 0);
  if (indices.has_rank()) {
    Unify(c.shape(1), {indices.rank() == 2 ? indices[1] : 1});
    if (c.shape(2).rank() > 0) Unify(c.shape(2), {indices.rank() > 0 ? indices[0] : 1});
  }
  c.out() = c.ValueAsShape(1);
}

Lowered LowerToDense(Builder& b, const Call& c) {
  if (c.dtype(0) == DType::kInt64) return {};
  return b(c.op->name(),
           {AsInt64(b, c.inputs[0]), AsInt64(b, c.inputs[1]), c.inputs[2], c.inputs[3]}, c.attrs);
}

void RunToDense(Context& x) {
  const Tensor& out = x.out();
  const Positions positions(x.in(0).View({x.in(0).rank() > 0 ? x.in(0).dim(0) : 1, out.rank()}));
  const IntSpan offsets =
      Offsets(x, positions, out.shape(), StridedView::Dense(out.shape()).strides);
  if (x.call().Bool("validate_indices")) {
    if (const auto last = std::ranges::adjacent_find(offsets, std::greater_equal());
        last != offsets.end()) {
      Fail(Code::kInvalidArgument, "the index {} is {}",
           ListToString(positions[last - offsets.begin() + 1]),
           last[0] == last[1] ? "repeated" : "out of order; SparseReorder sorts the entries");
    }
  }
  // Each entry would fetch its line from the core that filled it, which takes as long as a
  // kilobyte does to fill.
  const ComputeScope scope(
      std::ssize(offsets) > out.bytes() >> 10 ? 1 : ThreadsFor(MemoryNanoseconds(out.bytes())));
  FillWith(x.in(3), out);
  if (!offsets.empty()) ScatterRows(Combine::kReplace, x.in(2), offsets, 1, out);
}

Values ToDenseGradient(Builder& b, const Call& c, const Values& gradients) {
  Value* positions =
      b("Reshape", {c.inputs[0], b("Pack", {Int64(b, -1), CountOf(b, c.inputs[1])})});
  Value* given = b("GatherNd", {gradients[0], positions});
  Value* rest = b("TensorScatterUpdate", {gradients[0], positions, b("ZerosLike", {given})});
  return {nullptr, nullptr, SumToShapeOf(b, given, c.inputs[2]),
          SumToShapeOf(b, rest, c.inputs[3])};
}

std::vector<bool> ReducedAxes(const Tensor& axes, int rank) {
  std::vector<bool> reduced(rank);
  for (const int32_t axis : axes.flat<int32_t>()) reduced[NormalizeAxis(axis, rank)] = true;
  return reduced;
}

void ReduceShape(Call& c) {
  SparseShape(c);
  const Shape dense = c.ValueAsShape(2);
  const Tensor* axes = c.value(3);
  if (axes == nullptr || !dense.has_rank()) return;
  c.out() = Shape();
  for (int axis = 0; const bool reduced : ReducedAxes(*axes, dense.rank())) {
    if (!reduced || c.Bool("keep_dims")) c.out().Append(reduced ? 1 : dense[axis]);
    ++axis;
  }
}

void RunReduce(Context& x) {
  const Shape dense = x.in(2).ToInts();
  const std::vector<bool> reduced = ReducedAxes(x.in(3), dense.rank());
  Ints strides(dense.rank());
  for (int64_t axis = dense.rank() - 1, stride = 1; axis >= 0; --axis) {
    if (!reduced[axis]) strides[axis] = std::exchange(stride, stride * dense[axis]);
  }
  FillWithZeros(x.out());
  if (x.in(1).count() > 0)
    ScatterRows(Combine::kAdd, x.in(1), Offsets(x, Positions(x.in(0)), dense, strides), 1, x.out());
}

Values ReduceGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term axes =
      Term(b, b.Reshape(c.inputs[3], {-1}))("FloorMod", Term(b, b("Size", {c.inputs[2]})));
  const Term kept(b, b("TensorScatterUpdate", {c.inputs[2], b.Reshape(axes, {-1, 1}),
                                               axes("OnesLike").As(DType::kInt64)}));
  Value* positions = b("Minimum", {c.inputs[0], kept - 1});
  return {nullptr, b("GatherNd", {b("Reshape", {gradients[0], kept}), positions}), nullptr,
          nullptr};
}

// Goes through two sorted lists of positions at once. visit(i, j) has -1 for the side that lacks
// one.
void Merge(const Positions& a, const Positions& b, const auto& visit) {
  for (int64_t i = 0, j = 0; i < a.count || j < b.count;) {
    const auto order =
        i == a.count || j == b.count ? a.count - i <=> 0 : ComparePositions(b[j], a[i]);
    const bool takes_a = i < a.count && order >= 0;
    const bool takes_b = i == a.count || order <= 0;
    visit(takes_a ? i : -1, takes_b ? j : -1);
    i += takes_a;
    j += takes_b;
  }
}

void AddShape(Call& c) {
  c.ShapeOfRank(6, 0);
  SetSparseOutputs(c, kUnknownDim, Unify({SparseShape(c)[1]}, {SparseShape(c, 3)[1]})[0]);
}

void RunAdd(Context& x) {
  Require(x.in(2) == x.in(5), "cannot add the shapes {} and {}", ListToString(x.in(2).ToInts()),
          ListToString(x.in(5).ToInts()));
  const Positions a(x.in(0));
  const Positions b(x.in(3));
  const double least = x.in(6).ToDouble();
  const Tensor positions(DType::kInt64, {a.count + b.count, a.rank});
  const Tensor values(x.in(1).dtype(), {a.count + b.count});
  int64_t count = 0;
  Dispatch(Numbers{}, values.dtype(), [&]<class T> {
    const T* left = x.in<T>(1);
    const T* right = x.in<T>(4);
    int64_t* next = positions.data<int64_t>();
    Merge(a, b, [&](int64_t i, int64_t j) {
      const T sum = i < 0 ? right[j] : j < 0 ? left[i] : static_cast<T>(left[i] + right[j]);
      using Wide = std::conditional_t<kIsComplex<T>, T, double>;
      if (i >= 0 && j >= 0 && std::abs(static_cast<Wide>(sum)) < least) return;
      for (const int64_t index : i < 0 ? b[j] : a[i]) *next++ = index;
      values.data<T>()[count++] = sum;
    });
  });
  x.out(0) = positions.View({count, a.rank});
  x.out(1) = values.View({count});
  x.out(2) = x.in(2).Copy();
}

void AddGradShape(Call& c) {
  const int64_t rank = Unify(c.shape(3), {c.ShapeOfRank(0, 1)[0], c.ShapeOfRank(1, 2)[1]})[1];
  for (const int i : {0, 1}) c.out(i) = {Unify(c.shape(i + 1), {kUnknownDim, rank})[0]};
}

void RunAddGrad(Context& x) {
  for (const int side : {0, 1}) {
    Ints entries(x.out(side).count());
    Merge(Positions(x.in(side + 1)), Positions(x.in(3)), [&](int64_t i, int64_t j) {
      if (i >= 0) entries[i] = j;
    });
    if (!entries.empty())
      GatherRows(x.in(0), SplitAround(x.in(0).shape(), 0), entries, x.out(side));
  }
}

Values AddGradient(Builder& b, const Call& c, const Values& gradients) {
  const Values sides =
      b.Emit("SparseAddGrad", {gradients[1], c.inputs[0], c.inputs[3], c.outputs[0]});
  return {nullptr, sides[0], nullptr, nullptr, sides[1], nullptr, nullptr};
}

void ProductShape(Call& c) {
  Unify(SparseShape(c), {kUnknownDim, 2});
  const Shape a = Unify(c.ValueAsShape(2), Shape::OfRank(2));
  const Shape b = c.ShapeOfRank(3, 2);
  const bool flip_a = c.Bool("adjoint_a");
  const bool flip_b = c.Bool("adjoint_b");
  Require(Shape{a[!flip_a]}.CompatibleWith({b[flip_b]}), "cannot multiply the shapes {} and {}", a,
          b);
  c.out() = {a[flip_a], b[!flip_b]};
}

Term Adjoint(Builder& b, Value* matrix) { return Term(b, b.Transpose(matrix, {1, 0})).Conj(); }

Lowered LowerProduct(Builder& b, const Call& c) {
  const bool flip_b = c.Bool("adjoint_b");
  if (!flip_b && c.dtype(0) == DType::kInt64) return {};
  return b(c.op->name(),
           {AsInt64(b, c.inputs[0]), c.inputs[1], c.inputs[2],
            flip_b ? Adjoint(b, c.inputs[3]) : c.inputs[3]},
           c.attrs.With({{"adjoint_b", false}}));
}

// Each thread goes through all the entries for those of its own rows, so the sums keep their order.
template <class T>
void Multiply(const Context& x) {
  const Positions entries(x.in(0));
  const bool flip = x.call().Bool("adjoint_a");
  const int64_t rows = x.out().dim(0);
  const int64_t depth = x.in(3).dim(0);
  const int64_t width = x.out().dim(1);
  const T* values = x.in<T>(1);
  const T* dense = x.in<T>(3);
  T* out = x.out<T>();
  const auto multiply = [=](int64_t begin, int64_t end) {
    std::fill(out + begin * width, out + end * width, T());
    for (int64_t i = 0; i < entries.count; ++i) {
      const int64_t row = entries.data[2 * i + flip];
      const int64_t k = entries.data[2 * i + !flip];
      if (row < 0 || row >= rows || k < 0 || k >= depth)
        Fail(Code::kInvalidArgument, "the index {} is outside the sparse matrix",
             ListToString(entries[i]));
      if (row < begin || row >= end) continue;
      T value = values[i];
      if constexpr (kIsComplex<T>) value = flip ? std::conj(value) : value;
      T* __restrict sum = out + row * width;
      const T* __restrict term = dense + k * width;
      for (int64_t j = 0; j < width; ++j) sum[j] += value * term[j];
    }
  };
  ParallelFor(rows, 0.1 * static_cast<double>(entries.count * width + rows * width), multiply,
              rows);
}

Values ProductGradient(Builder& b, const Call& c, const Values& gradients) {
  const Values& in = c.inputs;
  const bool flip_a = c.Bool("adjoint_a");
  const bool flip_b = c.Bool("adjoint_b");
  const Values indices = b.Emit("Unpack", {in[0]}, {{"num", 2}, {"axis", 1}});
  const Term rows(b, b("Gather", {gradients[0], indices[flip_a]}));
  const Term terms(b, b("Gather", {flip_b ? Adjoint(b, in[3]) : in[3], indices[!flip_a]}));
  const Term values(b, b("Sum", {rows * terms.Conj(), b.Int32(1)}));
  Value* dense = b(c.op->name(), {in[0], in[1], in[2], gradients[0]}, {{"adjoint_a", !flip_a}});
  return {nullptr, flip_a ? values.Conj() : values, nullptr, flip_b ? Adjoint(b, dense) : dense};
}

constexpr Op kOps[] = {
    {.signature =
         "SparseToDense(sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, "
         "default_value: T) -> (dense: T) {validate_indices: bool = true, Tindices: indices}",
     .summary =
         "A dense tensor with the given values at the given positions, and a default elsewhere.",
     .shape = ToDenseShape,
     .lower = LowerToDense,
     .run = RunToDense,
     .gradient = ToDenseGradient,
     .traits = kAnyRank},
    {.signature = "SparseReduceSum(input_indices: int64, input_values: T, input_shape: int64, "
                  "reduction_axes: int32) -> (output: T) {keep_dims: bool = false, T: numbers}",
     .summary = "The dense sums of a sparse tensor along some axes.",
     .shape = ReduceShape,
     .run = RunReduce,
     .gradient = ReduceGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "SparseAdd(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, "
                  "b_values: T, b_shape: int64, thresh: Treal) -> (sum_indices: int64, sum_values: "
                  "T, sum_shape: int64) {T: numbers, Treal: reals}",
     .summary = "The sum of two ordered sparse tensors. An entry that both have is dropped if its "
                "sum's magnitude is below `thresh`.",
     .shape = AddShape,
     .run = RunAdd,
     .gradient = AddGradient,
     .traits = kAllocates | kAnyRank | kWidensHalves},
    {.signature = "SparseAddGrad(backprop_val_grad: T, a_indices: int64, b_indices: int64, "
                  "sum_indices: int64) -> (a_val_grad: T, b_val_grad: T) {T: numbers}",
     .summary = "The gradients of SparseAdd's values.",
     .shape = AddGradShape,
     .run = RunAddGrad,
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature = "SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: int64, b: T) "
                  "-> (product: T) {Tindices: indices = int64, adjoint_a: bool = false, adjoint_b: "
                  "bool = false}",
     .summary = "The product of a sparse matrix and a dense one.",
     .shape = ProductShape,
     .lower = LowerProduct,
     .run =
         [](Context& x) {
           Dispatch(Inexact::With<int32_t>{}, x.out().dtype(), [&]<class T> { Multiply<T>(x); });
         },
     .gradient = ProductGradient,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
