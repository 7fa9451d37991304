// A pixel seldom fills more than four lanes, and wider instruction sets would fuse products with
// sums, so this file is compiled for the baseline alone.
#include "kernels/resample.h"

#include <hwy/highway.h>

#include <cmath>
#include <numeric>

#include "core/thread_pool.h"

namespace runnel {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Sources = Types<float, uint8_t>;
using Quad = hn::Vec128<float>;
constexpr hn::Full128<float> kQuad;

// Four channels, or those there are before `end`.
template <class T>
HWY_INLINE Quad LoadQuad(const T* from, const T* end) {
  T last[4] = {};
  if (end - from < 4) [[unlikely]] {
    std::copy(from, end, last);
    from = last;
  }
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(kQuad, from);
  } else {
    return hn::ConvertTo(kQuad,
                         hn::PromoteTo(hn::Full128<int32_t>(), hn::LoadU(hn::Full32<T>(), from)));
  }
}

// `out` has room for three more.
template <class T>
void BlendColumns(const T* line, const T* end, int64_t channels, std::span<const Blend> columns,
                  float* out) {
  for (const Blend& x : columns) {
    const T* left = line + std::max<int64_t>(x.low, 0) * channels;
    const T* right = line + std::max<int64_t>(x.high, 0) * channels;
    const Quad weight = hn::Set(kQuad, x.weight);
    for (int64_t c = 0; c < channels; c += 4) {
      const Quad a = LoadQuad(left + c, end);
      hn::StoreU(left == right ? a : a + (LoadQuad(right + c, end) - a) * weight, kQuad, out + c);
    }
    out += channels;
  }
}

// Two taps at a time halve the passes over `out`.
template <class T>
void SumRows(const T* image, int64_t length, std::span<const Taps::Tap> taps,
             float* HWY_RESTRICT out) {
  std::fill_n(out, length, 0);
  for (size_t k = 0; k < taps.size(); k += 2) {
    const T* first = image + taps[k].source * length;
    const float a = taps[k].weight;
    if (k + 1 == taps.size()) {
      for (int64_t i = 0; i < length; ++i) out[i] += a * first[i];
      break;
    }
    const T* second = image + taps[k + 1].source * length;
    const float b = taps[k + 1].weight;
    for (int64_t i = 0; i < length; ++i) out[i] = out[i] + a * first[i] + b * second[i];
  }
}

// Both lines have room for three more.
void SumColumns(const float* line, int64_t channels, const Taps& columns, int64_t width,
                float* out) {
  for (int64_t x = 0; x < width; ++x, out += channels) {
    const std::span<const Taps::Tap> taps = columns[x];
    for (int64_t c = 0; c < channels; c += 4) {
      Quad sum = hn::Zero(kQuad);
      for (const auto [source, weight] : taps)
        sum += hn::LoadU(kQuad, line + source * channels + c) * hn::Set(kQuad, weight);
      hn::StoreU(sum, kQuad, out + c);
    }
  }
}

}  // namespace

Blend Blend::At(float position, int64_t length) {
  const float floor = std::floor(position);
  const auto within = [&](float index) {
    return std::clamp<int64_t>(static_cast<int64_t>(index), 0, length - 1);
  };
  return {within(floor), within(std::ceil(position)), position - floor};
}

void BlendImage(const Tensor& images, int64_t image, std::span<const Blend> rows,
                std::span<const Blend> columns, float outside, float* out) {
  const int64_t channels = images.dim(3);
  const int64_t length = std::ssize(columns) * channels;
  const bool overhangs = std::ranges::any_of(columns, [](const Blend& x) { return x.low < 0; });
  // The last even and odd input lines, blended across. The next output line often needs them too.
  auto* lines = Scratch::OfThread().Get<float>(2 * (length + 4));
  int64_t held[2] = {-1, -1};
  const auto across = [&](int64_t y) {
    float* line = lines + y % 2 * (length + 4);
    if (std::exchange(held[y % 2], y) == y) return line;
    Dispatch(Sources{}, images.dtype(), [&]<class T> {
      const T* all = images.data<T>();
      BlendColumns(all + (image * images.dim(1) + y) * images.dim(2) * channels,
                   all + images.count(), channels, columns, line);
    });
    return line;
  };
  for (const Blend y : rows) {
    if (y.low < 0) {
      std::fill_n(out, length, outside);
    } else if (y.low == y.high) {
      std::copy_n(across(y.low), length, out);
    } else {
      const float* top = across(y.low);
      const float* bottom = across(y.high);
      for (int64_t i = 0; i < length; ++i) out[i] = top[i] + (bottom[i] - top[i]) * y.weight;
    }
    for (size_t x = 0; overhangs && x < columns.size(); ++x) {
      if (columns[x].low < 0) std::fill_n(out + x * channels, channels, outside);
    }
    out += length;
  }
}

void Taps::EndOutput(bool normalize) {
  if (normalize) {
    const std::span last = std::span(taps_).subspan(starts_.back());
    float sum = 0;
    for (const Tap& tap : last) sum += tap.weight;
    const float scale = std::abs(sum) >= 1000 * std::numeric_limits<float>::min() ? 1 / sum : 0;
    for (Tap& tap : last) tap.weight *= scale;
  }
  starts_.push_back(count());
}

Taps Taps::Transposed(int64_t sources) const {
  Taps result;
  result.taps_.resize(taps_.size());
  Ints& starts = result.starts_ = Ints(sources + 1);
  for (const Tap& tap : taps_) ++starts[tap.source + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Ints next = starts;
  for (int32_t output = 0; output + 1 < std::ssize(starts_); ++output) {
    for (const auto [source, weight] : (*this)[output])
      result.taps_[next[source]++] = {output, weight};
  }
  return result;
}

void Resample(const Tensor& images, const Taps& rows, const Taps& columns, float factor,
              const Tensor& out) {
  const int64_t height = out.dim(1);
  const int64_t channels = out.dim(3);
  const int64_t from = images.dim(2) * channels;
  const int64_t to = out.dim(2) * channels;
  const double nanoseconds =
      static_cast<double>(out.dim(0)) *
      (0.1 * static_cast<double>(rows.count() * from) +
       0.5 * static_cast<double>(height * columns.count() * CeilDiv(channels, 4)));
  ParallelFor(out.dim(0) * height, nanoseconds, [&](int64_t begin, int64_t end) {
    auto* summed = Scratch::OfThread().Get<float>(from + to + 8);
    float* finished = std::fill_n(summed + from, 4, 0);
    for (int64_t i = begin; i < end; ++i) {
      Dispatch(Sources{}, images.dtype(), [&]<class T> {
        SumRows(images.data<T>() + i / height * images.dim(1) * from, from, rows[i % height],
                summed);
      });
      SumColumns(summed, channels, columns, out.dim(2), finished);
      std::transform(finished, finished + to, out.data<float>() + i * to,
                     [factor](float sum) { return sum * factor; });
    }
  });
}

}  // namespace runnel
