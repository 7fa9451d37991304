#include "format/wav.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "format/little_endian.h"

namespace runnel {

Wav::Wav(std::string_view bytes) {
  Require(bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WAVE",
          "the bytes are not a WAV file");
  bytes.remove_prefix(12);
  while (true) {
    Require(bytes.size() >= 8, "the WAV file has no data chunk");
    const std::string_view id = bytes.substr(0, 4);
    const size_t size = ReadAt<uint32_t>(bytes, 4);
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
      Require(size >= 16 && ReadAt<uint16_t>(chunk, 0) == 1 && ReadAt<uint16_t>(chunk, 14) == 16,
              "expected the WAV file to hold 16-bit PCM");
      channels = ReadAt<uint16_t>(chunk, 2);
      sample_rate = ReadAt<int32_t>(chunk, 4);
    }
    bytes.remove_prefix(
        std::min(bytes.size(), 8 + size + size % 2));  // Chunks are padded to even sizes.
  }
}

void Wav::Decode(int64_t channel, int64_t count, float* out, int64_t step) const {
  const auto sample = [bytes = samples](int64_t i) {
    return static_cast<float>(ReadAt<int16_t>(bytes, 2 * i)) / 32768;
  };
  if (channels == 1 && step == 1) {  // The compiler can vectorise this one.
    for (int64_t i = 0; i < count; ++i) out[i] = sample(i);
  } else {
    for (int64_t i = 0; i < count; ++i) out[i * step] = sample(i * channels + channel);
  }
}

std::string EncodeWav(const float* samples, int64_t frames, int64_t channels, int32_t sample_rate) {
  constexpr int64_t kHeader = 44;
  const int64_t size = 2 * frames * channels;
  Require(sample_rate > 0 && channels > 0 && channels <= INT16_MAX && kHeader + size <= UINT32_MAX,
          "a WAV file cannot hold {} frames of {} channels at a rate of {}", frames, channels,
          sample_rate);
  std::string bytes = "RIFF";
  AppendAs<uint32_t>(bytes, kHeader + size - 8);
  bytes += "WAVEfmt ";
  AppendAs<uint32_t>(bytes, 16);
  AppendAs<uint16_t>(bytes, 1);  // PCM.
  AppendAs<uint16_t>(bytes, channels);
  AppendAs<uint32_t>(bytes, sample_rate);
  AppendAs<uint32_t>(bytes, 2 * channels * sample_rate);
  AppendAs<uint16_t>(bytes, 2 * channels);
  AppendAs<uint16_t>(bytes, 16);
  bytes += "data";
  AppendAs<uint32_t>(bytes, size);
  bytes.resize(kHeader + size);
  char* out = bytes.data() + kHeader;
  for (int64_t i = 0; i < frames * channels; ++i) {
    // Halves round away from zero. Unlike std::round, this vectorises.
    const float level = samples[i] * 32768 + std::copysign(0.49999997F, samples[i]);
    const auto sample = static_cast<int16_t>(std::min(32767.0F, std::max(-32768.0F, level)));
    std::memcpy(out + 2 * i, &sample, 2);
  }
  return bytes;
}

}  // namespace runnel
