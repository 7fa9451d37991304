// One session under many threads, many calls and many shapes. Run these under ThreadSanitizer too.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "expectations.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/variables.h"

// Sanitizers replace the allocator, and keep their own count.
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();

namespace runnel {
namespace {

int64_t BytesInUse() {
  return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes
                                  ? __sanitizer_get_current_allocated_bytes()
                                  : mallinfo2().uordblks + mallinfo2().hblkhd);
}

Tensor Filled(const Shape& shape, float value) {
  Tensor tensor(DT_FLOAT, shape);
  tensor.flat<float>().setConstant(value);
  return tensor;
}

bool IsUniform(const Tensor& tensor) {
  const auto values = tensor.flat<float>();
  return std::ranges::count(values, values[0]) == tensor.count();
}

// All the weights are always equal, so an answer that is not uniform has seen half an update.
class Load : public testing::Test {
 protected:
  static constexpr int64_t kWidth = 96;

  void SetUp() override { ASSERT_OK(session_.Run({}, {}, {weights_.initializer}, nullptr)); }

  Status Infer(int64_t rows, const CancellationManager* cancellation = nullptr) {
    const Tensor input = Filled({rows, kWidth}, 1);
    const Tensor* feed = &input;
    const Port from = {x_.node(), 0}, to = {y_.node(), 0};
    return session_.session()->Run({.feed_ports = {&from, 1},
                                    .feeds = {&feed, 1},
                                    .fetches = {&to, 1},
                                    .cancellation = cancellation},
                                   [&](size_t /*index*/, Tensor&& result) {
                                     if (result.dim(0) != rows || !IsUniform(result)) torn_ = true;
                                   });
  }

  Status Update() { return session_.Run({}, {}, {update_}, nullptr); }

  const Scope root_ = Scope::NewRootScope();
  const ResourceVariable weights_{root_, Filled({kWidth, kWidth}, 0)};
  const Output x_ = ops::Placeholder(root_, DT_FLOAT);
  const Output y_ = ops::MatMul(root_, x_, weights_.Read(root_));
  const Operation update_ = weights_.AssignAdd(root_, Filled({kWidth, kWidth}, 1));
  ClientSession session_{root_};
  std::atomic<bool> torn_ = false;
};

TEST_F(Load, ThreadsRunAssignExtendCancelAndCloseOneSession) {
  constexpr int kRounds = 300;
  std::atomic<int> busy = 0;
  std::vector<std::future<Status>> threads;
  const auto repeat = [&](std::function<Status(int)> call) {
    ++busy;
    threads.push_back(std::async(std::launch::async, [&busy, call = std::move(call)] {
      Status status;
      int round = 0;
      for (; status.ok(); ++round) {
        status = call(round);
        if (round == kRounds) --busy;
      }
      if (round <= kRounds) --busy;
      return status;
    }));
  };
  for (int i = 0; i < 4; ++i) repeat([&, i](int round) { return Infer(1 + (round * i) % 200); });
  for (int i = 0; i < 2; ++i) repeat([&](int /*round*/) { return Update(); });
  repeat([&](int round) {
    const std::string name = "added" + std::to_string(round);
    GraphDef more = {.node = {{}}};
    Status status = NodeDefBuilder(name, "Neg")
                        .Input(y_.node()->name(), 0, DT_FLOAT)
                        .Finalize(more.node.data());
    status.Update(session_.session()->Extend(more));
    TensorVector out;
    status.Update(
        session_.session()->Run({{x_.node()->name(), Filled({2, kWidth}, 1)}}, {name}, {}, &out));
    if (status.ok() && !IsUniform(out[0])) torn_ = true;
    return status;
  });
  repeat([&](int /*round*/) {
    CancellationManager manager;
    const std::jthread canceller([&] { manager.StartCancel(); });
    const Status status = Infer(200, &manager);
    return status.message().find("run was cancelled") != std::string::npos ? Status() : status;
  });
  while (busy > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  ASSERT_OK(session_.session()->Close());
  for (auto& thread : threads)
    EXPECT_EQ(thread.get().ToString(), "CANCELLED: the session has been closed");
  EXPECT_FALSE(torn_);
}

TEST_F(Load, AMillionCallsLeaveMemoryFlat) {
  const Output small = ops::Placeholder(root_, DT_FLOAT), doubled = ops::Add(root_, small, small);
  Session::CallableHandle handle = 0;
  ASSERT_OK(session_.MakeCallable({.feed = {small.name()}, .fetch = {doubled.name()}}, &handle));
  const TensorVector feeds = {Tensor(2.0F)};
  TensorVector out;
  int64_t warm = 0;
  for (int call = 0; call < 1'000'000; ++call) {
    ASSERT_TRUE(session_.RunCallable(handle, feeds, &out, nullptr).ok());
    if (call == 1000) warm = BytesInUse();
  }
  EXPECT_EQ(out, TensorVector{Tensor(4.0F)});
  EXPECT_LT(BytesInUse() - warm, 64 << 10);
}

TEST_F(Load, TenThousandShapesFillABoundedCache) {
  const Output sums = ops::Sum(root_, ops::MatMul(root_, x_, ops::Transpose(root_, x_, {1, 0})), 0);
  TensorVector out;
  int64_t warm = 0;
  for (int i = 0; i < 10'000; ++i) {
    const int64_t shuffled = i * 37 % 10'000, rows = 1 + shuffled % 25, depth = 1 + shuffled / 25;
    // Every tenth comes often enough to get a plan of its own.
    for (int again = i % 10 == 0 ? 9 : 1; again > 0; --again)
      ASSERT_OK(session_.Run({{x_, Filled({rows, depth}, 1)}}, {sums}, &out));
    ASSERT_EQ(out[0], Filled({rows}, static_cast<float>(rows * depth)));
    if (i == 1000) warm = BytesInUse();
  }
  EXPECT_LT(BytesInUse() - warm, 1 << 20);
}

TEST_F(Load, TheChildOfAForkInMidRunUsesTheSession) {
  // Each new shape compiles under a lock, and each update writes under another.
  const std::jthread reader([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) EXPECT_TRUE(Infer(1 + i / 8 % 300).ok());
  });
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(Update().ok());
  });
  for (int i = 0; i < 100; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(Infer(3).ok() && Update().ok() && Infer(3).ok() && !torn_ ? 0 : 1);
    }
    int outcome = 0;
    ASSERT_EQ(waitpid(child, &outcome, 0), child);
    ASSERT_EQ(outcome, 0) << "at fork " << i;
  }
}

}  // namespace
}  // namespace runnel
