#include "format/png_lines.h"

#define ZLIB_CONST
#include <hwy/highway.h>
#include <zlib.h>

#include <memory>

#include "format/little_endian.h"

namespace runnel {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A pixel's channels, and whatever follows them up to four bytes. Lines have room for that.
using Pixel = hn::Vec64<int16_t>;
constexpr hn::Full64<int16_t> kPixel;
constexpr hn::Full32<uint8_t> kBytes;

// Whether the chunks are whole and sound, and their image data fills `lines` exactly.
bool Inflate(std::string_view file, std::span<uint8_t> lines) {
  z_stream stream = {.next_out = lines.data(), .avail_out = static_cast<uInt>(lines.size())};
  if (lines.size() > UINT32_MAX || inflateInit(&stream) != Z_OK) return false;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  int state = Z_OK;
  for (file.remove_prefix(8); file.size() >= 12;) {  // Size, type, data and checksum.
    const size_t size = __builtin_bswap32(ReadAt<uint32_t>(file, 0));
    const auto* type = reinterpret_cast<const uint8_t*>(file.data()) + 4;
    if (size > file.size() - 12 ||
        crc32_z(0, type, size + 4) != __builtin_bswap32(ReadAt<uint32_t>(file, size + 8)))
      return false;
    if (file.substr(4, 4) == "IEND") return state == Z_STREAM_END && stream.avail_out == 0;
    if (file.substr(4, 4) == "IDAT" && state == Z_OK && size > 0) {
      stream.next_in = type + 4;
      stream.avail_in = size;
      state = inflate(&stream, Z_NO_FLUSH);
    }
    file.remove_prefix(size + 12);
  }
  return false;
}

// Adds to each pixel what predict(left, above, above left) makes of its neighbours.
void Unfilter(const uint8_t* line, const uint8_t* above, int64_t size, int64_t channels,
              uint8_t* out, auto predict) {
  Pixel left = hn::Zero(kPixel);
  Pixel corner = left;
  for (int64_t i = 0; i < size; i += channels) {
    const Pixel up = hn::PromoteTo(kPixel, hn::LoadU(kBytes, above + i));
    left = (hn::PromoteTo(kPixel, hn::LoadU(kBytes, line + i)) + predict(left, up, corner)) &
           hn::Set(kPixel, 255);
    hn::StoreU(hn::DemoteTo(kBytes, left), kBytes, out + i);
    corner = up;
  }
}

// The neighbour nearest to left + up - corner.
HWY_INLINE Pixel Paeth(Pixel left, Pixel up, Pixel corner) {
  const Pixel from_left = hn::Abs(up - corner);
  const Pixel from_up = hn::Abs(left - corner);
  const Pixel from_corner = hn::Abs(left + (up - corner - corner));
  return hn::IfThenElse(from_left > hn::Min(from_up, from_corner),
                        hn::IfThenElse(from_up > from_corner, corner, up), left);
}

}  // namespace

bool ReadPlainPngLines(std::string_view file, const Tensor& pixels) {
  const int64_t height = pixels.dim(0);
  const int64_t channels = pixels.dim(2);
  const int64_t size = pixels.dim(1) * channels;
  const int64_t stored = height * (size + 1);  // Each line starts with its filter's number.
  const Tensor filtered(DType::kUint8, {stored + 4});
  std::fill_n(filtered.data<uint8_t>() + stored, 4, 0);
  if (!Inflate(file, filtered.flat<uint8_t>().first(stored))) return false;
  std::vector<uint8_t> above(size + 4);
  std::vector<uint8_t> out(size + 4);
  for (int64_t y = 0; y < height; ++y, above.swap(out)) {
    const uint8_t* line = filtered.data<uint8_t>() + y * (size + 1) + 1;
    const auto undo = [&](auto predict) {
      Unfilter(line, above.data(), size, channels, out.data(), predict);
    };
    switch (line[-1]) {
      case 0:
        std::copy_n(line, size, out.data());
        break;
      case 1:
        undo([](Pixel left, Pixel, Pixel) { return left; });
        break;
      case 2:
        std::transform(line, line + size, above.data(), out.data(), std::plus<uint8_t>());
        break;
      case 3:
        undo([](Pixel left, Pixel up, Pixel) { return hn::ShiftRight<1>(left + up); });
        break;
      case 4:
        undo([](Pixel left, Pixel up, Pixel corner) { return Paeth(left, up, corner); });
        break;
      default:
        return false;
    }
    std::copy_n(out.data(), size, pixels.data<uint8_t>() + y * size);
  }
  return true;
}

}  // namespace runnel
