// Decoding and encoding images. Every decoder goes by what the bytes are, not by its own name.
#include "format/image.h"
#include "ops/family.h"

namespace runnel {
namespace {

int ChannelsOf(const Call& c) {
  const int64_t channels = c.Is("DecodeGif") ? 3 : c.Int("channels");
  Require(channels >= 0 && channels <= 4 && channels != 2, "channels must be 0, 1, 3 or 4, not {}",
          channels);
  return static_cast<int>(channels);
}

bool KeepsFrames(const Call& c) {
  return c.Is("DecodeGif") || (c.Is("DecodeImage") && c.Bool("expand_animations"));
}

void DecodeShape(Call& c) {
  c.ShapeOfRank(0, 0);
  const int channels = ChannelsOf(c);
  const Shape image = {kUnknownDim, kUnknownDim, channels > 0 ? channels : kUnknownDim};
  if (!KeepsFrames(c)) c.out() = image;
  if (c.Is("DecodeGif")) c.out() = image.Inserting(0, kUnknownDim);
}

JpegDecoding JpegDecodingOf(const Call& c) {
  if (!c.Is("DecodeJpeg")) return {ChannelsOf(c)};
  const int64_t ratio = c.Int("ratio");
  Require(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8,
          "ratio must be 1, 2, 4 or 8, not {}", ratio);
  const std::string& method = c.String("dct_method");
  Require(method.empty() || method == "INTEGER_FAST" || method == "INTEGER_ACCURATE",
          "'{}' is not a dct_method", method);
  return {ChannelsOf(c),
          static_cast<int>(ratio),
          c.Bool("fancy_upscaling"),
          method == "INTEGER_ACCURATE",
          c.Bool("try_recover_truncated"),
          c.Float("acceptable_fraction")};
}

Tensor DecodeFrames(const Call& c, std::string_view bytes) {
  Require(ChannelsOf(c) % 3 == 0, "a GIF image has 3 channels, not {}", ChannelsOf(c));
  Tensor frames = DecodeGif(bytes, c.Is("DecodeImage") && !KeepsFrames(c));
  if (KeepsFrames(c)) return frames;
  Require(frames.dim(0) == 1, "the GIF image has {} frames; use DecodeGif or DecodeImage",
          frames.dim(0));
  return frames.View(frames.shape().Slice(1));
}

Tensor Decode(const Call& c, std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) return DecodeJpeg(bytes, JpegDecodingOf(c));
  if (bytes.starts_with("\x89PNG\r\n\x1a\n"))
    return DecodePng(bytes, ChannelsOf(c),
                     c.out_dtype() == DType::kUint8 ? DType::kUint8 : DType::kUint16);
  if (bytes.starts_with("GIF8")) return DecodeFrames(c, bytes);
  Require(bytes.starts_with("BM"), "the {} bytes are not a JPEG, PNG, GIF or BMP image",
          bytes.size());
  return DecodeBmp(bytes, ChannelsOf(c));
}

// Floats are in [0, 1].
Tensor Deepen(const Tensor& pixels, DType dtype) {
  if (pixels.dtype() == dtype) return pixels;
  Tensor deep(dtype, pixels.shape());
  Dispatch(Types<uint8_t, uint16_t>{}, pixels.dtype(), [&]<class T> {
    if (dtype == DType::kFloat) {
      std::ranges::transform(pixels.flat<T>(), deep.data<float>(), [](T level) {
        return level * (1.0F / std::numeric_limits<T>::max());
      });
    } else {
      std::ranges::transform(pixels.flat<T>(), deep.data<uint16_t>(),
                             [](T level) { return level << 8; });
    }
  });
  return deep;
}

void RunDecode(Context& x) {
  Tensor& out = x.out() = Deepen(Decode(x.call(), x.in<TString>(0)->view()), x.call().out_dtype());
  if (x.call().Is("DecodeGif") && out.rank() == 3) out = out.View(out.shape().Inserting(0, 1));
}

void EncodeJpegShape(Call& c) {
  const int64_t channels = c.ShapeOfRank(0, 3)[2];
  const std::string& format = c.String("format");
  Require(channels == kUnknownDim || (channels == 1 && format != "rgb") ||
              (channels == 3 && format != "grayscale"),
          "cannot encode {} channels as a JPEG image of the format '{}'", channels, format);
  Require(c.Int("quality") >= 0 && c.Int("quality") <= 100, "quality must be from 0 to 100, not {}",
          c.Int("quality"));
  c.out() = Shape();
}

void RunEncodeJpeg(Context& x) {
  const Call& c = x.call();
  *x.out<TString>() = EncodeJpeg(x.in(0), {.quality = static_cast<int>(c.Int("quality")),
                                           .progressive = c.Bool("progressive"),
                                           .optimize_size = c.Bool("optimize_size"),
                                           .chroma_downsampling = c.Bool("chroma_downsampling"),
                                           .per_centimetre = c.String("density_unit") == "cm",
                                           .x_density = static_cast<uint16_t>(c.Int("x_density")),
                                           .y_density = static_cast<uint16_t>(c.Int("y_density")),
                                           .xmp = c.String("xmp_metadata")});
}

void EncodePngShape(Call& c) {
  const Shape& images = c.ShapeOfLeastRank(0, 3);
  Require(images.back() != 0 && images.back() <= 4, "expected 1 to 4 channels, got the shape {}",
          images);
  Require(c.Int("compression") >= -1 && c.Int("compression") <= 9,
          "compression must be from -1 to 9, not {}", c.Int("compression"));
  c.out() = images.Slice(0, images.rank() - 3);
}

void RunEncodePng(Context& x) {
  const Shape image = x.in(0).shape().Slice(x.out().rank());
  const auto compression = static_cast<int>(x.call().Int("compression"));
  ParallelFor(
      x.out().count(), 30 * static_cast<double>(x.in(0).bytes()), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          x.out<TString>()[i] = EncodePng(x.in(0).View(image, i * image.count()), compression);
      });
}

