#include "kernels/indexed_copy.h"

#include <cstring>

#include "core/half.h"
#include "core/thread_pool.h"
#include "kernels/strided_copy.h"

namespace runnel {
namespace {

// Calls body(copy), where copy(i, j) makes row j of `to` a copy of row i of `from`. A short row is
// one move instruction.
void WithRowCopy(const Tensor& from, const Tensor& to, int64_t width, const auto& body) {
  if (!IsPlain(to.dtype()))
    return body([&](int64_t i, int64_t j) { CopyElements(from, i * width, to, j * width, width); });
  const auto of_size = [&](auto bytes) {
    body([bytes, source = from.data<char>(), target = to.data<char>()](int64_t i, int64_t j) {
      std::memcpy(target + j * bytes, source + i * bytes, bytes);
    });
  };
  switch (const int64_t bytes = width * ElementSize(to.dtype())) {
    case 1:
      return of_size(std::integral_constant<int64_t, 1>());
    case 2:
      return of_size(std::integral_constant<int64_t, 2>());
    case 4:
      return of_size(std::integral_constant<int64_t, 4>());
    case 8:
      return of_size(std::integral_constant<int64_t, 8>());
    case 16:
      return of_size(std::integral_constant<int64_t, 16>());
    default:
      return of_size(bytes);
  }
}

double Nanoseconds(int64_t rows, int64_t width, DType dtype) {
  return MemoryNanoseconds(2 * rows * width * ElementSize(dtype)) + static_cast<double>(rows);
}

// One thread's part of a scatter: the updates to the rows in [first, first + count).
struct ScatterPart {
  const Tensor &updates, &target;
  IntSpan rows;
  int64_t width;
  int64_t step;  // From one row of updates to the next: 1, or 0 if there is only one.
  uint64_t first, count;

  void ForEach(auto apply) const {
    const ScatterPart p = *this;  // No store can alias a local.
    for (int64_t i = 0; const int64_t row : p.rows) {
      if (row - p.first < p.count) apply(i, row);
      i += p.step;
    }
  }
};
using ScatterLoop = void (*)(const ScatterPart&);

void ReplaceLoop(const ScatterPart& p) {
  WithRowCopy(p.updates, p.target, p.width, [&](auto copy) { p.ForEach(copy); });
}

void JoinLoop(const ScatterPart& p) {
  p.ForEach([&](int64_t i, int64_t j) {
    for (int64_t k = 0; k < p.width; ++k) {
      TString& text = p.target.data<TString>()[j * p.width + k];
      text = std::string(text.view()).append(p.updates.data<TString>()[i * p.width + k].view());
    }
  });
}

template <class T, class Formula>
void FormulaLoop(const ScatterPart& p) {
  const T* __restrict from = p.updates.data<T>();
  T* __restrict to = p.target.data<T>();
  if (p.width == 1)
    return p.ForEach([=](int64_t i, int64_t j) { to[j] = T(Formula()(to[j], from[i])); });
  p.ForEach([=, width = p.width](int64_t i, int64_t j) {
    for (int64_t k = 0; k < width; ++k)
      to[j * width + k] = T(Formula()(to[j * width + k], from[i * width + k]));
  });
}

template <class List, class Formula>
ScatterLoop LoopOf(DType dtype, Formula /*formula*/) {
  return Dispatch(List{}, dtype, []<class T> { return &FormulaLoop<T, Formula>; });
}

ScatterLoop ChooseLoop(Combine how, DType dtype) {
  using Ordered = Reals::With<Half, Bfloat16>;
  using All = Numbers::With<Half, Bfloat16>;
  switch (how) {
    case Combine::kAdd:
      return dtype == DType::kString ? JoinLoop : LoopOf<All::With<bool>>(dtype, std::plus());
    case Combine::kSub:
      return LoopOf<All::With<bool>>(dtype, std::minus());
    case Combine::kMul:
      return LoopOf<All>(dtype, std::multiplies());
    case Combine::kDiv:
      return LoopOf<All>(dtype, []<class T>(T a, T b) {
        if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
          if (b == -1) return -a;  // Dividing the lowest value would trap.
        }
        return a / b;
      });
    case Combine::kMax:
      return LoopOf<Ordered>(dtype, [](auto a, auto b) { return a < b ? b : a; });
    case Combine::kMin:
      return LoopOf<Ordered>(dtype, [](auto a, auto b) { return b < a ? b : a; });
    case Combine::kMaxOrNaN:
      if (!IsFloating(dtype)) return ChooseLoop(Combine::kMax, dtype);
      return LoopOf<Floats>(dtype, [](auto a, auto b) { return b == b ? std::max(a, b) : b; });
    case Combine::kMinOrNaN:
      if (!IsFloating(dtype)) return ChooseLoop(Combine::kMin, dtype);
      return LoopOf<Floats>(dtype, [](auto a, auto b) { return b == b ? std::min(a, b) : b; });
    default:
      return ReplaceLoop;
  }
}

void CheckDivisors(const Tensor& divisors) {
  const DType dtype = divisors.dtype();
  if (IsFloating(dtype) || IsHalf(dtype) || IsComplex(dtype)) return;
  Require(std::ranges::count(divisors.ToInts(), 0) == 0, "cannot divide an integer by zero");
}

}  // namespace

void GatherRows(const Tensor& from, const AxisSplit& split, IntSpan rows, const Tensor& to,
                int64_t batches) {
  if (to.count() == 0) return;
  const int64_t count = std::ssize(rows) / batches;
  const int64_t total = split.outer * count;
  ParallelFor(total, Nanoseconds(total, split.inner, to.dtype()), [&](int64_t begin, int64_t end) {
    WithRowCopy(from, to, split.inner, [&](auto copy) {
      for (int64_t block = begin / count, j = begin; j < end; ++block) {
        const int64_t batch = batches == 1 ? 0 : block / (split.outer / batches);
        const int64_t* row = rows.data() + (batch - block) * count + j;
        const int64_t first = block * split.length;
        for (const int64_t last = std::min(end, (block + 1) * count); j < last; ++j, ++row) {
          if (*row >= 0) [[likely]] {
            copy(first + *row, j);
          } else {
            FillWithZeros(to.View({split.inner}, j * split.inner));
          }
        }
      }
    });
  });
}

void ScatterRows(Combine how, const Tensor& updates, IntSpan rows, int64_t width,
                 const Tensor& target) {
  const ScatterLoop loop = ChooseLoop(how, target.dtype());
  if (rows.empty() || target.count() == 0) return;
  if (how == Combine::kDiv) CheckDivisors(updates);
  Tensor repeated;
  if (updates.rank() == 0) FillWith(updates, repeated = Tensor(updates.dtype(), {width}));
  // Each thread owns some of the target's rows, so the order of updates is kept. All read every
  // index, which pays only if a row fills a cache line.
  const double nanoseconds = Nanoseconds(std::ssize(rows), width, target.dtype());
  const int parts = width * ElementSize(target.dtype()) < kAlignment ? 1 : ThreadsFor(nanoseconds);
  const int64_t height = target.count() / width;
  ParallelFor(parts, nanoseconds, [&](int64_t begin, int64_t end) {
    const uint64_t first = height * begin / parts;
    loop({repeated ? repeated : updates, target, rows, width, repeated ? 0 : 1, first,
          height * end / parts - first});
  });
}

}  // namespace runnel
