// What a program sees of GPUs: devices, memory, variables and faults.
#include <cuda_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "fixture.h"
#include "runnel/linalg.h"
#include "runnel/prepared_call.h"
#include "runnel/training.h"
#include "runnel/variables.h"
#include "tensorflow/c/eager/c_api.h"

namespace runnel {
namespace {

// The first card as so many devices, each with so much memory.
SessionOptions Divided(const std::vector<float>& megabytes) {
  return {.config = {.gpu_options = {
                         .visible_device_list = "0",
                         .experimental = {.virtual_devices = {{.memory_limit_mb = megabytes}}}}}};
}

Tensor Filled(float value, const Shape& shape) { return Input::Initializer(value, shape).tensor; }

// The caller's own memory on the first card, `skew` bytes past an aligned address.
Tensor Upload(const Tensor& tensor, int skew = 0) {
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, tensor.bytes() + skew), cudaSuccess);
  void* data = static_cast<char*>(memory) + skew;
  EXPECT_EQ(cudaMemcpy(data, tensor.data(), tensor.bytes(), cudaMemcpyDefault), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
  return Tensor::OnGpu(tensor.dtype(), tensor.shape(), data,
                       Buffer(data, [memory] { cudaFree(memory); }));
}

// For each device, the first word of each of its steps.
std::map<std::string, std::string> StepsOf(const ClientSession& session,
                                           const ClientSession::FeedType& feeds,
                                           const OutputList& fetches,
                                           const std::vector<Operation>& targets = {}) {
  RunMetadata metadata;
  std::vector<Tensor> out;
  EXPECT_EQ(
      session.Run({.trace_level = RunOptions::FULL_TRACE}, feeds, fetches, targets, &out, &metadata)
          .ToString(),
      "OK");
  std::map<std::string, std::string> steps;
  for (const DeviceStepStats& device : metadata.step_stats.dev_stats) {
    for (const NodeExecStats& step : device.node_stats)
      steps[device.device.substr(device.device.size() - 5)] +=
          step.timeline_label.substr(0, step.timeline_label.find_first_of(" (")) + ";";
  }
  return steps;
}

TEST_F(Gpu, ConfigsChooseTheDevices) {
  std::vector<DeviceAttributes> devices;
  ASSERT_OK(Session(Divided({100, 50})).ListDevices(&devices));
  ASSERT_EQ(devices.size(), 3);
  EXPECT_EQ(devices[2].name, "/job:localhost/replica:0/task:0/device:GPU:1");
  EXPECT_EQ(devices[2].device_type, "GPU");
  EXPECT_EQ(devices[2].memory_limit, 50 << 20);
  ASSERT_OK(Session(OnCpu()).ListDevices(&devices));
  EXPECT_EQ(devices.size(), 1);
  for (const char* list : {"99", "0,0", "first", "0,"}) {
    Session* session = nullptr;
    EXPECT_EQ(
        NewSession({.config = {.gpu_options = {.visible_device_list = list}}}, &session).code(),
        Code::kInvalidArgument)
        << list;
  }
}

TEST_F(Gpu, NodesGoToTheFirstGpuUnlessTheySayOtherwise) {
  const Output x = Feed(DT_FLOAT, {20, 20});
  const Output y = ops::Tanh(root, ops::MatMul(root, x, x));
  const ClientSession session(root, Divided({100}));
  using Steps = std::map<std::string, std::string>;
  EXPECT_EQ(StepsOf(session, feeds, {y}), (Steps{{"GPU:0", "_OnGpu;"}}));
  EXPECT_EQ(StepsOf(session, feeds, {ops::Exp(root.WithDevice("/cpu:0"), x)}),
            (Steps{{"CPU:0", "_Map;"}}));
  // An op without a form on the GPU runs between two segments.
  const Output z = ops::AddV2(root, ops::Cumsum(root, y, 0), y);
  EXPECT_EQ(StepsOf(session, feeds, {z}), (Steps{{"GPU:0", "_OnGpu;Cumsum;_OnGpu;"}}));
  ExpectAsOnCpu({z}, 1e-5);
  std::vector<Tensor> out;
  EXPECT_EQ(session.Run(feeds, {ops::Exp(root.WithDevice("/gpu:1"), x)}, &out).code(),
            Code::kInvalidArgument);
}

TEST_F(Gpu, TensorsPassBetweenGpusAndTheCpu) {
  const Output x = Feed(DT_FLOAT, {30, 30});
  const Output a = ops::MatMul(root.WithDevice("/gpu:0"), x, x),
               b = ops::Exp(root.WithDevice("/gpu:1"), x);
  const Output sum = ops::AddV2(root.WithDevice("/gpu:1"), a, b);
  const OutputList fetches = {
      ops::Mul(root.WithDevice("/gpu:0"), sum, ops::Sin(root.WithDevice("/cpu:0"), a)),
      ops::Cumsum(root.WithDevice("/gpu:1"), a, 0)};
  SessionOptions soft = OnCpu();
  soft.config.allow_soft_placement = true;
  std::vector<Tensor> expected, got;
  ASSERT_OK(ClientSession(root, soft).Run(feeds, fetches, &expected));
  // The emulator has two cards.
  for (const SessionOptions& options :
       {Divided({100, 100}), Emulated() ? SessionOptions() : Divided({10, 10, 10})}) {
    const ClientSession session(root, options);
    for (int run = 0; run < 3; ++run) {
      ASSERT_OK(session.Run(feeds, fetches, &got));
      for (const int i : {0, 1}) EXPECT_LT(Distance(got[i], expected[i]), 1e-5);
    }
  }
}

TEST_F(Gpu, TrainingIsOneGraphAndGivesTheCpusWeights) {
  const ResourceVariable table(root, Noise(DT_FLOAT, {9, 16})),
      kernel(root, Noise(DT_FLOAT, {16, 5}));
  const Output hidden =
      ops::Tanh(root, ops::GatherV2(root, table.Read(root), Feed(Of({1, 8, 1, 3})), 0));
  const Output logits = ops::MatMul(root, hidden, kernel.Read(root));
  const Output loss = ops::Mean(
      root, ops::SparseSoftmaxCrossEntropyWithLogits(root, logits, Feed(Of({0, 4, 0, 2}))).loss, 0);
  const Operation step = Adam(0.01).Minimize(root, loss, VariablesBehind(loss)).update,
                  start = GlobalVariablesInitializer(root);
  const Operation halve = kernel.Assign(
      root.WithDevice("/cpu:0"), ops::Mul(root.WithDevice("/cpu:0"), kernel.Read(root), 0.5F));
  const ClientSession gpu(root), cpu(root, OnCpu());
  std::vector<Tensor> results[2];
  for (const ClientSession* session : {&gpu, &cpu}) {
    std::vector<Tensor>& out = results[session == &cpu];
    ASSERT_OK(session->Run({}, {}, {start}, nullptr));
    for (int i = 0; i < 12; ++i) {
      ASSERT_OK(session->Run(feeds, {loss}, {step}, &out));
      if (i % 2 == 0) {
        ASSERT_OK(session->Run(feeds, {logits}, &out));
      }
      if (i == 5) {
        ASSERT_OK(session->Run({}, {}, {halve}, nullptr));
      }
    }
    ASSERT_OK(session->Run(feeds, {table.Read(root), kernel.Read(root), logits}, &out));
  }
  for (const int i : {0, 1, 2}) EXPECT_LT(Distance(results[0][i], results[1][i]), 1e-4);
  const std::string steps = StepsOf(gpu, feeds, {loss}, {step})["GPU:0"];
  EXPECT_EQ(steps.substr(steps.find("_OnGpu")), "_OnGpu;");
  if (const auto replays = Counter("EmulatorReplays")) {
    EXPECT_GT(replays(), 0);
  }
}

TEST_F(Gpu, AValueThatWasReadOutlivesAWrite) {
  const ResourceVariable v(root, {{1.F, 2.F}, {3.F, 4.F}});
  const Output before = v.Read(root);
  const Operation flip = v.Assign(root, ops::Transpose(root, before, {1, 0}));
  const Scope later = root.WithControlDependencies({flip});
  const Output difference = ops::Sub(later, v.Read(later), before);
  const ClientSession session(root);
  ASSERT_OK(session.Run({}, {}, {v.initializer}, nullptr));
  std::vector<Tensor> out;
  for (const float sign : {1.F, -1.F, 1.F}) {
    ASSERT_OK(session.Run({difference}, &out));
    EXPECT_EQ(out[0], Of({{0.F, sign}, {-sign, 0.F}}));
  }
}

TEST_F(Gpu, AFaultNamesItsNodeAndWritesNoVariable) {
  const ResourceVariable v(root, Filled(1, {3, 4}));
  const Output index = ops::Placeholder(root, DT_INT32);
  const Operation add = v.AssignAdd(
      root, ops::Exp(root, ops::GatherV2(root.WithOpName("lookup"), v.Read(root), index, 0)));
  const ClientSession session(root);
  ASSERT_OK(session.Run({}, {}, {v.initializer}, nullptr));
  EXPECT_EQ(session.Run({{index, {0, 7, 1}}}, {}, {add}, nullptr).ToString(),
            "INVALID_ARGUMENT: node 'lookup' (GatherV2): the index 7 is outside [0, 3)");
  ASSERT_OK(session.Run({{index, {0, 2, 1}}}, {}, {add}, nullptr));
  std::vector<Tensor> out;
  ASSERT_OK(session.Run({v.Read(root)}, &out));
  EXPECT_LT(Distance(out[0], Filled(1 + std::exp(1.F), {3, 4})), 1e-6);
}

TEST_F(Gpu, ASessionOutlivesALackOfMemory) {
  const Output x = ops::Placeholder(root, DT_FLOAT);
  const Output y =
      ops::Max(root, ops::Softmax(root, ops::Mul(root, x, ops::ExpandDims(root, x, 1))), 0);
  // Past a device's limit, and past the card's memory.
  for (const auto& [options, length] :
       {std::pair(Divided({16}), 3000), {SessionOptions(), Emulated() ? 8190 : 400'000}}) {
    const ClientSession session(root, options);
    std::vector<Tensor> out;
    for (int round = 0; round < 2; ++round) {
      EXPECT_EQ(session.Run({{x, Filled(0, {length + 100})}}, {y}, &out).code(),
                Code::kResourceExhausted);
      ASSERT_OK(session.Run({{x, Filled(0, {16})}}, {y}, &out));
      EXPECT_EQ(out[0], Filled(1.F / 16, {16}));
    }
  }
}

// Other processes on the card would disturb it.
TEST_F(Gpu, MemoryIsTakenAsNeededAndReturned) {
  const auto free_bytes = [] {
    size_t free = 0, total = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    return static_cast<int64_t>(free);
  };
  const int64_t bytes = Emulated() ? 3 << 20 : 256 << 20;
  const Output y = ops::Neg(root, Feed(DT_FLOAT, {bytes / 4}));
  ExpectAsOnCpu({y}, 0);
  const int64_t before = free_bytes();
  {
    const ClientSession session(root);
    EXPECT_GT(free_bytes(), before - bytes / 8);
    std::vector<Tensor> out;
    ASSERT_OK(session.Run(feeds, {y}, &out));
    EXPECT_LT(free_bytes(), before - bytes);
    EXPECT_GT(free_bytes(), before - 3 * bytes);
  }
  EXPECT_GT(free_bytes(), before - bytes / 8);
}

TEST_F(Gpu, CallablesTakeAndGiveDeviceMemory) {
  const Output x = ops::Placeholder(root.WithOpName("x"), DT_FLOAT);
  ops::Square(root.WithOpName("y"), x);
  ops::Cumsum(root.WithOpName("z"), x, 0);
  const ClientSession session(root);
  ClientSession::CallableHandle callable = 0;
  ASSERT_OK(session.MakeCallable(
      {.feed = {"x"},
       .fetch = {"y", "z", "x"},
       .fetch_devices = {{.key = "y", .value = "/gpu:0"}, {.key = "z", .value = "/gpu:0"}}},
      &callable));
  const Tensor given = Of({1.F, 2.F, 3.F, 4.F});
  for (const Tensor& feed : {Upload(given), Upload(given, 4), given}) {
    std::vector<Tensor> out;
    ASSERT_OK(session.RunCallable(callable, {feed}, &out, nullptr));
    EXPECT_TRUE(out[0].on_gpu() && out[1].on_gpu() && !out[2].on_gpu());
    EXPECT_EQ(out, (std::vector{Of({1.F, 4.F, 9.F, 16.F}), Of({1.F, 3.F, 6.F, 10.F}), given}));
    EXPECT_THROW(out[0].flat<float>(), std::exception);
  }
}

TEST_F(Gpu, PreparedCallsTakeDevicePointers) {
  const Output x = ops::Placeholder(root, DT_FLOAT), y = ops::Square(root, x);
  const ClientSession session(root);
  std::unique_ptr<PreparedCall> call;
  ASSERT_OK(PreparedCall::Create(session.session(), {{{x.port(), {2}}}}, {{y.port()}}, {}, &call,
                                 "/gpu:0"));
  const Tensor in = Upload(Of({3.F, 4.F})), out = Upload(Of({0.F, 0.F}));
  void *feed = in.data(), *fetch = out.data();
  const size_t room = 8;
  ASSERT_OK(call->Run(&feed, &fetch, &room));
  EXPECT_EQ(out, Of({9.F, 16.F}));
}

TEST_F(Gpu, InversesStayOnTheDevice) {
  for (const int64_t n : {1, 6, 8, 9, 32, 40, 130, 1100, 4200}) {
    if (n > 128 && Emulated()) continue;
    const Tensor matrices = Noise(DT_DOUBLE, {3, n, n}, 0.4 / std::sqrt(n)),
                 zeros = Tensor::Zeros(DT_DOUBLE, {n, n});
    for (int64_t i = 0; i < 3 * n; ++i) matrices.data<double>()[i * n + i % n] = 1;
    for (const auto invert : {InvertMatrix, InvertPositiveDefinite}) {
      Tensor expected, got;
      ASSERT_OK(invert(matrices, &expected));
      ASSERT_OK(invert(Upload(matrices), &got));
      EXPECT_TRUE(got.on_gpu());
      EXPECT_LT(Distance(got.OnHost(), expected), 1e-12) << n;
      EXPECT_EQ(invert(Upload(zeros), &got).ToString(), invert(zeros, &expected).ToString()) << n;
    }
  }
}

TEST_F(Gpu, EagerResultsStayOnTheDevice) {
  TF_Status* status = TF_NewStatus();
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_Context* context = TFE_NewContext(options, status);
  const Tensor given = Upload(Of({2.F, 3.F}));
  const int64_t length = 2;
  bool released = false;
  TFE_TensorHandle* x = TFE_NewTensorHandleFromDeviceMemory(
      context, "/gpu:0", TF_FLOAT, &length, 1, given.data(), 8,
      [](void*, size_t, void* flag) { *static_cast<bool*>(flag) = true; }, &released, status);
  for (const std::string device : {"", "/cpu:0", "/gpu:0"}) {
    TFE_Op* op = TFE_NewOp(context, "Square", status);
    TFE_OpSetDevice(op, device.c_str(), status);
    TFE_OpAddInput(op, x, status);
    TFE_DeleteTensorHandle(x);
    int count = 1;
    TFE_Execute(op, &x, &count, status);
    ASSERT_STREQ(TF_Message(status), "");
    TFE_DeleteOp(op);
    EXPECT_TRUE(std::string(TFE_TensorHandleBackingDeviceName(x, status))
                    .ends_with(device == "/cpu:0" ? "CPU:0" : "GPU:0"));
    EXPECT_TRUE(released);
  }
  EXPECT_EQ(Tensor::OnGpu(DT_FLOAT, {2}, TFE_TensorHandleDevicePointer(x, status)),
            Of({256.F, 6561.F}));
  // A handle may outlive its context.
  TFE_DeleteContext(context);
  TF_Tensor* resolved = TFE_TensorHandleResolve(x, status);
  EXPECT_EQ(static_cast<float*>(TF_TensorData(resolved))[1], 6561);
  TF_DeleteTensor(resolved);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteContextOptions(options);
  TF_DeleteStatus(status);
}

TEST_F(Gpu, ThreadsShareASession) {
  const ResourceVariable total(root, Filled(0, {40}));
  const Output x = ops::Placeholder(root, DT_FLOAT), y = ops::Square(root, x);
  const Operation add = total.AssignAdd(root, y);
  const ClientSession session(root);
  ASSERT_OK(session.Run({}, {}, {total.initializer}, nullptr));
  std::vector<std::jthread> threads;
  for (const float own : {1.F, 2.F, 3.F, 4.F}) {
    threads.emplace_back([&, own] {
      std::vector<Tensor> out;
      for (int i = 0; i < 50; ++i) {
        ASSERT_OK(session.Run({{x, Filled(own, {40})}}, {y}, {add}, &out));
        ASSERT_EQ(out[0], Filled(own * own, {40}));
      }
    });
  }
  threads.clear();
  std::vector<Tensor> out;
  ASSERT_OK(session.Run({total.Read(root)}, &out));
  EXPECT_EQ(out[0], Filled(1500, {40}));
}

TEST_F(Gpu, AChildOfForkUsesTheCpu) {
  const Output y = ops::Square(root, Feed(Of({3.F})));
  const ClientSession session(root);
  std::vector<Tensor> out;
  ASSERT_OK(session.Run(feeds, {y}, &out));
  const pid_t child = fork();
  if (child == 0) {
    const bool refuses = session.Run(feeds, {y}, &out).code() == Code::kFailedPrecondition;
    _exit(refuses && ClientSession(root).Run(feeds, {y}, &out).ok() && out[0] == Of({9.F}) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace runnel
