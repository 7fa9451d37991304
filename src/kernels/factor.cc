#include "kernels/factor.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "core/shape.h"
#include "core/thread_pool.h"
#include "kernels/plane_copy.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/factor.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

// The unblocked forms, for small problems.
HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// y -= factor * x.
template <class T>
HWY_INLINE void SubtractMultiple(T factor, const T* x, T* y, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    StoreFirst(
        hn::NegMulAdd(Splat<T>(factor), LoadFirst(x + i, count - i), LoadFirst(y + i, count - i)),
        y + i, count - i);
  }
}

// n is at most kSmallestSplit. The solved rows wait in whole vectors, from which a load need not
// stall.
template <class T>
void SolveSmall(Strided<const T> a, bool unit, int64_t n, Strided<T> x, int64_t columns) {
  for (int64_t c = 0; c < columns; c += kLanes<T>) {
    Vec<T> solved[kSmallestSplit];
    for (int64_t i = 0; i < n; ++i) {
      Vec<T> rest = LoadFirst(&x(i, c), columns - c);
      for (int64_t j = 0; j < i; ++j) rest = hn::NegMulAdd(Splat<T>(a(i, j)), solved[j], rest);
      solved[i] = unit ? rest : rest * Splat<T>(1 / a(i, i));
    }
    for (int64_t i = 0; i < n; ++i) StoreFirst(solved[i], &x(i, c), columns - c);
  }
}

// Works on the upper triangle, whose rows are contiguous, and on whole vectors of them: what lies
// below the diagonal is overwritten. n is at most kSmallestSplit.
template <class T>
bool FactorSmall(Strided<T> u, int64_t n) {
  HWY_ALIGN T rows[kSmallestSplit][kSmallestSplit];
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t c = i / kLanes<T> * kLanes<T>; c < n; c += kLanes<T>) {
      Vec<T> rest = LoadFirst(&u(i, c), n - c);
      for (int64_t k = 0; k < i; ++k)
        rest = hn::NegMulAdd(Splat<T>(rows[k][i]), LoadAll(&rows[k][c]), rest);
      StoreAll(rest, &rows[i][c]);
    }
    if (!(rows[i][i] > 0)) return false;
    const Vec<T> root = Splat<T>(std::sqrt(rows[i][i]));
    for (int64_t c = i / kLanes<T> * kLanes<T>; c < n; c += kLanes<T>) {
      StoreAll(LoadAll(&rows[i][c]) / root, &rows[i][c]);
      StoreFirst(LoadAll(&rows[i][c]), &u(i, c), n - c);
    }
  }
  return true;
}

// LU of `count` columns of `height`, each contiguous.
template <class T>
bool FactorStrip(T* strip, int64_t height, int64_t count, int64_t* pivots) {
  for (int64_t k = 0; k < count; ++k) {
    T* column = strip + k * height;
    pivots[k] = RaisePivot(strip, height, count, column, k, height);
    if (pivots[k] == height) return false;
    const Vec<T> pivot = Splat<T>(column[k]);
    for (int64_t i = k + 1; i < height; i += kLanes<T>)
      StoreFirst(LoadFirst(column + i, height - i) / pivot, column + i, height - i);
    for (T* other = column + height; other < strip + count * height; other += height) {
      SubtractMultiple(other[k], column + k + 1, other + k + 1, height - k - 1);
    }
  }
  return true;
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

int64_t Half(int64_t n) { return RoundUp(n / 2, kSmallestSplit); }

template <class T>
void TransposeMatrix(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t n) {
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  ParallelFor(CeilDiv(n, kSmallestSplit), MemoryNanoseconds(4 * n * n * sizeof(T)),
              [&](int64_t begin, int64_t end) {
                const int64_t top = begin * kSmallestSplit;
                copy({std::min(n, end * kSmallestSplit) - top, n, 1, from_stride, to_stride, 1},
                     from + top, to + top * to_stride);
              });
}

// Up to this size, vectors would spend their time waiting for each other's stores.
constexpr int64_t kLargestByElement = 8;

// LU, element by element. The columns from n to `width` are solved by L on the way.
template <class T>
bool FactorByElement(Strided<T> a, int64_t n, int64_t width, int64_t* order = nullptr) {
  for (int64_t k = 0; k < n; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < n; ++i)
      pivot = std::abs(a(i, k)) > std::abs(a(pivot, k)) ? i : pivot;
    if (!(std::abs(a(pivot, k)) > 0)) return false;
    for (int64_t j = 0; j < width; ++j) std::swap(a(k, j), a(pivot, j));
    if (order) std::swap(order[k], order[pivot]);
    for (int64_t i = k + 1; i < n; ++i) {
      const T factor = a(i, k) /= a(k, k);
      for (int64_t j = k + 1; j < width; ++j) a(i, j) -= factor * a(k, j);
    }
  }
  return true;
}

