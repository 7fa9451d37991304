#include "format/tensor_slice.h"

#include <charconv>

#include "kernels/strided_copy.h"

namespace runnel {
namespace {

// An order-preserving signed number: as many leading ones as it has bytes, then the value; all
// inverted for a negative number.
void AppendOrdered(int64_t value, std::string& key) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int length = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  const __uint128_t ones = ((__uint128_t{1} << length) - 1) << (7 * length);
  const __uint128_t bits = static_cast<__uint128_t>(__int128_t{value}) ^ ones;
  for (int i = length - 1; i >= 0; --i) key += static_cast<char>(bits >> (8 * i));
}

}  // namespace

std::string TensorSlice::Key(const std::string& name) const {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  key += extent.empty() ? std::string{'\0'} : std::string{'\1', static_cast<char>(extent.size())};
  for (const Extent& axis : extent) {
    AppendOrdered(axis.start, key);
    AppendOrdered(axis.length.value_or(-1), key);
  }
  return key;
}

Extents Resolve(const TensorSlice& slice, const Shape& shape, Code code, const std::string& name) {
  Extents box;
  bool fits = std::ssize(slice.extent) == shape.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    const int64_t start = box.start.emplace_back(slice.extent[axis].start);
    const int64_t length = box.length.emplace_back(slice.extent[axis].length.value_or(shape[axis]));
    fits = start >= 0 && length >= 0 && length <= shape[axis] - start;
  }
  if (!fits) Fail(code, "a slice of '{}' is outside its shape {}", name, shape);
  return box;
}

std::pair<Shape, TensorSlice> ParseShapeAndSlice(std::string_view spec) {
  const char* at = spec.data();
  const char* const end = at + spec.size();
  const auto accept = [&](char c) {
    const bool found = at != end && *at == c;
    at += found;
    return found;
  };
  const auto number = [&] {
    int64_t value = 0;
    const auto [next, error] = std::from_chars(at, end, value);
    Require(error == std::errc() && value >= 0, "'{}' is not a shape and a slice", spec);
    at = next;
    return value;
  };
  Shape shape;
  while (std::find(at, end, ' ') != end) {
    shape.Append(number());
    while (accept(' ')) {
    }
  }
  TensorSlice slice;
  do {
    TensorSlice::Extent& axis = slice.extent.emplace_back();
    if (accept('-')) continue;
    axis.start = number();
    Require(accept(','), "'{}' is not a shape and a slice", spec);
    axis.length = number();
  } while (accept(':'));
  Require(at == end, "'{}' is not a shape and a slice", spec);
  return {shape, slice};
}

bool Overlap(const Extents& a, const Extents& b) {
  for (size_t axis = 0; axis < a.start.size(); ++axis) {
    if (a.start[axis] >= b.start[axis] + b.length[axis] ||
        b.start[axis] >= a.start[axis] + a.length[axis])
      return false;
  }
  return true;
}

int64_t CopyOverlap(const Tensor& from, const Extents& from_box, const Tensor& to,
                    const Extents& to_box) {
  StridedView source = StridedView::Dense(from.shape());
  StridedView target = StridedView::Dense(to.shape());
  for (int axis = 0; axis < from.rank(); ++axis) {
    const int64_t first = std::max(from_box.start[axis], to_box.start[axis]);
    const int64_t last = std::min(from_box.start[axis] + from_box.length[axis],
                                  to_box.start[axis] + to_box.length[axis]);
    if (last <= first) return 0;
    source.Narrow(axis, first - from_box.start[axis], last - first);
    target.Narrow(axis, first - to_box.start[axis], last - first);
  }
  StridedCopy(from.dtype(), source, target).Run(from.data(), to.data());
  return source.count();
}

}  // namespace runnel
