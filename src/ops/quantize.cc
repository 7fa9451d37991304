// Quantization, real and simulated, as element-wise chains. Each step is rounded as in TensorFlow,
// since a last bit can move a result by a whole level.
#include <cmath>

#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/term.h"

namespace runnel {
namespace {

Term Clamp(Term x, auto low, auto high) { return x("Minimum", high)("Maximum", low); }

// Halves go away from zero. Adding the float just below a half makes that exact.
Term RoundAway(Term x) { return x("Sign") * (x("Abs") + std::nextafter(0.5F, 0.0F))("Floor"); }

// The integers that a range is mapped to.
struct Levels {
  Levels(int64_t bits, bool is_signed, bool narrow)
      : low((is_signed ? -std::exp2(bits - 1) : 0) + narrow),
        high(std::exp2(bits - is_signed) - 1) {}
  Levels(const Call& c, DType quantized)
      : Levels(8 * ElementSize(quantized),
               Unquantized(quantized) != Unsigned(Unquantized(quantized)),
               c.String("mode") == "SCALED" && c.Bool("narrow_range")) {}

  double low, high;
};

// The scale at which `end` falls on `level`; a huge one if their signs differ.
Term Reaching(double level, Term end) {
  const double huge = end->dtype == DType::kHalf ? 65504 : 0x1.fep127;
  return Where((end * level)("Greater", 0), level / end, huge);
}

// The shape of the ranges of an op that has one, or one for each index of an axis.
Shape RangeShape(const Call& c) {
  const int64_t axis = c.Int("axis");
  if (axis == -1) return {};
  Require(axis >= 0 && (axis < c.shape(0).rank() || !c.shape(0).has_rank()),
          "the axis {} is not one of the shape {}", axis, c.shape(0));
  return {c.shape(0).has_rank() ? c.shape(0)[axis] : kUnknownDim};
}

void RangedShape(Call& c) {
  const Shape range = RangeShape(c);
  for (const int i : {1, 2}) {
    if (range.rank() > 0 || c.shape(i).count() != 1) Unify(c.shape(i), range);
  }
  for (Value* output : c.outputs) output->shape = range;
  SameShape(c);
}

// Shapes one end of the ranges to broadcast against input 0.
Term RangeEnd(Builder& b, const Call& c, Value* end) {
  const int64_t axis = c.Int("axis");
  if (axis == -1) return {b, b.Reshape(end, {})};
  Value* after = b.Reshape(b("Sub", {b("Rank", {c.inputs[0]}), b.Int32(axis + 1)}), {1});
  return {b, b("Reshape", {end, b.Concat({b.Vector({-1}), b("Fill", {after, Int64(b, 1)})}, 0)})};
}

void RunCheckRange(Context& x) {
  Dispatch(Floats{}, x.out().dtype(), [&]<class T> {
    for (int64_t i = 0; i < x.out().count(); ++i) {
      const T low = x.out<T>()[i] = x.in<T>(0)[i];
      Require(!(low > x.in<T>(1)[i]), "the range from {} to {} is backwards", low, x.in<T>(1)[i]);
    }
  });
}

Lowered ExpandQuantize(Builder& b, const Call& c) {
  constexpr double kLargestInt32Float = 2147483520;
  const std::string& mode = c.String("mode");
  const bool to_even = c.String("round_mode") == "HALF_TO_EVEN";
  Require(!to_even || mode == "SCALED", "HALF_TO_EVEN needs the mode SCALED, not {}", mode);
  const auto [low, high] = Levels(c, c.out_dtype());
  Term max = RangeEnd(b, c, c.inputs[2]);
  Term min = RangeEnd(b, c, c.inputs[1])("_CheckRange", max);
  const Term least_width =
      min("Abs")("Maximum", max("Abs"))("Maximum", 1) * c.Float("ensure_minimum_range");
  min = min("Minimum", 0);
  max = max("Maximum", min + least_width)("Maximum", 0);
  Term x(b, c.inputs[0]);
  if (mode == "SCALED") {
    const Term scale = Reaching(low, min)("Minimum", Reaching(high, max));
    min = low / scale;
    max = high / scale;
    x = Clamp(x, min, max) * scale;
    x = to_even ? x("Rint") : RoundAway(x);
  } else {
    const Term width = (max - min).As(DType::kDouble);
    const Term scale = width.Like(high - low)("DivNoNan", width).As(DType::kFloat);
    if (mode == "MIN_FIRST") {
      x = (RoundAway(x * scale) - (RoundAway(min * scale) - low))("Maximum", low);
    } else {
      x = (Clamp(x, min, max) - min) * scale;
      x = low < 0 ? RoundAway(x + low) : x + 0.5;
    }
  }
  x = x("Minimum", std::min(high, kLargestInt32Float)).As(Unquantized(c.out_dtype()));
  return Values{x.With({{"type", c.out_dtype()}}, "Bitcast"), b.Reshape(min, c.out(1)),
                b.Reshape(max, c.out(1))};
}

Lowered ExpandDequantize(Builder& b, const Call& c) {
  const std::string& mode = c.String("mode");
  const auto [low, high] = Levels(c, c.dtype(0));
  const Term min = RangeEnd(b, c, c.inputs[1]);
  const Term max = RangeEnd(b, c, c.inputs[2]);
  const Term step = (max - min) / (high - low);
  Term x =
      Term(b, c.inputs[0]).With({{"type", Unquantized(c.dtype(0))}}, "Bitcast").As(DType::kFloat);
  if (mode == "SCALED") {
    x = x * (low < 0 ? (min / low)("Maximum", max / high) : max / high);
  } else if (mode == "MIN_FIRST") {
    x = x * step + (Where(max("Equal", min), min, RoundAway(min / step) * step) - step * low);
  } else {
    x = (x - low) * step + min;
  }
  return {x.As(c.out_dtype())};
}

void RoundTripShape(Call& c) {
  const int64_t bits = c.Int("num_bits");
  Require(bits > 0 && bits < 63 - c.Bool("signed_input"), "num_bits cannot be {}", bits);
  RangeShape(c);
  c.Bool("range_given") ? RangedShape(c) : SameShape(c);
}

Lowered ExpandRoundTrip(Builder& b, const Call& c) {
  const bool given = c.Bool("range_given");
  const bool is_signed = c.Bool("signed_input");
  const auto [low, high] =
      Levels(c.Int("num_bits"), is_signed, is_signed && c.Bool("narrow_range"));
  Term x(b, c.inputs[0]);
  Ints axes;
  for (int axis = 0; axis < c.out().rank(); ++axis) {
    if (axis != c.Int("axis")) axes.push_back(axis);
  }
  const auto found = [&](const char* op) { return b(op, {x, b.Vector(axes)}); };
  const Term max = RangeEnd(b, c, given ? c.inputs[2] : found("Max"));
  const Term min =
      given ? RangeEnd(b, c, c.inputs[1])("_CheckRange", max) : RangeEnd(b, c, found("Min"));
  const Term from_min = Reaching(low, min);
  const Term from_max = Reaching(high, max);
  // The end that needs the smaller scale stays, and the other moves out to its last level.
  const Term min_stays = from_min("Less", from_max);
  const Term step = Where(min_stays, min / low, max / high);
  if (given) x = Clamp(x, Where(min_stays, min, step * low), Where(min_stays, step * high, max));
  x = x * from_min("Minimum", from_max);
  return {(c.String("round_mode") == "HALF_UP" ? (x + 0.5)("Floor") : x("Rint")) * step};
}

Values RoundTripGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term x(b, c.inputs[0]);
  const Term inside = x("GreaterEqual", RangeEnd(b, c, c.inputs[1]))(
      "LogicalAnd", x("LessEqual", RangeEnd(b, c, c.inputs[2])));
  return {Where(inside, Term(b, gradients[0]), 0), b("ZerosLike", {c.inputs[1]}),
          b("ZerosLike", {c.inputs[2]})};
}

void FakeShape(Call& c) {
  Require(c.Int("num_bits") >= 2 && c.Int("num_bits") <= 16,
          "num_bits must be from 2 to 16, not {}", c.Int("num_bits"));
  SameShape(c);
  if (c.arity() == 1) return Require(c.Float("min") < c.Float("max"), "min must be less than max");
  Shape range;
  if (c.Is("FakeQuantWithMinMaxVarsPerChannel"))
    range = {c.ShapeOfLeastRank(0, 1).has_rank() ? c.shape(0).back() : kUnknownDim};
  Unify(Unify(c.shape(1), range), c.shape(2));
}

// A fake quantization's range, shifted so that zero falls on a level.
struct NudgedRange {
  Term min, max, step, scale;
};

NudgedRange Nudge(Builder& b, const Call& c) {
  const auto [low, high] = Levels(c.Int("num_bits"), false, c.Bool("narrow_range"));
  const Term x(b, c.inputs[0]);
  const Term min = c.arity() == 1 ? x.Like(c.Float("min")) : Term(b, c.inputs[1]);
  const Term max = c.arity() == 1 ? x.Like(c.Float("max")) : Term(b, c.inputs[2]);
  const Term step = (max - min) / (high - low);
  const Term zero = RoundAway(Clamp(low - min("DivNoNan", step), low, high));
  return {(low - zero) * step, (high - zero) * step, step,
          x.Like(high - low)("DivNoNan", max - min)};
}

Lowered ExpandFake(Builder& b, const Call& c) {
  const auto [min, max, step, scale] = Nudge(b, c);
  const Term shifted = Clamp(Term(b, c.inputs[0]), min, max) - min;
  const Term levels = c.Is("FakeQuantWithMinMaxVars") ? shifted("DivNoNan", step) : shifted * scale;
  return {(levels - (0.5 - min * scale)("Floor") + 0.5)("Floor") * step};
}

// The gradient passes straight through, or goes to the end that clamped the value. An empty range,
// as at the start of training, clamps nothing.
Values FakeGradient(Builder& b, const Call& c, const Values& gradients) {
  const NudgedRange range = Nudge(b, c);
  const Term x(b, c.inputs[0]);
  const Term gradient(b, gradients[0]);
  const Term clamps = range.step("NotEqual", 0);
  const Term below = x("Less", range.min)("LogicalAnd", clamps);
  const Term above = x("Greater", range.max)("LogicalAnd", clamps);
  Value* inside = Where(below("LogicalOr", above), 0, gradient);
  if (c.arity() == 1) return {inside};
  return {inside, SumToShapeOf(b, Where(below, gradient, 0), c.inputs[1]),
          SumToShapeOf(b, Where(above, gradient, 0), c.inputs[2])};
}

constexpr Op kOps[] = {
    {.signature = "QuantizeV2(input: float32, min_range: float32, max_range: float32) -> (output: "
                  "T, output_min: float32, output_max: float32) {T: quantized, mode: "
                  "'MIN_COMBINED'|'MIN_FIRST'|'SCALED' = 'MIN_COMBINED', round_mode: "
                  "'HALF_AWAY_FROM_ZERO'|'HALF_TO_EVEN' = 'HALF_AWAY_FROM_ZERO', narrow_range: "
                  "bool = false, axis: int = -1, ensure_minimum_range: float = 0.01}",
     .summary = "Maps floats in a range to integers, and gives the range that it used.",
     .shape = RangedShape,
     .expand = ExpandQuantize,
     .traits = kAnyRank},
    {.signature = "Dequantize(input: T, min_range: float32, max_range: float32) -> (output: dtype) "
                  "{T: quantized, mode: 'MIN_COMBINED'|'MIN_FIRST'|'SCALED' = 'MIN_COMBINED', "
                  "narrow_range: bool = false, axis: int = -1, dtype: float32|bfloat16 = float32}",
     .summary = "Maps integers back to floats in a range.",
     .shape = RangedShape,
     .expand = ExpandDequantize,
     .traits = kAnyRank},
    {.signature = "QuantizeAndDequantizeV2(input: T, input_min: T, input_max: T) -> (output: T) "
                  "{signed_input: bool = true, num_bits: int = 8, range_given: bool = false, T: "
                  "floats, round_mode: 'HALF_TO_EVEN'|'HALF_UP' = 'HALF_TO_EVEN', narrow_range: "
                  "bool = false, axis: int = -1}",
     .summary = "Rounds to the levels of a scaled quantization; the gradient passes through.",
     .shape = RoundTripShape,
     .expand = ExpandRoundTrip,
     .gradient = PassGradient,
     .traits = kAnyRank},
    {.signature = "QuantizeAndDequantizeV4(input: T, input_min: T, input_max: T) -> (output: T) "
                  "{signed_input: bool = true, num_bits: int = 8, range_given: bool = false, T: "
                  "floats, round_mode: 'HALF_TO_EVEN'|'HALF_UP' = 'HALF_TO_EVEN', narrow_range: "
                  "bool = false, axis: int = -1}",
     .summary = "QuantizeAndDequantizeV2, but its gradient is zero outside the range.",
     .shape = RoundTripShape,
     .expand = ExpandRoundTrip,
     .gradient = RoundTripGradient,
     .traits = kAnyRank},
    {.signature = "FakeQuantWithMinMaxArgs(inputs: float32) -> (outputs: float32) {min: float = "
                  "-6, max: float = 6, num_bits: int = 8, narrow_range: bool = false}",
     .summary = "FakeQuantWithMinMaxVars with its range as attributes.",
     .shape = FakeShape,
     .expand = ExpandFake,
     .gradient = FakeGradient,
     .traits = kAnyRank},
    {.signature = "FakeQuantWithMinMaxVars(inputs: float32, min: float32, max: float32) -> "
                  "(outputs: float32) {num_bits: int = 8, narrow_range: bool = false}",
     .summary = "Clamps to a range and rounds to evenly spaced levels, one of which is zero.",
     .shape = FakeShape,
     .expand = ExpandFake,
     .gradient = FakeGradient,
     .traits = kAnyRank},
    {.signature = "FakeQuantWithMinMaxVarsPerChannel(inputs: float32, min: float32, max: float32) "
                  "-> (outputs: float32) {num_bits: int = 8, narrow_range: bool = false}",
     .summary = "FakeQuantWithMinMaxVars with a range for each index of the last axis.",
     .shape = FakeShape,
     .expand = ExpandFake,
     .gradient = FakeGradient,
     .traits = kAnyRank},
    {.signature = "_CheckRange(min: T, max: T) -> (output: T)",
     .summary = "Hands on `min`, which must not be above `max`.",
     .shape = [](Call& c) { c.out() = Unify(c.shape(0), c.shape(1)); },
     .run = RunCheckRange,
     .traits = kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
