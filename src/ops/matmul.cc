// Matrix products. Every spelling becomes "_MatMul".
#include "kernels/product.h"
#include "ops/family.h"
#include "ops/fused_epilogue.h"

namespace runnel {
namespace {

// Up to this many rows, reading a right operand where it lies is faster than packing it.
constexpr int64_t kFewRows = 64;

struct Matrices {
  Matrices(const Shape& shape, bool transposed)
      : batch(shape.Slice(0, shape.rank() - 2)),
        rows(shape[shape.rank() - (transposed ? 1 : 2)]),
        columns(shape[shape.rank() - (transposed ? 2 : 1)]),
        row_stride(transposed ? 1 : columns),
        column_stride(transposed ? rows : 1) {}

  // Where the matrix for each position of `out_batch` starts.
  Ints Offsets(const Shape& out_batch) const {
    Ints offsets = AllOffsets(StridedView::Dense(batch).BroadcastTo(out_batch));
    for (int64_t& offset : offsets) offset *= rows * columns;
    return offsets;
  }

  Shape batch;
  int64_t rows, columns, row_stride, column_stride;
};

void MatMulShape(Call& c) {
  const auto operand = [&](int i) {
    return c.Bool("batched") ? c.ShapeOfLeastRank(i, 2) : c.ShapeOfRank(i, 2);
  };
  if (!operand(0).has_rank() || !operand(1).has_rank()) return;
  const Matrices a(operand(0), c.Bool("transpose_a"));
  const Matrices b(operand(1), c.Bool("transpose_b"));
  Require(
      a.columns == b.rows || a.columns < 0 || b.rows < 0,
      "cannot multiply {} by {}: expected the inner dimensions to agree, but they are {} and {}",
      c.shape(0), c.shape(1), a.columns, b.rows);
  c.out() = Broadcast(a.batch, b.batch).Append(a.rows).Append(b.columns);
}

template <class T>
class MatMulKernel {
 public:
  explicit MatMulKernel(const Call& c)
      : a_(c.shape(0), c.Bool("transpose_a")),
        b_(c.shape(1), c.Bool("transpose_b")),
        panels_(b_.rows, b_.columns,
                b_.batch.count() == 1 ? c.out().count() / b_.columns : a_.rows),
        epilogue_(c) {
    const bool shared = b_.batch.count() == 1;
    if (shared && !c.Bool("transpose_a")) {
      a_.rows *= std::exchange(a_.batch, {}).count();
    } else {
      const Shape batch = c.out().Slice(0, c.out().rank() - 2);
      a_offsets_ = a_.Offsets(batch);
      b_offsets_ = b_.Offsets(batch);
    }
    if (const Tensor* weights = c.constant(1); weights && shared) {
      packed_ = c.environment->weights.Get(
          *weights, {'M', b_.rows, b_.columns, b_.row_stride, panels_.width}, [&] {
            Tensor packed(kDTypeOf<T>, {panels_.size()});
            panels_.Pack(weights->data<T>(), b_.row_stride, b_.column_stride, packed.data<T>());
            return packed;
          });
    }
    // Packing pays only if the panels are read many times, and are not in order as they lie.
    in_place_ = b_.column_stride == 1 && panels_.CanReadInPlace() &&
                (a_.rows <= kFewRows || panels_.count == 1);
  }

  void operator()(Context& x) const {
    epilogue_.With<T>(x, [&](const Epilogue<T>& epilogue) {
      const int64_t count = std::ssize(a_offsets_);
      if (count <= 1) return MultiplyOne(x, 0, 0, 0, epilogue, x.scratch());
      const double nanoseconds = ProductNanoseconds<T>(a_.rows, a_.columns, b_.columns) + 40;
      ParallelFor(count, nanoseconds * static_cast<double>(count), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          Epilogue<T> part = epilogue.Shifted(i * a_.rows * b_.columns, 0);
          const auto then = [&](const Region& r) {
            epilogue.then({r.top + i * a_.rows, r.bottom + i * a_.rows, r.left, r.right});
          };
          if (epilogue.then) part.then = then;
          part.then_nanoseconds = 0;
          MultiplyOne(x, a_offsets_[i], b_offsets_[i], i, part, Scratch::OfThread());
        }
      });
    });
  }

