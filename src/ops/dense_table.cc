// A table of buckets, with probes that lengthen by one. The hash, the probes and the growth are
// part of the format: a checkpoint holds the buckets, and TensorFlow must find the keys in them.
#include <bit>

#include "ops/strings.h"
#include "ops/table.h"

namespace runnel {
namespace {

constexpr int64_t kLeastBuckets = 4;

uint64_t HashElement(int64_t key) { return key; }
uint64_t HashElement(const TString& key) { return MurmurHash(key.view()); }

template <class Key>
class DenseTable final : public Table {
 public:
  DenseTable(const Spec& spec, const Tensor& empty, const Tensor& deleted, int64_t buckets,
             float most_load)
      : Table(spec), empty_(empty.Copy()), deleted_(deleted.Copy()), most_load_(most_load) {
    Require(empty.shape() == deleted.shape() && !(empty == deleted),
            "the empty and the deleted key must have one shape, and must differ");
    Require(most_load > 0 && most_load < 1, "max_load_factor must be between 0 and 1, not {}",
            most_load);
    CheckBuckets(buckets);
    Rebuild(buckets);
  }

 private:
  struct Place {
    int64_t bucket = kAbsent;  // The key's, or else the first free one on its way.
    bool found = false;
  };

  static void CheckBuckets(int64_t buckets) {
    Require(buckets >= kLeastBuckets && std::has_single_bit<uint64_t>(buckets),
            "the number of buckets must be a power of two, and {} or more, not {}", kLeastBuckets,
            buckets);
  }

  const Key* At(const Tensor& keys, int64_t i) const { return keys.data<Key>() + i * key_width_; }
  bool Same(const Key* a, const Key* b) const {
    return *a == *b && (key_width_ == 1 || std::equal(a + 1, a + key_width_, b + 1));
  }
  bool IsFree(const Key* key) const {
    return Same(key, At(empty_, 0)) || Same(key, At(deleted_, 0));
  }
  void CheckUsable(const Key* key) const {
    Require(!IsFree(key), "the empty and the deleted key of the table '{}' cannot be used",
            spec_.name);
  }
  void SetKey(int64_t bucket, const Key* key) {
    CopyRow(key, key_width_, keys_.data<Key>() + bucket * key_width_);
  }

  uint64_t Hash(const Key* key) const {
    if (key_width_ == 1) return HashElement(*key);
    uint64_t hash = 0;
    for (int64_t i = 0; i < key_width_; ++i)
      hash ^= HashElement(key[i]) + 0x9e3779b97f4a7800 + (hash << 10) + (hash >> 4);
    return hash;
  }

  Place Locate(const Key* key) const {
    const int64_t buckets = keys_.dim(0);
    Place place;
    uint64_t bucket = Hash(key);
    for (int64_t probes = 0; probes < buckets; bucket += ++probes) {
      bucket &= buckets - 1;
      const Key* held = At(keys_, bucket);
      if (Same(held, key)) return {static_cast<int64_t>(bucket), true};
      if (place.bucket == kAbsent && IsFree(held)) place.bucket = static_cast<int64_t>(bucket);
      if (Same(held, At(empty_, 0))) break;
    }
    return place;
  }

  void Rebuild(int64_t buckets) {
    Tensor keys(spec_.key_dtype, {buckets, key_width_}),
        values = Tensor::Zeros(spec_.value_dtype, {buckets, value_width_});
    std::swap(keys, keys_);
    std::swap(values, values_);
    for (int64_t i = 0; i < buckets; ++i) SetKey(i, At(empty_, 0));
    for (int64_t i = 0; keys && i < keys.dim(0); ++i) {
      if (IsFree(At(keys, i))) continue;
      const int64_t bucket = Locate(At(keys, i)).bucket;
      SetKey(bucket, At(keys, i));
      CopyElements(values, i * value_width_, values_, bucket * value_width_, value_width_);
    }
  }

  void FindRows(const Tensor& keys, int64_t first, std::span<int64_t> rows) const override {
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      CheckUsable(At(keys, first + i));
      const Place place = Locate(At(keys, first + i));
      rows[i] = place.found ? place.bucket : kAbsent;
    }
  }

  void MakeRows(const Tensor& keys, std::span<int64_t> rows) override {
    const int64_t count = std::ssize(rows);
    for (int64_t i = 0; i < count; ++i) CheckUsable(At(keys, i));
    int64_t buckets = keys_.dim(0);
    while (static_cast<float>(size_ + count) > static_cast<float>(buckets) * most_load_)
      buckets = MultiplyDims(buckets, 2);
    if (buckets > keys_.dim(0)) Rebuild(buckets);
    for (int64_t i = 0; i < count; ++i) {
      const Place place = Locate(At(keys, i));
      rows[i] = place.bucket;
      if (place.found) continue;
      SetKey(place.bucket, At(keys, i));
      ++size_;
    }
  }

  void RemoveKeys(const Tensor& keys) override {
    Ints rows(keys.count() / key_width_);
    FindRows(keys, 0, rows);
    for (const int64_t row : rows) {
      if (row == kAbsent || IsFree(At(keys_, row))) continue;
      SetKey(row, At(deleted_, 0));
      --size_;
    }
  }

  std::pair<Tensor, Tensor> Contents() const override { return {keys_.Copy(), values_.Copy()}; }

  void SetContents(const Tensor& keys, const Tensor& values) override {
    const int64_t buckets = keys.rank() > 0 ? keys.dim(0) : 0;
    CheckBuckets(buckets);
    Require(keys.count() == buckets * key_width_ &&
                values.count() == MultiplyDims(buckets, value_width_),
            "keys of shape {} and values of shape {} are not buckets of the table '{}'",
            keys.shape(), values.shape(), spec_.name);
    std::tie(keys_, values_) = std::pair(keys.View({buckets, key_width_}).Copy(),
                                         values.View({buckets, value_width_}).Copy());
    size_ = 0;
    for (int64_t i = 0; i < buckets; ++i) size_ += !IsFree(At(keys_, i));
  }

  const Tensor empty_, deleted_;
  const float most_load_;
  Tensor keys_;
};

}  // namespace

std::shared_ptr<Table> NewDenseTable(const Table::Spec& spec, const Tensor& empty_key,
                                     const Tensor& deleted_key, int64_t buckets, float most_load) {
  return Dispatch(KeyTypes{}, spec.key_dtype, [&]<class Key>() -> std::shared_ptr<Table> {
    return std::make_shared<DenseTable<Key>>(spec, empty_key, deleted_key, buckets, most_load);
  });
}

}  // namespace runnel
