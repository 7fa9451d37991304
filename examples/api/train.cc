// Builds a small network, trains it to tell three spirals apart, and saves it.
//
//   train [FOLDER]
#include <cmath>
#include <iomanip>
#include <numbers>

#include "check.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/saving.h"
#include "runnel/training.h"
#include "runnel/variables.h"

using namespace runnel;

namespace {

constexpr int kSpirals = 3, kPoints = 600, kWidth = 32, kSteps = 500;

Output Dense(const Scope& scope, const Output& x, int inputs, int outputs) {
  const ops::RandomStandardNormal noise(scope, {inputs, outputs}, DT_FLOAT,
                                        ops::RandomStandardNormal::Seed(inputs).Seed2(outputs));
  const float scale = 1 / std::sqrt(static_cast<float>(inputs));
  const ResourceVariable kernel(scope.WithOpName("kernel"), ops::Mul(scope, noise, scale));
  const ResourceVariable bias(scope.WithOpName("bias"), ops::Const(scope, 0.F, {outputs}));
  return ops::BiasAdd(scope, ops::MatMul(scope, x, kernel.Read(scope)), bias.Read(scope));
}

void DrawSpirals(const Tensor& points, const Tensor& labels) {
  for (int64_t i = 0; i < kPoints; ++i) {
    const int64_t spiral = labels.flat<int64_t>()[i] = i % kSpirals;
    const double radius = 0.1 + 2.0 * static_cast<double>(i) / kPoints;
    const double angle = 3 * radius + 2 * std::numbers::pi * static_cast<double>(spiral) / kSpirals;
    points.flat<float>()[2 * i] = static_cast<float>(radius * std::cos(angle));
    points.flat<float>()[2 * i + 1] = static_cast<float>(radius * std::sin(angle));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Scope root = Scope::NewRootScope();
  const Output x =
      ops::Placeholder(root.WithOpName("point"), DT_FLOAT, ops::Placeholder::Shape({-1, 2}));
  const Output label = ops::Placeholder(root, DT_INT64, ops::Placeholder::Shape({-1}));
  Output h = ops::Tanh(root, Dense(root.NewSubScope("first"), x, 2, kWidth));
  h = ops::Tanh(root, Dense(root.NewSubScope("second"), h, kWidth, kWidth));
  const Output logits = Dense(root.NewSubScope("last"), h, kWidth, kSpirals);
  const Output spiral = ops::ArgMax(root.WithOpName("spiral"), logits, 1);

  const Output loss =
      ops::Mean(root, ops::SparseSoftmaxCrossEntropyWithLogits(root, logits, label).loss, 0);
  const Output accuracy =
      ops::Mean(root, ops::Cast(root, ops::Equal(root, spiral, label), DT_FLOAT), 0);
  const Optimizer::Step step = Adam(0.01).Minimize(root, loss, VariablesBehind(loss));

  const Tensor points(DT_FLOAT, {kPoints, 2});
  const Tensor labels(DT_INT64, {kPoints});
  DrawSpirals(points, labels);

  const ClientSession session(root);
  Check(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr));
  std::cout << std::fixed << std::setprecision(3);
  for (int i = 0; i <= kSteps; ++i) {
    std::vector<Tensor> out;
    Check(session.Run({{x, points}, {label, labels}}, {loss, accuracy}, {step.update}, &out));
    if (i % 100 != 0) continue;
    std::cout << "step " << std::setw(3) << i << "  loss " << out[0].item<float>() << "  accuracy "
              << out[1].item<float>() << '\n';
  }

  if (argc < 2) return 0;
  const ModelContents::Signature classify = {{{"point", x.name()}}, {{"spiral", spiral.name()}}};
  Check(SaveModel(session.session(), {{{kDefaultServingSignatureDefKey, classify}}}, argv[1]));
  std::cout << "saved " << argv[1] << '\n';
}
