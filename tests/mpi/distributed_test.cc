// Every rank runs every test. With the argument "single" or "multiple", the program is a host that
// initializes MPI itself, for that many threads.
#include "runnel/distributed.h"

#include <mpi.h>

#include <future>

#include "../api/functions.h"
#include "runnel/client_session.h"
#include "runnel/saving.h"
#include "runnel/variables.h"

namespace runnel {
namespace {

World world;

int Next() { return (world.rank + 1) % world.size; }
int Previous() { return (world.rank + world.size - 1) % world.size; }

const SessionOptions kOnAllRanks = {.target = kMpiTarget,
                                    .config = {.operation_timeout_in_ms = 30000}};

Rendezvous::ParsedKey Key(int from, int to, const std::string& name) {
  Rendezvous::ParsedKey key;
  EXPECT_TRUE(Rendezvous::ParseKey(
                  Rendezvous::CreateKey(World::Device(from), 1, World::Device(to), name), &key)
                  .ok());
  return key;
}

// A host with one thread moves tensors only while that thread waits in Runnel.
Status Await(std::promise<Status>& promise, Rendezvous& rendezvous) {
  std::future<Status> future = promise.get_future();
  Tensor none;
  bool dead = false;
  while (future.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    rendezvous.Recv(Key(world.rank, world.rank, "nothing"), {}, &none, &dead, 1).IgnoreError();
  return future.get();
}

Output Emit(const Scope& scope, std::string_view op, const OutputList& in,
            const Attrs& attrs = {}) {
  if (in.empty()) return scope.AddOp(op, {}, attrs).output(0);
  return (in.size() == 1 ? scope.AddOp(op, {Input(in[0])}, attrs)
                         : scope.AddOp(op, {Input(in[0]), Input(in[1])}, attrs))
      .output(0);
}

Tensor Ramp(const Shape& shape, int start) {
  Tensor ramp(DT_FLOAT, shape);
  for (float& element : ramp.flat<float>())
    element = static_cast<float>(start++ * 37 % 101) / 101 - 0.5F;
  return ramp;
}

class Tasks : public testing::Test {
 protected:
  ~Tasks() override { EXPECT_EQ(World::Barrier(30000).ToString(), "OK"); }

  std::shared_ptr<Graph> library = std::make_shared<Graph>();
  DistributedFunctionLibraryRuntime runtime{library};
  Rendezvous& rendezvous = *runtime.rendezvous();
  std::promise<Status> outcome;
  const StatusCallback fulfil = [this](const Status& status) { outcome.set_value(status); };
  TensorVector out;
};

TEST_F(Tasks, AreDevices) {
  ASSERT_EQ(runtime.devices().size(), world.size);
  EXPECT_EQ(runtime.devices()[1].name, "/job:worker/replica:0/task:1/device:CPU:0");
  EXPECT_EQ(runtime.device().name, World::Device(world.rank));
  EXPECT_EQ(runtime.GetFLR("/cpu:0")->device().name, World::Device(world.rank));
}

TEST_F(Tasks, PassTensorsInOrder) {
  const auto tensors = [](int rank) {
    return TensorVector{Ramp({1 << 20}, rank), Tensor(rank),
                        Of({"a", "", "a rather longer string"}),
                        Tensor::String(std::string(9000, 'x')), Tensor(DT_BOOL, {0, 3})};
  };
  ASSERT_OK(runtime.SendTensors(World::Device(world.rank), World::Device(Next()), "t", 1,
                                tensors(world.rank), &rendezvous));
  runtime.ReceiveTensorsAsync(World::Device(Previous()), World::Device(world.rank), "t", 1, 5,
                              &rendezvous, &out, fulfil);
  ASSERT_OK(Await(outcome, rendezvous));
  EXPECT_EQ(out, tensors(Previous()));

  for (const Tensor& tensor : tensors(world.rank))
    ASSERT_OK(rendezvous.Send(Key(world.rank, Next(), "queue"), {}, tensor, tensor.count() == 0));
  for (const Tensor& sent : tensors(Previous())) {
    Tensor value;
    bool dead = false;
    ASSERT_OK(rendezvous.Recv(Key(Previous(), world.rank, "queue"), {}, &value, &dead));
    EXPECT_EQ(dead, sent.count() == 0);
    EXPECT_TRUE(dead || value == sent);
  }
}

TEST_F(Tasks, RefuseKeysOfOthers) {
  Tensor value;
  bool dead = false;
  EXPECT_EQ(rendezvous.Send(Key(Next(), world.rank, "a"), {}, Tensor(1), false).code(),
            Code::kInvalidArgument);
  EXPECT_EQ(rendezvous.Send(Key(world.rank, 99, "a"), {}, Tensor(1), false).code(),
            Code::kInvalidArgument);
  EXPECT_EQ(rendezvous.Recv(Key(world.rank, Next(), "a"), {}, &value, &dead).code(),
            Code::kInvalidArgument);
  EXPECT_EQ(rendezvous.Recv(Key(Next(), world.rank, "a"), {}, &value, &dead, 5).code(),
            Code::kDeadlineExceeded);
}

TEST_F(Tasks, HearOfAnAbort) {
  if (world.rank == 1) rendezvous.StartAbort({Code::kDataLoss, "no disk"});
  Tensor value;
  bool dead = false;
  EXPECT_EQ(rendezvous.Recv(Key(Next(), world.rank, "a"), {}, &value, &dead).ToString(),
            "DATA_LOSS: task 1 failed: no disk");
}

constexpr const char* kFunctions = R"(
  function {
    signature { name: "AddOwn" input_arg { name: "x" type: DT_INT32 } output_arg { name: "y" type: DT_INT32 } }
    node_def { name: "own" op: "VarHandleOp" attr { key: "dtype" value { type: DT_INT32 } } attr { key: "shape" value { shape {} } } }
    node_def { name: "read" op: "ReadVariableOp" input: "own:resource:0" attr { key: "dtype" value { type: DT_INT32 } } }
    node_def { name: "sum" op: "AddV2" input: ["x", "read:value:0"] attr { key: "T" value { type: DT_INT32 } } }
    ret { key: "y" value: "sum:z:0" }
  }
  function {
    signature { name: "SetOwn" input_arg { name: "x" type: DT_INT32 } }
    node_def { name: "own" op: "VarHandleOp" attr { key: "dtype" value { type: DT_INT32 } } attr { key: "shape" value { shape {} } } }
    node_def { name: "set" op: "AssignVariableOp" input: ["own:resource:0", "x"] attr { key: "dtype" value { type: DT_INT32 } } }
  }
)";

TEST_F(Tasks, RunFunctionsOnEachOther) {
  AddFunctions(*library, kFunctions);
  FunctionLibraryRuntime::Handle set = 0, add = 0, endless = 0;
  ASSERT_OK(runtime.Instantiate("SetOwn", {}, &set));
  ASSERT_OK(runtime.Instantiate("AddOwn", {}, {.target = World::Device(Next())}, &add));
  ASSERT_OK(runtime.RunSync({}, set, TensorVector{Tensor(100 * world.rank)}, &out));
  ASSERT_OK(World::Barrier());
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK(runtime.RunSync({}, add, TensorVector{Tensor(i)}, &out));
    EXPECT_EQ(out, TensorVector{Tensor(100 * Next() + i)});
  }

