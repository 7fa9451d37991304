#include <png.h>
#include <zlib.h>

#include "format/image.h"
#include "format/png_lines.h"

namespace runnel {
namespace {

// libpng's two objects, for reading or writing, silent and with their failures caught.
template <bool kReads>
struct Png {
  Png() {
    png = (kReads ? png_create_read_struct : png_create_write_struct)(
        PNG_LIBPNG_VER_STRING, &guard,
        [](png_structp from, const char* reason) {
          static_cast<JumpGuard*>(png_get_error_ptr(from))->Jump(reason);
        },
        [](png_structp, const char*) {});
    info = png_create_info_struct(png);
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() {
    kReads ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info);
  }

  void Run(const auto& calls) {
    if (info == nullptr) throw std::bad_alloc();
    guard.Run([&] { calls(png, info); });
  }

  JumpGuard guard{kReads ? "decode the PNG image" : "encode a PNG image"};
  png_structp png;
  png_infop info;
};

void Read(png_structp png, uint8_t* to, size_t count) {
  auto& bytes = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > bytes.size()) png_error(png, "it is truncated");
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(to), count));
}

void Write(png_structp png, uint8_t* from, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(from), count);
}

// Asks for grey or colour, with or without alpha, whatever the file has.
void ChooseTransforms(png_structp png, png_infop info, int channels, DType dtype) {
  const int type = png_get_color_type(png, info);
  const bool color = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool alpha =
      (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  if (channels == 0)
    channels = type == PNG_COLOR_TYPE_PALETTE ? 3 + alpha : png_get_channels(png, info);
  png_set_expand(png);
  // As in TensorFlow, an added alpha is the largest sample of the file's own depth.
  const int bits = png_get_bit_depth(png, info);
  if (channels % 2 == 0 && !alpha)
    png_set_add_alpha(png, bits == 16 ? 0xffff : ((1 << bits) - 1) * 0x101, PNG_FILLER_AFTER);
  if (channels % 2 == 1 && alpha) png_set_strip_alpha(png);
  if (channels < 3 && color) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && !color) png_set_gray_to_rgb(png);
  dtype == DType::kUint8 ? png_set_strip_16(png) : png_set_expand_16(png);
  png_set_swap(png);
}

}  // namespace

Tensor DecodePng(std::string_view bytes, int channels, DType dtype) {
  const std::string_view file = bytes;
  Tensor pixels;
  Png<true>().Run([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &bytes, Read);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<const uint8_t*>("zTXt\0iTXt"), 2);
    png_read_info(png, info);
    const int64_t height = png_get_image_height(png, info);
    const int64_t width = png_get_image_width(png, info);
    CheckImageSize(1, height, width);
    const int stored = png_get_channels(png, info);
    const bool plain = dtype == DType::kUint8 && png_get_bit_depth(png, info) == 8 &&
                       png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE;
    ChooseTransforms(png, info, channels, dtype);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    pixels = Tensor(dtype, {height, width, png_get_channels(png, info)});
    if (plain && passes == 1 && pixels.dim(2) == stored && ReadPlainPngLines(file, pixels)) return;
    const auto stride = static_cast<int64_t>(png_get_rowbytes(png, info));
    if (stride * height != pixels.bytes()) png_error(png, "its lines have an unexpected size");
    for (int64_t line = 0; line < passes * height; ++line)
      png_read_row(png, pixels.data<uint8_t>() + line % height * stride, nullptr);
    png_read_end(png, nullptr);
  });
  return pixels;
}

std::string EncodePng(const Tensor& pixels, int compression) {
  constexpr int kTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                            PNG_COLOR_TYPE_RGB_ALPHA};
  CheckImageSize(1, pixels.dim(0), pixels.dim(1));
  std::string bytes;
  Png<false>().Run([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &bytes, Write, [](png_structp) {});
    png_set_compression_level(png, compression);
    png_set_compression_mem_level(png, MAX_MEM_LEVEL);
    png_set_IHDR(png, info, pixels.dim(1), pixels.dim(0), 8 * ElementSize(pixels.dtype()),
                 kTypes[pixels.dim(2) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    const int64_t stride = pixels.bytes() / pixels.dim(0);
    for (int64_t line = 0; line < pixels.dim(0); ++line)
      png_write_row(png, pixels.data<uint8_t>() + line * stride);
    png_write_end(png, nullptr);
  });
  return bytes;
}

}  // namespace runnel
