// Ops that resample images. Positions are computed in float, as in TensorFlow, so that the same
// pixels are chosen.
#include <cmath>

#include "kernels/strided_copy.h"
#include "ops/family.h"

namespace runnel {
namespace {

// An output position as a blend of two input positions. `low` is negative outside the image.
struct Blend {
  int64_t low, high;
  float weight;
};

Blend Between(float position, int64_t length) {
  const float floor = std::floor(position);
  const auto within = [&](float index) {
    return std::clamp<int64_t>(static_cast<int64_t>(index), 0, length - 1);
  };
  return {within(floor), within(std::ceil(position)), position - floor};
}

Shape PositiveSize(const Call& c, int input) {
  const Shape size = Unify(c.ValueAsShape(input), Shape::OfRank(2));
  const Shape image = c.ShapeOfRank(0, 4);
  Require(size.count() != 0 && image.Count(1, 3) != 0, "cannot resize images of shape {} to {}",
          image, size);
  return size;
}

void ResizeShape(Call& c) {
  Require(!(c.Bool("align_corners") && c.Bool("half_pixel_centers")),
          "align_corners and half_pixel_centers exclude each other");
  const Shape size = PositiveSize(c, 1);
  const Shape image = c.ShapeOfRank(0, 4);
  c.out() = {image[0], size[0], size[1], image[3]};
}

float Scale(const Call& c, int axis) {
  const int64_t corners = c.Bool("align_corners") && c.out()[axis] > 1;
  return static_cast<float>(c.shape(0)[axis] - corners) /
         static_cast<float>(c.out()[axis] - corners);
}

// One line of the output.
template <class T>
void BlendLine(const T* image, const Shape& shape, const Blend& y, std::span<const Blend> columns,
               float outside, float* out) {
  const int64_t channels = shape[3];
  for (const Blend& x : columns) {
    if (y.low < 0 || x.low < 0) {
      out = std::fill_n(out, channels, outside);
      continue;
    }
    const T* top = image + y.low * shape[2] * channels;
    const T* bottom = image + y.high * shape[2] * channels;
    const auto across = [&](const T* line, int64_t c) {
      const auto left = static_cast<float>(line[x.low * channels + c]);
      return left + (static_cast<float>(line[x.high * channels + c]) - left) * x.weight;
    };
    for (int64_t c = 0; c < channels; ++c)
      *out++ = across(top, c) + (across(bottom, c) - across(top, c)) * y.weight;
  }
}

using Pixels = Types<float, uint8_t, double, int32_t, int64_t, int8_t, int16_t, uint16_t>;

Kernel PrepareBilinear(const Call& c) {
  const auto blends = [&](int axis) {
    const float scale = Scale(c, axis);
    const float shift = c.Bool("half_pixel_centers") ? 0.5F : 0;
    std::vector<Blend> all(c.out()[axis]);
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = Between((static_cast<float>(i) + shift) * scale - shift, c.shape(0)[axis]);
    return all;
  };
  return Dispatch(Pixels{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [rows = blends(1), columns = blends(2)](Context& x) {
      const Shape& in = x.in(0).shape();
      const int64_t height = std::ssize(rows);
      ParallelFor(in[0] * height, static_cast<double>(x.out().count()),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t i = begin; i < end; ++i) {
                      BlendLine(x.in<T>(0) + i / height * in.Count(1, 4), in, rows[i % height],
                                columns, 0, x.out<float>() + i * std::ssize(columns) * in[3]);
                    }
                  });
    };
  });
}

Lowered ExpandNearest(Builder& b, const Call& c) {
  Value* x = c.inputs[0];
  for (const int axis : {2, 1}) {
    const float scale = Scale(c, axis);
    const float shift = c.Bool("half_pixel_centers") ? 0.5F : 0;
    const bool rounds = c.Bool("align_corners");
    Ints sources(c.out()[axis]);
    for (size_t i = 0; i < sources.size(); ++i) {
      const float position = (static_cast<float>(i) + shift) * scale;
      sources[i] = std::min(static_cast<int64_t>(rounds ? std::round(position) : position),
                            c.shape(0)[axis] - 1);
    }
    x = b("GatherV2", {x, b.Vector(sources), b.Int32(axis)});
  }
  return x;
}

