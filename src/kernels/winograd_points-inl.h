// Winograd's transforms along one line. A filter is evaluated as a polynomial at some points, and
// the outputs come from the transpose of such an evaluation. Included once for each instruction
// set, hence the toggled guard.
#if defined(RUNNEL_KERNELS_WINOGRAD_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_WINOGRAD_POINTS_INL_H
#undef RUNNEL_KERNELS_WINOGRAD_POINTS_INL_H
#else
#define RUNNEL_KERNELS_WINOGRAD_POINTS_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <class T, int kPoints>
struct Points;

// 0, 1, -1 and infinity.
template <class T>
struct Points<T, 4> {
  using V = Vec<T>;
  static HWY_INLINE void Filter(const V (&g)[3], V (&u)[4]) {
    const V half = Splat<T>(0.5);
    u[0] = hn::Neg(g[0]);
    u[1] = half * (g[0] + g[2] + g[1]);
    u[2] = half * (g[0] + g[2] - g[1]);
    u[3] = g[2];
  }
  static HWY_INLINE void Input(const V (&d)[4], V (&v)[4]) {
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static HWY_INLINE void Output(const V (&m)[4], V (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// 0, a, -a, b, -b and infinity. Points on either side of 1 round several times less than the
// textbook's 1 and 2, and these have exact powers.
template <class T>
struct Points<T, 6> {
  using V = Vec<T>;
  static constexpr double kA = 0.625, kB = 1.5, kA2 = kA * kA, kB2 = kB * kB;
  static constexpr double kScaleA = 1 / (2 * kA2 * (kA2 - kB2)),
                          kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

  static HWY_INLINE V Axpy(double a, V x, V y) { return hn::MulAdd(Splat<T>(a), x, y); }

  static HWY_INLINE void Scale(V (&u)[6]) {
    constexpr double kScales[] = {1 / (kA2 * kB2), kScaleA, kScaleA, kScaleB, kScaleB};
    RUNNEL_UNROLL
    for (int i = 0; i < 5; ++i) u[i] = Splat<T>(kScales[i]) * u[i];
  }

  template <int kTerms>
  static HWY_INLINE void Evaluate(const V (&g)[kTerms], V (&u)[6]) {
    u[0] = g[0];
    RUNNEL_UNROLL
    for (int pair = 0; pair < 2; ++pair) {
      const double x = pair == 0 ? kA : kB;
      V by_parity[2];
      RUNNEL_UNROLL
      for (int i = kTerms - 1; i >= 0; --i)
        by_parity[i % 2] = i + 2 < kTerms ? Axpy(x * x, by_parity[i % 2], g[i]) : g[i];
      u[2 * pair + 1] = Axpy(x, by_parity[1], by_parity[0]);
      u[2 * pair + 2] = Axpy(-x, by_parity[1], by_parity[0]);
    }
    u[5] = g[kTerms - 1];
  }

  template <int kTaps>
  static HWY_INLINE void Filter(const V (&g)[kTaps], V (&u)[6]) {
    Evaluate(g, u);
    Scale(u);
  }

  static HWY_INLINE void Input(const V (&d)[6], V (&v)[6]) {
    const V even_a = Axpy(-kB2, d[2], d[4]);
    const V odd_a = Axpy(-kB2, d[1], d[3]);
    const V even_b = Axpy(-kA2, d[2], d[4]);
    const V odd_b = Axpy(-kA2, d[1], d[3]);
    v[0] = Axpy(kA2 * kB2, d[0], Axpy(-kA2 - kB2, d[2], d[4]));
    v[1] = Axpy(kA, odd_a, even_a);
    v[2] = Axpy(-kA, odd_a, even_a);
    v[3] = Axpy(kB, odd_b, even_b);
    v[4] = Axpy(-kB, odd_b, even_b);
    v[5] = Axpy(kA2 * kB2, d[1], Axpy(-kA2 - kB2, d[3], d[5]));
  }

  // The transpose of Evaluate().
  template <int kOutputs>
  static HWY_INLINE void Output(const V (&m)[6], V (&y)[kOutputs]) {
    const V at_a[] = {m[1] + m[2], m[1] - m[2]};
    const V at_b[] = {m[3] + m[4], m[3] - m[4]};
    y[0] = m[0] + at_a[0] + at_b[0];
    double a = kA;
    double b = kB;
    RUNNEL_UNROLL
    for (int i = 1; i < kOutputs; ++i, a *= kA, b *= kB) {
      y[i] = Axpy(a, at_a[i % 2],
                  i + 1 < kOutputs ? Splat<T>(b) * at_b[i % 2] : Axpy(b, at_b[i % 2], m[5]));
    }
  }

  static HWY_INLINE void FilterTransposed(const V (&u)[6], V (&g)[3]) {
    V scaled[] = {u[0], u[1], u[2], u[3], u[4], u[5]};
    Scale(scaled);
    Output(scaled, g);
  }
};

// Applies kLine to the columns of a square and then to its rows, or else to a single row.
// `load(y, x)` gives the inputs, and `store(y, x, v)` takes the outputs.
template <class T, bool kSquare, int kIn, int kOut,
          void (*kLine)(const Vec<T> (&)[kIn], Vec<T> (&)[kOut]), class Load, class Store>
HWY_INLINE void Transform(const Load& load, const Store& store) {
  Vec<T> middle[kSquare ? kOut : 1][kIn];
  RUNNEL_UNROLL
  for (int x = 0; x < kIn; ++x) {
    if constexpr (kSquare) {
      Vec<T> in[kIn];
      Vec<T> out[kOut];
      RUNNEL_UNROLL
      for (int y = 0; y < kIn; ++y) in[y] = load(y, x);
      kLine(in, out);
      RUNNEL_UNROLL
      for (int y = 0; y < kOut; ++y) middle[y][x] = out[y];
    } else {
      middle[0][x] = load(0, x);
    }
  }
  RUNNEL_UNROLL
  for (int y = 0; y < (kSquare ? kOut : 1); ++y) {
    Vec<T> out[kOut];
    kLine(middle[y], out);
    RUNNEL_UNROLL
    for (int x = 0; x < kOut; ++x) store(y, x, out[x]);
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
