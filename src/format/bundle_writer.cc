// Writes V2 checkpoints.
//
// A checkpoint is several files, but only one can be replaced in a step. The index is that one: the
// shards' names hold their number, which the index states. So new shards first go under a number
// that the old checkpoint does not have, and an index that states it takes the old one's place. If
// that number is not the true one, the same is done once more.
#include <protozero/varint.hpp>

#include <set>

#include "format/bundle_index.h"
#include "format/checkpoint.h"
#include "format/crc32c.h"

namespace runnel {
namespace {

// The shards that an index has data in.
std::set<int32_t> ShardsOf(const BundleIndex& index) {
  std::set<int32_t> shards;
  for (const auto& [key, entry] : index.entries) {
    if (entry.slices.empty()) shards.insert(entry.shard_id);
  }
  return shards;
}

void RemoveShards(const std::string& prefix, const BundleIndex& index) {
  for (const int32_t shard : ShardsOf(index))
    RemovePath(ShardPath(prefix, shard, index.shard_count));
}

// Makes the files `shards`, with their index, the checkpoint at `prefix`. They are moved. A
// symbolic link in the way is replaced, so another checkpoint that it leads to stays whole.
void Publish(BundleIndex index, const std::vector<std::string>& shards, const std::string& prefix) {
  const FolderLock lock(prefix);
  BundleIndex old;
  try {
    old = BundleIndex::Read(prefix);
  } catch (const Error&) {
    old = {};  // There is no checkpoint to keep whole.
  }
  const auto count = static_cast<int32_t>(shards.size());
  index.shard_count = count;
  // Everything is on the disk before anything is replaced.
  SortedTableWriter table(prefix + ".index");
  ReplacingFile& final_index = index.WriteTo(table);
  final_index.Sync();
  if (old.shard_count == count) {
    old = index;
    ++old.shard_count;
    SortedTableWriter interim(prefix + ".index");
    ReplacingFile& interim_index = old.WriteTo(interim);
    try {
      for (const int32_t i : ShardsOf(old))
        DuplicateFile(shards[i], ShardPath(prefix, i, old.shard_count));
      interim_index.Sync();
    } catch (const Error&) {
      RemoveShards(prefix, old);
      throw;
    }
    RenamePath(interim_index.temporary_path(), interim_index.path());
  }
  for (int32_t i = 0; i < count; ++i) RenamePath(shards[i], ShardPath(prefix, i, count));
  RenamePath(final_index.temporary_path(), final_index.path());
  RemoveShards(prefix, old);
}

// Gathers small tensors, so that each is not a system call.
class ShardWriter {
 public:
  explicit ShardWriter(const std::string& path) : file_(path) {}

  BundleEntry Add(const Tensor& tensor) {
    BundleEntry entry = {
        .dtype = tensor.dtype(), .shape = ToProto(tensor.shape()), .offset = size()};
    crc_ = 0;
    if (tensor.dtype() == DType::kString) {
      for (const TString& text : tensor.flat<TString>()) {
        protozero::write_varint(std::back_inserter(pending_), text.view().size());
        crc_ = CrcOfLength(text.view().size(), crc_);
      }
      const uint32_t checksum = MaskCrc(crc_);
      Write({reinterpret_cast<const char*>(&checksum), sizeof checksum});
      for (const TString& text : tensor.flat<TString>()) Write(text.view());
    } else {
      Write({tensor.data<char>(), static_cast<size_t>(tensor.bytes())});
    }
    entry.size = size() - entry.offset;
    entry.crc32c = {MaskCrc(crc_)};
    return entry;
  }

  // Returns the name of the file, which goes when the writer does, unless it has been moved.
  const std::string& Finish() {
    Flush();
    file_.Sync();
    return file_.temporary_path();
  }

 private:
  static constexpr size_t kPiece = 256 << 10;  // Still in cache after its checksum is taken.

  int64_t size() const { return file_.size() + std::ssize(pending_); }
  void Flush() {
    file_.Write(pending_);
    pending_.clear();
  }
  void Write(std::string_view bytes) {
    for (; bytes.size() >= kPiece; bytes.remove_prefix(kPiece)) {
      crc_ = Crc32c(bytes.substr(0, kPiece), crc_);
      Flush();
      file_.Write(bytes.substr(0, kPiece));
    }
    crc_ = Crc32c(bytes, crc_);
    pending_ += bytes;
    if (pending_.size() >= kPiece) Flush();
  }

  ReplacingFile file_;
  std::string pending_;
  uint32_t crc_ = 0;
};

}  // namespace

void WriteCheckpoint(const std::string& prefix, std::span<const SavedTensor> tensors) {
  Require(!prefix.empty() && !prefix.ends_with('/'), "'{}' is not a checkpoint's prefix", prefix);
  BundleIndex index;
  ShardWriter shard(ShardPath(prefix, 0, 1));
  for (const SavedTensor& tensor : tensors) {
    const auto [shape, slice] = tensor.Place();
    Require(!tensor.name.starts_with('\0'), "a tensor's name cannot start with a NUL byte");
    const bool whole = std::ranges::none_of(slice.extent, [](const auto& e) { return !!e.length; });
    if (!whole) {
      index.Add(tensor.name,
                {.dtype = tensor.value.dtype(), .shape = ToProto(shape), .slices = {slice}});
    }
    index.Add(whole ? tensor.name : slice.Key(tensor.name), shard.Add(tensor.value));
  }
  Publish(std::move(index), {shard.Finish()}, prefix);
}

void MergeCheckpoints(std::span<const std::string> sources, const std::string& prefix) {
  BundleIndex merged;
  std::vector<std::string> shards;
  for (const std::string& source : sources) {
    BundleIndex index = BundleIndex::Read(source);
    std::map<int32_t, int32_t> numbers;
    for (const int32_t shard : ShardsOf(index)) {
      numbers[shard] = static_cast<int32_t>(shards.size());
      const std::string& path = shards.emplace_back(ShardPath(source, shard, index.shard_count));
      if (!PathExists(path)) Fail(Code::kNotFound, "the shard '{}' is missing", path);
    }
    for (auto& [key, entry] : index.entries) {
      if (entry.slices.empty()) entry.shard_id = numbers[entry.shard_id];
      merged.Add(key, std::move(entry));
    }
  }
  Publish(std::move(merged), shards, prefix);
  for (const std::string& source : sources) {
    if (source != prefix) RemovePath(source + ".index");
  }
}

}  // namespace runnel