void CropShape(Call& c) {
  Require(c.String("method") == "bilinear" || c.String("method") == "nearest",
          "'{}' is not a method", c.String("method"));
  const Shape size = PositiveSize(c, 3);
  const bool none = c.shape(1).count() == 0 && c.shape(2).count() == 0;
  const int64_t boxes = none ? 0 : Unify(c.shape(1), {c.ShapeOfRank(2, 1)[0], 4})[0];
  c.out() = {boxes, size[0], size[1], c.ShapeOfRank(0, 4)[3]};
}

// `from` and `to` are fractions of the axis.
std::vector<Blend> CropBlends(float from, float to, int64_t length, int64_t count, bool nearest) {
  Require(std::isfinite(from) && std::isfinite(to), "a box has a corner that is not finite");
  const auto last = static_cast<float>(length - 1);
  const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
  std::vector<Blend> blends(count, {-1, -1, 0});
  for (int64_t i = 0; i < count; ++i) {
    const float position =
        count > 1 ? from * last + static_cast<float>(i) * step : 0.5F * (from + to) * last;
    if (position >= 0 && position <= last)
      blends[i] = Between(nearest ? std::round(position) : position, length);
  }
  return blends;
}

void RunCrop(Context& x) {
  const Shape& in = x.in(0).shape();
  const Shape& out = x.out().shape();
  const bool nearest = x.call().String("method") == "nearest";
  const float outside = x.call().Float("extrapolation_value");
  ParallelFor(out[0], static_cast<double>(out.count()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int32_t image = x.in<int32_t>(2)[i];
      if (image < 0 || image >= in[0])
        Fail(Code::kOutOfRange, "the box index {} is outside [0, {})", image, in[0]);
      const float* box = x.in<float>(1) + 4 * i;
      const std::vector<Blend> columns = CropBlends(box[1], box[3], in[2], out[2], nearest);
      for (int64_t line = i * out[1];
           const Blend& y : CropBlends(box[0], box[2], in[1], out[1], nearest)) {
        Dispatch(Pixels{}, x.in(0).dtype(), [&]<class T> {
          BlendLine(x.in<T>(0) + image * in.Count(1, 4), in, y, columns, outside,
                    x.out<float>() + line++ * out[2] * out[3]);
        });
      }
    }
  });
}

constexpr Op kOps[] = {
    {.signature = "ResizeBilinear(images: T, size: int32) -> (resized_images: float32) {T: "
                  "floats|signed|uint8|uint16, align_corners: bool = false, half_pixel_centers: "
                  "bool = false}",
     .summary = "Resizes images by blending the four nearest pixels.",
     .shape = ResizeShape,
     .prepare = PrepareBilinear,
     .traits = kAnyRank},
    {.signature = "ResizeNearestNeighbor(images: T, size: int32) -> (resized_images: T) {T: "
                  "floats|signed|uint8|uint16, align_corners: bool = false, half_pixel_centers: "
                  "bool = false}",
     .summary = "Resizes images by taking the nearest pixel.",
     .shape = ResizeShape,
     .expand = ExpandNearest,
     .traits = kAnyRank},
    {.signature = "CropAndResize(image: T, boxes: float32, box_ind: int32, crop_size: int32) -> "
                  "(crops: float32) {T: signed|float32|float64|uint8|uint16|float16, method: "
                  "'bilinear'|'nearest' = 'bilinear', extrapolation_value: float = 0}",
     .summary = "Cuts boxes out of images, and resizes them all to one size.",
     .shape = CropShape,
     .run = RunCrop,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
