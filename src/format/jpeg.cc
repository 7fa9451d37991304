#include <cstdio>
#include <cstdlib>

// It needs FILE and size_t declared first.
#include <jpeglib.h>

#include "format/image.h"

namespace runnel {
namespace {

// Each scan of a progressive file costs a pass over the image. Encoders write about ten.
constexpr int kMostScans = 500;

// One of libjpeg's two objects, silent and with its failures caught.
template <class Codec>
struct Jpeg : Codec {
  explicit Jpeg(const char* job) : Codec(), guard(job) {
    this->err = jpeg_std_error(&errors);
    this->client_data = &guard;
    errors.output_message = [](j_common_ptr) {};
    errors.error_exit = [](j_common_ptr codec) {
      char reason[JMSG_LENGTH_MAX];
      codec->err->format_message(codec, reason);
      static_cast<JumpGuard*>(codec->client_data)->Jump(reason);
    };
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Codec*>(this))); }

  jpeg_error_mgr errors = {};
  JumpGuard guard;
};

void LimitScans(j_common_ptr codec) {
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMostScans)
    static_cast<JumpGuard*>(codec->client_data)->Jump("it has more than 500 scans");
}

// Makes the end of the bytes suspend the decoder. Otherwise it is taken for the end of the image.
void StopAtEnd(jpeg_source_mgr& source) {
  source.fill_input_buffer = [](j_decompress_ptr) -> boolean { return FALSE; };
  source.skip_input_data = [](j_decompress_ptr codec, long count) {
    const size_t skipped = std::min<size_t>(std::max(count, 0L), codec->src->bytes_in_buffer);
    codec->src->next_input_byte += skipped;
    codec->src->bytes_in_buffer -= skipped;
  };
}

// Adobe's files store the inks inverted.
Tensor InksToRgb(const Tensor& inks, bool inverted) {
  Tensor rgb(DType::kUint8, {inks.dim(0), inks.dim(1), 3});
  const int flip = inverted ? 0 : 255;
  for (int64_t i = 0; i < inks.count() / 4; ++i) {
    const uint8_t* ink = inks.data<uint8_t>() + 4 * i;
    for (int k = 0; k < 3; ++k)
      rgb.data<uint8_t>()[3 * i + k] = (ink[k] ^ flip) * (ink[3] ^ flip) / 255;
  }
  return rgb;
}

}  // namespace

Tensor DecodeJpeg(std::string_view bytes, const JpegDecoding& how) {
  Require(how.channels != 4, "a JPEG image cannot give 4 channels");
  Jpeg<jpeg_decompress_struct> jpeg("decode the JPEG image");
  jpeg_progress_mgr progress = {.progress_monitor = LimitScans};
  Tensor pixels;
  jpeg.guard.Run([&] {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    if (!how.recover_truncated) StopAtEnd(*jpeg.src);
    Require(jpeg_read_header(&jpeg, TRUE) == JPEG_HEADER_OK, "the JPEG image ends in its header");
    CheckImageSize(1, jpeg.image_height, jpeg.image_width);
    const bool grey = (how.channels == 0 ? jpeg.num_components : how.channels) == 1;
    jpeg.out_color_space = grey ? JCS_GRAYSCALE : jpeg.num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg.scale_num = 1;
    jpeg.scale_denom = how.ratio;
    jpeg.do_fancy_upsampling = how.fancy_upscaling;
    jpeg.dct_method = how.accurate ? JDCT_ISLOW : JDCT_IFAST;
    Require(jpeg_start_decompress(&jpeg), "the JPEG image is truncated");
    pixels = Tensor(DType::kUint8, {jpeg.output_height, jpeg.output_width, jpeg.output_components});
    const int64_t stride = pixels.dim(1) * pixels.dim(2);
    while (jpeg.output_scanline < jpeg.output_height) {
      uint8_t* line = pixels.data<uint8_t>() + jpeg.output_scanline * stride;
      uint8_t* pair[] = {line, line + stride};  // Upsampling makes two at a time.
      if (jpeg_read_scanlines(&jpeg, pair,
                              std::min(2U, jpeg.output_height - jpeg.output_scanline)) == 0)
        break;
    }
  });
  Require(jpeg.output_scanline >= std::min<double>(how.acceptable_fraction, 1) * jpeg.output_height,
          "the JPEG image is truncated after {} of {} lines", jpeg.output_scanline,
          jpeg.output_height);
  if (pixels.dim(2) == 4) pixels = InksToRgb(pixels, jpeg.saw_Adobe_marker);
  std::ranges::fill(
      pixels.flat<uint8_t>().subspan(jpeg.output_scanline * pixels.dim(1) * pixels.dim(2)), 0);
  return pixels;
}

std::string EncodeJpeg(const Tensor& pixels, const JpegEncoding& how) {
  CheckImageSize(1, pixels.dim(0), pixels.dim(1));
  const std::string xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + std::string(how.xmp);
  std::string bytes;
  struct Sink : jpeg_destination_mgr {
    std::string* bytes;
  } sink = {{}, &bytes};
  sink.init_destination = [](j_compress_ptr codec) { codec->dest->empty_output_buffer(codec); };
  sink.term_destination = [](j_compress_ptr) {};
  sink.empty_output_buffer = [](j_compress_ptr codec) -> boolean {
    auto& to = static_cast<Sink&>(*codec->dest);
    const size_t used = to.bytes->size();
    to.free_in_buffer = used + 4096;
    to.bytes->resize(used + to.free_in_buffer);
    to.next_output_byte = reinterpret_cast<uint8_t*>(to.bytes->data()) + used;
    return TRUE;
  };
  Jpeg<jpeg_compress_struct> jpeg("encode a JPEG image");
  jpeg.guard.Run([&] {
    jpeg_create_compress(&jpeg);
    jpeg.dest = &sink;
    jpeg.image_height = pixels.dim(0);
    jpeg.image_width = pixels.dim(1);
    jpeg.input_components = static_cast<int>(pixels.dim(2));
    jpeg.in_color_space = pixels.dim(2) == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg.optimize_coding = how.optimize_size;
    jpeg.density_unit = how.per_centimetre ? 2 : 1;
    jpeg.X_density = how.x_density;
    jpeg.Y_density = how.y_density;
    jpeg_set_quality(&jpeg, how.quality, TRUE);
    if (how.progressive) jpeg_simple_progression(&jpeg);
    if (!how.chroma_downsampling)
      jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg, TRUE);
    if (!how.xmp.empty())
      jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const uint8_t*>(xmp.data()),
                        xmp.size());
    while (jpeg.next_scanline < jpeg.image_height) {
      uint8_t* line = pixels.data<uint8_t>() + jpeg.next_scanline * pixels.dim(1) * pixels.dim(2);
      jpeg_write_scanlines(&jpeg, &line, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  bytes.resize(bytes.size() - sink.free_in_buffer);
  return bytes;
}

}  // namespace runnel