// Matrices that are written have contiguous rows.
template <class T>
class Blocked {
 public:
  void SolveLower(Strided<const T> a, bool unit, int64_t n, Strided<T> x, int64_t columns) {
    if (n <= kSmallestSplit) return RUNNEL_DISPATCH(SolveSmall<T>)(a, unit, n, x, columns);
    const int64_t half = Half(n);
    SolveLower(a, unit, half, x, columns);
    SubtractProduct(a.From(half, 0), x, x.From(half, 0), n - half, half, columns);
    SolveLower(a.From(half, half), unit, n - half, x.From(half, 0), columns);
  }

  void SolveUpper(Strided<const T> a, int64_t n, Strided<T> x, int64_t columns) {
    SolveLower({&a(n - 1, n - 1), -a.row_stride, -a.column_stride}, false, n,
               {&x(n - 1, 0), -x.row_stride, 1}, columns);
  }

  // a = transpose(u) * u, in place in the upper triangle.
  bool FactorSymmetric(Strided<T> u, int64_t n) {
    if (n <= kSmallestSplit) return RUNNEL_DISPATCH(FactorSmall<T>)(u, n);
    const int64_t half = Half(n);
    if (!FactorSymmetric(u, half)) return false;
    SolveLower(u.Transposed(), false, half, u.From(0, half), n - half);
    SubtractGram(u.From(0, half), half, u.From(half, half), n - half);
    return FactorSymmetric(u.From(half, half), n - half);
  }

  // LU of the columns [left, right) of an n x n matrix. Whole rows are exchanged, `width` elements
  // long.
  bool Factor(Strided<T> a, int64_t n, int64_t width, int64_t left, int64_t right) {
    const int64_t count = right - left;
    if (count > kSmallestSplit) {
      const int64_t middle = left + Half(count);
      if (!Factor(a, n, width, left, middle)) return false;
      SolveLower(a.From(left, left), true, middle - left, a.From(left, middle), right - middle);
      SubtractProduct(a.From(middle, left), a.From(left, middle), a.From(middle, middle),
                      n - middle, middle - left, right - middle);
      return Factor(a, n, width, middle, right);
    }
    const int64_t height = n - left;
    T* strip = scratch_.Get<T>(count * height);
    int64_t pivots[kSmallestSplit];
    BitwisePlaneCopy(sizeof(T))({count, height, 1, a.row_stride, height, 1}, &a(left, left), strip);
    if (!RUNNEL_DISPATCH(FactorStrip<T>)(strip, height, count, pivots)) return false;
    for (int64_t k = 0; k < count; ++k) {
      if (pivots[k] != k)
        std::swap_ranges(&a(left + k, 0), &a(left + k, width), &a(left + pivots[k], 0));
    }
    BitwisePlaneCopy(sizeof(T))({height, count, 1, height, a.row_stride, 1}, strip, &a(left, left));
    return true;
  }

 private:
  // c -= a * b.
  void SubtractProduct(Strided<const T> a, Strided<const T> b, Strided<T> c, int64_t rows,
                       int64_t depth, int64_t columns) {
    const PanelLayout<T> layout(depth, columns);
    T* packed = scratch_.Get<T>(layout.size());
    layout.Pack(b.data, b.row_stride, 1, packed, true);
    Multiply<T>({.rows = rows,
                 .columns = columns,
                 .left = {a.data, depth, a.row_stride, a.column_stride},
                 .right = layout.Of(packed),
                 .out = c.data,
                 .out_stride = c.row_stride,
                 .accumulate = true});
  }

  // c -= transpose(b) * b, for at least the upper triangle.
  void SubtractGram(Strided<const T> b, int64_t depth, Strided<T> c, int64_t n) {
    constexpr int64_t kWholeSquare = 128;
    if (n <= kWholeSquare) return SubtractProduct(b.Transposed(), b, c, n, depth, n);
    const int64_t half = Half(n);
    SubtractGram(b, depth, c, half);
    SubtractProduct(b.Transposed(), b.From(0, half), c.From(0, half), half, depth, n - half);
    SubtractGram(b.From(0, half), depth, c.From(half, half), n - half);
  }

  Scratch scratch_;
};

}  // namespace

template <class T>
void SolveTriangular(Strided<const T> a, bool lower, int64_t n, T* x, int64_t columns) {
  Blocked<T> blocked;
  lower ? blocked.SolveLower(a, false, n, {x, columns, 1}, columns)
        : blocked.SolveUpper(a, n, {x, columns, 1}, columns);
}

template <class T>
bool Cholesky(const T* a, int64_t n, T* out) {
  const int64_t stride = OddLineStride<T>(n);
  T* upper = Scratch::OfThread().Get<T>(n * stride);
  TransposeMatrix(a, n, upper, stride, n);
  if (!Blocked<T>().FactorSymmetric({upper, stride, 1}, n)) return false;
  TransposeMatrix(upper, stride, out, n, n);
  for (int64_t i = 0; i < n; ++i) std::fill(out + i * n + i + 1, out + (i + 1) * n, T{0});
  return true;
}

