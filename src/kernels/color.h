#pragma once

#include <cstdint>

namespace runnel {

enum class Recolor : uint8_t {
  kToHsv,
  kToRgb,
  kTurnHue,  // By `amount` of the circle.
  kScaleSaturation,
};

// For `count` pixels of three channels.
void RecolorPixels(Recolor change, float amount, const float* pixels, int64_t count, float* out);
void RecolorPixels(Recolor change, float amount, const double* pixels, int64_t count, double* out);

}  // namespace runnel
