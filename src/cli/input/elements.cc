#include "cli/input/elements.h"

#include <cmath>
#include <limits>
#include <utility>

#include "cli/input/plain_number.h"
#include "core/half.h"
#include "core/representation.h"
#include "core/utf8.h"
#include "format/letter_case.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

using Targets = Numbers::With<bool, Half, Bfloat16>;

// Beyond this, a double may have lost a fraction or the last digits of its text.
constexpr double kMostSureWhole = 1e15;

template <class T>
constexpr bool kIsInexact = IsInexact(kDTypeOf<T>);

// `Wide` is double, int64_t or uint64_t.
template <class To, class Wide>
Loss Narrow(Wide value, To& out, bool round) {
  if constexpr (kIsComplex<To>) {
    typename To::value_type real = 0;
    const Loss loss = Narrow(value, real, round);
    out = real;
    return loss;
  } else if constexpr (kIsInexact<To>) {
    using Float = std::conditional_t<std::is_same_v<To, double>, double, float>;
    out = To(static_cast<Float>(value));
    const Float stored = out;
    if (std::isinf(stored) && !std::isinf(value)) return Loss::kRange;
    const bool inexact =
        std::is_integral_v<Wide> && !round && static_cast<long double>(stored) != value;
    return inexact ? Loss::kInexact : Loss::kNone;
  } else if constexpr (std::is_same_v<To, bool>) {
    out = value == 1;
    return out || value == 0 ? Loss::kNone : Loss::kRange;
  } else {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_integral_v<Wide>) {
      if (!std::in_range<To>(value)) return Loss::kRange;
    } else {
      if (value != std::trunc(value)) return Loss::kFraction;
      if (value < Limits::min() || value >= static_cast<double>(Limits::max()) + 1)
        return Loss::kRange;
    }
    out = static_cast<To>(value);
    return Loss::kNone;
  }
}

template <class T>
Loss Parse(std::string_view text, void* element, bool round) {
  T& out = *static_cast<T*>(element);
  text = StripSpaces(text);
  if (text.empty()) return Loss::kEmpty;
  if constexpr (std::is_floating_point_v<T>) {
    if (ReadPlainNumber(text.begin(), text.end(), '.', out) == text.end()) return Loss::kNone;
  }
  if (int64_t whole = 0; ParseNumber(text, whole) && (whole != 0 || !kIsInexact<T>))
    return Narrow(whole, out, round);
  std::conditional_t<PartOf(kDTypeOf<T>) == DType::kFloat, float, double> real = 0;
  if (!ParseNumber(text, real)) {
    const std::string word = Lowercase(text);
    if (word != "true" && word != "false") return Loss::kNotNumber;
    return Narrow(int64_t{word == "true"}, out, round);
  }
  if (std::abs(real) >= kMostSureWhole) {
    if (uint64_t whole = 0; ParseNumber(text, whole)) return Narrow(whole, out, round);
    if (std::isinf(real) && text.find_first_of("iI") == std::string_view::npos) return Loss::kRange;
    const bool digits_only = text.find_first_not_of("+-0123456789") == std::string_view::npos;
    if (const Loss loss = Narrow(double{real}, out, round); loss != Loss::kNone) return loss;
    if (!kIsInexact<T>) return digits_only ? Loss::kRange : Loss::kInexact;
    return digits_only && !round ? Loss::kInexact : Loss::kNone;
  }
  return Narrow(double{real}, out, round);
}

// The first element that does not survive, or the count.
template <class Wide>
int64_t NarrowAll(const Tensor& from, const Tensor& to, bool round, Loss& loss) {
  constexpr int64_t kChunk = 1024;
  Wide wide[kChunk];
  for (int64_t first = 0; first < from.count(); first += kChunk) {
    const int64_t count = std::min(kChunk, from.count() - first);
    Dispatch(Reals::With<bool, Half>{}, from.dtype(), [&]<class T> {
      if constexpr (kIsInexact<T> == std::is_floating_point_v<Wide>)
        std::copy_n(from.data<T>() + first, count, wide);
    });
    const int64_t done = Dispatch(Targets{}, Unquantized(to.dtype()), [&]<class T> {
      T* out = to.data<T>() + first;
      for (int64_t i = 0; i < count; ++i) {
        if (const Loss found = Narrow(wide[i], out[i], round); found != Loss::kNone) {
          loss = found;
          return i;
        }
      }
      return count;
    });
    if (done < count) return first + done;
  }
  return from.count();
}

Tensor PartsOf(const Tensor& complex) {
  return {PartOf(complex.dtype()), {2 * complex.count()}, complex.data()};
}

}  // namespace

std::string Explain(Loss loss, DType dtype) {
  if (loss == Loss::kEmpty) return "is empty, but a number is needed";
  if (dtype == DType::kBool) return "is not true, false, 1 or 0";
  if (loss == Loss::kNotNumber) return "is not a number";
  if (loss == Loss::kFraction) return fmt::format("is not a whole number, as {} needs", dtype);
  if (loss == Loss::kRange) return fmt::format("is beyond the range of {}", dtype);
  if (!IsInexact(dtype)) return "may have lost digits; write it as a whole number";
  return fmt::format("would change as {}; --round allows that", dtype);
}

ElementParser ParserOf(DType dtype) {
  if (dtype != DType::kString)
    return Dispatch(Targets{}, Unquantized(dtype), []<class T> { return ElementParser(Parse<T>); });
  return [](std::string_view text, void* element, bool /*round*/) {
    *static_cast<TString*>(element) = text;
    return Loss::kNone;
  };
}

Tensor Convert(const Tensor& tensor, DType dtype, bool round, std::string_view name,
               int64_t first_row) {
  if (dtype == tensor.dtype() || dtype == DType::kInvalid) return tensor;
  const bool complex = IsComplex(tensor.dtype());
  Require(IsPlain(dtype) && IsPlain(tensor.dtype()) && (!complex || IsComplex(dtype)),
          "'{}' holds {}, but the model takes {}", name, tensor.dtype(), dtype);
  Tensor result(dtype, tensor.shape());
  Loss loss = Loss::kNone;
  const int64_t at = complex ? NarrowAll<double>(PartsOf(tensor), PartsOf(result), round, loss) / 2
                     : IsInexact(tensor.dtype()) ? NarrowAll<double>(tensor, result, round, loss)
                     : tensor.dtype() == DType::kUint64
                         ? NarrowAll<uint64_t>(tensor, result, round, loss)
                         : NarrowAll<int64_t>(tensor, result, round, loss);
  if (loss == Loss::kNone) return result;
  Ints index(tensor.rank());
  int64_t rest = at;
  for (int axis = tensor.rank() - 1; axis >= 0; rest /= tensor.dim(axis--))
    index[axis] = rest % tensor.dim(axis) + (axis == 0 ? first_row : 0);
  Fail(Code::kInvalidArgument, "'{}', element {}: {} {}", name, ListToString(index),
       ElementToString(tensor, at), Explain(loss, dtype));
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kMostShown = 40;
  size_t end = 0;
  while (end < std::min(text.size(), kMostShown)) ReadUtf8(text, end);
  return fmt::format("'{}{}'", text.substr(0, end), end < text.size() ? "..." : "");
}

}  // namespace runnel::cli
