// The index of a V2 checkpoint: a sorted table that says where in the shards each tensor is.
#pragma once

#include <map>
#include <string>

#include "format/sorted_table.h"
#include "format/tensor_proto.h"
#include "format/tensor_slice.h"

namespace runnel {

struct BundleEntry : Message {
  DType dtype = DType::kInvalid;
  TensorShapeProto shape;
  int32_t shard_id = 0;
  int64_t offset = 0;
  int64_t size = 0;
  Fixed32 crc32c;
  std::vector<TensorSlice> slices;  // If there are any, each has an entry of its own with the data.

  static void Fields(auto& m, auto&& field) {
    field(1, "dtype", m.dtype);
    field(2, "shape", m.shape);
    field(3, "shard_id", m.shard_id);
    field(4, "offset", m.offset);
    field(5, "size", m.size);
    field(6, "crc32c", m.crc32c);
    field(7, "slices", m.slices);
  }
};

struct BundleIndex {
  static BundleIndex Read(const std::string& prefix);

  // Throws if the key is taken, unless both entries list slices of the same tensor.
  void Add(const std::string& key, BundleEntry entry);
  // Returns the table's file, for the caller to commit.
  ReplacingFile& WriteTo(SortedTableWriter& table) const;

  int32_t shard_count = 0;
  std::map<std::string, BundleEntry> entries;
};

std::string ShardPath(const std::string& prefix, int32_t shard, int32_t shard_count);

// A checksum counts a string's length as a number of fixed width.
uint32_t CrcOfLength(uint64_t length, uint32_t before);

}  // namespace runnel
