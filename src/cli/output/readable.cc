#include "cli/output/readable.h"

#include <fmt/compile.h>
#include <unistd.h>

#include <cmath>

namespace runnel::cli {
namespace {

void AppendRows(const Tensor& tensor, bool only_ends, int axis, int64_t index, std::string& out) {
  if (axis == tensor.rank()) {
    out += ElementToString(tensor, index);
    return;
  }
  const int64_t dim = tensor.dim(axis);
  const std::string separator = axis == tensor.rank() - 1 ? " " : '\n' + std::string(axis + 1, ' ');
  out += '[';
  for (int64_t i = 0; i < dim; ++i) {
    if (i > 0) out += separator;
    if (i == kShownAtEachEnd && dim > 2 * kShownAtEachEnd && only_ends) {
      out += "..." + separator;
      i = dim - kShownAtEachEnd;
    }
    AppendRows(tensor, only_ends, axis + 1, index * dim + i, out);
  }
  out += ']';
}

template <class T>
void Append(const Tensor& tensor, int64_t index, std::string& out) {
  char text[32];
  const T value = tensor.data<T>()[index];
  const std::string_view digits(text, fmt::format_to(text, FMT_COMPILE("{}"), value));
  out += digits;
  // A float's last digits may be rounded, so it must not pass for an exact whole number.
  if constexpr (std::is_floating_point_v<T>) {
    if (value == std::trunc(value) && digits.find_first_of(".ef") == std::string_view::npos)
      out += ".0";
  }
}

// Three digits, in the largest of `units` that keeps it from 1 up. Each is 1,000 of the one before.
std::string WithUnit(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, *unit);
}

}  // namespace

std::string Printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  std::string printable;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    const bool escaped = quoted[i] == '\\';
    i += escaped;
    if (escaped && quoted[i] != '"') printable += '\\';  // A quote needs no escape.
    printable += quoted[i];
  }
  return printable;
}

std::string FormatTensor(const Tensor& tensor, bool only_ends) {
  if (tensor.count() == 0) return "[]";
  std::string out;
  AppendRows(tensor, only_ends, 0, 0, out);
  return out;
}

void AppendNumber(const Tensor& tensor, int64_t index, std::string& out) {
  switch (tensor.dtype()) {
    case DType::kFloat:
      return Append<float>(tensor, index, out);
    case DType::kDouble:
      return Append<double>(tensor, index, out);
    case DType::kInt32:
      return Append<int32_t>(tensor, index, out);
    case DType::kInt64:
      return Append<int64_t>(tensor, index, out);
    default:
      out += ElementToString(tensor, index);
  }
}

std::string Grouped(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} bytes", bytes);
  return WithUnit(static_cast<double>(bytes) / 1000, {"kB", "MB", "GB", "TB"});
}

std::string FormatSeconds(double seconds) { return WithUnit(seconds * 1e6, {"us", "ms", "s"}); }

bool OutputHasStyles() {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && (no_color == nullptr || *no_color == '\0');
}

}  // namespace runnel::cli
