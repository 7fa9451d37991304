// Between numbers and their text.
#include <fmt/format.h>

#include <cmath>

#include "core/representation.h"
#include "format/numbers.h"
#include "ops/gradient.h"
#include "ops/strings.h"

namespace runnel {
namespace {

// Of a width or a precision.
constexpr int64_t kMostDigits = 1 << 20;

// The attributes are the parts of a format for printf(); this is the same format for fmt. Only
// finite numbers are filled with zeros.
std::string FormatOf(const Call& c, bool finite) {
  const DType dtype = c.dtype(0);
  const bool inexact = IsFloating(dtype) || IsComplex(dtype), text = dtype == DType::kString;
  const int64_t width = c.Int("width"), precision = c.Int("precision");
  const std::string& fill = c.String("fill");
  const bool for_floats = c.Bool("scientific") || c.Bool("shortest") || (precision >= 0 && !text);
  Require(inexact || !for_floats, "a precision or a notation does not apply to {}", dtype);
  Require(!c.Bool("scientific") || !c.Bool("shortest"), "choose either scientific or shortest");
  Require(fill.size() <= 1 && std::string_view(" +-0#").find(fill) != std::string_view::npos,
          "expected the fill ' ', '+', '-', '0' or '#', got '{}'", fill);
  if (fill == "#" && c.Bool("shortest"))
    Fail(Code::kUnimplemented, "the fill '#' is not supported with the shortest notation");
  Require(std::max(width, precision) <= kMostDigits, "a width or precision may be at most {}",
          kMostDigits);
  const bool is_signed = inexact || dtype == DType::kInt8 || dtype == DType::kInt16 ||
                         dtype == DType::kInt32 || dtype == DType::kInt64;
  std::string spec = fill == "-" ? "<" : fill == "0" && finite ? "0" : ">";
  if (is_signed && fill != "-" && fill != "0") spec += fill;
  if (width > 0) spec += std::to_string(width);
  if (inexact) {
    spec += fmt::format(".{}{}", precision < 0 ? 6 : precision,
                        c.Bool("scientific") ? 'e'
                        : c.Bool("shortest") ? 'g'
                                             : 'f');
  }
  return "{:" + spec + "}";
}

Kernel PrepareAsString(const Call& c) {
  const std::array formats = {FormatOf(c, false), FormatOf(c, true)};
  if (c.dtype(0) == DType::kString) {
    return [width = c.Int("width"), left = c.String("fill") == "-"](Context& x) {
      MapStrings(x, 25, [&](std::string_view text, std::string& out) {
        out.assign(std::max<int64_t>(0, width - std::ssize(text)), ' ')
            .insert(left ? 0 : out.size(), text);
      });
    };
  }
  return Dispatch(Numbers::With<bool>{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [formats](Context& x) {
      MakeEach(x, (std::is_integral_v<T> ? 40.0 : 150.0) * x.out().count(),
               [&](int64_t i, std::string& out) {
                 const T value = x.in<T>(0)[i];
                 const auto write = [&](auto number) {
                   fmt::vformat_to(std::back_inserter(out), formats[std::isfinite(number)],
                                   fmt::make_format_args(number));
                 };
                 if constexpr (std::is_same_v<T, bool>) {
                   out = value ? "true" : "false";
                 } else if constexpr (kIsComplex<T>) {
                   out += '(', write(double{value.real()});
                   out += ',', write(double{value.imag()});
                   out += ')';
                 } else {
                   write(std::conditional_t<std::is_integral_v<T>, T, double>{value});
                 }
                 return std::string_view(out);
               });
    };
  });
}

void RunToNumber(Context& x) {
  Dispatch(Indices::With<float, double, uint32_t, uint64_t>{}, x.out().dtype(), [&]<class T> {
    MapStrings<T>(x, 25, [](std::string_view text) {
      T number = 0;
      if (!ParseNumber(text, number))
        Fail(Code::kInvalidArgument, "{} is not a number of type {}", Quoted(text), kDTypeOf<T>);
      return number;
    });
  });
}

constexpr Op kOps[] = {
    {.signature = "AsString(input: T) -> (output: string) {T: reals|complexes|variant|string|bool, "
                  "precision: int = -1, scientific: bool = false, shortest: bool = false, width: "
                  "int = -1, fill: string = ''}",
     .summary = "Each element as text, written as printf() would.",
     .shape = SameShape,
     .prepare = PrepareAsString,
     .gradient = NoGradient,
     .traits = kWidensHalves},
    {.signature = "StringToNumber(string_tensor: string) -> (output: out_type) {out_type: "
                  "indices|float32|float64|uint32|uint64 = float32}",
     .summary = "The number that each string spells.",
     .shape = SameShape,
     .run = RunToNumber,
     .gradient = NoGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
