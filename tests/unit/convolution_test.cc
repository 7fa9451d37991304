#include "kernels/convolution.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "core/thread_pool.h"
#include "kernels/filter_gradient.h"
#include "kernels/winograd.h"

namespace runnel {
namespace {

class Convolutions : public testing::Test {
 protected:
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

  template <class T>
  std::vector<T> Noise(int64_t count) {
    std::vector<T> values(count);
    for (T& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random_);
    return values;
  }

  WindowAxis RandomAxis() {
    WindowAxis axis = {.output = Between(1, 14),
                       .size = Between(1, 9),
                       .stride = Between(1, 3),
                       .dilation = Between(1, 3)};
    axis.before = Between(0, (axis.Reach() - 1) / 2);
    axis.input = axis.Reach() - axis.before - Between(-2, (axis.Reach() - 1) / 2);
    return axis;
  }

  // Empty if the method declines.
  template <class T>
  static std::vector<T> Convolve(const Convolution<T>& way, const std::vector<T>& input,
                                 const std::vector<T>& filter, const std::vector<T>& residual) {
    Tensor packed(kDTypeOf<T>, {way.PackedSize()});
    way.Pack(filter.data(), packed.data<T>());
    std::vector<T> out(residual.size());
    Scratch scratch;
    const T* terms = residual.data();
    if (!way.Run(input.data(), PackedFilter<T>(packed), out.data(), {terms, terms, terms}, scratch))
      out.clear();
    return out;
  }

