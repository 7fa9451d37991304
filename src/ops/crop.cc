// Cutting boxes out of images at a new size, and its gradients.
#include <cmath>

#include "kernels/resample.h"
#include "ops/family.h"
#include "ops/resize.h"

namespace runnel {
namespace {

// `first` is the input with the boxes; their images' indices come next.
int64_t BoxCount(const Call& c, int first) {
  if (c.shape(first).count() == 0 && c.shape(first + 1).count() == 0) return 0;
  return Unify(c.shape(first), {c.ShapeOfRank(first + 1, 1)[0], 4})[0];
}

// Where one box samples its image.
struct Crop {
  Crop(const Context& x, int first, int64_t i, const Shape& images, const Shape& crops)
      : image(x.in<int32_t>(first + 1)[i]) {
    if (image < 0 || image >= images[0])
      Fail(Code::kOutOfRange, "the box index {} is outside [0, {})", image, images[0]);
    const float* box = x.in<float>(first) + 4 * i;
    const bool nearest = x.call().String("method") == "nearest";
    rows = Blends(box[0], box[2], images[1], crops[1], nearest);
    columns = Blends(box[1], box[3], images[2], crops[2], nearest);
  }

  // `from` and `to` are fractions of the axis.
  static std::vector<Blend> Blends(float from, float to, int64_t length, int64_t count,
                                   bool nearest) {
    Require(std::isfinite(from) && std::isfinite(to), "a box has a corner that is not finite");
    const auto last = static_cast<float>(length - 1);
    const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
    std::vector<Blend> blends(count);
    for (int64_t i = 0; i < count; ++i) {
      const float position =
          count > 1 ? from * last + static_cast<float>(i) * step : 0.5F * (from + to) * last;
      if (position >= 0 && position <= last)
        blends[i] = Blend::At(nearest ? std::round(position) : position, length);
      blends[i].copies = nearest;
    }
    return blends;
  }

  // Calls visit(row, column, corners) for each pixel inside the image. The corners are offsets in
  // the images: top left, top right, bottom left, bottom right.
  void ForEachPixel(const Shape& images, const auto& visit) const {
    const auto at = [&](int64_t y, int64_t x) {
      return ((image * images[1] + y) * images[2] + x) * images[3];
    };
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      for (int64_t column = 0; column < std::ssize(columns); ++column) {
        const Blend& y = rows[row];
        const Blend& x = columns[column];
        if (y.low >= 0 && x.low >= 0)
          visit(row, column,
                std::array{at(y.low, x.low), at(y.low, x.high), at(y.high, x.low),
                           at(y.high, x.high)});
      }
    }
  }

  int64_t image;
  std::vector<Blend> rows, columns;
};

void CropShape(Call& c) {
  c.out() = ResizedShape(c, c.ValueAsShape(3));
  c.out()[0] = BoxCount(c, 1);
}

void RunCrop(Context& x) {
  const Shape& out = x.out().shape();
  const float outside = x.call().Float("extrapolation_value");
  ParallelFor(out[0], static_cast<double>(out.count()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Crop crop(x, 1, i, x.in(0).shape(), out);
      BlendImage(x.in(0), crop.image, crop.rows, crop.columns, outside,
                 x.out<float>() + i * out.Count(1, 4));
    }
  });
}

// Checks the gradients of the crops against their images and boxes.
void CheckCropGradients(const Call& c, const Shape& images, int first) {
  Unify(ResizedShape(c, images.Slice(1, 3)), {BoxCount(c, first), images[1], images[2], images[3]});
}

void GradImageShape(Call& c) {
  c.out() = Unify(c.ValueAsShape(3), Shape::OfRank(4));
  CheckCropGradients(c, c.out(), 1);
}

// Threads take whole images, so the sums keep their order.
void RunGradImage(Context& x) {
  const Shape& crops = x.in(0).shape();
  const Shape& images = x.out().shape();
  auto* out = x.out<float>();
  const double nanoseconds =
      static_cast<double>(crops.count()) + MemoryNanoseconds(x.out().bytes());
  ParallelFor(images[0], nanoseconds, [&](int64_t begin, int64_t end) {
    std::fill(out + begin * images.Count(1, 4), out + end * images.Count(1, 4), 0);
    for (int64_t i = 0; i < crops[0]; ++i) {
      const int64_t image = std::clamp<int64_t>(x.in<int32_t>(2)[i], 0, images[0] - 1);
      if (image < begin || image >= end) continue;
      const Crop crop(x, 1, i, images, crops);
      crop.ForEachPixel(images, [&](int64_t row, int64_t column, const auto& corners) {
        const float* gradient =
            x.in<float>(0) + ((i * crops[1] + row) * crops[2] + column) * crops[3];
        const float down = crop.rows[row].weight;
        const float across = crop.columns[column].weight;
        for (int k = 0; k < 4; ++k) {
          const float weight = (k / 2 == 1 ? down : 1 - down) * (k % 2 == 1 ? across : 1 - across);
          for (int64_t c = 0; weight != 0 && c < crops[3]; ++c)
            out[corners[k] + c] += weight * gradient[c];
        }
      });
    }
  });
}