constexpr Op kOps[] = {
    {.signature = "DecodeImage(contents: string) -> (image: dtype) {channels: int = 0, dtype: "
                  "float32|uint8|uint16 = uint8, expand_animations: bool = true}",
     .summary = "The pixels of a JPEG, PNG, GIF or BMP image.",
     .shape = DecodeShape,
     .run = RunDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "DecodeJpeg(contents: string) -> (image: uint8) {channels: int = 0, ratio: int = "
                  "1, fancy_upscaling: bool = true, try_recover_truncated: bool = false, "
                  "acceptable_fraction: float = 1, dct_method: string = ''}",
     .summary = "The pixels of a JPEG image, as [height, width, channels].",
     .shape = DecodeShape,
     .run = RunDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "DecodePng(contents: string) -> (image: dtype) {channels: int = 0, dtype: "
                  "uint8|uint16 = uint8}",
     .summary = "The pixels of a PNG image, as [height, width, channels].",
     .shape = DecodeShape,
     .run = RunDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "DecodeBmp(contents: string) -> (image: uint8) {channels: int = 0}",
     .summary = "The pixels of a BMP image, as [height, width, channels].",
     .shape = DecodeShape,
     .run = RunDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "DecodeGif(contents: string) -> (image: uint8)",
     .summary = "The pixels of a GIF image, as [frames, height, width, 3].",
     .shape = DecodeShape,
     .run = RunDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "EncodeJpeg(image: uint8) -> (contents: string) {format: ''|'grayscale'|'rgb' = "
                  "'', quality: int = 95, progressive: bool = false, optimize_size: bool = false, "
                  "chroma_downsampling: bool = true, density_unit: 'in'|'cm' = 'in', x_density: "
                  "int = 300, y_density: int = 300, xmp_metadata: string = ''}",
     .summary = "A JPEG file of a grey or RGB image.",
     .shape = EncodeJpegShape,
     .run = RunEncodeJpeg,
     .traits = kAnyRank},
    {.signature = "EncodePng(image: T) -> (contents: string) {compression: int = -1, T: "
                  "uint8|uint16 = uint8}",
     .summary = "A PNG file of each image.",
     .shape = EncodePngShape,
     .run = RunEncodePng},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
