// The bytes of an input, wherever they come from: a file, a pipe, an archive or memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace runnel::cli {

// Reads from front to back, and holds only what has been looked at and not yet passed.
class ByteReader {
 public:
  // "-" is standard input. What gzip has compressed is inflated.
  static std::unique_ptr<ByteReader> Open(const std::string& path);
  // `bytes` must outlive the reader.
  static std::unique_ptr<ByteReader> Of(std::string name, std::string_view bytes);
  virtual ~ByteReader() = default;

  const std::string& name() const { return name_; }
  // How many bytes have been passed.
  int64_t position() const { return position_; }

  // The bytes from position() on: `least` or more, or all that are left. Memory grows with what is
  // there, not with `least`. The view is valid until the next Peek() or Need().
  std::string_view Peek(int64_t least);
  // Passes bytes that have been seen.
  void Skip(int64_t count) {
    start_ += count;
    position_ += count;
  }

  // Access by offset from the very start. Use it alone from its first use on.
  //
  // Throws OUT_OF_RANGE unless there are `end` bytes.
  virtual void Need(int64_t end);
  // Of bytes that Need() has vouched for.
  virtual void ReadAt(int64_t offset, int64_t count, void* destination);
  // Nothing before `end` will be read again.
  virtual void Release(int64_t end) { Skip(end - position_); }

  // The fraction that has been passed; negative if that is not known.
  virtual double Progress() const { return -1; }

 protected:
  explicit ByteReader(std::string name) : name_(std::move(name)) {}

  // Returns how many bytes it wrote, which is 0 only at the end.
  virtual int64_t Fill(char* destination, int64_t most) = 0;

 private:
  std::string name_;
  std::string buffer_;
  int64_t start_ = 0, end_ = 0, position_ = 0;
  bool drained_ = false;
};

}  // namespace runnel::cli
