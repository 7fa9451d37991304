#include "format/byte_stream.h"

#include <zlib.h>

#include <algorithm>

#include "core/error.h"

namespace runnel {
namespace {

// Large enough to hide the cost of a system call, and small enough to stay in the cache.
constexpr int64_t kChunkBytes = 64 << 10;
// Added to the window's size, this makes zlib expect gzip's header.
constexpr int kGzipFlag = 16;

}  // namespace

Compression CompressionNamed(std::string_view name) {
  if (name == "ZLIB") return Compression::kZlib;
  if (name == "GZIP") return Compression::kGzip;
  Require(name.empty(), "expected the compression '', 'ZLIB' or 'GZIP', got '{}'", name);
  return Compression::kNone;
}

class ByteStream::Inflater {
 public:
  explicit Inflater(Compression compression) {
    if (inflateInit2(&state_, MAX_WBITS + (compression == Compression::kGzip ? kGzipFlag : 0)) !=
        Z_OK)
      throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&state_); }

  // Appends to the stream's buffer. A file may hold several compressed members, one after another.
  bool Inflate(ByteStream& stream) {
    if (state_.avail_in == 0) {
      input_.clear();
      if (!stream.ReadChunk(input_) && state_.total_in == 0) return false;
      state_.next_in = reinterpret_cast<Bytef*>(input_.data());
      state_.avail_in = input_.size();
    }
    std::string& out = stream.buffer_;
    const size_t before = out.size();
    out.resize(before + kChunkBytes);
    state_.next_out = reinterpret_cast<Bytef*>(out.data() + before);
    state_.avail_out = kChunkBytes;
    const int status = inflate(&state_, Z_NO_FLUSH);
    out.erase(before + kChunkBytes - state_.avail_out);
    if (status == Z_STREAM_END) {
      inflateReset(&state_);
    } else if (status != Z_OK) {
      Fail(Code::kDataLoss, "cannot inflate '{}': {}", stream.file_.path(),
           state_.msg ? state_.msg : "it is cut short");
    }
    return true;
  }

 private:
  z_stream state_ = {};
  std::string input_;
};

ByteStream::ByteStream(std::string path, Compression compression)
    : file_(std::move(path)),
      inflater_(compression == Compression::kNone ? nullptr
                                                  : std::make_unique<Inflater>(compression)) {}

ByteStream::~ByteStream() = default;

bool ByteStream::ReadChunk(std::string& out) {
  const int64_t bytes = std::min(kChunkBytes, file_.size() - file_offset_);
  out.resize(out.size() + bytes);
  file_.Read(file_offset_, bytes, out.data() + out.size() - bytes);
  file_offset_ += bytes;
  return bytes > 0;
}

bool ByteStream::BufferMore() {
  buffer_.erase(0, std::exchange(start_, 0));
  return inflater_ ? inflater_->Inflate(*this) : ReadChunk(buffer_);
}

std::string_view ByteStream::Peek(uint64_t count) {
  while (buffered().size() < count && BufferMore()) {
  }
  return buffered().substr(0, count);
}

void ByteStream::Skip(uint64_t count) {
  do {
    const size_t passed = std::min(count, buffered().size());
    start_ += passed;
    position_ += static_cast<int64_t>(passed);
    count -= passed;
  } while (count > 0 && BufferMore());
}

std::optional<std::string_view> ByteStream::ReadLine() {
  size_t end = buffered().find('\n');
  while (end == std::string_view::npos) {
    const size_t searched = buffered().size();
    if (!BufferMore()) break;
    end = buffered().find('\n', searched);
  }
  if (buffered().empty()) return std::nullopt;
  const std::string_view line = buffered().substr(0, end);
  Skip(std::min(line.size() + 1, buffered().size()));
  return line;
}

}  // namespace runnel
