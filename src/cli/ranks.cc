#include "cli/ranks.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <filesystem>

#include "cli/failure.h"
#include "runtime/tasks.h"

namespace runnel::cli {
namespace {

// Enough to keep a rank busy while rank 0 reads, runs and writes a batch.
constexpr int kBatchesPerRank = 3;

struct Pending {
  Batch batch;
  int rank = 0;
  TensorVector results = {};
  Status status = {};
  std::atomic<bool> done = false;
};
using Queue = std::deque<std::shared_ptr<Pending>>;

// The one with the fewest batches, or 0 if none has room.
int FreestRank(const Queue& queue, int ranks) {
  std::vector<int> loads(ranks);
  loads[0] = kBatchesPerRank;
  for (const auto& pending : queue) loads[pending->rank] += !pending->done;
  return static_cast<int>(std::ranges::min_element(loads) - loads.begin());
}

}  // namespace

bool HasOtherRanks() {
  const char* size = std::getenv("OMPI_COMM_WORLD_SIZE");
  return size != nullptr && std::string_view(size) != "1";
}

Ranks::Ranks(const std::string& command, ConfigProto& config) {
  ThrowIfError(World::Join(&world_));
  if (config.intra_op_parallelism_threads == 0)
    config.intra_op_parallelism_threads = JoinCluster().cores();
  const Tensor own = Tensor::String(std::filesystem::current_path().string() + '\0' + command);
  if (!leads()) Send(0, "command", {&own, 1});
  for (int rank = 1; leads() && rank < world_.size; ++rank) {
    if (Receive(rank, "command") == own) continue;
    throw Failure({Code::kInvalidArgument,
                   fmt::format("rank {} has another command line or folder than rank 0, so they "
                               "cannot share a run. With --no-mpi, each runs its own",
                               rank)},
                  Exit::kUsage);
  }
}

void Ranks::Send(int rank, const char* name, std::span<const Tensor> tensors) {
  ThrowIfError(ProcessFunctionLibraryRuntime::SendTensors(
      World::Device(world_.rank), World::Device(rank), name, 1, tensors, runtime_.rendezvous()));
}

Tensor Ranks::Receive(int rank, const char* name, size_t index) {
  Rendezvous::ParsedKey key;
  ThrowIfError(
      Rendezvous::ParseKey(Rendezvous::CreateKey(World::Device(rank), 1, World::Device(world_.rank),
                                                 name + std::to_string(index)),
                           &key));
  Tensor tensor;
  bool dead = false;
  ThrowIfError(runtime_.rendezvous()->Recv(key, {}, &tensor, &dead));
  return tensor;
}

void Ranks::Serve(const Model& model, const RunArguments& arguments) {
  const Invocation invocation(model, arguments);
  const std::unique_ptr<Session> session = model.Start(arguments.options);
  Tensor names;
  // A receive fails when rank 0 has ended, well or not.
  if (!Catching([&] { names = Receive(0, "inputs"); }).ok()) return;
  const Status status = Catching([&] {
    Endpoints inputs;
    for (const TString& name : names.flat<TString>())
      inputs.push_back(
          {.port = session->graph()->nodes().GetPort(name.view(), Code::kInvalidArgument)});
    Caller caller(inputs, invocation.outputs());
    TensorVector feeds(inputs.size());
    const auto next = [&] {
      for (size_t i = 0; i < feeds.size(); ++i) feeds[i] = Receive(0, "feed", i);
    };
    while (Catching(next).ok()) Send(0, "result", caller.Run(*session, feeds));
  });
  if (!status.ok()) runtime_.rendezvous()->StartAbort(status);
}

void Ranks::Spread(const Endpoints& inputs, Scorer& scorer,
                   FunctionRef<std::optional<Batch>()> next,
                   FunctionRef<void(const Batch&, TensorVector)> write) {
  const Tensor names(DType::kString, {std::ssize(inputs)});
  for (size_t i = 0; i < inputs.size(); ++i) names.data<TString>()[i] = inputs[i].port.name();
  for (int rank = 1; rank < world_.size; ++rank) Send(rank, "inputs", {&names, 1});

  Cluster& cluster = JoinCluster();
  Queue queue;
  // Writes the batches that are done, and waits while more than `most` are left.
  const auto drain = [&](int most) {
    for (; std::ssize(queue) > most || (!queue.empty() && queue.front()->done); queue.pop_front()) {
      Pending& first = *queue.front();
      cluster.Await([&] { return first.done.load(); });
      ThrowIfError(first.status);
      write(first.batch, std::move(first.results));
    }
  };
  while (std::optional<Batch> batch = next()) {
    cluster.Advance(Cluster::Time::clock::now());
    const int rank = FreestRank(queue, world_.size);
    const std::shared_ptr<Pending> pending =
        queue.emplace_back(new Pending{std::move(*batch), rank});
    const auto finish = [pending](const Status& status) {
      pending->status = status;
      pending->done = true;
    };
    if (rank == 0) {
      pending->results = scorer.Run(pending->batch);
      finish({});
    } else {
      Send(rank, "feed", pending->batch.feeds);
      ProcessFunctionLibraryRuntime::ReceiveTensorsAsync(
          World::Device(rank), World::Device(0), "result", 1, std::ssize(scorer.outputs()),
          runtime_.rendezvous(), &pending->results, finish);
    }
    drain(2 * kBatchesPerRank * world_.size);
  }
  drain(0);
}

}  // namespace runnel::cli
