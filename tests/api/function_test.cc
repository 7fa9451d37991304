#include <future>

#include "functions.h"
#include "runnel/eager.h"

namespace runnel {
namespace {

constexpr const char* kFunctions = R"(
  function {
    signature { name: "Twice" input_arg { name: "x" type_attr: "T" } output_arg { name: "y" type_attr: "T" }
                attr { name: "T" type: "type" } }
    node_def { name: "sum" op: "AddV2" input: ["x", "x"] attr { key: "T" value { placeholder: "T" } } }
    ret { key: "y" value: "sum:z:0" }
  }
  function {
    signature { name: "IfTrue" input_arg { name: "p" type: DT_BOOL } output_arg { name: "y" type: DT_BOOL } }
    node_def { name: "fork" op: "Switch" input: ["p", "p"] attr { key: "T" value { type: DT_BOOL } } }
    ret { key: "y" value: "fork:output_true:0" }
  }
  function {
    signature { name: "Relay" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
    node_def { name: "in" op: "Recv" device: "/cpu:0" attr { key: "tensor_type" value { type: DT_FLOAT } }
               attr { key: "tensor_name" value { s: "in0" } } attr { key: "send_device" value { s: "a" } }
               attr { key: "recv_device" value { s: "b" } } attr { key: "send_device_incarnation" value { i: 1 } } }
    node_def { name: "negated" op: "Neg" device: "/cpu:1" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
    node_def { name: "out" op: "Send" device: "/cpu:1" input: "negated:y:0" attr { key: "T" value { type: DT_FLOAT } }
               attr { key: "tensor_name" value { s: "out0" } } attr { key: "send_device" value { s: "b" } }
               attr { key: "recv_device" value { s: "a" } } attr { key: "send_device_incarnation" value { i: 1 } } }
    ret { key: "y" value: "in:tensor:0" }
  }
)";

class Functions : public testing::Test {
 protected:
  Functions() { AddFunctions(*library, kFunctions); }

  FunctionLibraryRuntime::Handle Instantiate(const std::string& name, const Attrs& attrs = {}) {
    FunctionLibraryRuntime::Handle handle = 0;
    EXPECT_EQ(runtime.Instantiate(name, attrs, &handle).ToString(), "OK");
    return handle;
  }
  StatusCallback Fulfil() {
    return [this](const Status& status) { outcome.set_value(status); };
  }

  std::shared_ptr<Graph> library = std::make_shared<Graph>();
  ProcessFunctionLibraryRuntime runtime{library, {.device_count = {{.key = "CPU", .value = 2}}}};
  std::promise<Status> outcome;
  TensorVector out;
};

TEST_F(Functions, AreInstantiatedByAttributes) {
  const auto handle = Instantiate("Twice", {{"T", DT_INT32}});
  EXPECT_EQ(Instantiate("Twice", {{"T", DT_INT32}}), handle);
  EXPECT_NE(Instantiate("Twice", {{"T", DT_FLOAT}}), handle);
  runtime.GetFLR("/cpu:1")->Run({}, handle, TensorVector{Tensor(4)}, &out, Fulfil());
  ASSERT_OK(outcome.get_future().get());
  EXPECT_EQ(out, TensorVector{Tensor(8)});
  EXPECT_EQ(runtime.RunSync({}, handle, TensorVector{Tensor(4.F)}, &out).code(),
            Code::kInvalidArgument);
  EXPECT_EQ(runtime.RunSync({}, handle, {}, &out).code(), Code::kInvalidArgument);
  ASSERT_OK(runtime.ReleaseHandle(handle));
  ASSERT_OK(runtime.ReleaseHandle(handle));
  EXPECT_EQ(runtime.RunSync({}, handle, TensorVector{Tensor(4)}, &out).code(), Code::kNotFound);
  EXPECT_EQ(runtime.GetFLR("/cpu:2"), nullptr);
  FunctionLibraryRuntime::Handle none = 0;
  EXPECT_EQ(runtime.Instantiate("Thrice", {}, &none).code(), Code::kNotFound);
}

TEST_F(Functions, MayReturnDeadTensorsToAFrame) {
  for (const bool alive : {true, false}) {
    FunctionCallFrame frame({DT_BOOL}, {DT_BOOL});
    EXPECT_EQ(frame.SetArgs(TensorVector{Tensor(1)}).code(), Code::kInvalidArgument);
    ASSERT_OK(frame.SetArgs(TensorVector{Tensor(alive)}));
    ASSERT_OK(runtime.RunSync({}, Instantiate("IfTrue"), &frame));
    EXPECT_EQ(frame.GetRetvals(&out).ok(), alive);
    ASSERT_OK(frame.ConsumeRetvals(&out, /*allow_dead_tensors=*/true));
    EXPECT_EQ(out.at(0).IsInitialized(), alive);
    EXPECT_EQ(frame.ConsumeRetvals(&out, false).code(), Code::kInternal);
    EXPECT_EQ(runtime.RunSync({}, Instantiate("IfTrue"), TensorVector{Tensor(alive)}, &out).ok(),
              alive);
  }
}

TEST_F(Functions, AreCancelledInAnEndlessLoop) {
  CancellationManager parent;
  CancellationManager child(&parent);
  runtime.Run({.cancellation_manager = &child}, Instantiate("Endless"), TensorVector{Tensor(true)},
              &out, Fulfil());
  std::future<Status> ended = outcome.get_future();
  EXPECT_EQ(ended.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  parent.StartCancel();
  EXPECT_EQ(ended.get().code(), Code::kCancelled);
}

TEST_F(Functions, TradeTensorsWithTheCallerFromTwoDevices) {
  LocalRendezvous rendezvous;
  StepStats stats;
  runtime.Run({.rendezvous = &rendezvous, .step_stats = &stats}, Instantiate("Relay"),
              TensorVector{Tensor(2.F)}, &out, Fulfil());
  TensorVector received;
  std::promise<Status> arrival;
  ProcessFunctionLibraryRuntime::ReceiveTensorsAsync(
      "b", "a", "out", 1, 1, &rendezvous, &received,
      [&](const Status& status) { arrival.set_value(status); });
  ASSERT_OK(arrival.get_future().get());
  ASSERT_OK(ProcessFunctionLibraryRuntime::SendTensors("a", "b", "in", 1, received, &rendezvous));
  ASSERT_OK(outcome.get_future().get());
  EXPECT_EQ(out, TensorVector{Tensor(-2.F)});
  EXPECT_EQ(stats.dev_stats.size(), 2);
}

TEST_F(Functions, AndOpsAreKernels) {
  KernelAndDeviceFunc function(runtime);
  EXPECT_EQ(function.Run({}, &out).code(), Code::kFailedPrecondition);
  ASSERT_OK(function.Init({.op = "Twice", .attr = {NamedAttr("T", DT_FLOAT)}}));
  ASSERT_OK(function.Run(TensorVector{Tensor(1.5F)}, &out));
  KernelAndDeviceOp op(*runtime.GetFLR("/cpu:1"));
  EXPECT_EQ(op.Init({.op = "Square"}).code(), Code::kInvalidArgument);
  ASSERT_OK(op.Init({.op = "Square", .attr = {NamedAttr("T", DT_FLOAT)}}));
  ASSERT_OK(op.Run(out, &out));
  EXPECT_EQ(out, TensorVector{Tensor(9.F)});
  EXPECT_EQ(op.output_dtypes(), DataTypeVector{DT_FLOAT});
  EXPECT_TRUE(op.device().name.ends_with("CPU:1"));
}

TEST(Eager, FreesAnAnonymousVariableWithItsHandle) {
  EagerContext context;
  TensorVector handle;
  ASSERT_OK(context.Execute(
      "VarHandleOp", {},
      {{"dtype", DT_FLOAT}, {"shape", TensorShape()}, {"shared_name", kAnonymousName}}, &handle));
  ASSERT_OK(context.Execute("AssignVariableOp", {handle.at(0), Tensor(1.F)}, {}, nullptr));
  ASSERT_OK(context.Execute("AssignAddVariableOp", {handle.at(0), Tensor(1.F)}, {}, nullptr));
  ASSERT_OK(context.Execute("ReadVariableOp", handle, {{"dtype", DT_FLOAT}}, nullptr));
  const std::weak_ptr<Object> variable = handle[0].item<Handle>();
  handle.clear();
  EXPECT_TRUE(variable.expired());
}

TEST(Rendezvous, QueuesTimesOutCancelsAndAborts) {
  LocalRendezvous rendezvous;
  Rendezvous::ParsedKey key;
  EXPECT_EQ(Rendezvous::ParseKey("a;b", &key).code(), Code::kInvalidArgument);
  ASSERT_OK(Rendezvous::ParseKey(Rendezvous::CreateKey("a", 255, "b", "edge"), &key));
  EXPECT_EQ(key.src_incarnation, 255);
  Tensor value;
  bool dead = false;
  EXPECT_EQ(rendezvous.Recv(key, {}, &value, &dead, 1).code(), Code::kDeadlineExceeded);
  ASSERT_OK(rendezvous.Send(key, {}, Tensor(1), false));
  ASSERT_OK(rendezvous.Send(key, {}, Tensor(), true));
  ASSERT_OK(rendezvous.Recv(key, {}, &value, &dead));
  EXPECT_EQ(value, Tensor(1));
  ASSERT_OK(rendezvous.Recv(key, {}, &value, &dead));
  EXPECT_TRUE(dead);

  std::vector<Code> ends;
  const auto note = [&](const Status& status, const auto&...) { ends.push_back(status.code()); };
  CancellationManager manager;
  rendezvous.RecvAsync(key, {&manager}, note);
  rendezvous.RecvAsync(key, {}, note);
  manager.StartCancel();
  rendezvous.StartAbort({Code::kUnavailable, "gone"});
  EXPECT_EQ(ends, (std::vector{Code::kCancelled, Code::kUnavailable}));
  EXPECT_EQ(rendezvous.Send(key, {}, Tensor(1), false).code(), Code::kUnavailable);
}

}  // namespace
}  // namespace runnel
