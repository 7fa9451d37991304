#include "format/sorted_table.h"

#include <snappy.h>
#include <protozero/varint.hpp>

#include <cstring>

#include "core/error.h"
#include "format/crc32c.h"

namespace runnel {
namespace {

// The file ends with two block handles, padding, and this number.
constexpr size_t kFooterBytes = 48;
constexpr uint64_t kMagic = 0xdb4775248b80fb57;
// Each block is followed by its compression type and a masked CRC of both.
constexpr size_t kTrailerBytes = 5;

template <class T>
T LastBytesAs(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data() + bytes.size() - sizeof value, sizeof value);
  return value;
}

class Table {
 public:
  explicit Table(const File& file) : path_(file.path()), contents_(file.ReadAll()) {}

  void Visit(FunctionRef<void(std::string_view, std::string_view)> visit) const {
    const std::string_view contents = contents_;
    Check(contents.size() >= kFooterBytes && LastBytesAs<uint64_t>(contents) == kMagic,
          "it does not end with a table's footer");
    std::string_view footer = contents.substr(contents.size() - kFooterBytes);
    TakeVarint(footer);  // The handle of the meta-index, which is unused.
    TakeVarint(footer);
    VisitBlock(ReadBlock(footer), [&](std::string_view /*last_key*/, std::string_view handle) {
      VisitBlock(ReadBlock(handle), visit);
    });
  }

 private:
  void Check(bool condition, std::string_view problem) const {
    if (!condition) Fail(Code::kDataLoss, "'{}' is truncated or corrupt: {}", path_, problem);
  }

  uint64_t TakeVarint(std::string_view& bytes) const {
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

  std::string_view Take(std::string_view& bytes, uint64_t count) const {
    Check(count <= bytes.size(), "an entry runs past its end");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  }

  // `handle` holds the block's offset and size.
  std::string ReadBlock(std::string_view handle) const {
    std::string_view rest = contents_;
    Take(rest, TakeVarint(handle));
    const std::string_view block = Take(rest, TakeVarint(handle));
    const std::string_view trailer = Take(rest, kTrailerBytes);
    Check(MaskCrc(Crc32c(trailer.substr(0, 1), Crc32c(block))) == LastBytesAs<uint32_t>(trailer),
          "a block's checksum does not match");
    if (trailer[0] == 0) return std::string(block);
    std::string expanded;
    // Validating first keeps a false length from being allocated.
    Check(trailer[0] == 1 && snappy::IsValidCompressedBuffer(block.data(), block.size()) &&
              snappy::Uncompress(block.data(), block.size(), &expanded),
          "a block cannot be decompressed");
    return expanded;
  }

  // Entries, each sharing a prefix with the previous key; then restart offsets and their count.
  void VisitBlock(std::string_view block,
                  FunctionRef<void(std::string_view, std::string_view)> visit) const {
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

  std::string path_;
  std::string contents_;
};

}  // namespace

void ReadSortedTable(const File& file,
                     FunctionRef<void(std::string_view key, std::string_view value)> visit) {
  Table(file).Visit(visit);
}

}  // namespace runnel
