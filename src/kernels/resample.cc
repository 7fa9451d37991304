#include "kernels/resample.h"

#include <cmath>
#include <numeric>

#include "core/thread_pool.h"
#include "core/truncate.h"
#include "kernels/resample_lines.h"

namespace runnel {
namespace {

using Sources = Types<float, uint8_t>;

}  // namespace

Blend Blend::At(float position, int64_t length) {
  const float floor = std::floor(position);
  const auto within = [&](float index) {
    return std::clamp<int64_t>(Truncate<int64_t>(index), 0, length - 1);
  };
  return {within(floor), within(std::ceil(position)), position - floor};
}

void BlendImage(const Tensor& images, int64_t image, std::span<const Blend> rows,
                std::span<const Blend> columns, float outside, float* out) {
  const auto& loops = LineLoops<float>::Get();
  const int64_t channels = images.dim(3);
  const int64_t from = images.dim(2) * channels;
  const int64_t to = std::ssize(columns) * channels;
  const bool overhangs = std::ranges::any_of(columns, [](const Blend& x) { return x.low < 0; });
  // The last even and odd input lines, blended across. The next output line often needs them too.
  const int64_t room = OddLineStride<float>(to + kLineSlack);
  auto* lines = Scratch::OfThread().Get<float>(2 * room + from + kLineSlack);
  int64_t held[2] = {-1, -1};
  const auto across = [&](int64_t y) {
    float* line = lines + y % 2 * room;
    if (std::exchange(held[y % 2], y) == y) return line;
    const int64_t first = (image * images.dim(1) + y) * from;
    Dispatch(Sources{}, images.dtype(), [&]<class T> {
      if (first + from + kLineSlack <= images.count())
        return LineLoops<T>::Get().blend_columns(images.data<T>() + first, channels, columns, line);
      float* padded = lines + 2 * room;
      std::fill_n(std::copy_n(images.data<T>() + first, from, padded), kLineSlack, 0);
      loops.blend_columns(padded, channels, columns, line);
    });
    return line;
  };
  for (const Blend y : rows) {
    if (y.low < 0) {
      std::fill_n(out, to, outside);
    } else {
      loops.blend_rows(across(y.low), y.copies ? nullptr : across(y.high), y.weight, to, out);
    }
    for (size_t x = 0; overhangs && x < columns.size(); ++x) {
      if (columns[x].low < 0) std::fill_n(out + x * channels, channels, outside);
    }
    out += to;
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
  const int64_t steps =
      rows.count() * CeilDiv(from, 8) + height * columns.count() * CeilDiv(channels, 8);
  ParallelFor(out.dim(0) * height, 0.5 * static_cast<double>(out.dim(0) * steps),
              [&](int64_t begin, int64_t end) {
                auto* summed = Scratch::OfThread().Get<float>(from + to + 2 * kLineSlack);
                float* spare = std::fill_n(summed + from, kLineSlack, 0);
                for (int64_t i = begin; i < end; ++i) {
                  Dispatch(Sources{}, images.dtype(), [&]<class T> {
                    LineLoops<T>::Get().sum_rows(
                        images.data<T>() + i / height * images.dim(1) * from, from,
                        rows[i % height], summed);
                  });
                  // A line may spill only into later ones of this thread's.
                  float* line = out.data<float>() + i * to;
                  const bool direct = (end - i - 1) * to >= kLineSlack;
                  LineLoops<float>::Get().sum_columns(summed, channels, columns, out.dim(2), factor,
                                                      direct ? line : spare);
                  if (!direct) std::copy_n(spare, to, line);
                }
              });
}

}  // namespace runnel
