// Conversion between dtypes.
#include <bit>
#include <cmath>

#include "kernels/convert.h"
#include "ops/family.h"
#include "ops/pointwise.h"
#include "ops/term.h"

namespace runnel {
namespace {

// How many bits of the mantissa the attribute Truncate clears, so that nothing is left to round.
int TruncatedBits(DType from, DType to) {
  const auto mantissa = [](DType dtype) { return PartOf(dtype) == DType::kDouble ? 52 : 23; };
  if (!IsFloating(PartOf(from))) return 0;
  if (to == DType::kBfloat16) return from == DType::kFloat ? mantissa(from) - 7 : 0;
  if (to == DType::kHalf) return mantissa(from) - 10;
  return PartOf(to) == DType::kFloat ? mantissa(from) - mantissa(to) : 0;
}

template <class T>
T ClearLowBits(T x, T count) {
  using Word = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const Word kept = x != x ? ~Word{0} : ~Word{0} << static_cast<int>(count);
  return std::bit_cast<T>(std::bit_cast<Word>(x) & kept);
}

// Leaves only the pairs of dtypes that Conversion() has.
Lowered LowerCast(Builder& b, const Call& c) {
  const Term x(b, c.inputs[0]);
  const DType from = c.dtype(0);
  const DType to = c.out_dtype();
  if (from == to) return {x};
  if (!IsPlain(from) || !IsPlain(to)) return {};
  if (const int bits = c.Bool("Truncate") ? TruncatedBits(from, to) : 0; bits > 0) {
    const auto cut = [&](Term part) { return part("_ClearLowBits", bits); };
    return {(IsComplex(from) ? cut(x.Part("Real")).PlusI(cut(x.Part("Imag"))) : cut(x)).As(to)};
  }
  if (const Call* widened = x->From("Cast"); widened && widened->dtype(0) == to && IsHalf(to))
    return widened->inputs[0];
  if (IsComplex(from)) return IsComplex(to) ? Lowered() : Lowered(x.Part("Real").As(to));
  if (IsComplex(to)) {
    const Term real = x.As(PartOf(to));
    return {real.PlusI(real.Like(0))};
  }
  if ((IsHalf(from) && to != DType::kFloat) || (IsHalf(to) && from != DType::kFloat))
    return {x.As(DType::kFloat).As(to)};
  return {};
}

Values CastGradient(Builder& b, const Call& c, const Values& gradients) {
  if (!IsInexact(c.dtype(0)) || !IsInexact(c.out_dtype())) return {nullptr};
  return {b.Cast(gradients[0], c.dtype(0))};
}

constexpr Op kOps[] = {
    {.signature = "Cast(x: SrcT) -> (y: DstT) {DstT: type, Truncate: bool = false}",
     .summary = "Converts each element to the dtype `DstT`. A float becomes an integer by rounding "
                "towards zero.",
     .lower = LowerCast,
     .map = [](const Call& c) { return Conversion(c.dtype(0), c.out_dtype()); },
     .gradient = CastGradient,
     .traits = kTakesHalves},
    {.signature = "_ClearLowBits(x: T, count: T) -> (y: T)",
     .summary = "x without the last bits of its mantissa; NaN stays.",
     .map = Pointwise<Floats>([](auto x, auto count) { return ClearLowBits(x, count); })},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
