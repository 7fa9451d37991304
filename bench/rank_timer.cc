// One rank of bench/distributed.py. Rank 0 prints a line for each figure: a name and microseconds.
//
//   rank_timer train
//   rank_timer transfers
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <map>

#include "../examples/api/check.h"
#include "runnel/client_session.h"
#include "runnel/distributed.h"
#include "runnel/ops.h"
#include "runnel/variables.h"

using namespace runnel;

namespace {

using Calls = std::map<std::string, std::function<void()>>;

World world;
const SessionOptions kOneThread = {.target = kMpiTarget,
                                   .config = {.intra_op_parallelism_threads = 1}};

// The calls take turns, so that the machine's moods touch all alike. Prints the medians.
void Time(const Calls& calls, int samples, int repeats) {
  std::map<std::string, std::vector<double>> times;
  for (int sample = -2; sample < samples; ++sample) {
    for (const auto& [name, call] : calls) {
      Check(World::Barrier());
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < repeats; ++i) call();
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      if (sample >= 0) times[name].push_back(time.count() / repeats);
    }
  }
  for (auto& [name, list] : times) {
    std::ranges::sort(list);
    if (world.rank == 0) std::cout << name << '\t' << list[list.size() / 2] << '\n';
  }
}

Tensor Waves(const Shape& shape, double scale = 1) {
  Tensor waves(DT_FLOAT, shape);
  for (int64_t i = 0; float& element : waves.flat<float>())
    element = static_cast<float>(scale * std::sin(++i));
  return waves;
}

// The network of bench/distributed.py.
struct Training {
  static constexpr int kBatch = 32;

  explicit Training(const Optimizer& optimizer) {
    Output h = images;
    int64_t depth = 3;
    const auto variable = [&](const Tensor& value) {
      return ResourceVariable(root, value).Read(root);
    };
    for (const int64_t width : {32, 64, 128}) {
      for (int i = 0; i < 2; ++i) {
        const Output filter = variable(Waves({3, 3, depth, width}, std::sqrt(0.4 / depth)));
        h = ops::Conv2D(root, h, filter, {1, 1, 1, 1}, "SAME");
        h = ops::Relu(root, ops::BiasAdd(root, h, variable(Waves({width}, 0.1))));
        depth = width;
      }
      h = ops::MaxPool(root, h, {1, 2, 2, 1}, {1, 2, 2, 1}, "VALID");
    }
    h = ops::MatMul(root, ops::Reshape(root, h, {-1, 2048}), variable(Waves({2048, 10}, 0.02)));
    loss = ops::Mean(root, ops::SparseSoftmaxCrossEntropyWithLogits(root, h, labels).loss, 0);
    step = optimizer.Minimize(root, loss, VariablesBehind(loss));
    Check(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr));
    for (int i = 0; i < kBatch; ++i) classes.flat<int32_t>()[i] = i % 10;
  }

  void operator()() const {
    std::vector<Tensor> out;
    Check(session.Run({{images, pixels}, {labels, classes}}, {loss}, {step.update}, &out));
  }

  Scope root = Scope::NewRootScope();
  Output images = ops::Placeholder(root, DT_FLOAT), labels = ops::Placeholder(root, DT_INT32);
  Output loss;
  Optimizer::Step step;
  ClientSession session{root, kOneThread};
  Tensor pixels = Waves({kBatch, 32, 32, 3}), classes = Tensor(DT_INT32, {kBatch});
};

void TimeTraining() {
  const SGD optimizer(0.001, 0.9);
  const Training local(optimizer);
  const Training shared(DistributedOptimizer{optimizer});
  Time({{"one rank",
         [&] {
           if (world.rank == 0) local();
         }},
        {"side by side", std::cref(local)},
        {"data-parallel", std::cref(shared)}},
       15, 4);
}

// A send is timed as half of a trip there and back.
void TimeTransfers(const std::string& size, int count, int samples, int repeats) {
  const Tensor data = Waves({count});
  const Tensor result = data.Copy();
  const int other = 1 - world.rank;
  const auto trip = [](const auto& send, const auto& receive) {
    return [=] {
      if (world.rank == 0) send();
      receive();
      if (world.rank == 1) send();
    };
  };

  const Scope root = Scope::NewRootScope();
  const Output x = ops::Placeholder(root, DT_FLOAT);
  const Output sum = ops::CollectiveReduceV2(root, x, 2, 1, 1, OutputList(), "Add", "Id");
  // A tensor goes from a variable to the other task, which answers with one of its elements.
  const ResourceVariable held(root, ops::Fill(root, {count}, 1.F));
  const Output index = ops::Placeholder(root, DT_INT32);
  const Output first = ops::Gather(root.WithDevice(World::Device(other)), held.Read(root), index);
  const ClientSession session(root, kOneThread);
  Check(session.Run({}, {}, {held.initializer}, nullptr));
  Rendezvous& rendezvous = *session.session()->functions().rendezvous();
  Rendezvous::ParsedKey to, from;
  Check(Rendezvous::ParseKey(
      Rendezvous::CreateKey(World::Device(world.rank), 1, World::Device(other), "x"), &to));
  Check(Rendezvous::ParseKey(
      Rendezvous::CreateKey(World::Device(other), 1, World::Device(world.rank), "x"), &from));

  Time({{"trip, " + size + ", MPI",
         trip([&] { MPI_Send(data.data(), count, MPI_FLOAT, other, 0, MPI_COMM_WORLD); },
              [&] {
                MPI_Recv(result.data(), count, MPI_FLOAT, other, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
              })},
        {"trip, " + size + ", Runnel", trip([&] { Check(rendezvous.Send(to, {}, data, false)); },
                                            [&] {
                                              Tensor received;
                                              bool dead = false;
                                              Check(rendezvous.Recv(from, {}, &received, &dead));
                                            })},
        {"step, " + size + ", MPI",
         [&] {
           const int counts[] = {count, 1};
           trip(
               [&] {
                 MPI_Send(data.data(), counts[world.rank], MPI_FLOAT, other, 0, MPI_COMM_WORLD);
               },
               [&] {
                 MPI_Recv(result.data(), count, MPI_FLOAT, other, 0, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE);
               })();
         }},
        {"step, " + size + ", Runnel",
         [&] {
           std::vector<Tensor> out;
           if (world.rank == 0) Check(session.Run({{index, 0}}, {first}, &out));
         }},
        {"all-reduce, " + size + ", MPI",
         [&] {
           MPI_Allreduce(data.data(), result.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
         }},
        {"all-reduce, " + size + ", Runnel",
         [&] {
           std::vector<Tensor> out;
           Check(session.Run({{x, data}}, {sum}, &out));
         }}},
       samples, repeats);
}

}  // namespace

int main(int argc, char** argv) {
  Check(World::Join(&world));
  if (argc > 1 && std::string_view(argv[1]) == "train") {
    TimeTraining();
  } else {
    TimeTransfers("4 B", 1, 11, 200);
    TimeTransfers("1 MB", 1 << 18, 11, 20);
    TimeTransfers("64 MB", 1 << 24, 9, 2);
  }
}
