// Ops that change the colours of pixels.
#include "kernels/color.h"

#include <cmath>

#include "ops/family.h"
#include "ops/term.h"

namespace runnel {
namespace {

// An adjustment takes images and an amount; a conversion takes any array of pixels.
void PixelsShape(Call& c) {
  if (c.arity() == 2) c.ShapeOfRank(1, 0);
  Shape& shape = c.out() = c.ShapeOfLeastRank(0, c.arity() == 2 ? 3 : 1);
  if (!shape.has_rank() || c.Is("AdjustContrastv2")) return;
  Require(shape.back() == 3 || shape.back() == kUnknownDim, "expected 3 channels, got the shape {}",
          shape);
  shape[shape.rank() - 1] = 3;
}

template <Recolor kChange>
void RunRecolor(Context& x) {
  const float amount = x.call().arity() == 2 ? *x.in<float>(1) : 0;
  Dispatch(Floats{}, x.in(0).dtype(), [&]<class T> {
    ParallelFor(x.out().count() / 3, 0.3 * static_cast<double>(x.out().count()),
                [&](int64_t begin, int64_t end) {
                  RecolorPixels(kChange, amount, x.in<T>(0) + 3 * begin, end - begin,
                                x.out<T>() + 3 * begin);
                });
  });
}

// Of equal channels the first counts as the largest, and the last as the smallest.
Values HsvGradient(Builder& b, const Call& c, const Values& gradients) {
  const Term x(b, c.inputs[0]);
  const Term last(b, b.Int32(-1));
  const auto dot = [&](Term weights) {
    return (weights * x).With({{"keep_dims", true}}, "Sum", last);
  };
  const auto positive = [&](Term t) { return t("Greater", 0).As(x->dtype); };
  const auto mark = [&](Term index) { return index("OneHot", last.Like(3), x.Like(1), x.Like(0)); };
  const auto reverse = [&](Term t) { return t("ReverseV2", Term(b, b.Vector({-1}))); };
  const Term largest = mark(x("ArgMax", last));
  const Term smallest = reverse(mark(reverse(x)("ArgMin", last)));
  const Term most = dot(largest);
  const Term range = most - dot(smallest);
  // The hue is a constant plus dot(lean) / range / 6.
  const Term lean = largest("Roll", last.Like(1), last) - largest("Roll", last, last);
  const Term hue =
      (lean - dot(lean)("DivNoNan", range) * (largest - smallest))("DivNoNan", range * 6);
  const Term saturation = (largest * dot(smallest)("DivNoNan", most) - smallest)("DivNoNan", most);
  const Values parts = b.Emit("Split", {last, gradients[0]}, {{"num_split", 3}});
  return {Term(b, parts[0]) * positive(most) * hue + Term(b, parts[1]) * positive(x) * saturation +
          Term(b, parts[2]) * largest};
}

Lowered LowerContrast(Builder& b, const Call& c) {
  // One axis at a time keeps the first and longer sum on whole lines.
  Value* mean = c.inputs[0];
  for (const int axis : {-3, -2}) mean = b("Mean", {mean, b.Int32(axis)}, {{"keep_dims", true}});
  Value* factor = b.Cast(c.inputs[1], c.dtype(0));
  return b("AddV2", {b("Mul", {b("Sub", {c.inputs[0], mean}), factor}), mean});
}

void DrawShape(Call& c) {
  const Shape images = c.out() = c.ShapeOfRank(0, 4);
  const int64_t channels = images[3];
  Require(channels <= 4 && channels != 0 && channels != 2, "expected 1, 3 or 4 channels, got {}",
          channels);
  Unify(c.shape(1), {images[0], kUnknownDim, 4});
  const Shape colors = c.ShapeOfRank(2, 2);
  Require(colors[1] >= channels || colors[1] == kUnknownDim,
          "colors of shape {} cannot paint {} channels", colors, channels);
}

constexpr float kDefaultColors[][4] = {
    {1, 1, 0, 1},     {0, 0, 1, 1},   {1, 0, 0, 1},   {0, 1, 0, 1}, {0.5, 0, 0.5, 1},
    {0.5, 0.5, 0, 1}, {0.5, 0, 0, 1}, {0, 0, 0.5, 1}, {0, 1, 1, 1}, {1, 0, 1, 1}};

void DrawBox(const float* box, const float* color, const Shape& shape, float* image) {
  if (std::any_of(box, box + 4, [](float corner) { return std::isnan(corner); })) return;
  const auto pixel = [&](int k) {
    const auto last = static_cast<float>(shape[1 + k % 2] - 1);
    return static_cast<int64_t>(std::fmin(std::fmax(box[k] * last, -1), last + 1));
  };
  const auto fill = [&](int64_t top, int64_t left, int64_t bottom, int64_t right) {
    for (int64_t y = std::max<int64_t>(top, 0); y <= std::min(bottom, shape[1] - 1); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x <= std::min(right, shape[2] - 1); ++x)
        std::copy_n(color, shape[3], image + (y * shape[2] + x) * shape[3]);
    }
  };
  const auto [top, left, bottom, right] = std::array{pixel(0), pixel(1), pixel(2), pixel(3)};
  if (top > bottom || left > right) return;
  for (const int64_t y : {top, bottom}) fill(y, left, y, right);
  for (const int64_t x : {left, right}) fill(top, x, bottom, x);
}

void RunDraw(Context& x) {
  const Shape& shape = x.out().shape();
  const Tensor& colors = x.in(2);
  const int64_t boxes = x.in(1).dim(1);
  const int64_t size = shape.Count(1, 4);
  ParallelFor(shape[0], MemoryNanoseconds(2 * x.out().bytes()), [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      CopyElements(x.in(0), image * size, x.out(), image * size, size);
      for (int64_t i = 0; i < boxes; ++i) {
        const float* color =
            colors.count() > 0 ? colors.data<float>() + i % colors.dim(0) * colors.dim(1)
                               : kDefaultColors[shape[3] == 1 ? 0 : i % std::ssize(kDefaultColors)];
        DrawBox(x.in<float>(1) + 4 * (image * boxes + i), color, shape,
                x.out<float>() + image * size);
      }
    }
  });
}

