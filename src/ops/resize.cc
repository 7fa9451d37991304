// Ops that give images another size. Positions are computed in float, as in TensorFlow, so that the
// same pixels are chosen.
#include "ops/resize.h"

#include <cmath>

#include "kernels/resample.h"
#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

// Past this, a float no longer tells one pixel's position from the next.
constexpr int64_t kLongestSide = 1 << 24;

bool HasHalfPixels(const Call& c) { return !c.Is("ResizeArea") && c.Bool("half_pixel_centers"); }

// How one axis of `from` pixels becomes one of `to`.
struct Stretch {
  Stretch(const Call& c, int64_t from, int64_t to)
      : from(from), to(to), aligned(c.Bool("align_corners")), shift(HasHalfPixels(c) ? 0.5F : 0) {
    Require(!aligned || shift == 0, "align_corners and half_pixel_centers exclude each other");
    const int64_t corners = aligned && to > 1;
    scale = static_cast<float>(from - corners) / static_cast<float>(to - corners);
  }

  float Position(int64_t i) const { return (static_cast<float>(i) + shift) * scale - shift; }
  int64_t Clamp(int64_t source) const { return std::clamp<int64_t>(source, 0, from - 1); }

  int64_t from, to;
  bool aligned;
  float shift, scale;
};

Stretch Forward(const Call& c, int axis) { return {c, c.shape(0)[axis], c.out()[axis]}; }
Stretch Backward(const Call& c, int axis) { return {c, c.out()[axis], c.shape(0)[axis]}; }

void ResizeShape(Call& c) { c.out() = ResizedShape(c, c.ValueAsShape(1)); }

std::vector<Blend> Blends(const Stretch& s) {
  std::vector<Blend> blends(s.to);
  for (int64_t i = 0; i < s.to; ++i) blends[i] = Blend::At(s.Position(i), s.from);
  return blends;
}

Kernel PrepareBilinear(const Call& c) {
  return [rows = Blends(Forward(c, 1)), columns = Blends(Forward(c, 2))](Context& x) {
    const Shape& out = x.out().shape();
    ParallelFor(out[0] * out[1], 0.5 * static_cast<double>(x.out().count()),
                [&](int64_t begin, int64_t end) {
                  for (int64_t count = 0; begin < end; begin += count) {
                    count = std::min(end - begin, out[1] - begin % out[1]);
                    BlendImage(x.in(0), begin / out[1],
                               std::span(rows).subspan(begin % out[1], count), columns, 0,
                               x.out<float>() + begin * out[2] * out[3]);
                  }
                });
  };
}

Taps BilinearTaps(const Stretch& s) {
  Taps taps;
  for (const Blend& blend : Blends(s)) {
    taps.Add(blend.low, 1 - blend.weight);
    taps.Add(blend.high, blend.weight);
    taps.EndOutput();
  }
  return taps;
}

// Keys's cubic, at positions rounded to 1/1024 of a pixel. With half-pixel centres it is the
// gentler one, and leaves out what is past the edge instead of repeating the edge.
Taps BicubicTaps(const Stretch& s) {
  const bool centred = s.shift != 0;
  const double a = centred ? -0.5 : -0.75;
  Taps taps;
  for (int64_t i = 0; i < s.to; ++i) {
    const float floor = std::floor(s.Position(i));
    const double fraction = std::rint((s.Position(i) - floor) * 1024) / 1024;
    for (int k = -1; k <= 2; ++k) {
      const int64_t source = static_cast<int64_t>(floor) + k;
      const double x = std::abs(k - fraction);
      const double weight =
          x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
      if (!centred || source == s.Clamp(source))
        taps.Add(s.Clamp(source), static_cast<float>(weight));
    }
    taps.EndOutput(centred);
  }
  return taps;
}

// How much of each input pixel an output pixel covers.
Taps AreaTaps(const Stretch& s) {
  Taps taps;
  for (int64_t i = 0; i < s.to; ++i) {
    const float first = s.Position(i);
    const float last = s.Position(i + 1);
    for (auto source = static_cast<int64_t>(first); source < static_cast<int64_t>(std::ceil(last));
         ++source) {
      const auto left = static_cast<float>(source);
      const bool inside = left < first && left + 1 > last;
      taps.Add(s.Clamp(source),
               inside ? s.scale : std::min(left + 1, last) - std::max(left, first));
    }
    taps.EndOutput();
  }
  return taps;
}

