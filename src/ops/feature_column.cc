#include "ops/feature_column.h"

#include "core/thread_pool.h"

namespace runnel {
namespace {

int64_t Examples(const FeatureColumn& column) {
  return column.first_steps.empty() ? std::ssize(column.rows) : std::ssize(column.first_steps) - 1;
}

Shape BatchShape(const FeatureColumn& column) {
  return column.batched ? Shape{Examples(column)} : Shape();
}

int64_t ExampleOf(const FeatureColumn& column, int64_t row) {
  const Ints& firsts = column.first_steps;
  return firsts.empty() ? row : std::ranges::upper_bound(firsts, row) - firsts.begin() - 1;
}

int64_t LargestGap(const Ints& splits) {
  int64_t largest = 0;
  for (size_t i = 1; i < splits.size(); ++i) largest = std::max(largest, splits[i] - splits[i - 1]);
  return largest;
}

[[noreturn]] void FailRow(const FeatureColumn& column, int64_t row, const std::string& problem) {
  Fail(Code::kInvalidArgument, "the feature '{}' of example {} {}", column.key,
       ExampleOf(column, row), problem);
}

[[noreturn]] void FailCount(const FeatureColumn& column, int64_t row, const Shape& shape) {
  FailRow(
      column, row,
      fmt::format("has {} values, which do not fit the shape {}", column.rows[row].count, shape));
}

// Decodes each row to the element offset(row) of `out`.
void ReadRows(const FeatureColumn& column, const Tensor& out, const auto& offset) {
  const double each = column.dtype == DType::kFloat ? 0.2 : column.dtype == DType::kInt64 ? 2 : 15;
  const int64_t rows = std::ssize(column.rows);
  ParallelFor(rows, 10.0 * rows + each * out.count(), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) ReadValues(column.rows[row], out, offset(row));
  });
}

}  // namespace

void FeatureColumn::CheckTypes() const {
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    if (rows[row].dtype != dtype && rows[row].dtype != DType::kInvalid)
      FailRow(*this, row, fmt::format("holds {}, not {}", rows[row].dtype, dtype));
  }
}

Ints FeatureColumn::Splits() const {
  Ints splits(rows.size() + 1);
  for (size_t row = 0; row < rows.size(); ++row) splits[row + 1] = splits[row] + rows[row].count;
  return splits;
}

Tensor FeatureColumn::Values(const Ints& splits) const {
  Tensor values(dtype, {splits.back()});
  ReadRows(*this, values, [&](int64_t row) { return splits[row]; });
  return values;
}

FeatureColumn::Sparse FeatureColumn::ToSparse() const {
  const Ints splits = Splits();
  const bool list = !first_steps.empty();
  Shape shape = BatchShape(*this);
  if (list) shape.Append(LargestGap(first_steps));
  shape.Append(LargestGap(splits));
  const Tensor indices(DType::kInt64, {splits.back(), shape.rank()});
  auto* index = indices.data<int64_t>();
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    const int64_t example = ExampleOf(*this, row);
    for (int64_t k = 0, count = rows[row].count; k < count; ++k) {
      if (batched) *index++ = example;
      if (list) *index++ = row - first_steps[example];
      *index++ = k;
    }
  }
  return {indices, Values(splits), Tensor::OfInts(shape.sizes())};
}

Tensor FeatureColumn::ToDense(const Shape& shape, const Tensor& fallback) const {
  const int64_t size = shape.count();
  Require(fallback.count() == 0 || fallback.shape() == shape,
          "the default of the feature '{}' must have the shape {}, not {}", key, shape,
          fallback.shape());
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    if (rows[row].dtype == dtype && rows[row].count != size) FailCount(*this, row, shape);
    if (rows[row].dtype != dtype && fallback.count() == 0)
      FailRow(*this, row, "is missing, and has no default");
  }
  Tensor out(dtype, BatchShape(*this).Append(shape.sizes()));
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    if (rows[row].dtype != dtype) CopyElements(fallback, 0, out, row * size, size);
  }
  ReadRows(*this, out, [&](int64_t row) { return row * size; });
  return out;
}

Tensor FeatureColumn::ToPadded(const Shape& shape, const Tensor& padding) const {
  Require(padding.count() == 1, "the feature '{}' needs one value to pad with, not the shape {}",
          key, padding.shape());
  const int64_t size = shape.count();
  int64_t widest = 0;
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    if (size == 0 ? rows[row].count > 0 : rows[row].count % size != 0)
      FailCount(*this, row, shape.Inserting(0, kUnknownDim));
    widest = std::max(widest, rows[row].count);
  }
  Tensor out(dtype, BatchShape(*this).Append(size == 0 ? 0 : widest / size).Append(shape.sizes()));
  DispatchStorage(dtype, [&]<class T> { std::ranges::fill(out.flat<T>(), padding.item<T>()); });
  ReadRows(*this, out, [&](int64_t row) { return row * widest; });
  return out;
}

Tensor FeatureColumn::ToSteps(const Shape& shape) const {
  const int64_t size = shape.count(), longest = LargestGap(first_steps);
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    if (rows[row].count != size) FailCount(*this, row, shape);
  }
  Tensor out = Tensor::Zeros(dtype, BatchShape(*this).Append(longest).Append(shape.sizes()));
  ReadRows(*this, out, [&](int64_t row) {
    const int64_t example = ExampleOf(*this, row);
    return (example * longest + row - first_steps[example]) * size;
  });
  return out;
}

Tensor FeatureColumn::CountSteps() const {
  Tensor counts(DType::kInt64, BatchShape(*this));
  for (int64_t i = 0; i < counts.count(); ++i)
    counts.data<int64_t>()[i] = first_steps[i + 1] - first_steps[i];
  return counts;
}

}  // namespace runnel
