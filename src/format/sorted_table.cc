#include "format/sorted_table.h"

#include <snappy.h>
#include <protozero/varint.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "format/crc32c.h"

namespace runnel {
namespace {

// The file ends with two block handles, padding, and this number.
constexpr int64_t kFooterBytes = 48;
constexpr uint64_t kMagic = 0xdb4775248b80fb57;
// Each block is followed by its compression type and a masked CRC of both.
constexpr size_t kTrailerBytes = 5;
// A block ends once it has this much, as TensorFlow's do.
constexpr size_t kBlockBytes = 256 << 10;

template <class T>
T LastBytesAs(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data() + bytes.size() - sizeof value, sizeof value);
  return value;
}

template <class T>
void AppendFixed(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void AppendVarint(uint64_t value, std::string& bytes) {
  protozero::write_varint(std::back_inserter(bytes), value);
}

}  // namespace

SortedTable::SortedTable(std::string path) : file_(std::move(path)) {
  std::string bytes(kFooterBytes, '\0');
  if (file_.size() >= kFooterBytes)
    file_.Read(file_.size() - kFooterBytes, kFooterBytes, bytes.data());
  Check(LastBytesAs<uint64_t>(bytes) == kMagic, "it does not end with a table's footer");
  std::string_view footer = bytes;
  TakeVarint(footer);  // The handle of the meta-index, which is unused.
  TakeVarint(footer);
  VisitBlock(footer, [&](std::string_view key, std::string_view handle) {
    blocks_.emplace_back(key, handle);
  });
}

void SortedTable::Visit(Visitor visit) const {
  for (const auto& [bound, handle] : blocks_) VisitBlock(handle, visit);
}

std::optional<std::string> SortedTable::Find(std::string_view key) const {
  const auto block = std::ranges::find_if(blocks_, [&](const auto& b) { return b.first >= key; });
  std::optional<std::string> found;
  if (block == blocks_.end()) return found;
  VisitBlock(block->second, [&](std::string_view other, std::string_view value) {
    if (other == key) found = value;
  });
  return found;
}

void SortedTable::Check(bool condition, std::string_view problem) const {
  if (!condition) Fail(Code::kDataLoss, "'{}' is truncated or corrupt: {}", file_.path(), problem);
}

uint64_t SortedTable::TakeVarint(std::string_view& bytes) const {
  const char* at = bytes.data();
  uint64_t value = 0;
  try {
    value = protozero::decode_varint(&at, bytes.data() + bytes.size());
  } catch (const protozero::exception&) {
    Check(false, "a number is malformed");
  }
  bytes.remove_prefix(at - bytes.data());
  return value;
}

std::string_view SortedTable::Take(std::string_view& bytes, uint64_t count) const {
  Check(count <= bytes.size(), "an entry runs past its end");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string SortedTable::ReadBlock(std::string_view handle) const {
  const uint64_t offset = TakeVarint(handle);
  const uint64_t size = TakeVarint(handle);
  const uint64_t room = file_.size() - kTrailerBytes;
  Check(size <= room && offset <= room - size, "a block runs past its end");
  std::string block(size + kTrailerBytes, '\0');
  file_.Read(static_cast<int64_t>(offset), std::ssize(block), block.data());
  Check(MaskCrc(Crc32c({block.data(), size + 1})) == LastBytesAs<uint32_t>(block),
        "a block's checksum does not match");
  const char compression = block[size];
  block.resize(size);
  if (compression == 0) return block;
  std::string expanded;
  // Validating first keeps a false length from being allocated.
  Check(compression == 1 && snappy::IsValidCompressedBuffer(block.data(), size) &&
            snappy::Uncompress(block.data(), size, &expanded),
        "a block cannot be decompressed");
  return expanded;
}

// Entries, each sharing a prefix with the previous key; then restart offsets and their count.
void SortedTable::VisitBlock(std::string_view handle, Visitor visit) const {
  const std::string contents = ReadBlock(handle);
  std::string_view block = contents;
  Check(block.size() >= 4 && LastBytesAs<uint32_t>(block) < block.size() / 4,
        "a block is malformed");
  block.remove_suffix(4 * (size_t{LastBytesAs<uint32_t>(block)} + 1));
  for (std::string key; !block.empty();) {
    const uint64_t shared = TakeVarint(block);
    const uint64_t unshared = TakeVarint(block);
    const uint64_t value_bytes = TakeVarint(block);
    Check(shared <= key.size(), "a key is malformed");
    key.resize(shared);
    key += Take(block, unshared);
    visit(key, Take(block, value_bytes));
  }
}

// No key shares a prefix, so each entry is a restart.
void SortedTableWriter::Block::Add(std::string_view key, std::string_view value) {
  AppendFixed(static_cast<uint32_t>(entries.size()), restarts);
  for (const size_t number : {size_t{0}, key.size(), value.size()}) AppendVarint(number, entries);
  entries.append(key).append(value);
}

void SortedTableWriter::Add(std::string_view key, std::string_view value) {
  data_.Add(key, value);
  last_key_ = key;
  if (data_.entries.size() >= kBlockBytes) EndBlock();
}

std::string SortedTableWriter::Write(Block block) {
  if (block.restarts.empty()) AppendFixed(uint32_t{0}, block.restarts);
  std::string& bytes = block.entries += block.restarts;
  AppendFixed(static_cast<uint32_t>(block.restarts.size() / 4), bytes);
  std::string handle;
  AppendVarint(file_.size(), handle);
  AppendVarint(bytes.size(), handle);
  bytes += '\0';  // It is not compressed.
  AppendFixed(MaskCrc(Crc32c(bytes)), bytes);
  file_.Write(bytes);
  return handle;
}

void SortedTableWriter::EndBlock() {
  if (!data_.entries.empty()) index_.Add(last_key_, Write(std::exchange(data_, {})));
}

ReplacingFile& SortedTableWriter::Finish() {
  EndBlock();
  std::string footer = Write({});
  footer += Write(std::move(index_));
  footer.resize(kFooterBytes - sizeof kMagic);
  AppendFixed(kMagic, footer);
  file_.Write(footer);
  return file_;
}

}  // namespace runnel
