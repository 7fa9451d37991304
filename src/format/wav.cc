#include "format/wav.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"

namespace runnel {
namespace {

template <class T>
T Read(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace

Wav::Wav(std::string_view bytes) {
  Require(bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WAVE",
          "the bytes are not a WAV file");
  bytes.remove_prefix(12);
  while (true) {
    Require(bytes.size() >= 8, "the WAV file has no data chunk");
    const std::string_view id = bytes.substr(0, 4);
    const size_t size = Read<uint32_t>(bytes, 4);
    const std::string_view chunk = bytes.substr(8, size);
    Require(chunk.size() == size,
            "the WAV file is truncated: a chunk needs {} bytes, but {} are left", size,
            chunk.size());
    if (id == "data") {
      Require(channels > 0, "the WAV file gives no channels before its data");
      samples = chunk;
      return;
    }
    if (id == "fmt ") {
      Require(size >= 16 && Read<uint16_t>(chunk, 0) == 1 && Read<uint16_t>(chunk, 14) == 16,
              "expected the WAV file to hold 16-bit PCM");
      channels = Read<uint16_t>(chunk, 2);
      sample_rate = Read<int32_t>(chunk, 4);
    }
    bytes.remove_prefix(
        std::min(bytes.size(), 8 + size + size % 2));  // Chunks are padded to even sizes.
  }
}

void Wav::Decode(int64_t channel, int64_t count, float* out, int64_t step) const {
  const auto sample = [bytes = samples](int64_t i) {
    return static_cast<float>(Read<int16_t>(bytes, 2 * i)) / 32768;
  };
  if (channels == 1 && step == 1) {  // The compiler can vectorise this one.
    for (int64_t i = 0; i < count; ++i) out[i] = sample(i);
  } else {
    for (int64_t i = 0; i < count; ++i) out[i * step] = sample(i * channels + channel);
  }
}

}  // namespace runnel
