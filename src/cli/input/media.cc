#include "cli/input/media.h"

#include <cmath>
#include <cstring>

#include "cli/input/elements.h"
#include "core/file.h"
#include "core/representation.h"
#include "core/thread_pool.h"
#include "format/image.h"
#include "format/wav.h"
#include "kernels/resample.h"
#include "kernels/strided_copy.h"

namespace runnel::cli {
namespace {

constexpr std::string_view kJpeg = "\xff\xd8\xff", kPng = "\x89PNG\r\n\x1a\n", kGif = "GIF8";
constexpr size_t kPngDepthOffset = 24;
constexpr double kNanosecondsPerFile = 50'000;

bool IsWav(std::string_view bytes) {
  return bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WAVE";
}

// [height, width, channels], as the file has them.
Tensor DecodePixels(std::string_view bytes) {
  if (bytes.starts_with(kJpeg)) return DecodeJpeg(bytes, {});
  if (bytes.starts_with(kPng)) {
    const bool deep = bytes.size() > kPngDepthOffset && bytes[kPngDepthOffset] == 16;
    return DecodePng(bytes, 0, deep ? DType::kUint16 : DType::kUint8);
  }
  if (!bytes.starts_with(kGif)) return DecodeBmp(bytes, 0);
  const Tensor frames = DecodeGif(bytes, false);
  Require(frames.dim(0) == 1, "it is an animation of {} frames, not one image", frames.dim(0));
  return frames.SubSlice(0);
}

// How an input holds one image. What it leaves open is kUnknownDim.
struct Canvas {
  explicit Canvas(const Shape& shape) {
    const auto is_channels = [](int64_t dim) { return dim >= 1 && dim <= 4; };
    const int rank = shape.rank();
    if (rank < 2 || (rank == 2 && shape[0] <= 1 && shape[1] > 0)) {
      flat = rank > 0;
    } else if (rank == 2 || (rank == 3 && shape[2] > 4 && shape[0] <= 1)) {
      std::tie(height, width, channels) = std::tuple(shape[rank - 2], shape[rank - 1], 1);
    } else if (is_channels(shape[rank - 3]) && !is_channels(shape.back()) &&
               (rank > 3 || shape[0] > 1)) {
      std::tie(channels, height, width) =
          std::tuple(shape[rank - 3], shape[rank - 2], shape.back());
      channels_first = true;
    } else {
      std::tie(height, width, channels) =
          std::tuple(shape[rank - 3], shape[rank - 2], shape.back());
    }
  }

