// Normalization over the last axis, as Keras and hand-written code spell it, becomes one call.
#include "compile/passes.h"
#include "compile/rewriter.h"

namespace runnel {
namespace {

// What is known so far of a match.
struct Norm {
  Value* x = nullptr;
  Value* mean = nullptr;
  Value* epsilon = nullptr;
  Value* gain = nullptr;
  Value* bias = nullptr;
};

// Whether `value` is `op` of two operands, in either order, that satisfy `match`.
bool Commuted(const Value* value, std::string_view op, const auto& match) {
  const Call* call = value->From(op);
  return call &&
         (match(call->inputs[0], call->inputs[1]) || match(call->inputs[1], call->inputs[0]));
}

// The input, if `value` is its mean over the last axis, kept.
Value* MeanOf(const Value* value) {
  const Call* mean = value->From("Mean");
  if (mean == nullptr || !mean->Bool("keep_dims") || mean->shape(0).rank() < 1) return nullptr;
  const std::optional<double> axis = mean->inputs[1]->AsNumber();
  return axis == -1 || axis == mean->shape(0).rank() - 1 ? mean->inputs[0] : nullptr;
}

bool IsCentered(const Value* value, Norm& norm) {
  const Call* difference = value->From("Sub");
  if (difference == nullptr || MeanOf(difference->inputs[1]) != difference->inputs[0]) return false;
  norm.x = difference->inputs[0];
  norm.mean = difference->inputs[1];
  return true;
}

// `root` of the variance plus a number.
bool IsDeviation(const Value* value, std::string_view root, Norm& norm) {
  const Call* call = value->From(root);
  return call && Commuted(call->inputs[0], "AddV2", [&](const Value* variance, Value* epsilon) {
           const Call* square = MeanOf(variance) ? MeanOf(variance)->From("Mul") : nullptr;
           norm.epsilon = epsilon;
           return square && square->inputs[0] == square->inputs[1] && epsilon->AsNumber() &&
                  IsCentered(square->inputs[0], norm);
         });
}

// rsqrt(...) * gain, with or without the gain.
bool IsScale(const Value* scale, Norm& norm) {
  norm.gain = nullptr;
  return IsDeviation(scale, "Rsqrt", norm) ||
         Commuted(scale, "Mul", [&](const Value* inverse, Value* gain) {
           norm.gain = gain;
           return IsDeviation(inverse, "Rsqrt", norm);
         });
}

bool IsCenteredAlike(const Value* value, const Norm& norm) {
  Norm own;
  return IsCentered(value, own) && own.mean == norm.mean;
}

// x * scale + (bias - mean * scale).
bool IsExpanded(const Value* scaled, const Value* shift, Norm& norm) {
  return Commuted(scaled, "Mul", [&](const Value* x, const Value* scale) {
    if (!IsScale(scale, norm) || x != norm.x) return false;
    const auto is_scaled_mean = [&](const Value* term, bool negated) {
      return Commuted(term, "Mul", [&](const Value* mean, const Value* factor) {
        const Call* negation = mean->From("Neg");
        return factor == scale &&
               (negated ? negation && negation->inputs[0] == norm.mean : mean == norm.mean);
      });
    };
    if (const Call* difference = shift->From("Sub");
        difference && is_scaled_mean(difference->inputs[1], false)) {
      norm.bias = difference->inputs[0];
      return true;
    }
    return Commuted(shift, "AddV2", [&](const Value* term, Value* bias) {
      norm.bias = bias;
      return is_scaled_mean(term, true);
    });
  });
}

// (x - mean) * rsqrt(...) * gain + bias, however it is bracketed, or the same with a division.
bool IsPlain(const Value* scaled, Value* bias, Norm& norm) {
  norm.bias = bias;
  const auto is_scaled = [&](const Value* centered, const Value* scale) {
    return IsScale(scale, norm) && IsCenteredAlike(centered, norm);
  };
  return Commuted(scaled, "Mul", is_scaled) ||
         Commuted(scaled, "Mul", [&](const Value* unit, Value* gain) {
           norm.gain = gain;
           const auto is_unit = [&](const Value* centered, const Value* deviation,
                                    std::string_view root) {
             return IsDeviation(deviation, root, norm) && IsCenteredAlike(centered, norm);
           };
           if (const Call* quotient = unit->From("RealDiv"))
             return is_unit(quotient->inputs[0], quotient->inputs[1], "Sqrt");
           return Commuted(unit, "Mul", [&](const Value* centered, const Value* inverse) {
             return is_unit(centered, inverse, "Rsqrt");
           });
         });
}

Lowered Fuse(Rewriter& b, const Call& call) {
  Norm norm;
  const auto matches = [&](const Value* scaled, Value* shift) {
    return IsExpanded(scaled, shift, norm) || IsPlain(scaled, shift, norm);
  };
  if (!call.Is("AddV2") || !Commuted(call.outputs[0], "AddV2", matches) ||
      call.out() != norm.x->shape)
    return {};
  const int64_t width = call.out().back();
  Values inputs = {norm.x, norm.gain ? norm.gain : b.Scalar(norm.x, 1), norm.bias, norm.epsilon};
  for (const int i : {1, 2}) {
    const Shape& shape = inputs[i]->shape;
    if (width < 1 || !IsPerColumn(shape, width)) return {};
  }
  for (const int i : {1, 2}) inputs[i] = AsColumns(b, inputs[i], width);
  return b("_LayerNorm", inputs);
}

}  // namespace

void FuseLayerNorms(Compilation& compilation, Block& block) {
  Rewriter::Sweep(compilation, block, Fuse);
}

}  // namespace runnel
