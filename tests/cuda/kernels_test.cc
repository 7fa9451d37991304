// Each way to compute an operation gives the CPU's answer, at the sizes that choose it.
#include "fixture.h"
#include "runnel/training.h"

namespace runnel {
namespace {

struct Precision {
  DType dtype;
  bool tensor_float;
  double tolerance;
};

void PrintTo(const Precision& precision, std::ostream* stream) {
  *stream << (precision.tensor_float ? "tf32" : ToString(precision.dtype));
}

// With `large`, at sizes for the libraries, which the emulator lacks.
class Kernels : public Gpu, public testing::WithParamInterface<std::tuple<Precision, bool>> {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    if (large && Emulated()) GTEST_SKIP() << "it needs a real GPU";
    enable_tensor_float_32_execution(std::get<0>(GetParam()).tensor_float);
  }

  Output Weights(const Shape& shape, double scale = 1) {
    return ops::Const(root, Noise(dtype, shape, scale));
  }
  Output Finished(const Output& product, const Shape& shape) {
    const Output scaled = ops::Mul(root, product, Weights({shape.back()}));
    return ops::Relu(root, ops::AddV2(root, ops::AddV2(root, scaled, Weights({shape.back()})),
                                      Feed(dtype, shape)));
  }
  void AddWithGradients(const Output& y, const OutputList& inputs, OutputList& fetches) {
    OutputList gradients;
    ASSERT_OK(AddSymbolicGradients(root, {ops::Square(root, y)}, inputs, &gradients));
    fetches.push_back(y);
    fetches.insert(fetches.end(), gradients.begin(), gradients.end());
  }
  // Far from singular; with `positive`, its lower triangle is that of a positive definite one.
  Tensor Matrices(int64_t batch, int64_t n, bool positive) const {
    const Tensor matrices = Noise(dtype, {batch, n, n}, 0.4 / std::sqrt(n));
    for (int64_t i = 0; i < batch * n; ++i) {
      const int64_t at = i * n + (positive ? i : n - 1 - i % n + i / n) % n;
      dtype == DT_FLOAT ? matrices.data<float>()[at] = 1 : matrices.data<double>()[at] = 1;
    }
    return matrices;
  }