  ASSERT_OK(runtime.Instantiate("Endless", {}, {.target = World::Device(Next())}, &endless));
  CancellationManager manager;
  runtime.Run({.cancellation_manager = &manager}, endless, TensorVector{Tensor(true)}, &out,
              fulfil);
  ASSERT_OK(World::Barrier());
  manager.StartCancel();
  EXPECT_EQ(Await(outcome, rendezvous).code(), Code::kCancelled);
}

TEST_F(Tasks, SaveAndRestoreRemoteVariables) {
  const Scope root = Scope::NewRootScope();
  const ResourceVariable far(root.WithOpName("far").WithDevice(World::Device(1)), Ramp({900}, 1));
  const ClientSession session(root, kOnAllRanks);
  if (world.rank != 0) return;
  ASSERT_OK(session.Run({}, {}, {far.initializer}, nullptr));
  ASSERT_OK(SaveCheckpoint(session.session(), "remote"));
  ASSERT_OK(session.Run({}, {}, {far.AssignAdd(root, Ramp({900}, 2))}, nullptr));
  ASSERT_OK(RestoreCheckpoint(session.session(), "remote"));
  ASSERT_OK(session.Run({far.Read(root)}, &out));
  EXPECT_EQ(out, TensorVector{Ramp({900}, 1)});
}

// Three layers, of which the second is a reference variable.
struct Network {
  Network(const Optimizer& optimizer, int seed, const SessionOptions& options)
      : session(root, options) {
    Output h = x;
    for (int layer = 0; layer < 3; ++layer) {
      const Tensor first = Ramp({24, 24}, seed + layer);
      if (layer == 1) {
        weights.push_back(
            Emit(root, "VariableV2", {}, {{"dtype", DT_FLOAT}, {"shape", first.shape()}}));
        AddInitializer(root, weights.back(), first);
      } else {
        weights.push_back(ResourceVariable(root, first).Read(root));
      }
      h = Emit(root, "Tanh", {Emit(root, "MatMul", {h, weights.back()})});
    }
    const Output loss = Emit(root, "Mean", {Emit(root, "Square", {h}), ops::Const(root, {0, 1})});
    step = optimizer.Minimize(root, loss, VariablesBehind(loss));
    EXPECT_EQ(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr).ToString(), "OK");
  }