  int64_t height = kUnknownDim, width = kUnknownDim, channels = kUnknownDim;
  bool flat = false, channels_first = false;
};

// As tf.image.resize does it.
Tensor Resize(const Tensor& pixels, int64_t height, int64_t width) {
  const auto blends = [](int64_t from, int64_t to) {
    std::vector<Blend> result(to);
    const float step = static_cast<float>(from) / static_cast<float>(to);
    for (int64_t i = 0; i < to; ++i)
      result[i] = Blend::At((static_cast<float>(i) + 0.5F) * step - 0.5F, from);
    return result;
  };
  const Tensor source =
      pixels.dtype() == DType::kUint8 ? pixels : Convert(pixels, DType::kFloat, false, "");
  Tensor resized(DType::kFloat, {height, width, pixels.dim(2)});
  BlendImage(source.View(pixels.shape().Inserting(0, 1)), 0, blends(pixels.dim(0), height),
             blends(pixels.dim(1), width), 0, resized.data<float>());
  return resized;
}

// Between grey and RGB, with and without alpha.
Tensor Recolour(const Tensor& pixels, int64_t channels, float white, bool may_lose) {
  const int64_t had = pixels.dim(2);
  Tensor result(DType::kFloat, {pixels.dim(0), pixels.dim(1), channels});
  for (int64_t i = 0; i < pixels.count() / had; ++i) {
    const float* from = pixels.data<float>() + i * had;
    float* to = result.data<float>() + i * channels;
    const float red = from[0], green = from[had > 2 ? 1 : 0], blue = from[had > 2 ? 2 : 0];
    const float alpha = had % 2 == 0 ? from[had - 1] : white;
    const bool loses_colour = channels < 3 && (red != green || red != blue);
    if (!may_lose && (loses_colour || (channels % 2 == 1 && alpha != white))) {
      Fail(Code::kInvalidArgument,
           "the pixel in row {}, column {} is {}, which the model cannot take; --fit converts it",
           i / pixels.dim(1), i % pixels.dim(1), loses_colour ? "coloured" : "transparent");
    }
    // The weights of tf.image.rgb_to_grayscale.
    to[0] = loses_colour ? 0.2989F * red + 0.587F * green + 0.114F * blue : red;
    if (channels > 2) std::tie(to[1], to[2]) = std::tie(green, blue);
    if (channels % 2 == 0) to[channels - 1] = alpha;
  }
  return result;
}

Tensor ReadImage(std::string_view bytes, const Endpoint& input, const ReadOptions& options) {
  const bool takes_floats = IsInexact(input.dtype);
  Require(!takes_floats || !options.pixels.empty(),
          "the input '{}' is {}, and models differ in how they scale pixels. Give the values of "
          "black and white: --pixels 0,1 or --pixels 0,255 or --pixels -1,1",
          input.name, input.dtype);
  Tensor pixels = DecodePixels(bytes);
  const float white = pixels.dtype() == DType::kUint8 ? UINT8_MAX : UINT16_MAX;
  const Canvas canvas(input.shape);
  const int64_t height = canvas.height > 0 ? canvas.height : pixels.dim(0);
  const int64_t width = canvas.width > 0 ? canvas.width : pixels.dim(1);
  if (height != pixels.dim(0) || width != pixels.dim(1)) {
    Require(options.fit, "it is {} high and {} wide, but the input '{}' is {}; --fit resizes it",
            pixels.dim(0), pixels.dim(1), input.name, input.shape);
    pixels = Resize(pixels, height, width);
  }
  const int64_t channels = canvas.flat && input.shape.back() > 0
                               ? input.shape.back() / (height * width)
                               : canvas.channels;
  if (channels >= 1 && channels <= 4 && channels != pixels.dim(2))
    pixels = Recolour(Convert(pixels, DType::kFloat, false, ""), channels, white, options.fit);
  if (!options.pixels.empty()) {
    pixels = Convert(pixels, DType::kFloat, false, "");
    const float black = options.pixels[0], scale = (options.pixels[1] - black) / white;
    for (float& level : pixels.flat<float>()) level = level * scale + black;
  }
  if (!takes_floats && pixels.dtype() == DType::kFloat) {
    for (float& level : pixels.flat<float>()) level = std::nearbyint(level);
  }
  pixels = Convert(pixels, input.dtype, false, "pixels");
  if (canvas.flat) return pixels.View({pixels.count()});
  if (!canvas.channels_first) return pixels;
  Tensor planes(pixels.dtype(), {pixels.dim(2), height, width});
  StridedCopy(pixels.dtype(), StridedView::Dense(pixels.shape()).Permuted(Ints{2, 0, 1}))
      .Run(pixels.data(), planes.data());
  return planes;
}

// Floats are in [-1, 1), and integers are the samples as stored.
Tensor ReadSound(std::string_view bytes, const Endpoint& input) {
  const Wav wav(bytes);
  const Shape shape = wav.channels == 1 ? Shape{wav.frames()} : Shape{wav.frames(), wav.channels};
  Require(wav.channels == 1 || !input.shape.has_rank() ||
              (input.shape.rank() >= 2 && (input.shape.back() > 0 || input.shape.rank() > 2)),
          "it has {} channels, but the input '{}' is {}", wav.channels, input.name, input.shape);
  const Tensor samples(IsInexact(TextDType(input)) ? DType::kFloat : DType::kInt16, shape);
  if (samples.dtype() == DType::kInt16) wav.samples.copy(samples.data<char>(), samples.bytes());
  for (int64_t c = 0; samples.dtype() == DType::kFloat && c < wav.channels; ++c)
    wav.Decode(c, wav.frames(), samples.data<float>() + c, wav.channels);
  return Convert(samples, input.dtype, false, "samples");
}

Tensor ReadExample(std::string_view bytes, const std::string& name, const Endpoint& input,
                   const ReadOptions& options) {
  if (input.dtype == DType::kString) return Tensor::String(bytes);
  try {
    Require(IsMedia(bytes), "it is not a JPEG, PNG, GIF, BMP or WAV file");
    return IsWav(bytes) ? ReadSound(bytes, input) : ReadImage(bytes, input, options);
  } catch (const Error& error) {
    Fail(error.code(), "'{}': {}", name, error.what());
  }
}

class FileRows : public Source {
 public:
  FileRows(std::vector<std::string> paths, const Endpoint& input, ReadOptions options)
      : Source(paths[0], {input}), paths_(std::move(paths)), options_(std::move(options)) {}

  TensorVector Read(int64_t rows) override {
    const auto paths = std::span(paths_).subspan(next_, std::min(rows, std::ssize(paths_) - next_));
    TensorVector examples(paths.size());
    ParallelFor(std::ssize(paths), kNanosecondsPerFile * static_cast<double>(paths.size()),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    examples[i] =
                        ReadExample(File(paths[i]).ReadAll(), paths[i], inputs_[0], options_);
                });
    next_ += std::ssize(paths);
    const Shape& shape = examples[0].shape();
    Tensor stacked(examples[0].dtype(), shape.Inserting(0, std::ssize(paths)));
    for (int64_t i = 0; i < std::ssize(paths); ++i) {
      Require(examples[i].shape() == shape && examples[i].dtype() == stacked.dtype(),
              "'{}' is {}, but '{}' is {}; --batch 1 runs them one at a time", paths[i],
              examples[i].shape(), paths[0], shape);
      CopyElements(examples[i], 0, stacked, i * shape.count(), shape.count());
    }
    return {stacked};
  }
  bool AtEnd() override { return next_ == std::ssize(paths_); }
  double Progress() const override {
    return static_cast<double>(next_) / static_cast<double>(paths_.size());
  }
  std::span<const std::string> files() const override { return paths_; }

 private:
  std::vector<std::string> paths_;
  ReadOptions options_;
  int64_t next_ = 0;
};

}  // namespace

bool IsMedia(std::string_view start) {
  // A table may start with "BMI", but has no zero bytes.
  const bool bmp = start.starts_with("BM") && start.substr(0, 18).find('\0') != std::string::npos;
  return start.starts_with(kJpeg) || start.starts_with(kPng) || start.starts_with(kGif) || bmp ||
         IsWav(start);
}

std::unique_ptr<Source> OpenMedia(ByteReader& bytes, const Endpoint& input,
                                  const ReadOptions& options) {
  return SourceOf(bytes.name(), input,
                  ReadExample(bytes.Peek(INT64_MAX), bytes.name(), input, options), false);
}

std::unique_ptr<Source> OpenMediaFiles(std::vector<std::string> paths, const Endpoint& input,
                                       const ReadOptions& options) {
  return std::make_unique<FileRows>(std::move(paths), input, options);
}

}  // namespace runnel::cli