template <Taps kMethod(const Stretch&)>
Kernel PrepareResample(const Call& c) {
  const Stretch down = Forward(c, 1);
  const Stretch across = Forward(c, 2);
  const float factor = c.Is("ResizeArea") ? 1 / (down.scale * across.scale) : 1;
  return [factor, rows = kMethod(down), columns = kMethod(across)](Context& x) {
    Resample(x.in(0), rows, columns, factor, x.out());
  };
}

template <Taps kMethod(const Stretch&)>
Kernel PrepareResampleGrad(const Call& c) {
  const auto taps = [&](int axis) { return kMethod(Backward(c, axis)).Transposed(c.out()[axis]); };
  return [rows = taps(1), columns = taps(2)](Context& x) {
    Resample(x.in(0), rows, columns, 1, x.out());
  };
}

Ints NearestSources(const Stretch& s) {
  Ints sources(s.to);
  for (int64_t i = 0; i < s.to; ++i) {
    const float position = (static_cast<float>(i) + s.shift) * s.scale;
    sources[i] = s.Clamp(static_cast<int64_t>(s.aligned ? std::round(position) : position));
  }
  return sources;
}

// Rows are the cheaper to copy, so they are dropped first or repeated last.
Lowered ExpandNearest(Builder& b, const Call& c) {
  Value* x = c.inputs[0];
  const int first = c.out()[1] < c.shape(0)[1] ? 1 : 2;
  for (const int axis : {first, 3 - first})
    x = b("GatherV2", {x, b.Vector(NearestSources(Forward(c, axis))), b.Int32(axis)});
  return x;
}

Kernel PrepareNearestGrad(const Call& c) {
  return Dispatch(Floats::With<int32_t, uint8_t, int8_t>{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [rows = NearestSources(Backward(c, 1)),
            columns = NearestSources(Backward(c, 2))](Context& x) {
      const Shape& out = x.out().shape();
      const int64_t channels = out[3];
      const int64_t length = std::ssize(columns) * channels;
      ParallelFor(out[0] * out[1], 0.5 * static_cast<double>(x.in(0).count()),
                  [&](int64_t begin, int64_t end) {
                    T* sum = Scratch::OfThread().Get<T>(length);
                    for (int64_t i = begin; i < end; ++i) {
                      const auto [first, last] = std::ranges::equal_range(rows, i % out[1]);
                      std::fill_n(sum, length, 0);
                      for (int64_t y = first - rows.begin(); y < last - rows.begin(); ++y)
                        std::transform(sum, sum + length,
                                       x.in<T>(0) + (i / out[1] * std::ssize(rows) + y) * length,
                                       sum, std::plus<T>());
                      T* line = x.out<T>() + i * out[2] * channels;
                      std::fill_n(line, out[2] * channels, 0);
                      for (const T* from = sum; const int64_t column : columns) {
                        for (int64_t k = 0; k < channels; ++k)
                          line[column * channels + k] += *from++;
                      }
                    }
                  });
    };
  });
}

Values NearestGradient(Builder& b, const Call& c, const Values& gradients) {
  return {b("ResizeNearestNeighborGrad", {gradients[0], SizeOf(b, c.inputs[0])}, c.attrs), nullptr};
}

