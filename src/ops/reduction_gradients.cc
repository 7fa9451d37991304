#include "ops/reduction_gradients.h"

#include "ops/term.h"

namespace runnel {
namespace {

// A reduction's axes, as tensors. The compiler folds them all once it knows the input's shape.
class ReducedShape {
 public:
  ReducedShape(Builder& b, const Call& c)
      : b_(b),
        keeps_(c.Bool("keep_dims")),
        input_(b, c.inputs[0]),
        dims_(ShapeOf(input_)),
        reduced_(Mask(c)) {}

  // A tensor shaped like the output, with the reduced axes put back at length 1.
  Term Kept(Value* y) const {
    const Term term(b_, y);
    return keeps_ ? term : term("Reshape", Where(reduced_, 1, dims_));
  }
  // The same, repeated to the input's shape.
  Term Spread(Value* y) const { return Kept(y)("BroadcastTo", dims_); }
  // How many elements go into each result, or how many results there are.
  Term Length() const { return Where(reduced_, dims_, 1)("Prod", 0); }
  Term Results() const { return Where(reduced_, 1, dims_)("Prod", 0); }
  // The permutation that puts the reduced axes first.
  Term ReducedFirst() const {
    const auto positions = [&](Term mask) {
      return mask("Where")("Reshape", Term(b_, b_.Vector({-1})));
    };
    return {b_, b_.Concat({positions(reduced_), positions(reduced_("LogicalNot"))}, 0)};
  }

  static Term ShapeOf(Term x) { return x.With({{"out_type", DType::kInt64}}, "Shape"); }

 private:
  Term Mask(const Call& c) const {
    const Term rank = dims_.With({{"out_type", DType::kInt64}}, "Size");
    const Term axes(b_, b_.Reshape(b_.Cast(c.inputs[1], DType::kInt64), {-1, 1}));
    const Term all = rank.Like(0)("Range", rank, 1);
    return Where(axes("Less", 0), axes + rank, axes)("Equal", all)("Any", rank.Like(0));
  }

  Builder& b_;
  bool keeps_;
  Term input_, dims_, reduced_;
};

}  // namespace

Values SumGradient(Builder& b, const Call& c, const Values& gradients) {
  return {ReducedShape(b, c).Spread(gradients[0]), nullptr};
}

Values MeanGradient(Builder& b, const Call& c, const Values& gradients) {
  const ReducedShape shape(b, c);
  const Term g(b, gradients[0]);
  // The length may be beyond float16.
  const DType dtype = IsHalf(g->dtype) ? DType::kFloat : g->dtype;
  return {shape.Spread((g.As(dtype) / shape.Length().As(dtype)).As(g->dtype)), nullptr};
}

// The product of the other elements is that of those before times that of those after. A division
// would fail on zeros.
Values ProdGradient(Builder& b, const Call& c, const Values& gradients) {
  const ReducedShape shape(b, c);
  const Term order = shape.ReducedFirst();
  const Term moved = Term(b, c.inputs[0])("Transpose", order);
  const Term matrix = moved("Reshape", shape.Length()("Pack", shape.Results()));
  const auto others = [&](bool reverse) {
    return matrix.With({{"exclusive", true}, {"reverse", reverse}}, "Cumprod", order.Like(0));
  };
  const Term slopes =
      (others(false) * others(true)).Conj()("Reshape", ReducedShape::ShapeOf(moved));
  return {shape.Kept(gradients[0]) * slopes("Transpose", order("InvertPermutation")), nullptr};
}

Values ExtremeGradient(Builder& b, const Call& c, const Values& gradients) {
  const ReducedShape shape(b, c);
  const Term chosen = shape.Kept(c.outputs[0])("Equal", Term(b, c.inputs[0])).As(c.dtype(0));
  const Term ties = chosen.With({{"keep_dims", true}}, "Sum", Term(b, c.inputs[1]));
  return {chosen * (shape.Kept(gradients[0]) / ties), nullptr};
}

Values EuclideanNormGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term ratio = Term(b, c.outputs[0]) / Term(b, gradients[0]);
  return {Term(b, c.inputs[0]) / ReducedShape(b, c).Kept(ratio), nullptr};
}

}  // namespace runnel
