#include <malloc.h>

#include <atomic>
#include <future>
#include <thread>

#include "expectations.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/saved_model.h"
#include "runnel/variables.h"

namespace runnel {
namespace {

GraphDef DefOf(const Scope& scope) {
  GraphDef def;
  EXPECT_EQ(scope.ToGraphDef(&def).ToString(), "OK");
  return def;
}

TEST(Session, IsCreatedExtendedAndClosed) {
  const Scope root = Scope::NewRootScope();
  ops::Const(root.WithOpName("a"), 2);
  const std::unique_ptr<Session> session(NewSession({}));
  TensorVector out;
  EXPECT_EQ(session->Run({}, {"a"}, {}, &out).code(), Code::kFailedPrecondition);
  ASSERT_OK(session->Create(DefOf(root)));
  EXPECT_EQ(session->Create(DefOf(root)).code(), Code::kAlreadyExists);
  GraphDef more = {.node = {{}}};
  ASSERT_OK(NodeDefBuilder("b", "Neg").Input("a", 0, DT_INT32).Finalize(more.node.data()));
  ASSERT_OK(session->Extend(more));
  RunMetadata metadata;
  ASSERT_OK(session->Run({.trace_level = RunOptions::FULL_TRACE}, {{"a:0", Tensor(5)}}, {"b"}, {},
                         &out, &metadata));
  EXPECT_EQ(out, TensorVector{Tensor(-5)});
  EXPECT_EQ(metadata.step_stats.dev_stats.at(0).node_stats.at(0).node_name, "b");
  EXPECT_EQ(session->Run({{"a", Tensor()}}, {"b"}, {}, &out).code(), Code::kInvalidArgument);
  EXPECT_TRUE(out.empty());

  Session::CallableHandle callable = 0;
  ASSERT_OK(session->MakeCallable({.feed = {"a"}, .fetch = {"b"}}, &callable));
  EXPECT_EQ(session->RunCallable(callable, {}, &out, nullptr).code(), Code::kInvalidArgument);
  EXPECT_EQ(session->RunCallable(callable + 1, {Tensor(1)}, &out, nullptr).code(),
            Code::kInvalidArgument);
  ASSERT_OK(session->Close());
  EXPECT_EQ(session->RunCallable(callable, {Tensor(1)}, &out, nullptr).code(), Code::kCancelled);
  EXPECT_EQ(session->Extend({}).code(), Code::kCancelled);
  EXPECT_EQ(NewSession({.target = "grpc://elsewhere"}), nullptr);
}

TEST(Session, LoadsASavedModel) {
  SavedModelBundle bundle;
  EXPECT_EQ(LoadSavedModel({}, {}, RUNNEL_EXAMPLE_MODEL, {kSavedModelTagTrain}, &bundle).code(),
            Code::kNotFound);
  ASSERT_OK(LoadSavedModel({}, {}, RUNNEL_EXAMPLE_MODEL, {kSavedModelTagServe}, &bundle));
  const SignatureDef signature = bundle.GetSignatures().at(kDefaultServingSignatureDefKey);
  const TensorInfo& input = signature.inputs.at(0).value;
  TensorShape shape = ToShape(input.tensor_shape.value_or(TensorShapeProto()));
  shape[0] = 3;
  TensorVector out;
  ASSERT_OK(bundle.GetSession()->Run({{input.name, Tensor::Zeros(input.dtype, shape)}},
                                     {signature.outputs.at(0).value.name}, {}, &out));
  EXPECT_EQ(out.at(0).dim_size(0), 3);
}

TEST(Session, KeepsAFetchedValueAsItWas) {
  const Scope root = Scope::NewRootScope();
  const ResourceVariable v(root, {1, 2});
  const Output before = v.Read(root);
  const Operation add = v.AssignAdd(root.WithControlDependencies(before), {10, 10});
  const Output after = v.Read(root.WithControlDependencies({add}));
  const ClientSession session(root);
  ASSERT_OK(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr));
  TensorVector first;
  TensorVector second;
  ASSERT_OK(session.Run({after, before}, &first));
  ASSERT_OK(session.Run({after, before}, &second));
  EXPECT_EQ(first, (TensorVector{Of({11, 12}), Of({1, 2})}));
  EXPECT_EQ(second, (TensorVector{Of({21, 22}), Of({11, 12})}));
  EXPECT_EQ(GetCollection(*root.graph(), kGlobalVariables), OutputList{v.handle});
}

TEST(Session, SeesAWriteThroughAHandleThatIsFed) {
  const Scope root = Scope::NewRootScope();
  const ResourceVariable v(root, 1);
  const ops::Placeholder same(root, DT_RESOURCE);
  const Output read = v.Read(root.WithControlDependencies({ops::AssignVariableOp(root, same, 7)}));
  const ClientSession session(root);
  TensorVector out;
  ASSERT_OK(session.Run({}, {v.handle}, {v.initializer}, &out));
  ASSERT_OK(session.Run({{same, out.at(0)}}, {read}, &out));
  EXPECT_EQ(out, TensorVector{Tensor(7)});
}

TEST(Session, FreesAnAbandonedPartialRun) {
  const Scope root = Scope::NewRootScope();
  const ops::Placeholder x(root.WithOpName("x"), DT_FLOAT);
  ops::Add(root.WithOpName("sum"), x, ops::Placeholder(root.WithOpName("y"), DT_FLOAT));
  Session session({}, root.graph_as_shared_ptr());
  const Tensor large = Tensor::Zeros(DT_FLOAT, {1 << 20});
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = in_use();
  std::string handle;
  for (int i = 0; i < 8; ++i) {
    ASSERT_OK(session.PRunSetup({"x", "y"}, {"sum"}, {}, &handle));
    ASSERT_OK(session.PRun(handle, {{"x", large}}, {}, nullptr));
    session.ReleasePRun(handle);
  }
  EXPECT_LT(in_use(), before + large.TotalBytes());
  EXPECT_EQ(session.PRun(handle, {{"y", large}}, {"sum"}, nullptr).code(), Code::kInvalidArgument);
}

// A thread for each task.
class CountingPool : public ThreadPoolInterface {
 public:
  void Schedule(std::function<void()> task) override { threads.emplace_back(std::move(task)); }
  int NumThreads() const override { return 3; }
  int CurrentThreadId() const override { return -1; }

