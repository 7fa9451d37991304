#include "format/image.h"
#include "format/little_endian.h"

namespace runnel {
namespace {

// From grey, BGR or BGRA.
template <int kFrom, int kTo>
void ConvertLine(const uint8_t* __restrict from, int64_t width, uint8_t* __restrict to) {
  for (int64_t x = 0; x < width; ++x, from += kFrom, to += kTo) {
    for (int k = 0; k < std::min(kTo, 3); ++k) to[k] = from[kFrom == 1 ? 0 : 2 - k];
    if constexpr (kTo == 4) to[3] = kFrom == 4 ? from[kFrom - 1] : 255;
  }
}

template <int kFrom>
auto Converter(int to) {
  return to == 1 ? ConvertLine<1, 1> : to == 3 ? ConvertLine<kFrom, 3> : ConvertLine<kFrom, 4>;
}

}  // namespace

Tensor DecodeBmp(std::string_view bytes, int channels) {
  constexpr uint32_t kBitFields = 3;  // How writers say that 32 bits include alpha.
  Require(bytes.size() >= 34, "the BMP image ends in its header");
  const int64_t start = ReadAt<uint32_t>(bytes, 10);
  const int64_t width = ReadAt<int32_t>(bytes, 18);
  const int64_t signed_height =
      ReadAt<int32_t>(bytes, 22);  // Positive if the last line comes first.
  const int bits = ReadAt<uint16_t>(bytes, 28);
  const auto compression = ReadAt<uint32_t>(bytes, 30);
  Require(
      (bits == 8 || bits == 24 || bits == 32) && (compression == 0 || compression == kBitFields),
      "expected an uncompressed BMP image of 8, 24 or 32 bits, got {} bits and compression {}",
      bits, compression);
  Require(channels != 1, "a BMP image cannot be asked for 1 channel");
  if (channels == 0) channels = bits / 8;
  const int64_t height = std::abs(signed_height);
  CheckImageSize(1, height, width);
  const int64_t stride = RoundUp(width * bits / 8, 4);
  Require(start + height * stride <= std::ssize(bytes),
          "the BMP image is truncated: it needs {} bytes, but has {}", start + height * stride,
          bytes.size());
  const auto convert = bits == 8    ? Converter<1>(channels)
                       : bits == 24 ? Converter<3>(channels)
                                    : Converter<4>(channels);
  Tensor pixels(DType::kUint8, {height, width, channels});
  for (int64_t y = 0; y < height; ++y) {
    const char* line = bytes.data() + start + (signed_height > 0 ? height - 1 - y : y) * stride;
    convert(reinterpret_cast<const uint8_t*>(line), width,
            pixels.data<uint8_t>() + y * width * channels);
  }
  return pixels;
}

}  // namespace runnel