 private:
  void MultiplyOne(const Context& x, int64_t a_offset, int64_t b_offset, int64_t index,
                   const Epilogue<T>& epilogue, Scratch& scratch) const {
    const T* b = x.in<T>(1) + b_offset;
    Panels<T> right = panels_.InPlace(b, b_.row_stride);
    if (packed_) {
      right = panels_.Of(packed_->data<T>());
    } else if (!in_place_) {
      T* room = scratch.Get<T>(panels_.size());
      panels_.Pack(b, b_.row_stride, b_.column_stride, room);
      right = panels_.Of(room);
    }
    Multiply<T>({.rows = a_.rows,
                 .columns = b_.columns,
                 .left = {x.in<T>(0) + a_offset, a_.columns, a_.row_stride, a_.column_stride},
                 .right = right,
                 .out = x.out<T>() + index * a_.rows * b_.columns,
                 .out_stride = b_.columns,
                 .epilogue = epilogue});
  }

  Matrices a_, b_;
  PanelLayout<T> panels_;
  BoundEpilogue epilogue_;
  Ints a_offsets_, b_offsets_;
  std::shared_ptr<const Tensor> packed_;
  bool in_place_;
};

Kernel PrepareMatMul(const Call& c) {
  return Dispatch(Floats{}, c.dtype(0), [&]<class T> { return Kernel(MatMulKernel<T>(c)); });
}

// A transpose is no dearer than packing, and is shared with any other product that needs it, as the
// steps of a recurrent network's gradient do.
Lowered ShareTranspose(Builder& b, const Call& c) {
  if (!c.IsStatic() || !c.Bool("transpose_b") || c.constant(1) || c.payload.has_value() ||
      c.out().rank() != 2)
    return {};
  if (c.out()[0] > kFewRows || c.out()[1] % (kAlignment / ElementSize(c.dtype(0))) != 0) return {};
  return b("_MatMul", {c.inputs[0], b.Transpose(c.inputs[1], {1, 0})},
           {{"transpose_a", c.Bool("transpose_a")}});
}

Lowered LowerBatchMatMul(Builder& b, const Call& c) {
  return b("_MatMul", {b.Cast(c.inputs[0], c.out_dtype()), b.Cast(c.inputs[1], c.out_dtype())},
           {{"transpose_a", c.Bool("adj_x")}, {"transpose_b", c.Bool("adj_y")}});
}

constexpr Op kOps[] = {
    {.signature =
         "MatMul(a: T, b: T) -> (product: T) {transpose_a: bool = false, transpose_b: bool = "
         "false, T: floats|unsigned|indices|complexes, grad_a: bool = false, grad_b: bool = false}",
     .summary = "The product of two matrices, either of which may be transposed.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("_MatMul", c.inputs,
                {{"transpose_a", c.Bool("transpose_a")},
                 {"transpose_b", c.Bool("transpose_b")},
                 {"batched", false}});
     }},
    {.signature = "BatchMatMul(x: T, y: T) -> (output: T) {T: floats|indices|complexes, adj_x: "
                  "bool = false, adj_y: bool = false, grad_x: bool = false, grad_y: bool = false}",
     .summary = "An older spelling of BatchMatMulV2.",
     .lower = LowerBatchMatMul},
    {.signature =
         "BatchMatMulV2(x: T, y: T) -> (output: T) {T: floats|unsigned|indices|complexes|int16, "
         "adj_x: bool = false, adj_y: bool = false, grad_x: bool = false, grad_y: bool = false}",
     .summary = "The products of the matrices in the last two axes; the other axes broadcast.",
     .lower = LowerBatchMatMul},
    {.signature =
         "BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout) {Ta: floats|signed|complexes|uint8, Tb: "
         "floats|signed|complexes|uint8, Tout: floats|indices|complexes|int16, adj_x: bool = "
         "false, adj_y: bool = false, grad_x: bool = false, grad_y: bool = false}",
     .summary = "BatchMatMulV2 with a dtype for each operand and for the result.",
     .lower = LowerBatchMatMul},
    {.signature = "_MatMul(a: T, b: T) -> (product: T) {transpose_a: bool = false, transpose_b: "
                  "bool = false, "
                  "batched: bool = true}",
     .summary = "A matrix product with an epilogue.",
     .shape = MatMulShape,
     .lower = ShareTranspose,
     .prepare = PrepareMatMul,
     .traits = kAnyRank | kTakesEpilogue},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
