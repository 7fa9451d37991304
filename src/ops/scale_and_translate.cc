// Resizing by a choice of filters, which widen to avoid aliasing when an image shrinks.
#include <cmath>
#include <numbers>

#include "format/letter_case.h"
#include "kernels/resample.h"
#include "ops/family.h"
#include "ops/resize.h"

namespace runnel {
namespace {

struct Filter {
  std::string_view name;
  float radius;
  float (*weight)(float distance);  // Within the radius.
};

template <int kRadius>
float Lanczos(float x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  return x <= 1e-3
             ? 1
             : kRadius * std::sin(kPi * x) * std::sin(kPi * x / kRadius) / (kPi * kPi * x * x);
}

float Keys(float x) {
  return x < 1 ? (1.5F * x - 2.5F) * x * x + 1 : ((2.5F - 0.5F * x) * x - 4) * x + 2;
}

float Mitchell(float x) {
  return x < 1 ? (7.0F / 6 * x - 2) * x * x + 8.0F / 9
               : ((2 - 7.0F / 18 * x) * x - 10.0F / 3) * x + 16.0F / 9;
}

constexpr Filter kFilters[] = {
    {"lanczos1", 1, Lanczos<1>},
    {"lanczos3", 3, Lanczos<3>},
    {"lanczos5", 5, Lanczos<5>},
    {"gaussian", 1.5,
     [](float x) { return x < 1.5 ? static_cast<float>(std::exp(-x * x * 2.0)) : 0; }},
    {"box", 1, [](float x) { return x < 0.5    ? 1
                                    : x == 0.5 ? 0.5F
                                               : 0; }},
    {"triangle", 1, [](float x) { return 1 - x; }},
    {"keyscubic", 2, Keys},
    {"mitchellcubic", 2, Mitchell},
};

const Filter& FilterOf(const Call& c) {
  const std::string name = Lowercase(c.String("kernel_type"));
  const Filter* filter = std::ranges::find(kFilters, name, &Filter::name);
  Require(filter != std::end(kFilters), "'{}' is not a kernel_type", name);
  return *filter;
}

void CheckPlacement(const Call& c) {
  FilterOf(c);
  for (const int i : {2, 3}) {
    Unify(c.shape(i), {2});
    c.value(i);
  }
}

Taps FilterTaps(const Call& c, int axis, int64_t from, int64_t to) {
  const Filter& filter = FilterOf(c);
  const float scale = c.value(2)->data<float>()[axis - 1];
  Require(scale > 0, "a scale must be positive, not {}", scale);
  const float step = 1 / scale;
  const float offset = -step * c.value(3)->data<float>()[axis - 1];
  const float width = c.Bool("antialias") ? std::max(step, 1.0F) : 1;
  const auto within = [&](float index) {
    return static_cast<int64_t>(std::fmin(std::fmax(index, 0.0F), static_cast<float>(from - 1)));
  };
  Taps taps;
  for (int64_t i = 0; i < to; ++i) {
    const float centre = (static_cast<float>(i) + 0.5F) * step + offset;
    if (centre >= 0 && centre <= static_cast<float>(from)) {
      const int64_t last = within(std::floor(centre + filter.radius * width - 0.5F));
      for (int64_t source = within(std::ceil(centre - filter.radius * width - 0.5F));
           source <= last; ++source) {
        const float distance = std::abs((static_cast<float>(source) + 0.5F - centre) * (1 / width));
        if (distance <= filter.radius) taps.Add(source, filter.weight(distance));
      }
    }
    taps.EndOutput(true);
  }
  return taps;
}

template <bool kBackward>
Kernel PrepareFilter(const Call& c) {
  const auto taps = [&](int axis) {
    const int64_t in = c.shape(0)[axis];
    const int64_t out = c.out()[axis];
    return kBackward ? FilterTaps(c, axis, out, in).Transposed(out) : FilterTaps(c, axis, in, out);
  };
  return [rows = taps(1), columns = taps(2)](Context& x) {
    Resample(x.in(0), rows, columns, 1, x.out());
  };
}

constexpr Op kOps[] = {
    {.signature = "ScaleAndTranslate(images: T, size: int32, scale: float32, translation: float32) "
                  "-> (resized_images: float32) {T: floats|signed|uint8|uint16, kernel_type: "
                  "string = 'lanczos3', antialias: bool = true}",
     .summary = "Scales and shifts images through a filter; what is left uncovered is zero.",
     .shape =
         [](Call& c) {
           CheckPlacement(c);
           c.out() = ResizedShape(c, c.ValueAsShape(1));
         },
     .lower = LowerPixels,
     .prepare = PrepareFilter<false>,
     .gradient = ResizeGradient,
     .traits = kAnyRank},
    {.signature =
         "ScaleAndTranslateGrad(grads: T, original_image: T, scale: float32, translation: float32) "
         "-> (output: T) {T: float32, kernel_type: string = 'lanczos3', antialias: bool = true}",
     .summary = "The gradient of ScaleAndTranslate's images.",
     .shape =
         [](Call& c) {
           CheckPlacement(c);
           ResizeGradShape(c);
         },
     .prepare = PrepareFilter<true>,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
