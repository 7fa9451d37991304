#include "kernels/window_maxima.h"

#include <algorithm>
#include <limits>

#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/window_maxima.cc"
#include <hwy/foreach_target.h>

#include "kernels/footprint-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

template <bool kAdds, class T>
HWY_INLINE void Challenge(const T* HWY_RESTRICT input, const T* HWY_RESTRICT filter,
                          int64_t position, T* HWY_RESTRICT best, int64_t* HWY_RESTRICT where,
                          int64_t channels) {
  for (int64_t c = 0; c < channels; ++c) {
    const T value = kAdds ? static_cast<T>(input[c] + filter[c]) : input[c];
    const T old = best[c];
    const int64_t wins = -static_cast<int64_t>(value > old);
    best[c] = value > old ? value : old;
    where[c] = ((position + c) & wins) | (where[c] & ~wins);
  }
}

template <class T>
void FindInLine(const Window& w, Within within, const T* input, const T* filter, T* best,
                int64_t* where, int64_t line) {
  const int64_t channels = w.channels;
  const int64_t image = within == Within::kImage ? line / w.y.output / w.z.output : 0;
  const int64_t origin = image * w.z.input * w.y.input * w.x.input * channels;
  Footprint footprint(w, line);
  for (int64_t x = 0; x < w.x.output; ++x, best += channels, where += channels) {
    footprint.MoveTo(x);
    std::fill_n(best, channels, std::numeric_limits<T>::lowest());
    if (footprint.count() == 0) std::fill_n(where, channels, -1);
    const auto search = [&](int64_t left, int64_t count, T* values,
                            int64_t* positions) RUNNEL_LAMBDA {
      bool first = true;
      footprint.ForEach([&](int64_t at, int64_t tap) RUNNEL_LAMBDA {
        const T* from = input + at + left;
        const int64_t position = (within == Within::kFilter ? tap * channels : at - origin) + left;
        for (int64_t c = 0; first && c < count; ++c) positions[c] = position + c;
        if (filter) {
          Challenge<true>(from, filter + tap * channels + left, position, values, positions, count);
        } else if (first) {
          std::copy_n(from, count, values);
        } else {
          Challenge<false>(from, filter, position, values, positions, count);
        }
        first = false;
      });
    };
    if (channels >= 4) {
      search(0, channels, best, where);
      continue;
    }
    // Too few for a vector, so each is searched in registers.
    for (int64_t c = 0; c < channels; ++c) {
      T value = std::numeric_limits<T>::lowest();
      int64_t position = -1;
      search(c, 1, &value, &position);
      best[c] = value;
      where[c] = position;
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

void FindWindowMaxima(const Window& w, Within within, DType dtype, const void* input,
                      const void* filter, void* maxima, int64_t* positions) {
  const int64_t length = w.x.output * w.channels;
  const double nanoseconds = 0.2 * static_cast<double>(w.output_pixels() * (w.channels + 8)) *
                             static_cast<double>(w.taps());
  ParallelFor(w.batch * w.z.output * w.y.output, nanoseconds, [&](int64_t begin, int64_t end) {
    Dispatch(Reals{}, dtype, [&]<class T> {
      const auto find = RUNNEL_DISPATCH(FindInLine<T>);
      for (int64_t line = begin; line < end; ++line) {
        find(w, within, static_cast<const T*>(input), static_cast<const T*>(filter),
             static_cast<T*>(maxima) + line * length, positions + line * length, line);
      }
    });
  });
}

}  // namespace runnel
#endif
