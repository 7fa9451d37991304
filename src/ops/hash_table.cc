// Entries lie side by side, in the order in which they came, and an index with linear probing finds
// them. A slot of the index has the high half of a key's hash, whose top bits are also its home, so
// neither a miss nor growing needs to look at keys.
#include <bit>

#include "ops/strings.h"
#include "ops/table.h"

namespace runnel {
namespace {

constexpr int64_t kMostEntries = int64_t{1} << 30;
constexpr int64_t kSlotsPerEntry = 2, kLeastSlots = 16;

uint32_t Hash(int64_t key) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t bits = key;
  return ((bits ^ bits >> 32) * kGoldenRatio) >> 32;
}
uint32_t Hash(const TString& key) { return MurmurHash(key.view()) >> 32; }

bool SameElements(const Tensor& tensor, int64_t a, int64_t b) {
  return tensor.View({}, a) == tensor.View({}, b);
}

template <class Key>
class HashTable final : public Table {
 public:
  explicit HashTable(const Spec& spec) : Table(spec) { Reserve(0); }

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t row = kAbsent;
  };

  size_t Home(uint32_t hash) const { return hash * slots_.size() >> 32; }
  size_t After(size_t slot) const { return (slot + 1) & (slots_.size() - 1); }

  // The key's slot, or the free one where it would go.
  size_t Locate(const Key& key, uint32_t hash) const {
    size_t slot = Home(hash);
    while (slots_[slot].row != kAbsent &&
           (slots_[slot].hash != hash || !(keys_.data<Key>()[slots_[slot].row] == key)))
      slot = After(slot);
    return slot;
  }

  void Reserve(int64_t entries) {
    if (keys_ && entries <= keys_.count()) return;
    if (entries > kMostEntries)
      Fail(Code::kResourceExhausted, "the table '{}' cannot have more than {} entries", spec_.name,
           kMostEntries);
    const int64_t capacity = std::clamp(2 * size_, entries, kMostEntries);
    const Tensor keys(spec_.key_dtype, {capacity}),
        values(spec_.value_dtype, {capacity, value_width_});
    std::vector<Slot> slots(
        std::bit_ceil<uint64_t>(std::max(kLeastSlots, kSlotsPerEntry * capacity)));
    if (size_ > 0) {
      CopyElements(keys_, 0, keys, 0, size_);
      CopyElements(values_, 0, values, 0, size_ * value_width_);
    }
    keys_ = keys;
    values_ = values;
    slots_.swap(slots);
    for (const Slot& old : slots) {
      if (old.row == kAbsent) continue;
      size_t slot = Home(old.hash);
      while (slots_[slot].row != kAbsent) slot = After(slot);
      slots_[slot] = old;
    }
  }

  void FindRows(const Tensor& keys, int64_t first, std::span<int64_t> rows) const override {
    const Key* key = keys.data<Key>() + first;
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i] = Hash(key[i]);
      __builtin_prefetch(&slots_[Home(rows[i])]);
    }
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = slots_[Locate(key[i], rows[i])].row;
  }

  void MakeRows(const Tensor& keys, std::span<int64_t> rows) override {
    Reserve(size_ + keys.count());
    for (int64_t i = 0; i < keys.count(); ++i) {
      const Key& key = keys.data<Key>()[i];
      const uint32_t hash = Hash(key);
      Slot& slot = slots_[Locate(key, hash)];
      if (slot.row == kAbsent) {
        keys_.data<Key>()[size_] = key;
        slot = {hash, static_cast<int32_t>(size_++)};
      }
      rows[i] = slot.row;
    }
  }

  void RemoveKeys(const Tensor& keys) override {
    for (const Key& key : keys.flat<Key>()) {
      size_t hole = Locate(key, Hash(key));
      const int32_t row = slots_[hole].row;
      if (row == kAbsent) continue;
      // The last entry moves into the row.
      if (const Key& last = keys_.data<Key>()[--size_]; row != size_) {
        slots_[Locate(last, Hash(last))].row = row;
        keys_.data<Key>()[row] = last;
        CopyElements(values_, size_ * value_width_, values_, row * value_width_, value_width_);
      }
      // A later slot moves into the hole, unless that would put it before its home.
      const size_t mask = slots_.size() - 1;
      for (size_t slot = After(hole); slots_[slot].row != kAbsent; slot = After(slot)) {
        if (((slot - Home(slots_[slot].hash)) & mask) < ((slot - hole) & mask)) continue;
        slots_[hole] = slots_[slot];
        hole = slot;
      }
      slots_[hole] = {};
    }
  }

  std::pair<Tensor, Tensor> Contents() const override {
    return {keys_.View({size_}).Copy(), values_.View(ValuesShape({size_})).Copy()};
  }

  void SetContents(const Tensor& keys, const Tensor& values) override {
    CheckValuesShape(keys, values);
    HashTable fresh(spec_);
    Ints rows(keys.count());
    fresh.MakeRows(keys, rows);
    fresh.StoreValues(values, rows);
    if (spec_.fixed && fresh.size_ < keys.count()) CheckRepeatedKeys(keys, values, rows);
    if (spec_.fixed && filled_) {
      if (fresh.size_ == size_) return;
      Fail(Code::kFailedPrecondition, "the table '{}' already holds other data", spec_.name);
    }
    keys_ = fresh.keys_;
    values_ = fresh.values_;
    size_ = fresh.size_;
    slots_ = std::move(fresh.slots_);
  }

  void CheckRepeatedKeys(const Tensor& keys, const Tensor& values, const Ints& rows) const {
    Ints firsts;  // For each row, the key that made it.
    for (int64_t i = 0; i < keys.count(); ++i) {
      if (rows[i] == std::ssize(firsts)) firsts.push_back(i);
      if (SameElements(values, firsts[rows[i]], i)) continue;
      Fail(Code::kFailedPrecondition, "the table '{}' is given two values for the key {}",
           spec_.name, ElementToString(keys, i));
    }
  }

  Tensor keys_;
  std::vector<Slot> slots_;  // A power of two of them.
};

}  // namespace

std::shared_ptr<Table> NewHashTable(const Table::Spec& spec) {
  return Dispatch(KeyTypes{}, spec.key_dtype, [&]<class Key>() -> std::shared_ptr<Table> {
    return std::make_shared<HashTable<Key>>(spec);
  });
}

}  // namespace runnel