 private:
  std::mt19937 random_{1};
};

// Calls visit(output pixel, tap, input pixel) for each tap that falls on the input.
void ForEachTerm(const Window& w, const auto& visit) {
  for (int64_t pixel = 0; pixel < w.output_pixels(); ++pixel) {
    for (int64_t tap = 0; tap < w.taps(); ++tap) {
      int64_t outputs = w.output_pixels() / w.batch;
      int64_t taps = w.taps();
      int64_t at = pixel / outputs;
      bool inside = true;
      for (const WindowAxis& axis : {w.z, w.y, w.x}) {
        outputs /= axis.output;
        taps /= axis.size;
        const int64_t i =
            axis.Start(pixel / outputs % axis.output) + tap / taps % axis.size * axis.dilation;
        inside &= i >= 0 && i < axis.input;
        at = at * axis.input + i;
      }
      if (inside) visit(pixel, tap, at);
    }
  }
}

// The images are large, and the filters mostly the usual ones, so that the fast methods are chosen.
TEST_F(Convolutions, AndFilterGradientsFollowTheDefinitionWhicheverMethodIsChosen) {
  for (int i = 0; i < 60; ++i) {
    const ComputeScope scope(1 + i % 3);
    WindowAxis axis = {.output = Between(24, 33), .size = i % 4 == 0 ? Between(2, 5) : 3};
    (i % 2 == 0 ? axis.stride : axis.dilation) = 1 + (Between(0, 3) == 0);
    axis.before = Between(0, 1);
    axis.input = axis.Reach() - axis.before - Between(0, 1);
    Window w = {.batch = Between(1, 2), .y = axis, .x = axis, .channels = Between(1, 32)};
    if (i % 3 == 0) w.z = {.input = 2, .output = Between(1, 2), .size = Between(1, 2)};
    const int64_t outputs = Between(1, 32);
    const auto input = Noise<double>(w.batch * w.z.input * w.y.input * w.x.input * w.channels);
    const auto filter = Noise<double>(w.taps() * w.channels * outputs);
    const auto gradient = Noise<double>(w.output_pixels() * outputs);
    std::vector<double> want(gradient.size());
    std::vector<double> want_back(filter.size());
    ForEachTerm(w, [&](int64_t pixel, int64_t tap, int64_t at) {
      for (int64_t c = 0; c < w.channels; ++c) {
        for (int64_t k = 0; k < outputs; ++k) {
          const double x = input[at * w.channels + c];
          const int64_t weight = (tap * w.channels + c) * outputs + k;
          want[pixel * outputs + k] += x * filter[weight];
          want_back[weight] += x * gradient[pixel * outputs + k];
        }
      }
    });
    const std::vector<double> ones(want.size(), 1);
    const auto got = Convolve(*Convolution<double>::Choose(w, outputs, 1), input, filter, ones);
    for (size_t k = 0; k < want.size(); ++k) ASSERT_NEAR(got.at(k), want[k] + 2, 1e-11) << i;
    std::vector<double> back(filter.size());
    Scratch scratch;
    FilterGradient<double>(w, outputs).Run(input.data(), gradient.data(), back.data(), scratch);
    for (size_t k = 0; k < back.size(); ++k) ASSERT_NEAR(back[k], want_back[k], 1e-10) << i;
  }
}

class Winograd : public Convolutions, public testing::WithParamInterface<WinogradForm> {};

TEST_P(Winograd, AgreesWithTheDirectMethodForAnyGeometry) {
  for (int i = 0; i < 60; ++i) {
    const ComputeScope scope(1 + i % 3);
    Window w = {
        .batch = Between(1, 2), .y = RandomAxis(), .x = RandomAxis(), .channels = Between(1, 20)};
    if (i % 4 == 0) w.z = {4, 2, Between(1, 3), Between(1, 2), Between(1, 2), Between(0, 1)};
    const int64_t outputs = Between(1, 40);
    const auto input = Noise<double>(w.batch * w.z.input * w.y.input * w.x.input * w.channels);
    const auto filter = Noise<double>(w.taps() * w.channels * outputs);
    const auto residual = Noise<double>(w.output_pixels() * outputs);
    const auto want = Convolve(*Convolution<double>::Plain(w, outputs, 1), input, filter, residual);
    const auto got =
        Convolve(WinogradConvolution<double>(w, outputs, GetParam()), input, filter, residual);
    ASSERT_EQ(got.size(), want.size()) << i;
    for (size_t k = 0; k < got.size(); ++k) ASSERT_NEAR(got[k], want[k], 1e-12) << i;
  }
}

TEST_P(Winograd, RoundsLittleMoreThanTheDirectMethod) {
  const WindowAxis axis = {.input = 20, .output = 20, .size = GetParam().taps, .before = 1};
  const Window w = {.y = axis, .x = axis, .channels = 64};
  const auto input = Noise<float>(400 * w.channels);
  const auto filter = Noise<float>(w.taps() * w.channels * 32);
  const std::vector<float> terms(w.output_pixels() * 32, 1);
  const auto wide = [](const std::vector<float>& v) {
    return std::vector<double>(v.begin(), v.end());
  };
  const auto exact =
      Convolve(*Convolution<double>::Plain(w, 32, 1), wide(input), wide(filter), wide(terms));
  const auto error = [&](const Convolution<float>& way) {
    const auto got = Convolve(way, input, filter, terms);
    double squares = 0;
    for (size_t k = 0; k < exact.size(); ++k) squares += std::pow(got.at(k) - exact[k], 2);
    return std::sqrt(squares);
  };
  EXPECT_LT(error(WinogradConvolution<float>(w, 32, GetParam())) /
                error(*Convolution<float>::Plain(w, 32, 1)),
            2.5);
}

TEST_P(Winograd, DeclinesWhereverAnInputIsNotFinite) {
  const WindowAxis axis = {.input = 9, .output = 9, .size = 7, .before = 3};
  const Window w = {.y = axis, .x = axis, .channels = 2};
  const WinogradConvolution<float> way(w, 3, GetParam());
  const auto filter = Noise<float>(w.taps() * w.channels * 3);
  const auto residual = Noise<float>(w.output_pixels() * 3);
  auto input = Noise<float>(81 * w.channels);
  for (float& element : input) {
    const float saved = std::exchange(element, INFINITY);
    ASSERT_TRUE(Convolve(way, input, filter, residual).empty()) << &element - input.data();
    element = saved;
  }
}

INSTANTIATE_TEST_SUITE_P(EveryForm, Winograd, testing::ValuesIn(kWinogradForms));

}  // namespace
}  // namespace runnel
