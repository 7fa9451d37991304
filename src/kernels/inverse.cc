#include "kernels/inverse.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/buffer.h"
#include "core/shape.h"
#include "core/thread_pool.h"
#include "kernels/factor.h"
#include "kernels/plane_copy.h"
#include "kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inverse.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// Inverts one matrix in each lane. `a` is [n, n, lanes], and `pivots` has room for [n, lanes].
template <class T>
bool InvertLanes(T* a, int64_t n, T* pivots) {
  constexpr int64_t kN = kLanes<T>;
  const Tag<T> d;
  // Exchanges, in the lanes of `mask`, n elements that are `stride` apart.
  const auto exchange = [&](auto mask, T* x, T* y, int64_t stride) RUNNEL_LAMBDA {
    if (hn::AllFalse(d, mask)) return;
    for (int64_t j = 0; j < n; ++j, x += stride, y += stride) {
      const Vec<T> old = LoadAll(x);
      StoreAll(hn::IfThenElse(mask, LoadAll(y), old), x);
      StoreAll(hn::IfThenElse(mask, old, LoadAll(y)), y);
    }
  };
  const int64_t row = n * kN;
  for (int64_t k = 0; k < n; ++k) {
    T* pivot_row = a + k * row;
    Vec<T> best = hn::Abs(LoadAll(pivot_row + k * kN));
    Vec<T> where = Splat<T>(static_cast<double>(k));
    for (int64_t i = k + 1; i < n; ++i) {
      const Vec<T> size = hn::Abs(LoadAll(a + i * row + k * kN));
      where = hn::IfThenElse(hn::Gt(size, best), Splat<T>(static_cast<double>(i)), where);
      best = hn::IfThenElse(hn::Gt(size, best), size, best);
    }
    if (!hn::AllTrue(d, hn::Gt(best, Splat<T>(0)))) return false;
    StoreAll(where, pivots + k * kN);
    for (int64_t i = k + 1; i < n; ++i) {
      exchange(hn::Eq(where, Splat<T>(static_cast<double>(i))), pivot_row, a + i * row, kN);
    }
    const Vec<T> scale = Splat<T>(1) / LoadAll(pivot_row + k * kN);
    StoreAll(Splat<T>(1), pivot_row + k * kN);
    for (int64_t j = 0; j < row; j += kN) StoreAll(LoadAll(pivot_row + j) * scale, pivot_row + j);
    for (T* other = a; other < a + n * row; other += row) {
      if (other == pivot_row) continue;
      const Vec<T> factor = LoadAll(other + k * kN);
      StoreAll(Splat<T>(0), other + k * kN);
      for (int64_t j = 0; j < row; j += kN) {
        StoreAll(hn::NegMulAdd(factor, LoadAll(pivot_row + j), LoadAll(other + j)), other + j);
      }
    }
  }
  for (int64_t k = n - 1; k >= 0; --k) {
    const Vec<T> where = LoadAll(pivots + k * kN);
    for (int64_t j = k + 1; j < n; ++j) {
      exchange(hn::Eq(where, Splat<T>(static_cast<double>(j))), a + k * kN, a + j * kN, row);
    }
  }
  return true;
}

// The same from the lower triangle of a positive definite matrix, which needs no pivoting. Each
// elimination keeps the matrix symmetric, and all of them together give minus the inverse.
template <class T>
bool InvertPositiveLanes(T* a, int64_t n, T* column) {
  constexpr int64_t kN = kLanes<T>;
  const auto at = [&](int64_t i, int64_t j)
                      RUNNEL_LAMBDA { return a + (HWY_MAX(i, j) * n + HWY_MIN(i, j)) * kN; };
  for (int64_t k = 0; k < n; ++k) {
    if (!hn::AllTrue(Tag<T>(), hn::Gt(LoadAll(at(k, k)), Splat<T>(0)))) return false;
    const Vec<T> scale = Splat<T>(1) / LoadAll(at(k, k));
    for (int64_t i = 0; i < n; ++i) StoreAll(LoadAll(at(i, k)), column + i * kN);
    for (int64_t i = 0; i < n; ++i) {
      const Vec<T> factor = LoadAll(column + i * kN) * scale;
      T* row = a + i * n * kN;
      for (int64_t j = 0; j <= i * kN; j += kN)
        StoreAll(hn::NegMulAdd(factor, LoadAll(column + j), LoadAll(row + j)), row + j);
    }
    for (int64_t i = 0; i < n; ++i) StoreAll(LoadAll(column + i * kN) * scale, at(i, k));
    StoreAll(hn::Neg(scale), at(k, k));
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const Vec<T> element = hn::Neg(LoadAll(at(i, j)));
      StoreAll(element, at(i, j));
      StoreAll(element, a + (j * n + i) * kN);
    }
  }
  return true;
}

