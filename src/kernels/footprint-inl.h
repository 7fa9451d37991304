// Included once for each instruction set, hence the toggled guard.
#include "kernels/window.h"

#if defined(RUNNEL_KERNELS_FOOTPRINT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUNNEL_KERNELS_FOOTPRINT_INL_H
#undef RUNNEL_KERNELS_FOOTPRINT_INL_H
#else
#define RUNNEL_KERNELS_FOOTPRINT_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// The inputs under the windows of one line of the output. Padding is left out.
class Footprint {
 public:
  HWY_INLINE Footprint(const Window& w, int64_t line)
      : w_(w), z_(Clip(w.z, line / w.y.output % w.z.output)), y_(Clip(w.y, line % w.y.output)) {
    const int64_t image = line / w.y.output / w.z.output;
    line_start_ = ((image * w.z.input + z_.input) * w.y.input + y_.input) * w.x.input;
  }

  HWY_INLINE void MoveTo(int64_t x) { x_ = Clip(w_.x, x); }
  int64_t count() const { return z_.count * y_.count * x_.count; }

  // Calls visit(offset in the input, number of the tap) for each pixel, in row-major order.
  template <class Visit>
  HWY_INLINE void ForEach(const Visit& visit) const {
    const int64_t step = w_.x.dilation * w_.channels;
    for (int64_t z = 0; z < z_.count; ++z) {
      for (int64_t y = 0; y < y_.count; ++y) {
        const int64_t line = z * w_.z.dilation * w_.y.input + y * w_.y.dilation;
        const int64_t at = (line_start_ + line * w_.x.input + x_.input) * w_.channels;
        const int64_t tap = ((z_.tap + z) * w_.y.size + y_.tap + y) * w_.x.size + x_.tap;
        for (int64_t x = 0; x < x_.count; ++x) visit(at + x * step, tap + x);
      }
    }
  }

 private:
  // The first tap that falls on the input, where it falls, and how many do.
  struct Span {
    int64_t tap, input, count;
  };

  static HWY_INLINE Span Clip(const WindowAxis& axis, int64_t output) {
    const int64_t start = axis.Start(output);
    const int64_t first = start < 0 ? CeilDiv(-start, axis.dilation) : 0;
    const bool inside = start + (axis.size - 1) * axis.dilation < axis.input;
    const int64_t end = inside ? axis.size : CeilDiv(axis.input - start, axis.dilation);
    return {first, start + first * axis.dilation, HWY_MAX(0, end - first)};
  }

  const Window w_;
  Span z_, y_, x_ = {};
  int64_t line_start_ = 0;
};

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
