#include "compile/arena_layout.h"

#include "core/buffer.h"
#include "core/shape.h"

namespace runnel {
namespace {

int64_t Padded(int64_t bytes) { return AddDims(bytes, kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

void ArenaLayout::AddGap(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  gaps_[offset] = bytes;
  by_length_.emplace(bytes, offset);
}

void ArenaLayout::RemoveGap(std::map<int64_t, int64_t>::iterator gap) {
  by_length_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

int64_t ArenaLayout::Allocate(int64_t bytes) {
  bytes = Padded(bytes);
  if (const auto best = by_length_.lower_bound({bytes, 0}); best != by_length_.end()) {
    const auto [length, offset] = *best;
    RemoveGap(gaps_.find(offset));
    AddGap(offset + bytes, length - bytes);
    return offset;
  }
  int64_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    RemoveGap(std::prev(gaps_.end()));
  }
  size_ = AddDims(offset, bytes);
  return offset;
}

void ArenaLayout::Free(int64_t offset, int64_t bytes) {
  int64_t end = offset + Padded(bytes);
  if (end == offset) return;
  if (const auto after = gaps_.find(end); after != gaps_.end()) {
    end += after->second;
    RemoveGap(after);
  }
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    if (--before; before->first + before->second == offset) {
      offset = before->first;
      RemoveGap(before);
    }
  }
  AddGap(offset, end - offset);
}

}  // namespace runnel
