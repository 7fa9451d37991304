// Matrix products. Every spelling becomes "_MatMul" in the end, or else "_IntegerMatMul".
#include "ops/matmul.h"

#include <numeric>

#include "core/weight_memory.h"
#include "kernels/finiteness.h"
#include "kernels/integer_product.h"
#include "kernels/product.h"
#include "ops/family.h"
#include "ops/fused_epilogue.h"
#include "ops/gradient.h"
#include "ops/matrices.h"

namespace runnel {
namespace {

// Up to this many rows, reading a right operand where it lies is faster than packing it.
constexpr int64_t kFewRows = 64;
// From this many, skipping zeros pays for checking in each run that the right operand is finite.
constexpr int64_t kRowsToCheck = 24;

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
    if (c.constant(1) && shared) {
      packed_ = PackWeights(c, panels_);
      finiteness_ = std::make_shared<Finiteness<T>>(packed_->data<T>(), panels_.size());
    }
    // Packing pays only if the panels are read many times, and are not in order as they lie.
    in_place_ = b_.column_stride == 1 && panels_.CanReadInPlace() &&
                (a_.rows <= kFewRows || panels_.count == 1);
  }

  void operator()(Context& x) const {
    epilogue_.With<T>(x, [&](const Epilogue<T>& epilogue) {
      const int64_t count = std::ssize(a_offsets_);
      if (count <= 1) return MultiplyOne(x, 0, 0, 0, a_.rows, epilogue, x.scratch());
      const double nanoseconds = static_cast<double>(count) *
                                 (ProductNanoseconds<T>(a_.rows, a_.columns, b_.columns) + 40);
      // A few matrices go round evenly if each is cut into some parts.
      const int64_t threads = ThreadsFor(nanoseconds);
      const int64_t parts =
          count < 4 * threads && a_.rows >= kFewRows ? threads / std::gcd(count, threads) : 1;
      const auto multiply = [&](int64_t begin, int64_t end) {
        for (int64_t i = begin / parts; i * parts < end; ++i) {
          const int64_t top = a_.rows * std::max(begin, i * parts) / parts;
          const int64_t rows = a_.rows * std::min(end, (i + 1) * parts) / parts - top;
          Epilogue<T> part = epilogue.Shifted(top * b_.columns, 0);
          const auto then = [&](const Region& r) {
            epilogue.then({r.top + top, r.bottom + top, r.left, r.right});
          };
          if (epilogue.then) part.then = then;
          part.then_nanoseconds = 0;
          MultiplyOne(x, a_offsets_[i] + (top - i * a_.rows) * a_.row_stride, b_offsets_[i], top,
                      rows, part, Scratch::OfThread());
        }
      };
      ParallelFor(count * parts, nanoseconds, multiply, parts > 1 ? count : 1);
    });
  }

 private:
  // The rows from `top` of the result, counted through the whole batch.
  void MultiplyOne(const Context& x, int64_t a_offset, int64_t b_offset, int64_t top, int64_t rows,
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
    const Finiteness<T> this_time(b, b_.rows * b_.columns);
    right.finiteness = packed_ ? finiteness_.get() : a_.rows >= kRowsToCheck ? &this_time : nullptr;
    Multiply<T>({.rows = rows,
                 .columns = b_.columns,
                 .left = {x.in<T>(0) + a_offset, a_.columns, a_.row_stride, a_.column_stride},
                 .right = right,
                 .out = x.out<T>() + top * b_.columns,
                 .out_stride = b_.columns,
                 .epilogue = epilogue});
  }

