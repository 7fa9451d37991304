// These tests need a GPU or the emulator, and are skipped without.
#pragma once

#include <dlfcn.h>

#include <cmath>
#include <random>

#include "../api/expectations.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"

namespace runnel {

inline SessionOptions OnCpu() { return {.config = {.device_count = {{.key = "GPU", .value = 0}}}}; }

// One of the emulator's counters; null on a real GPU.
inline auto Counter(const char* name) {
  return reinterpret_cast<long (*)()>(dlsym(RTLD_DEFAULT, name));
}
inline bool Emulated() { return Counter("EmulatorLaunches") != nullptr; }

inline Tensor Noise(DType dtype, const Shape& shape, double scale = 1) {
  static std::mt19937 random(0);
  std::uniform_real_distribution<double> entry(-scale, scale);
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.count(); ++i)
    dtype == DT_FLOAT ? tensor.data<float>()[i] = static_cast<float>(entry(random))
                      : tensor.data<double>()[i] = entry(random);
  return tensor;
}

// The largest difference, over the root of the mean square of `expected`. NaN if only one has a
// NaN.
inline double Distance(const Tensor& got, const Tensor& expected) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) return NAN;
  if (got.dtype() != DT_FLOAT && got.dtype() != DT_DOUBLE) return got == expected ? 0 : NAN;
  const auto at = [](const Tensor& x, int64_t i) {
    return x.dtype() == DT_FLOAT ? x.data<float>()[i] : x.data<double>()[i];
  };
  double worst = 0, squares = 1e-300;
  for (int64_t i = 0; i < got.count(); ++i) {
    const double a = at(got, i), b = at(expected, i);
    if (std::isnan(a) != std::isnan(b)) return NAN;
    if (std::isnan(a)) continue;
    worst = std::max(worst, std::abs(a - b));
    squares += b * b;
  }
  return worst / std::sqrt(squares / static_cast<double>(got.count()));
}

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    std::vector<DeviceAttributes> devices;
    ASSERT_OK(Session(SessionOptions()).ListDevices(&devices));
    if (devices.size() == 1) GTEST_SKIP() << "there is no GPU";
    enable_tensor_float_32_execution(false);
  }

  Output Feed(const Tensor& value) {
    const Output placeholder = ops::Placeholder(root, value.dtype());
    feeds.emplace(placeholder, value);
    return placeholder;
  }
  Output Feed(DType dtype, const Shape& shape) { return Feed(Noise(dtype, shape)); }

  // The first run launches each kernel, and the second is a CUDA graph.
  void ExpectAsOnCpu(const OutputList& fetches, double tolerance) {
    std::vector<Tensor> expected, got;
    ASSERT_OK(ClientSession(root, OnCpu()).Run(feeds, fetches, &expected));
    const ClientSession session(root);
    for (int run = 0; run < (Emulated() ? 1 : 2); ++run) {
      ASSERT_OK(session.Run(feeds, fetches, &got));
      for (size_t i = 0; i < got.size(); ++i)
        EXPECT_LE(Distance(got[i], expected[i]), tolerance)
            << i << ": " << fetches[i].name() << ' ' << got[i].DebugString(3);
    }
  }

  const Scope root = Scope::NewRootScope();
  ClientSession::FeedType feeds;
};

}  // namespace runnel
