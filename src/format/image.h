// Image files. Pixels are [height, width, channels]; a request for 0 channels means the file's own.
// A damaged file is INVALID_ARGUMENT, and nothing is ever printed.
#pragma once

#include <csetjmp>
#include <string>
#include <string_view>

#include "core/tensor.h"

namespace runnel {

// A few bytes can claim any size, so more than this many pixels, in all frames, are refused.
inline constexpr int64_t kMostPixels = 1 << 29;

inline void CheckImageSize(int64_t frames, int64_t height, int64_t width) {
  Require(height > 0 && width > 0 && frames <= kMostPixels / height / width,
          "an image must have 1 to {} pixels, but this one has {} x {} x {}", kMostPixels, frames,
          height, width);
}

struct JpegDecoding {
  int channels = 0;  // 0, 1 or 3.
  int ratio = 1;     // Each side is divided by it.
  bool fancy_upscaling = true;
  bool accurate = false;
  bool recover_truncated = false;
  float acceptable_fraction = 1;  // Of a truncated file's lines. The rest are black.
};
Tensor DecodeJpeg(std::string_view bytes, const JpegDecoding& how);

struct JpegEncoding {
  int quality;
  bool progressive, optimize_size, chroma_downsampling;
  bool per_centimetre;
  uint16_t x_density, y_density;
  std::string_view xmp;
};
std::string EncodeJpeg(const Tensor& pixels, const JpegEncoding& how);

// `dtype` is uint8 or uint16.
Tensor DecodePng(std::string_view bytes, int channels, DType dtype);
// `compression` is zlib's level.
std::string EncodePng(const Tensor& pixels, int compression);

// [frames, height, width, 3]. Each frame is drawn over the one before.
Tensor DecodeGif(std::string_view bytes, bool first_only);

// Uncompressed, of 8, 24 or 32 bits. As in TensorFlow, 8 bits are grey whatever the palette.
Tensor DecodeBmp(std::string_view bytes, int channels);

// libpng and libjpeg report a failure by a long jump, which this turns into an Error.
class JumpGuard {
 public:
  explicit JumpGuard(const char* job) : job_(job) {}

  // While `calls` is in the library, it must hold nothing that has a destructor.
  void Run(const auto& calls) {
    if (setjmp(target_) != 0) Fail(Code::kInvalidArgument, "cannot {}: {}", job_, reason_);
    calls();
  }
  [[noreturn]] void Jump(const char* reason) {
    reason_ = reason;
    std::longjmp(target_, 1);
  }

 private:
  const char* job_;
  std::string reason_;
  std::jmp_buf target_ = {};
};

}  // namespace runnel
