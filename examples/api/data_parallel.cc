// Fits a small network to a surface, on as many ranks as mpirun starts. With a checkpoint's prefix,
// it saves as it goes, and goes on from what it finds there.
//
//   mpirun -n 2 data_parallel [STEPS [CHECKPOINT]]
#include <cmath>
#include <filesystem>

#include "check.h"
#include "runnel/client_session.h"
#include "runnel/distributed.h"
#include "runnel/ops.h"
#include "runnel/saving.h"
#include "runnel/variables.h"

using namespace runnel;

namespace {

constexpr int kBatch = 256, kWidth = 32, kStepsPerSave = 100;

Output Dense(const Scope& scope, const Output& x, int inputs, int outputs, int seed) {
  const ops::RandomStandardNormal noise(scope, {inputs, outputs}, DT_FLOAT,
                                        ops::RandomStandardNormal::Seed(seed).Seed2(inputs));
  const float scale = 1 / std::sqrt(static_cast<float>(inputs));
  const ResourceVariable kernel(scope.WithOpName("kernel"), ops::Mul(scope, noise, scale));
  const ResourceVariable bias(scope.WithOpName("bias"), ops::Const(scope, 0.F, {outputs}));
  return ops::BiasAdd(scope, ops::MatMul(scope, x, kernel.Read(scope)), bias.Read(scope));
}

// A batch depends only on its step, so a run that is resumed sees the same ones.
void DrawBatch(int64_t step, const Tensor& points, const Tensor& heights) {
  for (int i = 0; i < kBatch; ++i) {
    const auto n = static_cast<double>(step * kBatch + i);
    const float x = points.matrix<float>()(i, 0) = static_cast<float>(2 * std::sin(n));
    const float y = points.matrix<float>()(i, 1) = static_cast<float>(2 * std::sin(n * 0.618));
    heights.flat<float>()[i] = std::sin(x) * std::cos(y);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int64_t steps = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 500;
  const std::string checkpoint = argc > 2 ? argv[2] : "";
  World world;
  Check(World::Join(&world));

  const Scope root = Scope::NewRootScope();
  const Output x = ops::Placeholder(root, DT_FLOAT);
  const Output y = ops::Placeholder(root, DT_FLOAT);
  // The ranks draw different weights, but all start from those of rank 0.
  const int seed = 1 + world.rank;
  Output h = ops::Tanh(root, Dense(root.NewSubScope("first"), x, 2, kWidth, seed));
  h = ops::Tanh(root, Dense(root.NewSubScope("second"), h, kWidth, kWidth, seed));
  h = Dense(root.NewSubScope("last"), h, kWidth, 1, seed);
  const Output loss = ops::Mean(root, ops::SquaredDifference(root, h, y), {0, 1});

  const Optimizer::Step train =
      DistributedOptimizer(Adam(0.01)).Minimize(root, loss, VariablesBehind(loss));
  const ResourceVariable counter(root.WithOpName("step"), int64_t{0});
  const Operation count = counter.AssignAdd(root, int64_t{1});

  const ClientSession session(root, {.target = kMpiTarget});
  Check(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr));
  if (std::filesystem::exists(checkpoint + ".index"))
    Check(RestoreCheckpoint(session.session(), checkpoint));
  std::vector<Tensor> out;
  Check(session.Run({counter.Read(root)}, &out));

  const Tensor points(DT_FLOAT, {kBatch, 2});
  const Tensor heights(DT_FLOAT, {kBatch, 1});
  for (int64_t step = out[0].item<int64_t>() + 1; step <= steps; ++step) {
    DrawBatch(step, points, heights);
    Check(session.Run({{x, world.Shard(points)}, {y, world.Shard(heights)}}, {loss},
                      {train.update, count}, &out));
    if (world.rank != 0 || (step % kStepsPerSave != 0 && step != steps)) continue;
    if (!checkpoint.empty()) Check(SaveCheckpoint(session.session(), checkpoint));
    std::cout << "step " << step << " on " << world.size << " ranks, loss " << out[0].item<float>()
              << '\n'
              << std::flush;
  }
}