// Eliminates `count` columns, from column `first` of the matrix, within a strip that holds just
// those columns, each as `stride` consecutive elements. Rows past n are zero.
template <class T>
bool EliminateStrip(T* strip, int64_t stride, int64_t n, int64_t first, int64_t count,
                    int64_t* pivots) {
  for (int64_t c = 0; c < count; ++c) {
    const int64_t k = first + c;
    T* column = strip + c * stride;
    pivots[k] = RaisePivot(strip, stride, count, column, k, n);
    if (pivots[k] == n) return false;
    const T scale = 1 / column[k];
    for (T* other = strip; other < strip + count * stride; other += stride) {
      if (other == column) continue;
      const T factor = other[k] * scale;
      for (int64_t i = 0; i < stride; i += kLanes<T>) {
        StoreAll(hn::NegMulAdd(Splat<T>(factor), LoadAll(column + i), LoadAll(other + i)),
                 other + i);
      }
      other[k] = factor;
    }
    for (int64_t i = 0; i < stride; i += kLanes<T>)
      StoreAll(LoadAll(column + i) * Splat<T>(-scale), column + i);
    column[k] = scale;
  }
  return true;
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

// Up to this size, a matrix in each lane stays in the first-level cache.
constexpr int64_t kLargestInLanes = 20;
// Narrower blocks of columns are eliminated one column at a time.
constexpr int64_t kStripColumns = 16;

void RequireInvertible(bool invertible) { Require(invertible, "Input is not invertible."); }

void RequirePositive(bool positive) { Require(positive, "Input is not positive definite."); }

template <class T>
void InvertAcrossBatch(const T* input, T* out, int64_t batch, int64_t n, bool positive) {
  const int64_t lanes = VectorLanes<T>();
  const int64_t size = n * n;
  const int64_t groups = CeilDiv(batch, lanes);
  const PlaneCopy copy = BitwisePlaneCopy(sizeof(T));
  ParallelFor(
      groups, 0.6 * static_cast<double>(groups * size * (n + 4)), [&](int64_t begin, int64_t end) {
        T* a = Scratch::OfThread().Get<T>((size + n) * lanes);
        for (int64_t first = begin * lanes; first < std::min(batch, end * lanes); first += lanes) {
          const int64_t count = std::min(lanes, batch - first);
          // Spare lanes repeat a real matrix.
          if (count < lanes) copy({size, lanes, 1, 0, lanes, 1}, input + first * size, a);
          copy({size, count, 1, size, lanes, 1}, input + first * size, a);
          positive
              ? RequirePositive(RUNNEL_DISPATCH(InvertPositiveLanes<T>)(a, n, a + size * lanes))
              : RequireInvertible(RUNNEL_DISPATCH(InvertLanes<T>)(a, n, a + size * lanes));
          copy({count, size, 1, lanes, size, 1}, a, out + first * size);
        }
      });
}

// After a block of columns has been eliminated, it holds the matching columns of the transformation
// that did so. One product then applies that to any other columns.
template <class T>
class BlockedInverse {
 public:
  explicit BlockedInverse(int64_t n)
      : n_(n),
        stride_(OddLineStride<T>(n)),
        matrix_(kDTypeOf<T>, n * stride_),
        a_(static_cast<T*>(matrix_.data())),
        pivots_(n) {}

  void Run(const T* input, T* out) {
    const double nanoseconds = MemoryNanoseconds(4 * n_ * n_ * sizeof(T));
    ParallelFor(n_, nanoseconds, [&](int64_t top, int64_t bottom) {
      copy_({bottom - top, n_, n_, 1, stride_, 1}, input + top * n_, a_ + top * stride_);
    });
    Eliminate(0, n_);
    // Exchanging the matrix's rows has exchanged the inverse's columns.
    Ints source(n_);
    std::iota(source.begin(), source.end(), 0);
    for (int64_t k = n_ - 1; k >= 0; --k) std::swap(source[k], source[pivots_[k]]);
    ParallelFor(n_, nanoseconds, [&](int64_t top, int64_t bottom) {
      for (int64_t i = top; i < bottom; ++i) {
        for (int64_t j = 0; j < n_; ++j) out[i * n_ + j] = a_[i * stride_ + source[j]];
      }
    });
  }

 private:
  void Eliminate(int64_t left, int64_t right) {
    const int64_t width = right - left;
    if (width > kStripColumns) {
      const int64_t middle = left + RoundUp(width / 2, kStripColumns);
      Eliminate(left, middle);
      Apply(left, middle, middle, right);
      Eliminate(middle, right);
      Apply(middle, right, left, middle);
      return;
    }
    T* strip = scratch_.Get<T>(width * stride_);
    for (int64_t c = 0; c < width; ++c)
      std::fill(strip + c * stride_ + n_, strip + (c + 1) * stride_, T{0});
    copy_({width, n_, 1, stride_, stride_, 1}, a_ + left, strip);
    RequireInvertible(
        RUNNEL_DISPATCH(EliminateStrip<T>)(strip, stride_, n_, left, width, pivots_.data()));
    copy_({n_, width, 1, stride_, stride_, 1}, strip, a_ + left);
  }

  // Applies the eliminated columns [first, last) to the columns [left, right).
  void Apply(int64_t first, int64_t last, int64_t left, int64_t right) {
    const int64_t width = right - left;
    const auto row = [&](int64_t i) { return a_ + i * stride_ + left; };
    for (int64_t k = first; k < last; ++k) {
      if (pivots_[k] != k) std::swap_ranges(row(k), row(k) + width, row(pivots_[k]));
    }
    const PanelLayout<T> layout(last - first, width);
    T* packed = scratch_.Get<T>(layout.size());
    layout.Pack(row(first), stride_, 1, packed);
    for (int64_t k = first; k < last; ++k) std::fill_n(row(k), width, T{0});
    Multiply<T>({.rows = n_,
                 .columns = width,
                 .left = {a_ + first, last - first, stride_},
                 .right = layout.Of(packed),
                 .out = row(0),
                 .out_stride = stride_,
                 .accumulate = true});
  }

  const PlaneCopy copy_ = BitwisePlaneCopy(sizeof(T));
  int64_t n_, stride_;
  Buffer matrix_;
  T* a_;
  Ints pivots_;
  Scratch scratch_;
};

}  // namespace

template <class T>
void Invert(const T* input, T* out, int64_t batch, int64_t n) {
  if (n == 0) return;
  if (n <= kLargestInLanes) return InvertAcrossBatch(input, out, batch, n, false);
  ParallelFor(batch, static_cast<double>(batch) * ProductNanoseconds<T>(n, n, n),
              [&](int64_t begin, int64_t end) {
                BlockedInverse<T> inverse(n);
                for (int64_t i = begin; i < end; ++i)
                  inverse.Run(input + i * n * n, out + i * n * n);
              });
}

template <class T>
void InvertPositive(const T* input, T* out, int64_t batch, int64_t n) {
  if (n <= kLargestInLanes) return InvertAcrossBatch(input, out, batch, n, true);
  ParallelFor(batch, static_cast<double>(batch) * ProductNanoseconds<T>(n, n, n),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i)
                  RequirePositive(InvertByCholesky(input + i * n * n, n, out + i * n * n));
              });
}

template void InvertPositive(const float*, float*, int64_t, int64_t);
template void InvertPositive(const double*, double*, int64_t, int64_t);
template void Invert(const float*, float*, int64_t, int64_t);
template void Invert(const double*, double*, int64_t, int64_t);

}  // namespace runnel
#endif
