#include "kernels/convert.h"

#include <functional>

#include "core/half.h"
#include "core/representation.h"
#include "core/truncate.h"
#include "kernels/formula_loops.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace runnel {
namespace {

template <class To>
struct ConvertTo {
  To operator()(auto x) const { return Truncate<To>(x); }
};

#if defined(__x86_64__)
[[gnu::target("avx,f16c")]] void HalvesToFloats(const void* from, const void* b, const void* c,
                                                void* to, int64_t count) {
  const auto* in = static_cast<const Half*>(from);
  auto* out = static_cast<float*>(to);
  for (; count >= 8; count -= 8, in += 8, out += 8)
    _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in))));
  FormulaLoop<std::identity, float, Half>(in, b, c, out, count);
}

[[gnu::target("avx,f16c")]] void FloatsToHalves(const void* from, const void* b, const void* c,
                                                void* to, int64_t count) {
  const auto* in = static_cast<const float*>(from);
  auto* out = static_cast<Half*>(to);
  for (; count >= 8; count -= 8, in += 8, out += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                     _mm256_cvtps_ph(_mm256_loadu_ps(in), _MM_FROUND_TO_NEAREST_INT));
  }
  FormulaLoop<std::identity, Half, float>(in, b, c, out, count);
}
#endif

MapFunction HalfConversion(bool widens) {
#if defined(__x86_64__)
  if (ActiveInstructionSet() != InstructionSet::kBaseline)
    return {.loop = widens ? HalvesToFloats : FloatsToHalves, .nanoseconds = 0.05F};
#endif
  return {.loop = widens ? FormulaLoop<std::identity, float, Half>
                         : FormulaLoop<std::identity, Half, float>};
}

template <class From>
MapFunction RealConversion(DType to) {
  if constexpr (std::is_floating_point_v<From>) {
    if (to == DType::kInt32) return Vectorized<ConvertTo<int32_t>, int32_t, From>();
    if (to == DType::kInt64) return Vectorized<ConvertTo<int64_t>, int64_t, From>();
  }
  using Targets = Floats::With<bool, uint8_t, uint16_t, uint32_t, uint64_t>;
  return Dispatch(Targets{}, to == DType::kBool ? to : Unsigned(to),
                  []<class To> { return Vectorized<ConvertTo<To>, To, From>(); });
}

}  // namespace

MapFunction Conversion(DType from, DType to) {
  using enum DType;
  if (from == kHalf && to == kFloat) return HalfConversion(true);
  if (from == kFloat && to == kHalf) return HalfConversion(false);
  if (from == kBfloat16 && to == kFloat) return Vectorized<std::identity, float, Bfloat16>();
  if (from == kFloat && to == kBfloat16) return Vectorized<std::identity, Bfloat16, float>();
  if (from == kComplex64 && to == kComplex128)
    return Vectorized<std::identity, std::complex<double>, std::complex<float>>();
  if (from == kComplex128 && to == kComplex64)
    return Vectorized<std::identity, std::complex<float>, std::complex<double>>();
  return Dispatch(Reals{}, from == kBool ? kUint8 : Unquantized(from),
                  [&]<class From> { return RealConversion<From>(Unquantized(to)); });
}

}  // namespace runnel
