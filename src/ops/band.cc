// The band around a matrix's diagonal.
#include "ops/family.h"

namespace runnel {
namespace {

void BandShape(Call& c) {
  c.out() = c.ShapeOfLeastRank(0, 2);
  for (const int i : {1, 2}) {
    c.ShapeOfRank(i, 0);
    const int64_t width = c.ValueAsInt(i).value_or(0);
    Require(c.out().end()[i - 3] < 0 || width <= c.out().end()[i - 3],
            "{} diagonals do not fit the shape {}", width, c.out());
  }
}

Kernel PrepareBand(const Call& c) {
  const int64_t rows = c.out().end()[-2];
  const int64_t columns = c.out().back();
  const int64_t below = c.value(1)->ToInt() < 0 ? rows : c.value(1)->ToInt();
  const int64_t above = c.value(2)->ToInt() < 0 ? columns : c.value(2)->ToInt();
  if (!IsPlain(c.dtype(0))) FailUnsupported(c.dtype(0));
  return [=, size = ElementSize(c.dtype(0))](Context& x) {
    ParallelFor(x.out().count() / columns, MemoryNanoseconds(2 * x.out().bytes()),
                [&](int64_t top, int64_t bottom) {
                  const int64_t length = columns * size;
                  std::fill(x.out<char>() + top * length, x.out<char>() + bottom * length, 0);
                  for (int64_t i = top; i < bottom; ++i) {
                    const int64_t left = std::clamp<int64_t>(i % rows - below, 0, columns) * size;
                    const int64_t right = std::min(i % rows + above + 1, columns) * size;
                    std::copy_n(x.in<char>(0) + i * length + left, right - left,
                                x.out<char>() + i * length + left);
                  }
                });
  };
}

constexpr Op kOps[] = {
    {.signature = "MatrixBandPart(input: T, num_lower: Tindex, num_upper: Tindex) -> (band: T) "
                  "{Tindex: indices = int64}",
     .summary = "Zeros all but `num_lower` diagonals below the main one and `num_upper` above it; "
                "a negative count keeps that whole triangle.",
     .shape = BandShape,
     .prepare = PrepareBand,
     .gradient = [](Builder& b, const Call& c, const Values& g) -> Values {
       return {b("MatrixBandPart", {g[0], c.inputs[1], c.inputs[2]}), nullptr, nullptr};
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
