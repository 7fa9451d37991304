#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace runnel {

using Ints = std::vector<int64_t>;
using IntSpan = std::span<const int64_t>;

inline constexpr int64_t kUnknownDim = -1;
inline constexpr int kMaxRank = 254;  // TensorFlow's limit.

// Dimensions. A tensor's are all known; while compiling, any of them, or the rank, may not be.
// Ranks up to six need no allocation.
class Shape {
 public:
  Shape() = default;  // A scalar.
  Shape(IntSpan dims) { Append(dims); }
  Shape(const Ints& dims) : Shape(IntSpan(dims)) {}
  Shape(std::initializer_list<int64_t> dims) : Shape(IntSpan(dims.begin(), dims.size())) {}
  Shape(const Shape& other) { *this = other; }
  Shape& operator=(const Shape& other);
  ~Shape() { delete[] spilled_; }

  // Not even the rank is known.
  static Shape Unknown();
  // Only the rank is known; a negative rank gives Unknown().
  static Shape OfRank(int64_t rank);

  bool has_rank() const { return rank_ >= 0; }
  int rank() const { return rank_; }  // -1 if unknown.
  bool known() const;

  // The product of the dimensions, or kUnknownDim. Throws if it overflows.
  int64_t count() const { return has_rank() ? Count(0, rank_) : kUnknownDim; }
  int64_t Count(int first, int last) const;

  int64_t* begin() { return rank_ > kInline ? spilled_ : inline_; }
  const int64_t* begin() const { return rank_ > kInline ? spilled_ : inline_; }
  const int64_t* end() const { return begin() + std::max(rank_, 0); }
  int64_t& operator[](int64_t axis) { return begin()[axis]; }
  int64_t operator[](int64_t axis) const { return begin()[axis]; }
  int64_t back() const { return begin()[rank_ - 1]; }
  IntSpan sizes() const { return {begin(), end()}; }
  Ints ToInts() const { return {begin(), end()}; }

  Shape Slice(int first, int last) const { return IntSpan(begin() + first, begin() + last); }
  Shape Slice(int first) const { return Slice(first, rank_); }
  Shape& Append(int64_t dim);
  Shape& Append(IntSpan dims);
  Shape Inserting(int axis, int64_t dim) const;
  Shape Removing(int axis) const;

  // Whether some tensor could have both shapes.
  bool CompatibleWith(const Shape& other) const;
  // What holds of a tensor that has either shape.
  Shape CommonWith(const Shape& other) const;

  // TensorFlow's names.
  int dims() const { return rank_; }
  int64_t dim_size(int axis) const {
    return axis >= 0 && axis < rank_ ? (*this)[axis] : kUnknownDim;
  }
  Ints dim_sizes() const { return ToInts(); }
  int64_t num_elements() const { return count(); }
  bool unknown_rank() const { return !has_rank(); }
  bool IsFullyDefined() const { return known(); }
  bool IsCompatibleWith(const Shape& other) const { return CompatibleWith(other); }
  void AddDim(int64_t dim) { Append(dim); }
  std::string DebugString() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int i = 0; i < a.rank_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  static constexpr int kInline = 6;

  int rank_ = 0;
  int64_t inline_[kInline] = {};
  int64_t* spilled_ = nullptr;  // kMaxRank elements, or null.
};

inline Shape& Shape::operator=(const Shape& other) {
  if (this == &other) return *this;
  if (other.rank_ > kInline) [[unlikely]] {
    rank_ = 0;
    return Append(other.sizes());
  }
  rank_ = other.rank_;
  for (int i = 0; i < kInline; ++i) inline_[i] = other.inline_[i];
  return *this;
}

// "[2,?,3]"; "?" if the rank is unknown.
std::string ToString(const Shape& shape);

using TensorShape = Shape;

// A shape that is unknown, rather than a scalar's, by default.
class PartialTensorShape : public Shape {
 public:
  using Shape::Shape;
  PartialTensorShape() : Shape(Unknown()) {}
  PartialTensorShape(const Shape& shape) : Shape(shape) {}
  PartialTensorShape(std::initializer_list<int64_t> dims) : Shape(dims) {}
};

}  // namespace runnel