constexpr uint32_t kTraits = kAnyRank | kWidensHalves;

constexpr Op kOps[] = {
    {.signature = "RGBToHSV(images: T) -> (output: T) {T: floats = float32}",
     .summary = "Each pixel's hue, saturation and value, from its red, green and blue.",
     .shape = PixelsShape,
     .run = RunRecolor<Recolor::kToHsv>,
     .gradient = HsvGradient,
     .traits = kTraits},
    {.signature = "HSVToRGB(images: T) -> (output: T) {T: floats = float32}",
     .summary = "Each pixel's red, green and blue, from its hue, saturation and value.",
     .shape = PixelsShape,
     .run = RunRecolor<Recolor::kToRgb>,
     .gradient = NoGradient,
     .traits = kTraits},
    {.signature =
         "AdjustHue(images: T, delta: float32) -> (output: T) {T: float32|float16 = float32}",
     .summary = "Turns each pixel's hue by a fraction of the circle.",
     .shape = PixelsShape,
     .run = RunRecolor<Recolor::kTurnHue>,
     .traits = kTraits},
    {.signature = "AdjustSaturation(images: T, scale: float32) -> (output: T) {T: float32|float16 "
                  "= float32}",
     .summary = "Multiplies each pixel's saturation, up to 1.",
     .shape = PixelsShape,
     .run = RunRecolor<Recolor::kScaleSaturation>,
     .traits = kTraits},
    {.signature = "AdjustContrastv2(images: T, contrast_factor: float32) -> (output: T) {T: "
                  "float32|float16 = float32}",
     .summary = "Multiplies each pixel's distance from its image's mean, channel by channel.",
     .shape = PixelsShape,
     .lower = LowerContrast,
     .traits = kTraits},
    {.signature = "DrawBoundingBoxesV2(images: T, boxes: float32, colors: float32) -> (output: T) "
                  "{T: float32|float16 = float32}",
     .summary = "Outlines boxes on images, taking the colours in turn.",
     .shape = DrawShape,
     .run = RunDraw,
     .traits = kTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
