// Checkpoints of both versions. V2 is PREFIX.index and the shards PREFIX.data-*; V1 is a table that
// holds the data too, or several that a pattern matches.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/tensor_slice.h"

namespace runnel {

// Every read verifies its checksum. Thread-safe.
class Checkpoint {
 public:
  // The V2 checkpoint with this prefix, or else the V1 files that match it.
  static std::unique_ptr<Checkpoint> Open(const std::string& path);
  static std::unique_ptr<Checkpoint> OpenV1(const std::string& pattern);
  static std::unique_ptr<Checkpoint> OpenV2(const std::string& prefix);
  virtual ~Checkpoint() = default;

  // A tensor as a whole, and the slices in which it is stored, if it is.
  struct Listing {
    DType dtype = DType::kInvalid;
    Shape shape;
    std::vector<TensorSlice> slices;
  };
  const std::map<std::string, Listing>& listings() const { return listings_; }
  // The size of all data, for estimating the cost of reading it.
  int64_t bytes() const { return bytes_; }

  // `shape_and_slice` is as RestoreV2 takes it: "" for the whole tensor, or the full shape and a
  // box, as in "10 4 0,5:-". The tensor may have been saved whole or in any slices.
  Tensor Read(const std::string& name, DType dtype, std::string_view shape_and_slice = "") const;

 protected:
  explicit Checkpoint(std::string path) : path_(std::move(path)) {}

  // What is stored under `key`, which should have this type and shape; nothing if there is none.
  virtual Tensor ReadStored(const std::string& key, const std::string& name, DType dtype,
                            const Shape& shape) const = 0;

  std::string path_;
  std::map<std::string, Listing> listings_;
  int64_t bytes_ = 0;

 private:
  const Listing& Find(const std::string& name) const;
  Tensor ReadPart(const std::string& key, const std::string& name, DType dtype,
                  const Shape& shape) const;
};

struct SavedTensor {
  std::string name;
  Tensor value;
  std::string shape_and_slice = {};  // If the value is a slice of the tensor of that name.

  // The shape of the whole tensor, and the slice that the value is. Throws if they do not fit.
  std::pair<Shape, TensorSlice> Place() const;
};

// If one of these fails or is killed at any moment, the checkpoint that was there before or else
// the new one is there, whole.
void WriteCheckpoint(const std::string& prefix, std::span<const SavedTensor> tensors);
void WriteCheckpointV1(const std::string& path, std::span<const SavedTensor> tensors);
// Moves the tensors of several V2 checkpoints into one.
void MergeCheckpoints(std::span<const std::string> sources, const std::string& prefix);

}  // namespace runnel
