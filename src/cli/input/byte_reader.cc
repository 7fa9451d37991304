#include "cli/input/byte_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <optional>
#include <system_error>

#include "core/error.h"
#include "core/file.h"

namespace runnel::cli {
namespace {

// Large enough to hide the cost of a system call, and small enough to stay in the cache.
constexpr int64_t kChunkBytes = 128 << 10;

class MemoryReader : public ByteReader {
 public:
  MemoryReader(std::string name, std::string_view bytes)
      : ByteReader(std::move(name)), rest_(bytes) {}

 private:
  int64_t Fill(char* destination, int64_t most) override {
    const size_t count = rest_.copy(destination, most);
    rest_.remove_prefix(count);
    return static_cast<int64_t>(count);
  }

  std::string_view rest_;
};

class FileReader : public ByteReader {
 public:
  explicit FileReader(const std::string& path) : ByteReader(path == "-" ? "standard input" : path) {
    const int descriptor =
        path == "-" ? dup(STDIN_FILENO) : open(LocalPath(path).c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) FailToRead(errno);
    struct stat status = {};
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
    stream_.reset(gzdopen(descriptor, "rb"));
    if (stream_ == nullptr) throw std::bad_alloc();
    if (size_ > 0 && path != "-" && gzdirect(stream_.get()) == 1) plain_.emplace(path);
  }

  void Need(int64_t end) override { plain_ ? plain_->CheckRange(0, end) : ByteReader::Need(end); }
  void ReadAt(int64_t offset, int64_t count, void* destination) override {
    plain_ ? plain_->Read(offset, count, destination)
           : ByteReader::ReadAt(offset, count, destination);
  }
  void Release(int64_t end) override {
    if (!plain_) ByteReader::Release(end);
  }

  double Progress() const override {
    if (size_ == 0) return -1;
    return static_cast<double>(plain_ ? position() : gzoffset(stream_.get())) /
           static_cast<double>(size_);
  }

 private:
  [[noreturn]] void FailToRead(int error) const {
    Fail(CodeOfErrno(error), "cannot read '{}': {}", name(),
         std::generic_category().message(error));
  }

  int64_t Fill(char* destination, int64_t most) override {
    const int count = gzread(stream_.get(), destination, most);
    int code = Z_OK;
    gzerror(stream_.get(), &code);
    if (code == Z_ERRNO) FailToRead(errno);
    if (code != Z_OK)
      Fail(Code::kDataLoss, "cannot inflate '{}': it is corrupt or cut short", name());
    return count;
  }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> stream_{nullptr, gzclose};
  std::optional<File> plain_;  // If it can be read at any offset.
  int64_t size_ = 0;
};

}  // namespace

std::unique_ptr<ByteReader> ByteReader::Open(const std::string& path) {
  return std::make_unique<FileReader>(path);
}

std::unique_ptr<ByteReader> ByteReader::Of(std::string name, std::string_view bytes) {
  return std::make_unique<MemoryReader>(std::move(name), bytes);
}

std::string_view ByteReader::Peek(int64_t least) {
  while (end_ - start_ < least && !drained_) {
    if (start_ > 0) {
      std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
      end_ -= std::exchange(start_, 0);
    }
    if (std::ssize(buffer_) < end_ + kChunkBytes) buffer_.resize(end_ + kChunkBytes);
    const int64_t count = Fill(buffer_.data() + end_, kChunkBytes);
    end_ += count;
    drained_ = count == 0;
  }
  return {buffer_.data() + start_, buffer_.data() + end_};
}

void ByteReader::Need(int64_t end) {
  const int64_t size = position_ + std::ssize(Peek(end - position_));
  if (size < end)
    Fail(Code::kOutOfRange, "'{}' is truncated: expected {} bytes, but it has {}", name_, end,
         size);
}

void ByteReader::ReadAt(int64_t offset, int64_t count, void* destination) {
  Peek(0).copy(static_cast<char*>(destination), count, offset - position_);
}

}  // namespace runnel::cli
