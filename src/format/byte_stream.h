#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/file.h"

namespace runnel {

enum class Compression : uint8_t { kNone, kZlib, kGzip };

// From "", "ZLIB" or "GZIP".
Compression CompressionNamed(std::string_view name);

// Reads a file from front to back. A view is valid until the next call that returns one. Compressed
// data that is corrupt or cut short is DATA_LOSS.
class ByteStream {
 public:
  explicit ByteStream(std::string path, Compression compression = Compression::kNone);
  ~ByteStream();

  const File& file() const { return file_; }
  // How many bytes have been passed, counted after inflating.
  int64_t position() const { return position_; }

  // The next `count` bytes, or all that are left. Memory grows with what is there, not with
  // `count`.
  std::string_view Peek(uint64_t count);
  // Passes `count` bytes, or all that are left.
  void Skip(uint64_t count);
  // The next line, without its "\n".
  std::optional<std::string_view> ReadLine();

 private:
  class Inflater;

  std::string_view buffered() const { return std::string_view(buffer_).substr(start_); }
  // Returns false at the end.
  bool BufferMore();
  // Appends the file's next bytes, if it has any.
  bool ReadChunk(std::string& out);

  File file_;
  std::unique_ptr<Inflater> inflater_;
  std::string buffer_;
  size_t start_ = 0;
  int64_t file_offset_ = 0, position_ = 0;
};

}  // namespace runnel
