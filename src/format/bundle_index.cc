#include "format/bundle_index.h"

#include "format/crc32c.h"
#include "format/wire.h"
#include "runnel/graph_def.h"

namespace runnel {
namespace {

struct BundleHeader : Message {
  int32_t num_shards = 0;
  int32_t big_endian = 0;
  VersionDef version;

  static void Fields(auto& m, auto&& field) {
    field(1, "num_shards", m.num_shards);
    field(2, "endianness", m.big_endian);
    field(3, "version", m.version);
  }
};

}  // namespace

BundleIndex BundleIndex::Read(const std::string& prefix) {
  BundleIndex index;
  const SortedTable table(prefix + ".index");
  const std::string what = fmt::format("'{}'", table.file().path());
  table.Visit([&](std::string_view key, std::string_view value) {
    if (key.empty()) {
      const auto header = ParseWire<BundleHeader>(value, Code::kDataLoss, what);
      if (header.big_endian) Fail(Code::kUnimplemented, "{} is big-endian", what);
      index.shard_count = header.num_shards;
    } else {
      index.entries[std::string(key)] = ParseWire<BundleEntry>(value, Code::kDataLoss, what);
    }
  });
  return index;
}

void BundleIndex::Add(const std::string& key, BundleEntry entry) {
  Require(!key.empty(), "a tensor in a checkpoint needs a name");
  const auto found = entries.find(key);
  if (found == entries.end()) {
    entries.emplace(key, std::move(entry));
    return;
  }
  BundleEntry& first = found->second;
  // The key of a slice starts with a NUL, and has another after the tensor's name.
  const char* name = key.c_str() + (key[0] == '\0');
  Require(!first.slices.empty() && !entry.slices.empty(), "'{}' is saved twice", name);
  Require(first.dtype == entry.dtype && ToShape(first.shape) == ToShape(entry.shape),
          "the slices of '{}' differ in dtype or in its shape", name);
  first.slices.insert(first.slices.end(), entry.slices.begin(), entry.slices.end());
}

ReplacingFile& BundleIndex::WriteTo(SortedTableWriter& table) const {
  table.Add(
      "", wire::WriteMessage(BundleHeader{.num_shards = shard_count, .version = {.producer = 1}}));
  for (const auto& [key, entry] : entries) table.Add(key, wire::WriteMessage(entry));
  return table.Finish();
}

std::string ShardPath(const std::string& prefix, int32_t shard, int32_t shard_count) {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix, shard, shard_count);
}

uint32_t CrcOfLength(uint64_t length, uint32_t before) {
  return Crc32c({reinterpret_cast<const char*>(&length), length > UINT32_MAX ? 8U : 4U}, before);
}

}  // namespace runnel
