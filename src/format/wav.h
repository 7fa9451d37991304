#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace runnel {

// A RIFF WAVE file of 16-bit PCM. `samples` points into the bytes that it was parsed from.
struct Wav {
  // Throws INVALID_ARGUMENT on anything else.
  explicit Wav(std::string_view bytes);

  int64_t frames() const { return std::ssize(samples) / 2 / channels; }
  // Writes the first `count` frames of one channel, scaled to [-1, 1), `step` apart.
  void Decode(int64_t channel, int64_t count, float* out, int64_t step) const;

  int32_t sample_rate = 0;
  int64_t channels = 0;
  std::string_view samples;
};

// The file of `frames` by `channels` samples, which are clamped to [-1, 1).
std::string EncodeWav(const float* samples, int64_t frames, int64_t channels, int32_t sample_rate);

}  // namespace runnel