// A block of the inverse's columns, from the diagonal down, needs only the part of the factor that
// lies beyond its first row and column.
template <class T>
bool InvertByCholesky(const T* a, int64_t n, T* out) {
  const int64_t stride = OddLineStride<T>(n);
  const Buffer room(kDTypeOf<T>, n * stride);
  const Strided<T> upper = {static_cast<T*>(room.data()), stride, 1};
  TransposeMatrix(a, n, upper.data, stride, n);
  if (!Blocked<T>().FactorSymmetric(upper, n)) return false;
  const int64_t block = (n > 128 ? 256 : 128) / sizeof(T);
  const int64_t blocks = CeilDiv(n, block);
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  ParallelFor(blocks, ProductNanoseconds<T>(n, n, n) / 2, [&](int64_t begin, int64_t end) {
    Blocked<T> blocked;
    const Strided<T> x = {Scratch::OfThread().Get<T>(n * block), block, 1};
    for (int64_t i = begin; i < end; ++i) {
      // Tall blocks alternate with short ones, so that equal ranges take about equally long.
      const int64_t left = (i < (blocks + 1) / 2 ? 2 * i : 2 * (i - (blocks + 1) / 2) + 1) * block;
      const int64_t height = n - left;
      const int64_t width = std::min(block, height);
      std::fill_n(x.data, height * block, T{0});
      for (int64_t j = 0; j < width; ++j) x(j, j) = 1;
      blocked.SolveLower(upper.From(left, left).Transposed(), false, height, x, width);
      blocked.SolveUpper(upper.From(left, left), height, x, width);
      for (int64_t j = 1; j < width; ++j) {
        for (int64_t k = 0; k < j; ++k) x(k, j) = x(j, k);
      }
      T* corner = out + left * n + left;
      copy({height, width, block, 1, n, 1}, x.data, corner);
      if (height > width)
        copy({width, height - width, 1, block, n, 1}, &x(width, 0), corner + width);
    }
  });
  return true;
}

template <class T>
bool FactorLu(const T* a, int64_t n, T* out, int64_t* order) {
  if (n <= kLargestByElement) {
    std::copy_n(a, n * n, out);
    std::iota(order, order + n, 0);
    return FactorByElement<T>({out, n, 1}, n, n, order);
  }
  // Each row carries its number in a further column.
  const int64_t stride = OddLineStride<T>(n + 1);
  const Strided<T> rows = {Scratch::OfThread().Get<T>(n * stride), stride, 1};
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  copy({n, n, n, 1, stride, 1}, a, rows.data);
  for (int64_t i = 0; i < n; ++i) rows(i, n) = static_cast<T>(i);
  if (!Blocked<T>().Factor(rows, n, n + 1, 0, n)) return false;
  copy({n, n, stride, 1, n, 1}, rows.data, out);
  for (int64_t i = 0; i < n; ++i) order[i] = static_cast<int64_t>(rows(i, n));
  return true;
}

template <class T>
bool Solve(Strided<const T> a, int64_t n, T* x, int64_t columns) {
  // The right-hand sides stand beside the matrix, so that their rows are exchanged with its rows.
  const int64_t stride = OddLineStride<T>(n + columns);
  const Strided<T> both = {Scratch::OfThread().Get<T>(n * stride), stride, 1};
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  copy({n, n, a.row_stride, a.column_stride, stride, 1}, a.data, both.data);
  copy({n, columns, columns, 1, stride, 1}, x, &both(0, n));
  Blocked<T> blocked;
  if (std::max(n, columns) <= kLargestByElement) {
    if (!FactorByElement(both, n, n + columns)) return false;
  } else {
    if (!blocked.Factor(both, n, n + columns, 0, n)) return false;
    blocked.SolveLower(both, true, n, both.From(0, n), columns);
  }
  blocked.SolveUpper(both, n, both.From(0, n), columns);
  copy({n, columns, stride, 1, columns, 1}, &both(0, n), x);
  return true;
}

template void SolveTriangular(Strided<const float>, bool, int64_t, float*, int64_t);
template void SolveTriangular(Strided<const double>, bool, int64_t, double*, int64_t);
template bool Cholesky(const float*, int64_t, float*);
template bool Cholesky(const double*, int64_t, double*);
template bool InvertByCholesky(const float*, int64_t, float*);
template bool InvertByCholesky(const double*, int64_t, double*);
template bool FactorLu(const float*, int64_t, float*, int64_t*);
template bool FactorLu(const double*, int64_t, double*, int64_t*);
template bool Solve(Strided<const float>, int64_t, float*, int64_t);
template bool Solve(Strided<const double>, int64_t, double*, int64_t);

}  // namespace runnel
#endif
