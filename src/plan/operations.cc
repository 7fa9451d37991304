#include "plan/operations.h"

#include <algorithm>

namespace runnel {

int64_t CountOperations(const Call& call) {
  if (call.Is("_Strips") || call.Is("_Turns") || call.Is("_OnGpu")) return call.Int("operations");
  if (!call.IsStatic() || call.outputs.empty() || call.out().count() <= 0) return 0;
  const int64_t results = call.out().count();
  // Each result is a sum of so many products.
  int64_t terms = 0;
  if (call.Is("_Conv") || call.Is("_FilterGradient")) {
    terms = call.shape(1).count() / call.out().back();
  } else if (call.Is("_MatMul") || call.Is("_IntegerMatMul")) {
    terms = call.shape(0).end()[call.Bool("transpose_a") ? -2 : -1];

  } else if (call.Is("_Lstm")) {
    terms = 4 * call.out().back();  // Four gates, each from the last output.
  }
  constexpr double kMost = 1e17;  // Sums of them must not overflow.
  return static_cast<int64_t>(
      std::min(2 * static_cast<double>(results) * static_cast<double>(terms), kMost));
}

}  // namespace runnel
