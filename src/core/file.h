#pragma once

#include <cstdint>
#include <string>

namespace runnel {

// A regular file, open for reading. Nothing is mapped, so a file that is replaced or truncated
// later cannot affect what was read. Errors carry the code that TensorFlow gives, and the path.
class File {
 public:
  explicit File(std::string path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }

  // Throws OUT_OF_RANGE unless the file has these bytes.
  void CheckRange(int64_t offset, int64_t bytes) const;
  // Thread-safe.
  void Read(int64_t offset, int64_t bytes, void* destination) const;
  std::string ReadAll() const;

 private:
  std::string path_;
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace runnel
