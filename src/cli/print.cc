#include "cli/print.h"

#include <fmt/format.h>

namespace runnel::cli {
namespace {

constexpr int64_t kMostShownWhole = 1000;
constexpr int64_t kShownAtEachEnd = 3;

void AppendRows(const Tensor& tensor, int axis, int64_t index, std::string& out) {
  if (axis == tensor.rank()) {
    out += ElementToString(tensor, index);
    return;
  }
  const int64_t dim = tensor.dim(axis);
  const std::string separator = axis == tensor.rank() - 1 ? " " : '\n' + std::string(axis + 1, ' ');
  out += '[';
  for (int64_t i = 0; i < dim; ++i) {
    if (i > 0) out += separator;
    if (i == kShownAtEachEnd && dim > 2 * kShownAtEachEnd && tensor.count() > kMostShownWhole) {
      out += "..." + separator;
      i = dim - kShownAtEachEnd;
    }
    AppendRows(tensor, axis + 1, index * dim + i, out);
  }
  out += ']';
}

}  // namespace

std::string Printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string FormatTensor(const Tensor& tensor) {
  if (tensor.count() == 0) return "[]";
  std::string out;
  AppendRows(tensor, 0, 0, out);
  return out;
}

}  // namespace runnel::cli
