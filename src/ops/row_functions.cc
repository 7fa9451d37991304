// Functions of whole rows: softmax, the losses built on it, and layer normalization.
#include "kernels/normalize.h"
#include "ops/family.h"

namespace runnel {
namespace {

// Calls work.operator()<T>(offset, rows, columns) on ranges of rows.
void ForRows(const Context& x, const auto& work) {
  const int64_t columns = x.in(0).shape().back();
  const int64_t rows = x.in(0).count() / columns;
  Dispatch(Floats{}, x.in(0).dtype(), [&]<class T> {
    ParallelFor(rows, 0.2 * static_cast<double>(rows * (columns + 32)),
                [&](int64_t top, int64_t bottom) {
                  work.template operator()<T>(top * columns, bottom - top, columns);
                });
  });
}

template <bool kLog>
void RunSoftmax(Context& x) {
  ForRows(x, [&]<class T>(int64_t offset, int64_t rows, int64_t columns) {
    SoftmaxRows<T>(x.in<T>(0) + offset, x.out<T>() + offset, rows, columns, kLog);
  });
}

void RunLayerNorm(Context& x) {
  ForRows(x, [&]<class T>(int64_t offset, int64_t rows, int64_t columns) {
    LayerNormRows<T>(x.in<T>(0) + offset, x.out<T>() + offset, rows, columns, *x.in<T>(3),
                     x.in<T>(1), x.in<T>(2));
  });
}

void RowsShape(Call& c) { c.out() = c.ShapeOfLeastRank(0, 1); }

void SparseLossShape(Call& c) {
  c.out(1) = c.ShapeOfRank(0, 2);
  c.out(0) = Unify(c.ShapeOfRank(1, 1), {c.out(1)[0]});
}

Lowered ExpandSparseLoss(Builder& b, const Call& c) {
  Value* logits = c.inputs[0];
  Value* log = b("LogSoftmax", {logits});
  Value* hot =
      b("OneHot", {c.inputs[1], b.Int32(c.shape(0)[1]), b.Scalar(logits, 1), b.Scalar(logits, 0)});
  return Values{b("Neg", {b("GatherV2", {log, c.inputs[1], b.Int32(1)}, {{"batch_dims", 1}})}),
                b("Sub", {b("Exp", {log}), hot})};
}

void DenseLossShape(Call& c) {
  c.out(1) = Unify(Broadcast(c.shape(0), c.shape(1)), Shape::OfRank(2));
  c.out(0) = {c.out(1)[0]};
}

Lowered ExpandDenseLoss(Builder& b, const Call& c) {
  Value* log = b("LogSoftmax", {b("BroadcastTo", {c.inputs[0], b.Vector(c.out(1).ToInts())})});
  return Values{b("Neg", {b("Sum", {b("Mul", {c.inputs[1], log}), b.Int32(1)})}),
                b("Sub", {b("Exp", {log}), c.inputs[1]})};
}

constexpr Op kOps[] = {
    {.signature = "Softmax(logits: T) -> (softmax: T) {T: floats}",
     .summary = "exp(x) over its sum along the last axis.",
     .shape = RowsShape,
     .run = RunSoftmax<false>},
    {.signature = "LogSoftmax(logits: T) -> (logsoftmax: T) {T: floats}",
     .summary = "The logarithm of Softmax, without its underflow.",
     .shape = RowsShape,
     .run = RunSoftmax<true>},
    {.signature = "_LayerNorm(x: T, gain: T, bias: T, epsilon: T) -> (y: T)",
     .summary =
         "Gives each row a mean of 0 and a variance of 1, and then scales and shifts each column.",
     .shape = RowsShape,
     .run = RunLayerNorm},
    {.signature = "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> (loss: T, "
                  "backprop: T) {T: floats, Tlabels: indices = int64}",
     .summary = "Each row's cross entropy against a class index, and its gradient.",
     .shape = SparseLossShape,
     .expand = ExpandSparseLoss},
    {.signature = "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T) "
                  "{T: floats}",
     .summary = "Each row's cross entropy against probabilities, and its gradient.",
     .shape = DenseLossShape,
     .expand = ExpandDenseLoss},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
