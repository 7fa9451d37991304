#include "kernels/iterative_functions.h"

#include <cmath>
#include <limits>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/formula_loops.h"

namespace runnel {
namespace {

template <class T>
T Zeta(T x, T q) {
  // At a pole, the two sides agree only for an even power.
  if (!(x > 1 && q <= 0 && q == std::floor(q))) return Eigen::numext::zeta(x, q);
  using Limits = std::numeric_limits<T>;
  return std::fmod(x, 2) == 0 ? Limits::infinity() : Limits::quiet_NaN();
}

template <class T, class Formula>
MapFunction Function(Formula /*formula*/) {
  return {.loop = FormulaLoop<Formula, T, T>, .nanoseconds = 60};
}

}  // namespace

MapFunction IterativeFunction(Iterative function, DType dtype) {
  namespace eigen = Eigen::numext;
  using enum Iterative;
  return Dispatch(Floats{}, dtype, [&]<class T> {
    if (function == kIgamma)
      return Function<T>([](T a, T x) { return x == 0 ? 0 : eigen::igamma(a, x); });
    if (function == kIgammac) return Function<T>([](T a, T x) { return eigen::igammac(a, x); });
    if (function == kIgammaGradA)
      return Function<T>([](T a, T x) { return eigen::igamma_der_a(a, x); });
    if (function == kBetainc)
      return Function<T>([](T a, T b, T x) { return eigen::betainc(a, b, x); });
    return Function<T>([](T x, T q) { return Zeta(x, q); });
  });
}

}  // namespace runnel
