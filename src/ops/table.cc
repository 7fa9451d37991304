#include "ops/table.h"

#include <mutex>

#include "core/thread_pool.h"

namespace runnel {
namespace {

// Keys are looked up this many at a time, so that their cache misses overlap.
constexpr int64_t kGroup = 256;

}  // namespace

Table::Table(Spec spec)
    : spec_(std::move(spec)),
      key_width_(spec_.key_shape.count()),
      value_width_(spec_.value_shape.count()) {
  Require(spec_.key_shape.rank() <= 1 && key_width_ > 0, "a table's keys cannot have the shape {}",
          spec_.key_shape);
  Require(spec_.value_shape.rank() <= 1 && value_width_ >= 0,
          "a table's values cannot have the shape {}", spec_.value_shape);
}

Shape Table::ValuesShape(const Shape& keys) const {
  const int outer = keys.rank() - spec_.key_shape.rank();
  Require(outer >= 0 && keys.Slice(outer).CompatibleWith(spec_.key_shape),
          "the table '{}' has keys of shape {}, which {} does not end in", spec_.name,
          spec_.key_shape, keys);
  return keys.Slice(0, outer).Append(spec_.value_shape.sizes());
}

void Table::CheckTypes(const Tensor& keys, const Tensor* values) const {
  const DType value_dtype = values ? values->dtype() : spec_.value_dtype;
  Require(keys.dtype() == spec_.key_dtype && value_dtype == spec_.value_dtype,
          "the table '{}' maps {} to {}, not {} to {}", spec_.name, spec_.key_dtype,
          spec_.value_dtype, keys.dtype(), value_dtype);
}

void Table::CheckValuesShape(const Tensor& keys, const Tensor& values) const {
  const Shape expected = ValuesShape(keys.shape());
  Require(values.shape() == expected, "expected values of shape {} for the table '{}', got {}",
          expected, spec_.name, values.shape());
}

void Table::CheckChangeable() const {
  if (spec_.fixed) Fail(Code::kUnimplemented, "the table '{}' cannot be changed", spec_.name);
}

Tensor Table::Find(const Tensor& keys, const Tensor& fallback) const {
  CheckTypes(keys, &fallback);
  Tensor out(spec_.value_dtype, ValuesShape(keys.shape()));
  const bool shared = fallback.shape() == spec_.value_shape;
  if (!shared) CheckValuesShape(keys, fallback);
  const std::shared_lock lock(mutex_);
  if (spec_.fixed && !filled_)
    Fail(Code::kFailedPrecondition, "the table '{}' is uninitialized; run its initializer first",
         spec_.name);
  const int64_t count = keys.count() / key_width_, width = value_width_;
  const double each = keys.dtype() == DType::kString ? 25 : 6;
  ParallelFor(count, each * count + MemoryNanoseconds(2 * out.bytes()),
              [&](int64_t begin, int64_t end) {
                int64_t rows[kGroup];
                for (int64_t first = begin; first < end; first += kGroup) {
                  const int64_t size = std::min(kGroup, end - first);
                  FindRows(keys, first, std::span(rows, size));
                  DispatchStorage(out.dtype(), [&]<class T> {
                    const T *found = values_.data<T>(),
                            *missing = fallback.data<T>() + (shared ? 0 : first * width);
                    T* to = out.data<T>() + first * width;
                    for (int64_t i = 0, step = shared ? 0 : width; i < size; ++i)
                      CopyRow(rows[i] == kAbsent ? missing + i * step : found + rows[i] * width,
                              width, to + i * width);
                  });
                }
              });
  return out;
}

void Table::StoreValues(const Tensor& values, std::span<const int64_t> rows) const {
  DispatchStorage(values.dtype(), [&]<class T> {
    for (int64_t i = 0; i < std::ssize(rows); ++i)
      CopyRow(values.data<T>() + i * value_width_, value_width_,
              values_.data<T>() + rows[i] * value_width_);
  });
}

void Table::Insert(const Tensor& keys, const Tensor& values) {
  CheckTypes(keys, &values);
  CheckValuesShape(keys, values);
  CheckChangeable();
  Ints rows(keys.count() / key_width_);
  const std::unique_lock lock(mutex_);
  MakeRows(keys, rows);
  StoreValues(values, rows);
}

void Table::Remove(const Tensor& keys) {
  CheckTypes(keys, nullptr);
  ValuesShape(keys.shape());
  CheckChangeable();
  const std::unique_lock lock(mutex_);
  RemoveKeys(keys);
}

int64_t Table::size() const {
  const std::shared_lock lock(mutex_);
  return size_;
}

bool Table::filled() const {
  const std::shared_lock lock(mutex_);
  return filled_;
}

std::pair<Tensor, Tensor> Table::Export() const {
  const std::shared_lock lock(mutex_);
  if (spec_.fixed && !filled_) Fail(Code::kAborted, "the table '{}' is uninitialized", spec_.name);
  return Contents();
}

void Table::Import(const Tensor& keys, const Tensor& values) {
  CheckTypes(keys, &values);
  const std::unique_lock lock(mutex_);
  SetContents(keys, values);
  filled_ = true;
}

}  // namespace runnel