  TensorVector Train(const World& place, RunMetadata* metadata = nullptr) const {
    for (int i = 0; i < 5; ++i) {
      EXPECT_EQ(
          session
              .Run({.trace_level = RunOptions::FULL_TRACE}, {{x, place.Shard(Ramp({16, 24}, i))}},
                   {}, {step.update}, nullptr, metadata)
              .ToString(),
          "OK");
    }
    TensorVector values;
    EXPECT_EQ(session.Run(weights, &values).ToString(), "OK");
    return values;
  }

  Scope root = Scope::NewRootScope();
  Output x = Emit(root, "Placeholder", {}, {{"dtype", DT_FLOAT}});
  OutputList weights;
  ClientSession session;
  Optimizer::Step step;
};

TEST_F(Tasks, TrainAsOneProcessDoesOnTheWholeBatch) {
  const SGD optimizer(0.5, 0.9);
  const TensorVector alone = Network(optimizer, 0, {}).Train({});
  for (const int64_t bucket_bytes : {int64_t{1}, int64_t{4000}, kDefaultBucketBytes}) {
    const TensorVector together =
        Network(DistributedOptimizer(optimizer, bucket_bytes), world.rank, kOnAllRanks)
            .Train(world);
    ASSERT_EQ(together.size(), 3);
    for (size_t i = 0; i < alone.size(); ++i) {
      for (int k = 0; k < alone[i].count(); ++k)
        ASSERT_NEAR(together[i].flat<float>()[k], alone[i].flat<float>()[k], 2e-6);
    }
  }
}

TEST_F(Tasks, SendGradientsDuringTheBackwardPass) {
  RunMetadata metadata;
  Network(DistributedOptimizer(SGD(), 1), 0, kOnAllRanks).Train(world, &metadata);
  std::string order;
  for (const NodeExecStats& step : metadata.step_stats.dev_stats.at(0).node_stats) {
    const auto is = [&](const char* op) {
      return step.timeline_label.find(op) != std::string::npos;
    };
    order += is("_StartCollective") ? "<" : is("_FinishCollective") ? ">" : is("MatMul") ? "*" : "";
  }
  order.erase(std::ranges::unique(order).begin(), order.end());
  EXPECT_EQ(order, "*<*<*<>");
}

TEST_F(Tasks, StartFromTheValuesOfRankZero) {
  const Scope root = Scope::NewRootScope();
  const ResourceVariable w(root, 1.F);
  const Output value = w.Read(root);
  const Optimizer::Step step = DistributedOptimizer(Adam()).Minimize(root, value, {w.handle});
  const ClientSession session(root, kOnAllRanks);
  ASSERT_OK(session.Run({}, {}, {w.Assign(root, static_cast<float>(5 + world.rank))}, nullptr));
  ASSERT_OK(session.Run({}, {}, {step.initializer}, nullptr));
  ASSERT_OK(session.Run({value}, &out));
  EXPECT_EQ(out, TensorVector{Tensor(5.F)});
  EXPECT_EQ(std::ranges::count(GetCollection(*root.graph(), kGlobalVariables), w.handle), 1);
}

TEST(Shards, CoverEveryRowOnce) {
  using Range = std::pair<int64_t, int64_t>;
  EXPECT_EQ(World({0, 3}).ShardOf(7), Range(0, 3));
  EXPECT_EQ(World({1, 3}).ShardOf(7), Range(3, 5));
  EXPECT_EQ(World({2, 3}).ShardOf(7), Range(5, 7));
  EXPECT_EQ(World({2, 3}).ShardOf(1), Range(1, 1));
}

}  // namespace
}  // namespace runnel

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const std::string host = argc > 1 ? argv[1] : "";
  int level = 0;
  if (!host.empty())
    MPI_Init_thread(&argc, &argv, host == "single" ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &level);
  if (!runnel::World::Join(&runnel::world).ok()) return 2;
  const int failed = RUN_ALL_TESTS();
  if (host.empty()) return failed;
  // The host's own MPI still works, and Runnel's ends with it.
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return failed || ranks != runnel::world.size || runnel::World::Barrier().ok();
}
