// Lookup tables, from keys of int32, int64 or string to values of any dtype.
#pragma once

#include <shared_mutex>
#include <span>
#include <string>
#include <utility>

#include "core/tensor.h"

namespace runnel {

using KeyTypes = Indices::With<TString>;

// Checks arguments, locks, and holds the values in rows. A subclass says which row a key has.
// Thread-safe.
class Table : public Object {
 public:
  struct Spec {
    std::string name;
    DType key_dtype, value_dtype;
    Shape key_shape, value_shape;  // Of one entry.
    bool fixed = false;            // It is filled once, by Import(), and must be before it is read.
  };

  const Spec& spec() const { return spec_; }
  // The shape of the values of these keys.
  Shape ValuesShape(const Shape& keys) const;

  // `fallback` is one value, or one for each key.
  Tensor Find(const Tensor& keys, const Tensor& fallback) const;
  void Insert(const Tensor& keys, const Tensor& values);
  void Remove(const Tensor& keys);
  int64_t size() const;
  bool filled() const;

  // Keys and values, in the form that checkpoints hold.
  std::pair<Tensor, Tensor> Export() const;
  // Replaces the contents; after an error, they are unchanged. Filling a fixed table again is
  // allowed only with as many entries, and changes nothing.
  void Import(const Tensor& keys, const Tensor& values);

 protected:
  static constexpr int64_t kAbsent = -1;

  explicit Table(Spec spec);

  // The rows of the keys from `first` on.
  virtual void FindRows(const Tensor& keys, int64_t first, std::span<int64_t> rows) const = 0;
  // The rows of all the keys, which are added where they are new.
  virtual void MakeRows(const Tensor& keys, std::span<int64_t> rows) = 0;
  virtual void RemoveKeys(const Tensor& keys) = 0;
  virtual std::pair<Tensor, Tensor> Contents() const = 0;
  virtual void SetContents(const Tensor& keys, const Tensor& values) = 0;

  template <class T>
  static void CopyRow(const T* from, int64_t width, T* to) {
    if (width == 1) {
      *to = *from;
    } else {
      std::copy_n(from, width, to);
    }
  }
  // Copies value i to row rows[i].
  void StoreValues(const Tensor& values, std::span<const int64_t> rows) const;
  void CheckValuesShape(const Tensor& keys, const Tensor& values) const;

  const Spec spec_;
  const int64_t key_width_, value_width_;  // In elements.
  Tensor values_;
  int64_t size_ = 0;
  bool filled_ = false;

 private:
  void CheckTypes(const Tensor& keys, const Tensor* values) const;
  void CheckChangeable() const;

  mutable std::shared_mutex mutex_;
};

// Its keys are scalars.
std::shared_ptr<Table> NewHashTable(const Table::Spec& spec);

// Laid out as TensorFlow's dense table is, since that exports its buckets as they are. The two keys
// mark the buckets that are free, and cannot be used.
std::shared_ptr<Table> NewDenseTable(const Table::Spec& spec, const Tensor& empty_key,
                                     const Tensor& deleted_key, int64_t buckets, float most_load);

}  // namespace runnel