void GradBoxesShape(Call& c) {
  CheckCropGradients(c, c.ShapeOfRank(1, 4), 2);
  c.out() = {BoxCount(c, 2), 4};
}

void RunGradBoxes(Context& x) {
  const Shape& crops = x.in(0).shape();
  const Shape& images = x.in(1).shape();
  const float* pixels = x.in<float>(1);
  ParallelFor(crops[0], 2 * static_cast<double>(crops.count()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      float box[4] = {};
      // A sample moves with both ends of the box, by how near it is to each.
      const auto share = [&](int axis, int64_t sample, float slope) {
        const float far = crops[axis] > 1
                              ? static_cast<float>(sample) / static_cast<float>(crops[axis] - 1)
                              : 0.5F;
        box[axis - 1] += slope * static_cast<float>(images[axis] - 1) * (1 - far);
        box[axis + 1] += slope * static_cast<float>(images[axis] - 1) * far;
      };
      const Crop crop(x, 2, i, images, crops);
      crop.ForEachPixel(images, [&](int64_t row, int64_t column, const auto& corners) {
        const float* gradient =
            x.in<float>(0) + ((i * crops[1] + row) * crops[2] + column) * crops[3];
        float dots[4] = {};
        for (int64_t c = 0; c < crops[3]; ++c) {
          for (int k = 0; k < 4; ++k) dots[k] += gradient[c] * pixels[corners[k] + c];
        }
        const auto mix = [](float a, float b, float weight) { return a + (b - a) * weight; };
        share(1, row, mix(dots[2] - dots[0], dots[3] - dots[1], crop.columns[column].weight));
        share(2, column, mix(dots[1] - dots[0], dots[3] - dots[2], crop.rows[row].weight));
      });
      std::ranges::copy(box, x.out<float>() + 4 * i);
    }
  });
}

Values CropGradient(Builder& b, const Call& c, const Values& gradients) {
  const Values& in = c.inputs;
  Value* images = nullptr;
  if (IsFloating(c.dtype(0)) || c.dtype(0) == DType::kHalf) {
    images = b("CropAndResizeGradImage", {gradients[0], in[1], in[2], b("Shape", {in[0]})},
               {{"T", c.dtype(0)}, {"method", c.String("method")}});
  }
  return {images, b("CropAndResizeGradBoxes", {gradients[0], in[0], in[1], in[2]}), nullptr,
          nullptr};
}

constexpr Op kOps[] = {
    {.signature = "CropAndResize(image: T, boxes: float32, box_ind: int32, crop_size: int32) -> "
                  "(crops: float32) {T: signed|float32|float64|uint8|uint16|float16, method: "
                  "'bilinear'|'nearest' = 'bilinear', extrapolation_value: float = 0}",
     .summary = "Cuts boxes out of images, and resizes them all to one size.",
     .shape = CropShape,
     .lower = LowerPixels,
     .run = RunCrop,
     .gradient = CropGradient,
     .traits = kAnyRank},
    {.signature = "CropAndResizeGradImage(grads: float32, boxes: float32, box_ind: int32, "
                  "image_size: int32) -> (output: T) {T: float32|float64|float16, method: "
                  "'bilinear'|'nearest' = 'bilinear'}",
     .summary = "The gradient of CropAndResize's images.",
     .shape = GradImageShape,
     .lower = [](Builder& b, const Call& c) -> Lowered {
       if (c.out_dtype() == DType::kFloat) return {};
       return b.Cast(b(c.op->name(), c.inputs, c.attrs.With({{"T", DType::kFloat}})),
                     c.out_dtype());
     },
     .run = RunGradImage,
     .traits = kAnyRank},
    {.signature = "CropAndResizeGradBoxes(grads: float32, image: T, boxes: float32, box_ind: "
                  "int32) -> (output: float32) {T: signed|float32|float64|uint8|uint16|float16, "
                  "method: 'bilinear' = 'bilinear'}",
     .summary = "The gradient of CropAndResize's boxes.",
     .shape = GradBoxesShape,
     .lower = [](Builder& b, const Call& c) -> Lowered {
       if (c.dtype(1) == DType::kFloat) return {};
       return b(c.op->name(),
                {c.inputs[0], b.Cast(c.inputs[1], DType::kFloat), c.inputs[2], c.inputs[3]});
     },
     .run = RunGradBoxes,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
