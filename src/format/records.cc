#include "format/records.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "format/crc32c.h"

namespace runnel {
namespace {

constexpr size_t kCrcBytes = sizeof(uint32_t);

// Reads `count` bytes and the CRC after them.
std::string_view ReadChecked(ByteStream& stream, uint64_t count, int64_t record) {
  const std::string_view bytes = stream.Peek(std::min(count, UINT64_MAX - kCrcBytes) + kCrcBytes);
  if (bytes.size() < kCrcBytes || bytes.size() - kCrcBytes < count) {
    Fail(Code::kDataLoss, "'{}' ends within the record at byte {}", stream.file().path(), record);
  }
  uint32_t crc = 0;
  std::memcpy(&crc, bytes.data() + count, kCrcBytes);
  if (crc != MaskCrc(Crc32c(bytes.substr(0, count)))) {
    Fail(Code::kDataLoss, "'{}' has a corrupt record at byte {}{}", stream.file().path(), record,
         record == 0 ? "; is it a TFRecord file, and is the compression right?" : "");
  }
  stream.Skip(bytes.size());
  return bytes.substr(0, count);
}

void AppendChecked(std::string_view bytes, std::string& out) {
  const uint32_t crc = MaskCrc(Crc32c(bytes));
  out.append(bytes).append(reinterpret_cast<const char*>(&crc), kCrcBytes);
}

}  // namespace

std::optional<std::string_view> ReadRecord(ByteStream& stream) {
  if (stream.Peek(1).empty()) return std::nullopt;
  const int64_t record = stream.position();
  uint64_t length = 0;
  std::memcpy(&length, ReadChecked(stream, sizeof length, record).data(), sizeof length);
  return ReadChecked(stream, length, record);
}

std::string FrameRecord(std::string_view bytes) {
  const uint64_t length = bytes.size();
  std::string record;
  AppendChecked({reinterpret_cast<const char*>(&length), sizeof length}, record);
  AppendChecked(bytes, record);
  return record;
}

}  // namespace runnel