  std::vector<std::jthread> threads;
};

TEST(Session, RunsACallableOnTheCallersPools) {
  const Scope root = Scope::NewRootScope();
  const ops::Placeholder x(root.WithOpName("x"), DT_FLOAT);
  ops::MatMul(root.WithOpName("y"), x, x);
  const ClientSession session(root);
  ClientSession::CallableHandle callable = 0;
  ASSERT_OK(session.MakeCallable({.feed = {"x"}, .fetch = {"y"}}, &callable));
  CountingPool inter;
  CountingPool intra;
  TensorVector out;
  ASSERT_OK(session.RunCallable(callable, {Of({1.F, TensorShape{300, 300}})}, &out, nullptr,
                                {&inter, &intra}));
  EXPECT_EQ(out, TensorVector{Of({300.F, TensorShape{300, 300}})});
  EXPECT_EQ(inter.threads.size(), 1);
  EXPECT_GE(intra.threads.size(), 1);
}

TEST(Session, ClosingEndsAWait) {
  const Scope root = Scope::NewRootScope();
  const ops::Recv never(root.WithDevice("/cpu:1"), DT_FLOAT, "t", "a", 1, "b");
  const ops::Neg after(root.WithDevice("/cpu:0"), never);
  const ClientSession session(root, {.config = {.device_count = {{.key = "CPU", .value = 2}}}});
  auto waiting = std::async(std::launch::async, [&] { return session.Run({after}, nullptr); });
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  ASSERT_OK(session.session()->Close());
  EXPECT_EQ(waiting.get().code(), Code::kCancelled);
}

}  // namespace
}  // namespace runnel
