#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "core/tensor.h"

namespace runnel {

// A box within a tensor: where it starts and how far it reaches on each axis.
struct TensorSlice {
  Ints start;
  Ints length;  // -1 for a whole axis.

  bool operator==(const TensorSlice&) const = default;
};

// A V2 checkpoint: PREFIX.index and the PREFIX.data-* shards. Every read verifies its checksum.
// Thread-safe.
class Checkpoint {
 public:
  explicit Checkpoint(std::string prefix);
  ~Checkpoint();

  // The size of all data, for estimating the cost of reading it.
  int64_t bytes() const { return bytes_; }

  // `shape_and_slice` is as RestoreV2 takes it: "" for the whole tensor, or the full shape and a
  // box, as in "10 4 0,5:-". The tensor may have been saved whole or in any slices.
  Tensor Read(const std::string& name, DType dtype, std::string_view shape_and_slice) const;

 private:
  struct Entry;

  const Entry& Find(const std::string& key, const std::string& name) const;
  const File& Shard(int32_t index) const;
  Tensor ReadEntry(const Entry& entry, const std::string& name) const;
  Tensor Assemble(const Entry& entry, const std::string& name, const TensorSlice& wanted) const;

  std::string prefix_;
  int32_t shard_count_ = 0;
  int64_t bytes_ = 0;
  std::map<std::string, std::unique_ptr<Entry>> entries_;
  mutable std::mutex mutex_;
  mutable std::map<int32_t, File> shards_;
};

}  // namespace runnel
