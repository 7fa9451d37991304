#include "core/shape.h"

#include <fmt/format.h>

namespace runnel {

Shape Shape::Unknown() {
  Shape shape;
  shape.rank_ = -1;
  return shape;
}

Shape Shape::OfRank(int64_t rank) {
  if (rank < 0) return Unknown();
  Shape shape;
  while (shape.rank_ < rank) shape.Append(kUnknownDim);
  return shape;
}

bool Shape::known() const {
  return has_rank() && std::all_of(begin(), end(), [](int64_t dim) { return dim >= 0; });
}

int64_t Shape::Count(int first, int last) const {
  int64_t count = 1;
  bool empty = false;
  // Zeros are set aside, so that no product of some of the dimensions can overflow either.
  for (int axis = first; axis < last; ++axis) {
    const int64_t dim = (*this)[axis];
    if (dim < 0) return kUnknownDim;
    if (dim == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(count, dim, &count)) {
      Fail(Code::kInvalidArgument, "the shape {} has too many elements", *this);
    }
  }
  return empty ? 0 : count;
}

Shape& Shape::Append(int64_t dim) {
  Require(rank_ < kMaxRank, "a shape may have at most {} dimensions", kMaxRank);
  if (rank_ == kInline) {
    if (spilled_ == nullptr) spilled_ = new int64_t[kMaxRank];
    std::copy_n(inline_, kInline, spilled_);
  }
  if (has_rank()) {
    ++rank_;
    begin()[rank_ - 1] = dim;
  }
  return *this;
}

Shape& Shape::Append(IntSpan dims) {
  // At once, since a constructor that threw later would not free what it had spilled.
  Require(rank_ + std::ssize(dims) <= kMaxRank, "a shape may have at most {} dimensions", kMaxRank);
  for (const int64_t dim : dims) Append(dim);
  return *this;
}

Shape Shape::Inserting(int axis, int64_t dim) const {
  return Slice(0, axis).Append(dim).Append(sizes().subspan(axis));
}

Shape Shape::Removing(int axis) const { return Slice(0, axis).Append(sizes().subspan(axis + 1)); }

bool Shape::CompatibleWith(const Shape& other) const {
  if (!has_rank() || !other.has_rank()) return true;
  return std::equal(begin(), end(), other.begin(), other.end(),
                    [](int64_t a, int64_t b) { return a == b || a < 0 || b < 0; });
}

Shape Shape::CommonWith(const Shape& other) const {
  if (rank_ != other.rank_) return Unknown();
  Shape common = *this;
  for (int axis = 0; axis < rank_; ++axis) {
    if (common[axis] != other[axis]) common[axis] = kUnknownDim;
  }
  return common;
}

std::string ToString(const Shape& shape) {
  if (!shape.has_rank()) return "?";
  std::vector<std::string> dims;
  for (const int64_t dim : shape) dims.push_back(dim == kUnknownDim ? "?" : std::to_string(dim));
  return fmt::format("[{}]", fmt::join(dims, ","));
}

std::string Shape::DebugString() const { return ToString(*this); }

std::string ListToString(IntSpan values) { return fmt::format("[{}]", fmt::join(values, ",")); }

int64_t AddDims(int64_t a, int64_t b) {
  if (a < 0 || b < 0) return kUnknownDim;
  int64_t sum = 0;
  Require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} is too large", a, b);
  return sum;
}

int64_t MultiplyDims(int64_t a, int64_t b) {
  if (a < 0 || b < 0) return kUnknownDim;
  int64_t product = 0;
  Require(!__builtin_mul_overflow(a, b, &product), "the size {} x {} is too large", a, b);
  return product;
}

int64_t DivideDim(int64_t dim, int64_t divisor) {
  Require(dim < 0 || dim % divisor == 0, "the dimension {} is not a multiple of {}", dim, divisor);
  return dim < 0 ? dim : dim / divisor;
}

Shape Unify(const Shape& a, const Shape& b) {
  Require(a.CompatibleWith(b), "the shapes {} and {} must be equal", a, b);
  if (!a.has_rank()) return b;
  Shape both = a;
  for (int axis = 0; axis < b.rank(); ++axis) both[axis] = std::max(a[axis], b[axis]);
  return both;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::Unknown();
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& dim = result[axis + result.rank() - shorter.rank()];
    const int64_t other = shorter[axis];
    if (dim == 1 || (dim < 0 && other != 1)) {
      dim = other;
    } else {
      Require(other == dim || other == 1 || other < 0, "the shapes {} and {} do not broadcast", a,
              b);
    }
  }
  return result;
}

int NormalizeAxis(int64_t axis, int rank) {
  Require(axis >= -rank && axis < rank, "axis {} is outside [{}, {})", axis, -rank, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace runnel
