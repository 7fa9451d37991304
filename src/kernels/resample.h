// Resampling of [batch, height, width, channels] images, of float or uint8, to float.
//
// Every product and sum is rounded apart and in TensorFlow's order. People cast resized images back
// to integers, which would turn a last bit into a whole level.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor.h"

namespace runnel {

// An output position as a blend of two input positions. `low` is negative outside the image.
struct Blend {
  // `position` is within a pixel of an axis of this length.
  static Blend At(float position, int64_t length);

  int64_t low = -1, high = -1;
  float weight = 0;
  bool copies = false;  // It is `low` even if that is infinite, which a blend would make NaN.
};

// Writes a line of `out` for each of `rows`, from one image, on this thread.
void BlendImage(const Tensor& images, int64_t image, std::span<const Blend> rows,
                std::span<const Blend> columns, float outside, float* out);

// Each output position of an axis as a weighted sum of input positions: a sparse matrix, by rows.
class Taps {
 public:
  struct Tap {
    int32_t source;
    float weight;
  };

  void Add(int64_t source, float weight) {
    taps_.push_back({static_cast<int32_t>(source), weight});
  }
  // Ends an output position. With `normalize`, its weights are scaled to sum to 1.
  void EndOutput(bool normalize = false);

  std::span<const Tap> operator[](int64_t output) const {
    return {taps_.data() + starts_[output], taps_.data() + starts_[output + 1]};
  }
  int64_t count() const { return std::ssize(taps_); }
  // What carries gradients back to an axis of `sources` positions.
  Taps Transposed(int64_t sources) const;

 private:
  std::vector<Tap> taps_;
  Ints starts_ = {0};
};

// Applies `rows`, then `columns`, then `factor`.
void Resample(const Tensor& images, const Taps& rows, const Taps& columns, float factor,
              const Tensor& out);

}  // namespace runnel
