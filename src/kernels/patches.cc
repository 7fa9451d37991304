#include "kernels/patches.h"

#include <algorithm>

#include "core/thread_pool.h"

namespace runnel {

Patches::Patches(const Window& window) : window_(window) {
  const auto length = [&](const WindowAxis& axis) {
    return window.Pads() ? axis.Reach() : axis.input;
  };
  padded_ = StridedView::Dense(
      {window.batch, length(window.z), length(window.y), length(window.x), window.channels});
}

StridedView Patches::Pixels() const {
  const auto& [batch, z, y, x, channels] = window_;
  const Ints& s = padded_.strides;
  return {0,
          {batch, z.output, y.output, x.output},
          {s[0], s[1] * z.stride, s[2] * y.stride, s[3] * x.stride}};
}

StridedView Patches::Taps() const {
  const auto& [batch, z, y, x, channels] = window_;
  const Ints& s = padded_.strides;
  return {0,
          {z.size, y.size, x.size, channels},
          {s[1] * z.dilation, s[2] * y.dilation, s[3] * x.dilation, 1}};
}

template <class T>
const T* Patches::Pad(const T* input, T* room) const {
  if (!window_.Pads()) return input;
  const Window& w = window_;
  const Ints& dims = padded_.dims;
  const int64_t line = padded_.strides[2];
  const int64_t lead = std::min(line, w.x.before * w.channels);
  const int64_t copied = std::min(line - lead, w.x.input * w.channels);
  ParallelFor(dims[0] * dims[1] * dims[2], MemoryNanoseconds(2 * padded_.count() * sizeof(T)),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) {
                  const int64_t y = i % dims[2] - w.y.before;
                  const int64_t z = i / dims[2] % dims[1] - w.z.before;
                  const int64_t image = i / dims[2] / dims[1];
                  T* const start = room + i * line;
                  T* to = start;
                  if (y >= 0 && y < w.y.input && z >= 0 && z < w.z.input) {
                    const T* from =
                        input + ((image * w.z.input + z) * w.y.input + y) * w.x.input * w.channels;
                    to = std::copy_n(from, copied, std::fill_n(to, lead, T{0}));
                  }
                  std::fill(to, start + line, T{0});
                }
              });
  return room;
}

template const float* Patches::Pad(const float*, float*) const;
template const double* Patches::Pad(const double*, double*) const;

}  // namespace runnel
