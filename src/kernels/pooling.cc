#include "kernels/pooling.h"

#include <algorithm>
#include <limits>

#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pooling.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// The inputs under the windows of one line of the output.
class Footprint {
 public:
  Footprint(const Window& w, int64_t line) : w_(w) {
    const int64_t image = line / w.y.output / w.z.output;
    const int64_t z = Clip(w.z, line / w.y.output % w.z.output, planes_);
    const int64_t y = Clip(w.y, line % w.y.output, rows_);
    line_start_ = ((image * w.z.input + z) * w.y.input + y) * w.x.input;
  }

  HWY_INLINE void MoveTo(int64_t x) {
    start_ = (line_start_ + Clip(w_.x, x, columns_)) * w_.channels;
  }
  int64_t count() const { return planes_ * rows_ * columns_; }

  // Calls visit(offset) for each pixel, in row-major order.
  template <class Visit>
  HWY_INLINE void ForEach(const Visit& visit) const {
    for (int64_t z = 0; z < planes_; ++z) {
      for (int64_t y = 0; y < rows_; ++y) {
        const int64_t row = start_ + (z * w_.y.input + y) * w_.x.input * w_.channels;
        for (int64_t x = 0; x < columns_; ++x) visit(row + x * w_.channels);
      }
    }
  }

 private:
  static HWY_INLINE int64_t Clip(const WindowAxis& axis, int64_t output, int64_t& length) {
    const int64_t first = HWY_MAX(0, axis.Start(output));
    length = HWY_MAX(0, HWY_MIN(axis.input, axis.Start(output) + axis.size) - first);
    return first;
  }

  const Window w_;
  int64_t line_start_ = 0, start_ = 0, planes_ = 0, rows_ = 0, columns_ = 0;
};

template <class T>
HWY_INLINE Vec<T> WindowMax(const Footprint& footprint, const T* input, int64_t lanes) {
  Vec<T> best = Splat<T>(std::numeric_limits<T>::lowest());
  footprint.ForEach([&](int64_t at)
                        RUNNEL_LAMBDA { best = MaxOrNaN(LoadFirst(input + at, lanes), best); });
  return best;
}

template <class T>
void PoolLine(Pooling kind, const Window& w, const T* input, T* out, int64_t line) {
  Footprint footprint(w, line);
  out += line * w.x.output * w.channels;
  for (int64_t x = 0; x < w.x.output; ++x, out += w.channels) {
    footprint.MoveTo(x);
    for (int64_t c = 0; c < w.channels; c += kLanes<T>) {
      const int64_t lanes = w.channels - c;
      if (kind == Pooling::kMax) {
        StoreFirst(WindowMax(footprint, input + c, lanes), out + c, lanes);
      } else {
        Vec<T> sum = Splat<T>(0);
        footprint.ForEach([&](int64_t at)
                              RUNNEL_LAMBDA { sum += LoadFirst(input + at + c, lanes); });
        StoreFirst(sum / Splat<T>(static_cast<double>(footprint.count())), out + c, lanes);
      }
    }
  }
}

template <class T>
void RouteLine(const Window& w, const T* input, const T* gradient, T* out, int64_t line) {
  Footprint footprint(w, line);
  gradient += line * w.x.output * w.channels;
  for (int64_t x = 0; x < w.x.output; ++x, gradient += w.channels) {
    footprint.MoveTo(x);
    for (int64_t c = 0; c < w.channels; c += kLanes<T>) {
      const int64_t lanes = w.channels - c;
      const Vec<T> best = WindowMax(footprint, input + c, lanes);
      Vec<T> unsent = LoadFirst(gradient + c, lanes);
      footprint.ForEach([&](int64_t at) RUNNEL_LAMBDA {
        const auto wins = hn::Eq(LoadFirst(input + at + c, lanes), best);
        StoreFirst(LoadFirst(out + at + c, lanes) + hn::IfThenElseZero(wins, unsent), out + at + c,
                   lanes);
        unsent = hn::IfThenZeroElse(wins, unsent);
      });
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {
namespace {

double PoolNanoseconds(const Window& w) {
  return static_cast<double>(w.output_pixels() * CeilDiv(w.channels, 16)) *
         static_cast<double>(w.taps() + 2);
}

}  // namespace

template <class T>
void Pool(Pooling kind, const Window& w, const T* input, T* out) {
  const auto pool_line = RUNNEL_DISPATCH(PoolLine<T>);
  ParallelFor(w.batch * w.z.output * w.y.output, PoolNanoseconds(w),
              [&](int64_t begin, int64_t end) {
                for (int64_t line = begin; line < end; ++line) pool_line(kind, w, input, out, line);
              });
}

template <class T>
void MaxPoolGradient(const Window& w, const T* input, const T* gradient, T* out) {
  const auto route_line = RUNNEL_DISPATCH(RouteLine<T>);
  const int64_t lines = w.z.output * w.y.output;
  const int64_t image_size = w.z.input * w.y.input * w.x.input * w.channels;
  // Windows may overlap, so one thread takes a whole image.
  ParallelFor(w.batch, 3 * PoolNanoseconds(w), [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(out + image * image_size, image_size, T{0});
      for (int64_t line = 0; line < lines; ++line)
        route_line(w, input, gradient, out, image * lines + line);
    }
  });
}

template void Pool(Pooling, const Window&, const float*, float*);
template void Pool(Pooling, const Window&, const double*, double*);
template void MaxPoolGradient(const Window&, const float*, const float*, float*);
template void MaxPoolGradient(const Window&, const double*, const double*, double*);

}  // namespace runnel
#endif
