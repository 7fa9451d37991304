// Projective transforms of images: rotations, shears, zooms and perspective.
#include <cmath>

#include "core/truncate.h"
#include "ops/family.h"
#include "ops/resize.h"

namespace runnel {
namespace {

// What lies past the edge. In the order of kEdgeNames.
enum class Edge : uint8_t { kConstant, kNearest, kReflect, kWrap };
constexpr std::string_view kEdgeNames[] = {"CONSTANT", "NEAREST", "REFLECT", "WRAP"};

Edge EdgeOf(const Call& c) {
  const auto* name = std::ranges::find(kEdgeNames, c.String("fill_mode"));
  Require(name != std::end(kEdgeNames), "'{}' is not a fill_mode", c.String("fill_mode"));
  return static_cast<Edge>(name - kEdgeNames);
}

float BringInside(Edge edge, float x, float length) {
  if (edge == Edge::kConstant || (x >= 0 && x <= length - 1)) return x;
  if (length <= 1) return 0;
  if (edge == Edge::kReflect) {
    x -= 2 * length * std::trunc(x / (2 * length));
    x = x < -length ? x + 2 * length : x < 0 ? -x - 1 : x >= length ? 2 * length - x - 1 : x;
  } else if (edge == Edge::kWrap) {  // TensorFlow counts the turns by one pixel less.
    x -= length * (std::trunc(x / (length - 1)) - (x < 0 ? 1.0F : 0));
  }
  return std::clamp(x, 0.0F, length - 1);
}

void WarpShape(Call& c) {
  const std::string& interpolation = c.String("interpolation");
  Require(interpolation == "NEAREST" || interpolation == "BILINEAR", "'{}' is not an interpolation",
          interpolation);
  EdgeOf(c);
  const Shape images = c.ShapeOfRank(0, 4);
  const int64_t transforms = Unify(c.shape(1), {kUnknownDim, 8})[0];
  if (transforms != 1) Unify({transforms}, {images[0]});
  const Shape size = Unify(c.ValueAsShape(2), Shape::OfRank(2));
  Require(size.count() != 0, "the output_shape must be positive, not {}", size);
  c.ShapeOfRank(3, 0);
  c.out() = {images[0], size[0], size[1], images[3]};
}

// `outside` is a pixel of the fill value.
template <class T>
void WarpLine(const Context& x, int64_t line, Edge edge, bool nearest, const T* outside) {
  const Shape& in = x.in(0).shape();
  const int64_t columns = x.out().dim(2);
  const int64_t channels = in[3];
  const int64_t image = line / x.out().dim(1);
  const int64_t stride = in[2] * channels;
  const T* pixels = x.in<T>(0) + image * in[1] * stride;
  const float* m = x.in<float>(1) + (x.in(1).dim(0) == 1 ? 0 : 8 * image);
  const auto height = static_cast<float>(in[1]);
  const auto width = static_cast<float>(in[2]);
  const auto pixel = [&](float v, float u) {
    const bool inside = v >= 0 && v < height && u >= 0 && u < width;
    return inside ? pixels + static_cast<int64_t>(v) * stride + static_cast<int64_t>(u) * channels
                  : outside;
  };
  const auto row = static_cast<float>(line % x.out().dim(1));
  T* out = x.out<T>() + line * columns * channels;
  for (int64_t i = 0; i < columns; ++i, out += channels) {
    const auto column = static_cast<float>(i);
    const float depth = m[6] * column + m[7] * row + 1;
    const float u = BringInside(edge, (m[0] * column + m[1] * row + m[2]) / depth, width);
    const float v = BringInside(edge, (m[3] * column + m[4] * row + m[5]) / depth, height);
    if (nearest || depth == 0) {
      const T* from = depth == 0 ? outside : pixel(std::round(v), std::round(u));
      std::copy_n(from, channels, out);
      continue;
    }
    const float top = std::floor(v);
    const float left = std::floor(u);
    const T* corners[] = {pixel(top, left), pixel(top, left + 1), pixel(top + 1, left),
                          pixel(top + 1, left + 1)};
    for (int64_t c = 0; c < channels; ++c) {
      const auto across = [&](int k) {
        return (left + 1 - u) * static_cast<float>(corners[k][c]) +
               (u - left) * static_cast<float>(corners[k + 1][c]);
      };
      out[c] = Truncate<T>((top + 1 - v) * across(0) + (v - top) * across(2));
    }
  }
}

Kernel PrepareWarp(const Call& c) {
  return Dispatch(Floats::With<uint8_t, int32_t, int64_t>{}, c.dtype(0), [&]<class T>() -> Kernel {
    return [edge = EdgeOf(c), nearest = c.String("interpolation") == "NEAREST"](Context& x) {
      const Shape& out = x.out().shape();
      T* outside = x.scratch().Get<T>(out[3]);
      std::fill_n(outside, out[3], Truncate<T>(*x.in<float>(3)));
      ParallelFor(out[0] * out[1], 3 * static_cast<double>(out.count()),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t line = begin; line < end; ++line)
                      WarpLine(x, line, edge, nearest, outside);
                  });
    };
  });
}

// As in TensorFlow, the gradient is warped back by the inverse transform.
Values WarpGradient(Builder& b, const Call& c, const Values& gradients) {
  Value* transforms = c.inputs[1];
  Value* paddings = b.Reshape(b.Vector({0, 0, 0, 1}), {2, 2});
  Value* matrices = b("PadV2", {transforms, paddings, b.Scalar(transforms, 1)});
  Value* inverses = b.Reshape(b("MatrixInverse", {b.Reshape(matrices, {-1, 3, 3})}), {-1, 9});
  const auto columns = [&](int64_t first, int64_t count) {
    return b("Slice", {inverses, b.Vector({0, first}), b.Vector({-1, count})});
  };
  Value* back = b("RealDiv", {columns(0, 8), columns(8, 1)});
  return {b(c.op->name(), {gradients[0], back, SizeOf(b, c.inputs[0]), b.Scalar(transforms, 0)},
            c.attrs),
          nullptr, nullptr, nullptr};
}

constexpr Op kOps[] = {
    {.signature = "ImageProjectiveTransformV3(images: dtype, transforms: float32, output_shape: "
                  "int32, fill_value: float32) -> (transformed_images: dtype) {dtype: "
                  "floats|indices|uint8, interpolation: string, fill_mode: string = 'CONSTANT'}",
     .summary = "Warps images by 3x3 matrices that take output positions to input ones.",
     .shape = WarpShape,
     .prepare = PrepareWarp,
     .gradient = WarpGradient,
     .traits = kAnyRank | kWidensHalves},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