  Matrices a_, b_;
  PanelLayout<T> panels_;
  BoundEpilogue epilogue_;
  Ints a_offsets_, b_offsets_;
  std::shared_ptr<const Tensor> packed_;
  std::shared_ptr<const Finiteness<T>> finiteness_;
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

// A row times a column, or a batch of them, would use one lane of the product kernel.
Lowered LowerRealProduct(Builder& b, const Call& c) {
  constexpr int64_t kLongDot = 2048;
  if (!c.IsStatic() || c.payload.has_value()) return {};
  const int64_t depth = Matrices(c.shape(0), c.Bool("transpose_a")).columns;
  const int rank = c.out().rank();
  if (c.out().Count(rank - 2, rank) != 1 || (c.out().count() == 1 && depth < kLongDot))
    return ShareTranspose(b, c);
  const auto flat = [&](int i) {
    return b.Reshape(c.inputs[i], BatchOf(c.shape(i)).Append(depth));
  };
  return b.Reshape(b("Sum", {b("Mul", {flat(0), flat(1)}), b.Int32(-1)}), c.out());
}

// One real product, in which the larger operand stays as it is and the other is doubled.
Lowered ExpandComplexMatMul(Builder& b, const Call& c) {
  auto [x, y] = Terms<2>(b, c.inputs);
  if (c.Bool("transpose_a")) x = Transposed(x);
  if (c.Bool("transpose_b")) y = Transposed(y);
  if (x->shape.count() >= y->shape.count())
    return {AsComplexes(AsReals(x)("_MatMul", AsReals(Interleave(y, TimesI(y), -2))))};
  const Term both =
      AsComplexes(Term(b, b.Concat({x.Part("Real"), x.Part("Imag")}, -2))("_MatMul", AsReals(y)));
  const int axis = c.out().rank() - 2;
  const int64_t rows = c.out()[axis];
  return {Term(b, b.Narrow(both, axis, 0, rows)) + TimesI({b, b.Narrow(both, axis, rows, rows)})};
}

Kernel PrepareIntegerMatMul(const Call& c) {
  const Matrices a(c.shape(0), c.Bool("transpose_a"));
  const Matrices b(c.shape(1), c.Bool("transpose_b"));
  const Shape batch = c.out().Slice(0, c.out().rank() - 2);
  const DType bits = ElementSize(c.dtype(0)) == 4 ? DType::kUint32 : DType::kUint64;
  return Dispatch(Types<uint32_t, uint64_t>{}, bits, [&]<class T>() -> Kernel {
    return [=, a_offsets = a.Offsets(batch), b_offsets = b.Offsets(batch)](Context& x) {
      const double nanoseconds = 0.05 * static_cast<double>(x.out().count() * a.columns);
      ParallelFor(std::ssize(a_offsets), nanoseconds, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const T* right = x.in<T>(1) + b_offsets[i];
          if (b.column_stride != 1) {
            T* dense = Scratch::OfThread().Get<T>(b.rows * b.columns);
            BitwisePlaneCopy(sizeof(T))({b.rows, b.columns, 1, b.rows, b.columns, 1}, right, dense);
            right = dense;
          }
          MultiplyIntegers<T>({x.in<T>(0) + a_offsets[i], a.row_stride, a.column_stride}, right,
                              x.out<T>() + i * a.rows * b.columns, a.rows, a.columns, b.columns);
        }
      });
    };
  });
}

Lowered LowerMatMul(Builder& b, const Call& c) {
  return EmitProduct(b, c.inputs[0], c.inputs[1], c.Bool("transpose_a"), c.Bool("transpose_b"),
                     false);
}

Lowered LowerBatchMatMul(Builder& b, const Call& c) {
  const auto operand = [&](int i, bool adjoint) {
    const Term x = Term(b, c.inputs[i]).As(c.out_dtype());
    return adjoint ? x.Conj() : x;
  };
  const bool adjoint[] = {c.Bool("adj_x"), c.Bool("adj_y")};
  return EmitProduct(b, operand(0, adjoint[0]), operand(1, adjoint[1]), adjoint[0], adjoint[1]);
}

// The gradients of product(x, y, flip_x, flip_y), where flipping is its own inverse.
Values ProductGradients(Value* x, Value* y, bool flip_x, bool flip_y, Value* g,
                        const auto& product) {
  return {flip_x ? product(y, g, flip_y, true) : product(g, y, false, !flip_y),
          flip_y ? product(g, x, true, flip_x) : product(x, g, !flip_x, false)};
}

Values MatMulGradient(Builder& b, const Call& c, const Values& g) {
  return ProductGradients(
      Term(b, c.inputs[0]).Conj(), Term(b, c.inputs[1]).Conj(), c.Bool("transpose_a"),
      c.Bool("transpose_b"), g[0], [&](Value* x, Value* y, bool flip_x, bool flip_y) {
        return b("MatMul", {x, y}, {{"transpose_a", flip_x}, {"transpose_b", flip_y}});
      });
}

Value* InDType(Builder& b, Value* x, DType dtype) {
  return x->dtype == dtype ? x : b.Cast(x, dtype);
}

Values BatchMatMulGradient(Builder& b, const Call& c, const Values& g) {
  Values result = ProductGradients(
      InDType(b, c.inputs[0], c.out_dtype()), InDType(b, c.inputs[1], c.out_dtype()),
      c.Bool("adj_x"), c.Bool("adj_y"), g[0], [&](Value* x, Value* y, bool flip_x, bool flip_y) {
        return b("BatchMatMulV2", {x, y}, {{"adj_x", flip_x}, {"adj_y", flip_y}});
      });
  for (int i = 0; i < 2; ++i)
    result[i] = InDType(b, SumToShapeOf(b, result[i], c.inputs[i]), c.dtype(i));
  return result;
}

