// Counts allocations and locks by standing in for the C library's functions, which sanitizers do
// too.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cmath>

#include "expectations.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/prepared_call.h"
#include "runnel/runnel.h"
#include "runnel/variables.h"

namespace {

std::atomic<int> allocations = 0;  // Frees too.
std::atomic<int> locks = 0;

template <class Function>
Function* Next(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(clang-diagnostic-reserved-identifier)
extern "C" void* __libc_malloc(size_t size);
extern "C" void __libc_free(void* block);
// NOLINTEND(clang-diagnostic-reserved-identifier)

extern "C" void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

extern "C" void free(void* block) noexcept {
  allocations += block != nullptr;
  __libc_free(block);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  ++locks;
  return Next(pthread_mutex_lock, "pthread_mutex_lock")(mutex);
}

extern "C" int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  ++locks;
  return Next(pthread_rwlock_rdlock, "pthread_rwlock_rdlock")(lock);
}

namespace runnel {
namespace {

// Allocations and locks in 100 warm calls.
std::pair<int, int> CountIn(const std::function<void()>& call) {
  call();
  call();
  allocations = locks = 0;
  for (int i = 0; i < 100; ++i) call();
  return {allocations, locks};
}

TEST(RealTime, ALoadedModelRunsIntoTheCallersBuffers) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_SessionOptions* options = TF_NewSessionOptions();
  Runnel_SetThreads(options, 1);
  const char* tag = "serve";
  TF_Session* session = TF_LoadSessionFromSavedModel(options, nullptr, RUNNEL_EXAMPLE_MODEL, &tag,
                                                     1, graph, nullptr, status);
  int count = 0;
  const Runnel_Signature* listed = Runnel_ListSignatures(session, &count, status);
  EXPECT_EQ(Runnel_FindSignature(session, "serving_defualt", status), nullptr);
  EXPECT_STREQ(TF_Message(status),
               "the model has no signature 'serving_defualt'; did you mean 'serving_default'?");
  const Runnel_Signature* signature = Runnel_FindSignature(session, "serving_default", status);
  ASSERT_EQ(signature, listed + count - 1);

  const Runnel_Endpoint& input = signature->inputs[0];
  TensorShape shape = IntSpan(input.dims, input.num_dims);
  EXPECT_EQ(std::exchange(shape[0], 2), -1);
  const Runnel_Feed feed = {input.output, shape.dims(), shape.begin()};
  const TF_Output* output = &signature->outputs[signature->num_outputs - 1].output;
  Runnel_Call* call = Runnel_NewCall(session, &feed, 1, output, 1, nullptr, 0, status);
  const int64_t* dims = nullptr;
  ASSERT_EQ(Runnel_CallOutputShape(call, 0, &dims), 2);
  TF_Tensor* pixels =
      TF_AllocateTensor(TF_FLOAT, shape.begin(), shape.dims(), shape.count() * sizeof(float));
  std::fill_n(static_cast<float*>(TF_TensorData(pixels)), shape.count(), 0.5F);
  std::vector<float> scores(dims[0] * dims[1]);
  const void* in = TF_TensorData(pixels);
  void* out = scores.data();
  size_t room = scores.size() * sizeof(float);
  EXPECT_EQ(CountIn([&] { Runnel_RunCall(call, &in, &out, &room, status); }), std::pair(0, 0));
  EXPECT_EQ(TF_GetCode(status), TF_OK);
  --room;
  Runnel_RunCall(call, &in, &out, &room, status);
  EXPECT_EQ(TF_GetCode(status), TF_OUT_OF_RANGE);

  // An ordinary run that was prepared compiles nothing, which would take thousands of allocations.
  Runnel_Prepare(session, &input.output, &pixels, 1, output, 1, nullptr, 0, status);
  TF_Tensor* result = nullptr;
  allocations = 0;
  TF_SessionRun(session, nullptr, &input.output, &pixels, 1, output, &result, 1, nullptr, 0,
                nullptr, status);
  EXPECT_GT(allocations, 0);
  EXPECT_LT(allocations, 30);
  EXPECT_TRUE(std::equal(scores.begin(), scores.end(), static_cast<float*>(TF_TensorData(result))));

  for (TF_Tensor* tensor : {pixels, result}) TF_DeleteTensor(tensor);
  Runnel_DeleteCall(call);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
}

TEST(RealTime, ZerosThatComeAfterTheWarmUpNeedNoAllocation) {
  const Scope s = Scope::NewRootScope();
  const ops::Placeholder x(s, DT_FLOAT);
  const ops::MatMul y(s, x, ops::Fill(s, {64, 64}, 1.F));
  const ClientSession session(s);
  std::unique_ptr<PreparedCall> call;
  ASSERT_OK(PreparedCall::Create(session.session(), {{{x.output.port(), {1, 64}}}},
                                 {{y.product.port()}}, {}, &call));

  float samples[64];
  float result[64];
  const void* in = samples;
  void* out = result;
  const size_t room = sizeof result;
  int calls = 0;
  const auto run = [&] {
    std::ranges::fill(samples, calls++ < 50 ? 1 : 0);
    samples[0] = 3;
    call->Run(&in, &out, &room).IgnoreError();
  };
  EXPECT_EQ(CountIn(run).first, 0);
  EXPECT_EQ(result[63], 3);
}

TEST(RealTime, StateInAVariableNeedsNoAllocation) {
  const Scope s = Scope::NewRootScope();
  const ops::Placeholder x(s, DT_FLOAT);
  const ResourceVariable state(s, Tensor::Zeros(DT_FLOAT, {1, 2}));
  const ops::Add next(s, ops::MatMul(s, state.Read(s), {{0.F, 1.F}, {1.F, 0.F}}), x);
  const Node* keep = state.Assign(s, next).node();
  const ClientSession session(s);
  ASSERT_OK(session.Run({}, {}, {state.initializer}, nullptr));
  std::unique_ptr<PreparedCall> call;
  ASSERT_OK(PreparedCall::Create(session.session(), {{{x.output.port(), {2}}}}, {{next.z.port()}},
                                 {{keep}}, &call));

  const float samples[] = {1, 0};
  float result[2] = {};
  const void* in = samples;
  void* out = result;
  const size_t room = sizeof result;
  EXPECT_EQ(CountIn([&] { call->Run(&in, &out, &room).IgnoreError(); }).first, 0);
  EXPECT_EQ(result[0] + result[1], 102);
}

}  // namespace
}  // namespace runnel
