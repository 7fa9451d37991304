#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace runnel {

// Hands out offsets in an arena as an allocator would, in the order in which a plan runs. Reusing
// what has just been freed keeps the arena small and in cache.
class ArenaLayout {
 public:
  int64_t Allocate(int64_t bytes);
  void Free(int64_t offset, int64_t bytes);

  int64_t size() const { return size_; }

 private:
  void AddGap(int64_t offset, int64_t bytes);
  void RemoveGap(std::map<int64_t, int64_t>::iterator gap);

  int64_t size_ = 0;
  std::map<int64_t, int64_t> gaps_;                  // Offset to length.
  std::set<std::pair<int64_t, int64_t>> by_length_;  // The same, the other way round.
};

}  // namespace runnel