constexpr Op kOps[] = {
    {.signature =
         "MatMul(a: T, b: T) -> (product: T) {transpose_a: bool = false, transpose_b: bool = "
         "false, T: floats|unsigned|indices|complexes, grad_a: bool = false, grad_b: bool = false}",
     .summary = "Matrix multiplication: the product of `a` and `b`, either of which may be "
                "transposed first.",
     .lower = LowerMatMul,
     .gradient = MatMulGradient,
     .traits = kWidensHalves},
    {.signature = "BatchMatMul(x: T, y: T) -> (output: T) {T: floats|indices|complexes, adj_x: "
                  "bool = false, adj_y: bool = false, grad_x: bool = false, grad_y: bool = false}",
     .summary = "An older BatchMatMulV2, meant for operands whose leading axes are equal.",
     .lower = LowerBatchMatMul,
     .gradient = BatchMatMulGradient,
     .traits = kWidensHalves},
    {.signature =
         "BatchMatMulV2(x: T, y: T) -> (output: T) {T: floats|unsigned|indices|complexes|int16, "
         "adj_x: bool = false, adj_y: bool = false, grad_x: bool = false, grad_y: bool = false}",
     .summary =
         "Matrix multiplication in the last two axes; the other axes are a batch, and broadcast.",
     .lower = LowerBatchMatMul,
     .gradient = BatchMatMulGradient,
     .traits = kWidensHalves},
    {.signature =
         "BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout) {Ta: floats|signed|complexes|uint8, Tb: "
         "floats|signed|complexes|uint8, Tout: floats|indices|complexes|int16, adj_x: bool = "
         "false, adj_y: bool = false, grad_x: bool = false, grad_y: bool = false}",
     .summary = "BatchMatMulV2 with a dtype for each operand and for the result.",
     .lower = LowerBatchMatMul,
     .gradient = BatchMatMulGradient,
     .traits = kWidensHalves},
    {.signature = "_MatMul(a: T, b: T) -> (product: T) {transpose_a: bool = false, transpose_b: "
                  "bool = false, "
                  "batched: bool = true}",
     .summary = "A matrix product with an epilogue.",
     .shape = MatMulShape,
     .lower = LowerRealProduct,
     .prepare = PrepareMatMul,
     .traits = kAnyRank | kTakesEpilogue},
    {.signature = "_ComplexMatMul(a: T, b: T) -> (product: T) {transpose_a: bool, transpose_b: "
                  "bool, batched: bool}",
     .summary = "A product of complex matrices.",
     .shape = MatMulShape,
     .expand = ExpandComplexMatMul,
     .traits = kAnyRank},
    {.signature = "_IntegerMatMul(a: T, b: T) -> (product: T) {transpose_a: bool, transpose_b: "
                  "bool, batched: bool}",
     .summary = "A product of matrices of 32 or 64 bits, which wraps around.",
     .shape = MatMulShape,
     .prepare = PrepareIntegerMatMul,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace

Value* EmitProduct(Builder& b, Value* left, Value* right, bool transpose_left, bool transpose_right,
                   bool batched) {
  const DType dtype = left->dtype;
  const Attrs attrs = {
      {"transpose_a", transpose_left}, {"transpose_b", transpose_right}, {"batched", batched}};
  if (IsFloating(dtype)) return b("_MatMul", {left, right}, attrs);
  if (IsComplex(dtype)) return b("_ComplexMatMul", {left, right}, attrs);
  Dispatch(Integers{}, dtype, []<class T> {});
  const DType wide = ElementSize(dtype) < 4 ? DType::kInt32 : dtype;
  return b.Cast(b("_IntegerMatMul", {b.Cast(left, wide), b.Cast(right, wide)}, attrs), dtype);
}

template <class T>
std::shared_ptr<const Tensor> PackWeights(const Call& product, const PanelLayout<T>& panels) {
  const Tensor& weights = *product.constant(1);
  const Matrices b(weights.shape(), product.Bool("transpose_b"));
  return product.environment->weights.Get(
      weights, {'M', b.rows, b.columns, b.row_stride, panels.width}, [&] {
        Tensor packed = AllocateWeights(kDTypeOf<T>, panels.size());
        panels.Pack(weights.data<T>(), b.row_stride, b.column_stride, packed.data<T>());
        return packed;
      });
}
template std::shared_ptr<const Tensor> PackWeights(const Call&, const PanelLayout<float>&);

}  // namespace runnel
