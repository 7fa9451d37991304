// Reads V2 checkpoints.
#include <protozero/varint.hpp>

#include <mutex>

#include "format/bundle_index.h"
#include "format/checkpoint.h"
#include "format/crc32c.h"

namespace runnel {
namespace {

// Lengths as varints, a checksum of them, then the bytes. Returns the CRC that the index holds.
std::optional<uint32_t> DecodeStrings(std::string_view bytes, const Tensor& tensor) {
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  std::vector<uint64_t> lengths(tensor.count());
  uint32_t crc = 0;
  for (uint64_t& length : lengths) {
    try {
      length = protozero::decode_varint(&at, end);
    } catch (const protozero::exception&) {
      return std::nullopt;
    }
    crc = CrcOfLength(length, crc);
  }
  if (end - at < 4) return std::nullopt;
  crc = Crc32c({at, end}, crc);
  at += 4;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (std::cmp_greater(lengths[i], end - at)) return std::nullopt;
    tensor.data<TString>()[i] = std::string_view(at, lengths[i]);
    at += lengths[i];
  }
  return crc;
}

class Bundle : public Checkpoint {
 public:
  explicit Bundle(const std::string& prefix)
      : Checkpoint(prefix), index_(BundleIndex::Read(prefix)) {
    for (const auto& [key, entry] : index_.entries) {
      bytes_ += std::clamp<int64_t>(entry.size, 0, INT32_MAX);
      if (key[0] != '\0') listings_[key] = {entry.dtype, ToShape(entry.shape), entry.slices};
    }
  }

 private:
  const File& Shard(int32_t shard) const {
    const std::lock_guard lock(mutex_);
    return shards_.try_emplace(shard, ShardPath(path_, shard, index_.shard_count)).first->second;
  }

  Tensor ReadStored(const std::string& key, const std::string& name, DType dtype,
                    const Shape& shape) const override {
    const auto found = index_.entries.find(key);
    if (found == index_.entries.end() || found->second.dtype != dtype) return {};
    const BundleEntry& entry = found->second;
    const File& file = Shard(entry.shard_id);
    file.CheckRange(entry.offset, entry.size);
    const bool strings = dtype == DType::kString;
    if (strings ? shape.count() > entry.size
                : MultiplyDims(shape.count(), ElementSize(dtype)) != entry.size) {
      Fail(Code::kDataLoss, "'{}' in the checkpoint '{}' has {} bytes, which is wrong for {} {}",
           name, path_, entry.size, dtype, shape);
    }
    Tensor tensor(dtype, shape);
    std::optional<uint32_t> crc = 0;
    if (strings) {
      std::string bytes(entry.size, '\0');
      file.Read(entry.offset, entry.size, bytes.data());
      crc = DecodeStrings(bytes, tensor);
    } else {
      constexpr int64_t kPiece = 256 << 10;  // Still in cache when its checksum is taken.
      for (int64_t done = 0; done < entry.size; done += kPiece) {
        const int64_t bytes = std::min(kPiece, entry.size - done);
        file.Read(entry.offset + done, bytes, tensor.data<char>() + done);
        crc = Crc32c({tensor.data<char>() + done, static_cast<size_t>(bytes)}, *crc);
      }
    }
    if (!crc || MaskCrc(*crc) != entry.crc32c.value) {
      Fail(Code::kDataLoss, "'{}' is corrupt: the checksum of '{}' should be {:08x} but is {:08x}",
           file.path(), name, entry.crc32c.value, MaskCrc(crc.value_or(0)));
    }
    if (dtype == DType::kBool) NormalizeBools(tensor);
    return tensor;
  }

  BundleIndex index_;
  mutable std::mutex mutex_;
  mutable std::map<int32_t, File> shards_;
};

}  // namespace

std::unique_ptr<Checkpoint> Checkpoint::OpenV2(const std::string& prefix) {
  return std::make_unique<Bundle>(prefix);
}

}  // namespace runnel