  const DType dtype = std::get<0>(GetParam()).dtype;
  const double tolerance = std::get<0>(GetParam()).tolerance;
  const bool large = std::get<1>(GetParam());
};

using Sizes = std::vector<std::array<int64_t, 3>>;

TEST_P(Kernels, Products) {
  OutputList fetches;
  int i = 0;
  for (const auto [m, k, n] :
       large ? Sizes{{1024, 768, 1280},
                     {1001, 2052, 388},
                     {515, 1027, 2049},
                     {4096, 64, 256},
                     {196, 1024, 256},
                     {3000, 400, 400}}
             : Sizes{{1, 700, 44}, {37, 131, 19}, {50, 1024, 64}, {70, 8, 136}}) {
    fetches.push_back(Finished(ops::MatMul(root, Feed(dtype, {m, k}), Weights({k, n})), {m, n}));
    const bool flip_a = ++i % 2, flip_b = i / 2 % 2;
    const Output a = Feed(dtype, flip_a ? Shape{k, m} : Shape{m, k}),
                 b = Feed(dtype, flip_b ? Shape{n, k} : Shape{k, n});
    fetches.push_back(ops::Softsign(
        root,
        ops::Mul(root, Weights({n}, 0.1),
                 ops::MatMul(root, a, b, ops::MatMul::TransposeA(flip_a).TransposeB(flip_b)))));
  }
  const int64_t length = large ? 768 : 20;
  const auto heads = [&] {
    return ops::Transpose(root, Feed(dtype, {2, length, 8, 64}), {0, 2, 1, 3});
  };
  const Output scores = ops::BatchMatMulV2(root, heads(), heads(), ops::BatchMatMulV2::AdjY(true));
  fetches.push_back(ops::BatchMatMulV2(root, ops::Softmax(root, scores), heads()));
  ExpectAsOnCpu(fetches, tolerance);
}

TEST_P(Kernels, Convolutions) {
  OutputList fetches;
  const int64_t batch = large ? 16 : 1, side = large ? 40 : 6, depth = large ? 96 : 8,
                out = large ? 128 : 12;
  for (const auto [size, stride, groups] :
       std::vector<std::array<int, 3>>{{3, 1, 1}, {3, 2, 2}, {1, 1, 1}, {1, 2, 1}}) {
    const Output x = Feed(dtype, {batch, side, side, depth});
    const Shape filter = {size, size, depth / groups, out};
    const auto convolve = [&](const Output& w) {
      return ops::Conv2D(root, x, w, {1, stride, stride, 1}, "SAME");
    };
    fetches.push_back(
        Finished(convolve(Weights(filter)), {batch, side / stride, side / stride, out}));
    const Output w = Feed(dtype, filter);
    if (size > 1) AddWithGradients(convolve(w), {x, w}, fetches);
  }
  const Output image = Feed(dtype, {batch, side, side + 1, 3}), filter = Feed(dtype, {3, 3, 3, 1});
  fetches.push_back(ops::Conv2D(root, image, Weights({7, 7, 3, out}), {1, 2, 2, 1}, "SAME"));
  AddWithGradients(ops::DepthwiseConv2dNative(root, image, filter, {1, 1, 1, 1}, "SAME"), {filter},
                   fetches);
  fetches.push_back(ops::Conv3D(root, Feed(dtype, {batch, 3, side, side, depth}),
                                Weights({2, 3, 3, depth, out}), {1, 1, 1, 2, 1}, "VALID"));
  ExpectAsOnCpu(fetches, tolerance);
}

TEST_P(Kernels, Reductions) {
  const int64_t n = large ? 300'007 : 9001;
  const Output wide = Feed(dtype, {3, n}), tall = Feed(dtype, {n, 5});
  ExpectAsOnCpu(
      {ops::Mean(root, ops::Square(root, wide), 1), ops::Sum(root, tall, 0),
       ops::Max(root, tall, {0, 1}), ops::ArgMax(root, wide, 1), ops::ArgMin(root, tall, 0),
       ops::LogSoftmax(root, wide), ops::Softmax(root, Feed(dtype, {7, 384}))},
      tolerance);
}

TEST_P(Kernels, Matrices) {
  OutputList fetches;
  for (const int64_t n : large ? Ints{128, 129, 700, 1301} : Ints{6, 13, 35}) {
    const int64_t batch = n < 10 ? 70 : n < 1000 ? 3 : 1;
    const Output general = Feed(Matrices(batch, n, false)),
                 positive = Feed(Matrices(batch, n, true)),
                 sides = Feed(dtype, {batch, n, large ? 70 : 3});
    const ops::Lu lu(root, general);
    fetches.insert(
        fetches.end(),
        {ops::MatrixInverse(root, general), lu.lu, lu.p, ops::Cholesky(root, positive),
         ops::MatrixSolve(root, general, sides), ops::MatrixTriangularSolve(root, positive, sides),
         ops::MatrixTriangularSolve(root, positive, sides,
                                    ops::MatrixTriangularSolve::Adjoint(true))});
  }
  fetches.push_back(ops::Cholesky(root, ops::Neg(root, Feed(Matrices(2, large ? 200 : 5, true)))));
  ExpectAsOnCpu(fetches, dtype == DT_FLOAT ? 2e-4 : tolerance);
}

TEST_P(Kernels, Recurrences) {
  const int64_t rows = large ? 21 : 2, units = large ? 100 : 12, turns = large ? 50 : 7;
  const Output weights = Weights({units, 2 * units}, 1 / std::sqrt(units)),
               inputs = Feed(dtype, {rows, turns, 2 * units});
  const ops::Unstack each(root, inputs, turns, ops::Unstack::Axis(1));
  OutputList states = {Feed(dtype, {rows, units})};
  for (int turn = 0; turn < turns; ++turn) {
    const ops::Split gates(
        root, 1,
        ops::AddV2(root, ops::MatMul(root, states.back(), weights), ops::Tanh(root, each[turn])),
        2);
    states.push_back(ops::AddV2(root, ops::Mul(root, ops::Sigmoid(root, gates[0]), states.back()),
                                ops::Tanh(root, gates[1])));
  }
  ExpectAsOnCpu({ops::Stack(root, states)}, tolerance);
}

INSTANTIATE_TEST_SUITE_P(, Kernels,
                         testing::Combine(testing::Values(Precision{DT_FLOAT, false, 1e-4},
                                                          Precision{DT_FLOAT, true, 2e-2},
                                                          Precision{DT_DOUBLE, false, 1e-11}),
                                          testing::Bool()),
                         [](const auto& info) {
                           return testing::PrintToString(std::get<0>(info.param)) +
                                  (std::get<1>(info.param) ? "_large" : "_small");
                         });

}  // namespace
}  // namespace runnel