constexpr Op kOps[] = {
    {.signature = "ResizeBilinear(images: T, size: int32) -> (resized_images: float32) {T: "
                  "floats|signed|uint8|uint16, align_corners: bool = false, half_pixel_centers: "
                  "bool = false}",
     .summary = "Resizes images by blending the four nearest pixels.",
     .shape = ResizeShape,
     .lower = LowerPixels,
     .prepare = PrepareBilinear,
     .gradient = ResizeGradient,
     .traits = kAnyRank},
    {.signature = "ResizeBilinearGrad(grads: float32, original_image: T) -> (output: T) {T: "
                  "floats, align_corners: bool = false, half_pixel_centers: bool = false}",
     .summary = "The gradient of ResizeBilinear's images.",
     .shape = ResizeGradShape,
     .lower = LowerResizeGrad,
     .prepare = PrepareResampleGrad<BilinearTaps>,
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature = "ResizeBicubic(images: T, size: int32) -> (resized_images: float32) {T: "
                  "floats|signed|uint8|uint16, align_corners: bool = false, half_pixel_centers: "
                  "bool = false}",
     .summary = "Resizes images by cubics through the sixteen nearest pixels.",
     .shape = ResizeShape,
     .lower = LowerPixels,
     .prepare = PrepareResample<BicubicTaps>,
     .gradient = ResizeGradient,
     .traits = kAnyRank},
    {.signature = "ResizeBicubicGrad(grads: float32, original_image: T) -> (output: T) {T: "
                  "float32|float64, align_corners: bool = false, half_pixel_centers: bool = false}",
     .summary = "The gradient of ResizeBicubic's images.",
     .shape = ResizeGradShape,
     .lower = LowerResizeGrad,
     .prepare = PrepareResampleGrad<BicubicTaps>,
     .traits = kAnyRank},
    {.signature = "ResizeArea(images: T, size: int32) -> (resized_images: float32) {T: "
                  "floats|signed|uint8|uint16, align_corners: bool = false}",
     .summary = "Resizes images by averaging what each new pixel covers.",
     .shape = ResizeShape,
     .lower = LowerPixels,
     .prepare = PrepareResample<AreaTaps>,
     .traits = kAnyRank},
    {.signature = "ResizeNearestNeighbor(images: T, size: int32) -> (resized_images: T) {T: "
                  "floats|signed|uint8|uint16, align_corners: bool = false, half_pixel_centers: "
                  "bool = false}",
     .summary = "Resizes images by taking the nearest pixel.",
     .shape = ResizeShape,
     .expand = ExpandNearest,
     .gradient = NearestGradient,
     .traits = kAnyRank},
    {.signature =
         "ResizeNearestNeighborGrad(grads: T, size: int32) -> (output: T) {T: "
         "floats|int32|uint8|int8, align_corners: bool = false, half_pixel_centers: bool = false}",
     .summary = "The gradient of ResizeNearestNeighbor's images.",
     .shape = ResizeShape,
     .prepare = PrepareNearestGrad,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace

Shape ResizedShape(const Call& c, const Shape& size) {
  const Shape to = Unify(size, Shape::OfRank(2));
  const Shape from = c.ShapeOfRank(0, 4);
  for (const int64_t side : {from[1], from[2], to[0], to[1]}) {
    Require(side != 0 && side <= kLongestSide,
            "cannot resize images of shape {} to {}: a side must have 1 to {} pixels", from, to,
            kLongestSide);
  }
  return {from[0], to[0], to[1], from[3]};
}

void ResizeGradShape(Call& c) {
  const Shape original = c.ShapeOfRank(1, 4);
  c.out() = Unify(original, ResizedShape(c, original.Slice(1, 3)));
}

Value* SizeOf(Builder& b, Value* images) {
  return b("Slice", {b("Shape", {images}), b.Vector({1}), b.Vector({2})});
}

Lowered LowerPixels(Builder& b, const Call& c) {
  if (c.dtype(0) == DType::kFloat || c.dtype(0) == DType::kUint8) return {};
  Values inputs = c.inputs;
  inputs[0] = b.Cast(inputs[0], DType::kFloat);
  return b(c.op->name(), std::move(inputs), c.attrs);
}

Values ResizeGradient(Builder& b, const Call& c, const Values& gradients) {
  Values inputs = c.inputs;
  inputs[1] = std::exchange(inputs[0], gradients[0]);
  // Only the original's shape is used, so a dtype that the op refuses can go through float.
  const bool direct = c.dtype(0) == DType::kFloat;
  if (!direct) inputs[1] = b.Cast(inputs[1], DType::kFloat);
  Values result(c.inputs.size());
  result[0] = b(fmt::format("{}Grad", c.op->name()), std::move(inputs),
                c.attrs.With({{"T", DType::kFloat}}));
  if (!direct) result[0] = b.Cast(result[0], c.dtype(0));
  return result;
}

Lowered LowerResizeGrad(Builder& b, const Call& c) {
  if (c.dtype(1) == DType::kFloat) return {};
  return b.Cast(b(c.op->name(), {c.inputs[0], b.Cast(c.inputs[1], DType::kFloat)}, c.attrs),
                c.dtype(1));
}

}  // namespace runnel
