#include "core/weight_cache.h"

namespace runnel {

std::shared_ptr<const Tensor> WeightCache::Get(const Tensor& source, const Ints& layout,
                                               FunctionRef<Tensor()> pack) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= next_sweep_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * entries_.size() + 16;
  }
  std::weak_ptr<const Tensor>& entry = entries_[{source.data(), layout}];
  std::shared_ptr<const Tensor> packed = entry.lock();
  if (!packed) {
    // Holding the source keeps its address, the key, from being reused or written to.
    const auto both = std::make_shared<std::pair<Tensor, Tensor>>(source, pack());
    packed = {both, &both->second};
    entry = packed;
  }
  return packed;
}

}  // namespace runnel
