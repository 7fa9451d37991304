#include "runnel/training.h"

#include <filesystem>

#include "expectations.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/saving.h"
#include "runnel/variables.h"

namespace runnel {
namespace {

// Minimizes a * a * b, of a resource and a reference variable.
struct Problem {
  explicit Problem(const Optimizer& optimizer) {
    AddInitializer(root, b, 3.0);
    const Output loss = ops::Mul(root, ops::Square(root, value), b);
    step = optimizer.Minimize(root, loss, VariablesBehind(loss));
    EXPECT_EQ(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr).ToString(), "OK");
  }

  std::pair<double, double> After(int steps) const {
    TensorVector out;
    for (int i = 0; i < steps; ++i) EXPECT_TRUE(session.Run({}, {}, {step.update}, nullptr).ok());
    EXPECT_EQ(session.Run({value, b}, &out).ToString(), "OK");
    return {out.at(0).item<double>(), out.at(1).item<double>()};
  }

  Scope root = Scope::NewRootScope();
  Output value = ResourceVariable(root.WithOpName("a"), 2.0).Read(root);
  Output b = ops::Variable(root.WithOpName("b"), TensorShape(), DT_DOUBLE);
  ClientSession session{root};
  Optimizer::Step step;
};

// The expected values are those of the Keras optimizer of the same name.
TEST(Optimizers, TakeTheStepsThatKerasTakes) {
  const auto expect = [](const Optimizer& optimizer, double a, double b) {
    const auto [got_a, got_b] = Problem(optimizer).After(3);
    EXPECT_NEAR(got_a, a, 1e-6);
    EXPECT_NEAR(got_b, b, 1e-6);
  };
  expect(SGD(0.05), 0.73563839, 2.65119680);
  expect(SGD(0.05, 0.9), -0.48882958, 2.26084881);
  expect(SGD(0.05, 0.9, true), -0.64946997, 2.21170609);
  expect(Adam(0.1, 0.8, 0.9, 0.01), 1.70189260, 2.70351328);
}

TEST(Optimizers, GoOnFromACheckpoint) {
  const std::string prefix = testing::TempDir() + "/runnel_training_test/checkpoint";
  const Problem first(Adam(0.1));
  first.After(2);
  ASSERT_OK(SaveCheckpoint(first.session.session(), prefix));
  const Problem second(Adam(0.1));
  ASSERT_OK(RestoreCheckpoint(second.session.session(), prefix));
  EXPECT_EQ(second.After(2), first.After(2));
  std::filesystem::remove_all(std::filesystem::path(prefix).parent_path());
}

TEST(Optimizers, LeaveAFaultInTheScope) {
  const auto fault = [](const Optimizer& optimizer, bool stopped, bool of_variable) {
    const Scope root = Scope::NewRootScope();
    const ResourceVariable w(root.WithOpName("w"), 1.F);
    const Output value = w.Read(root.WithOpName("value"));
    optimizer.Minimize(root, stopped ? ops::StopGradient(root, value) : value,
                       {of_variable ? w.handle : value});
    return root.status().message();
  };
  EXPECT_EQ(fault(SGD(), false, true), "");
  EXPECT_EQ(fault(SGD(), true, true), "the variable 'w' has no gradient");
  EXPECT_EQ(fault(SGD(), false, false), "'value' is not a variable");
  EXPECT_EQ(fault(Adam(0.1, 1), false, true), "a beta must be at least 0 and less than 1, not 1");
}

TEST(Optimizers, FineTuneALoadedModel) {
  SavedModelBundle bundle;
  ASSERT_OK(LoadSavedModel({}, {}, RUNNEL_EXAMPLE_MODEL, {kSavedModelTagServe}, &bundle));
  const SignatureDef signature = bundle.GetSignatures().at(kDefaultServingSignatureDefKey);
  const std::string image = Find(signature.inputs, "image")->name;
  const std::string answer = Find(signature.outputs, "probabilities")->name;

  // It is to learn that a blank image is a 4.
  const Scope scope = Scope::NewRootScope(bundle.session->graph());
  const Output four = ops::GatherV2(scope, FindOutput(scope, answer), 4, 1);
  const Output loss = ops::Neg(scope, ops::Log(scope, four));
  const Optimizer::Step step = Adam(0.01F).Minimize(scope, loss, VariablesBehind(loss));
  ASSERT_OK(scope.status());
  const NamedTensorList blank = {{image, Tensor::Zeros(DT_FLOAT, {1, 16, 16})}};
  ASSERT_OK(bundle.session->Run({}, {}, {step.initializer.node()->name()}, nullptr));
  for (int i = 0; i < 60; ++i)
    ASSERT_OK(bundle.session->Run(blank, {}, {step.update.node()->name()}, nullptr));

  const std::string folder = testing::TempDir() + "/runnel_fine_tuning_test";
  ASSERT_OK(SaveModelLike(bundle.session.get(), RUNNEL_EXAMPLE_MODEL, folder));
  ASSERT_OK(LoadSavedModel({}, {}, folder, {kSavedModelTagServe}, &bundle));
  TensorVector out;
  ASSERT_OK(bundle.session->Run(blank, {answer}, {}, &out));
  EXPECT_GT(out[0].flat<float>()[4], 0.9);
  std::filesystem::remove_all(folder);
}

TEST(AddSymbolicGradients, WeighsTheOutputsAndGoesToTheSecondOrder) {
  const Scope root = Scope::NewRootScope();
  const Output x = ops::Const(root, {1.F, 2.F});
  const Output cube = ops::Mul(root, ops::Square(root, x), x);
  OutputList first, second;
  ASSERT_OK(AddSymbolicGradients(root.NewSubScope("up"), {cube}, {x},
                                 {ops::Const(root, {1.F, 10.F})}, &first));
  ASSERT_OK(AddSymbolicGradients(root, first, {x}, &second));
  EXPECT_TRUE(first[0].name().starts_with("up/gradients/"));
  TensorVector out;
  ASSERT_OK(ClientSession(root).Run({first[0], second[0]}, &out));
  EXPECT_EQ(out, (TensorVector{Of({3.F, 120.F}), Of({6.F, 120.F})}));
  EXPECT_EQ(AddSymbolicGradients(root, {x}, {cube}, &first).code(), Code::kInvalidArgument);
}

}  // namespace
}  // namespace runnel
