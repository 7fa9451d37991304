// Functions of whole rows: softmax, the losses built on it, and layer normalization.
#include "kernels/normalize.h"
#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/term_axes.h"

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
  c.out(1)[0] = c.out(0)[0];
  Require(c.out(1)[1] != 0, "expected at least one class, got the shape {}", c.shape(0));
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

// The gradient of the logits, from that of their softmax.
Term ThroughSoftmax(Term gradient, Term softmax) {
  return (gradient - SumAlong(gradient * softmax, -1, true)) * softmax;
}

// The second output is the gradient of each row's loss; it has one itself only at second order.
Term LogitsGradient(Builder& b, const Call& c, const Values& g) {
  const Term first = ExpandDims({b, g[0]}, -1) * Term(b, c.outputs[1]);
  if (g[1]->From("ZerosLike")) return first;
  return first + ThroughSoftmax({b, g[1]}, Term(b, c.inputs[0])("Softmax"));
}

Values DenseLossGradient(Builder& b, const Call& c, const Values& g) {
  const Term for_labels = -ExpandDims({b, g[0]}, -1) * Term(b, c.inputs[0])("LogSoftmax");
  return {SumToShapeOf(b, LogitsGradient(b, c, g), c.inputs[0]),
          SumToShapeOf(b, for_labels, c.inputs[1])};
}

constexpr Op kOps[] = {
    {.signature = "Softmax(logits: T) -> (softmax: T) {T: floats}",
     .summary = "Turns each row of logits into probabilities: exp(logits) over its sum along the "
                "last axis.",
     .shape = RowsShape,
     .run = RunSoftmax<false>,
     .gradient = Derivative([](Term, Term y, Term g) { return ThroughSoftmax(g, y); }),
     .traits = kWidensHalves},
    {.signature = "LogSoftmax(logits: T) -> (logsoftmax: T) {T: floats}",
     .summary = "The logarithm of Softmax, without its underflow.",
     .shape = RowsShape,
     .run = RunSoftmax<true>,
     .gradient =
         Derivative([](Term, Term y, Term g) { return g - SumAlong(g, -1, true) * y("Exp"); }),
     .traits = kWidensHalves},
    {.signature = "_LayerNorm(x: T, gain: T, bias: T, epsilon: T) -> (y: T)",
     .summary =
         "Gives each row a mean of 0 and a variance of 1, and then scales and shifts each column.",
     .shape = RowsShape,
     .run = RunLayerNorm},
    {.signature = "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> (loss: T, "
                  "backprop: T) {T: floats, Tlabels: indices = int64}",
     .summary =
         "The cross-entropy loss of each row's softmax against a class index, and its gradient.",
     .shape = SparseLossShape,
     .expand = ExpandSparseLoss,
     .gradient = [](Builder& b, const Call& c, const Values& g) -> Values {
       return {LogitsGradient(b, c, g), nullptr};
     },
     .traits = kAnyRank | kWidensHalves},
    {.signature = "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T) "
                  "{T: floats}",
     .summary =
         "The cross-entropy loss of each row's softmax against probabilities, and its gradient.",
     .shape = DenseLossShape,
     .expand = ExpandDenseLoss,
     .gradient = DenseLossGradient,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
