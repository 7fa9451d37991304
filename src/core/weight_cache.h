#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "core/tensor.h"
#include "runnel/function_ref.h"

namespace runnel {

// Weights rearranged for a kernel, shared by all the plans and steps that use them. Thread-safe.
// An entry lives for as long as some kernel holds it.
class WeightCache {
 public:
  // The form of `source` that `layout` identifies, made by `pack` unless it is already held.
  std::shared_ptr<const Tensor> Get(const Tensor& source, const Ints& layout,
                                    FunctionRef<Tensor()> pack);

 private:
  std::mutex mutex_;
  std::map<std::pair<const void*, Ints>, std::weak_ptr<const Tensor>> entries_;
  size_t next_sweep_ = 0;
};

}  // namespace runnel
