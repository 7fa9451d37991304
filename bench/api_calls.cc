// Times small calls of the C ABI. Whichever library the process has loaded provides the functions.
#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tensorflow/c/eager/c_api.h"

namespace {

using Call = std::function<void()>;

TF_Status* status = nullptr;
TF_Tensor* ones = nullptr;
TFE_Context* context = nullptr;
TFE_TensorHandle* eager_ones = nullptr;
constexpr int64_t kDims[] = {4, 4};

TF_Output Add(TF_Graph* graph, const char* op, const std::string& name,
              std::initializer_list<TF_Output> inputs) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name.c_str());
  for (const TF_Output input : inputs) TF_AddInput(description, input);
  if (inputs.size() == 0) {
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    TF_SetAttrShape(description, "shape", kDims, 2);
  }
  return {TF_FinishOperation(description, status), 0};
}

TF_Session* Open(TF_Graph* graph) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  return session;
}

TFE_TensorHandle* Execute(TFE_Op* op, std::initializer_list<TFE_TensorHandle*> inputs) {
  for (TFE_TensorHandle* input : inputs) TFE_OpAddInput(op, input, status);
  TFE_TensorHandle* result = nullptr;
  int count = 1;
  TFE_Execute(op, &result, &count, status);
  TFE_DeleteOp(op);
  return result;
}

Call Eager(const char* op, TFE_TensorHandle* first) {
  return
      [=] { TFE_DeleteTensorHandle(Execute(TFE_NewOp(context, op, status), {first, eager_ones})); };
}

Call AssignAdd() {
  TFE_Op* op = TFE_NewOp(context, "VarHandleOp", status);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrShape(op, "shape", kDims, 2, status);
  TFE_OpSetAttrString(op, "shared_name", "v", 1);
  TFE_TensorHandle* variable = Execute(op, {});
  Eager("AssignVariableOp", variable)();
  return Eager("AssignAddVariableOp", variable);
}

Call FunctionCall() {
  TF_Graph* body = TF_NewGraph();
  const TF_Output inputs[] = {Add(body, "Placeholder", "x", {}), Add(body, "Placeholder", "y", {})};
  const TF_Output result =
      Add(body, "Tanh", "z", {Add(body, "MatMul", "product", {inputs[0], inputs[1]})});
  TF_Function* function = TF_GraphToFunction(body, "f", 0, -1, nullptr, 2, inputs, 1, &result,
                                             nullptr, nullptr, nullptr, status);
  TFE_ContextAddFunction(context, function, status);
  TF_DeleteFunction(function);
  TF_DeleteGraph(body);
  return Eager("f", eager_ones);
}

Call PartialRun() {
  TF_Graph* graph = TF_NewGraph();
  const std::vector feeds = {Add(graph, "Placeholder", "x", {}),
                             Add(graph, "Placeholder", "y", {})};
  const TF_Output first = Add(graph, "Tanh", "first", {feeds[0]});
  const std::vector fetches = {first, Add(graph, "Mul", "second", {first, feeds[1]})};
  return [=, session = Open(graph)] {
    const char* handle = nullptr;
    TF_SessionPRunSetup(session, feeds.data(), 2, fetches.data(), 2, nullptr, 0, &handle, status);
    for (int i = 0; i < 2; ++i) {
      TF_Tensor* result = nullptr;
      TF_SessionPRun(session, handle, &feeds[i], &ones, 1, &fetches[i], &result, 1, nullptr, 0,
                     status);
      TF_DeleteTensor(result);
    }
    TF_DeletePRunHandle(handle);
  };
}

void BuildGraph() {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Add(graph, "Placeholder", "x", {});
  TF_Output y = x;
  for (int i = 1; i < 10'000; ++i) {
    const std::string name = "n" + std::to_string(i);
    y = i % 3 == 0 ? Add(graph, "Relu", name, {y})
                   : Add(graph, i % 3 == 1 ? "MatMul" : "AddV2", name, {y, x});
  }
  TF_DeleteGraph(graph);
}

// Adds a node and runs it, again and again.
void GrowGraph(int nodes) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Add(graph, "Placeholder", "x", {});
  TF_Session* session = Open(graph);
  for (int i = 0; i < nodes; ++i) {
    const TF_Output y = Add(graph, "Neg", "n" + std::to_string(i), {x});
    TF_Tensor* result = nullptr;
    TF_SessionRun(session, nullptr, &x, &ones, 1, &y, &result, 1, nullptr, 0, nullptr, status);
    TF_DeleteTensor(result);
  }
  if (TF_GetCode(status) == TF_OK) TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

Call Prepare(const std::string& name, int size) {
  if (name == "eager op") return Eager("AddV2", eager_ones);
  if (name == "assign_add") return AssignAdd();
  if (name == "function call") return FunctionCall();
  if (name == "partial run") return PartialRun();
  if (name == "build 10,000 nodes") return BuildGraph;
  return [=] { GrowGraph(size); };
}

}  // namespace

// Microseconds a call, as the best of batches that take `seconds` in all; or -1 if it fails.
extern "C" double TimeCall(const char* name, int size, double seconds) {
  using Clock = std::chrono::steady_clock;
  status = TF_NewStatus();
  ones = TF_AllocateTensor(TF_FLOAT, kDims, 2, 16 * sizeof(float));
  std::fill_n(static_cast<float*>(TF_TensorData(ones)), 16, 1.F);
  context = TFE_NewContext(TFE_NewContextOptions(), status);
  eager_ones = TFE_NewTensorHandle(ones, status);
  const Call call = Prepare(name, size);
  double best = 1e300;
  for (int batch = 1; seconds > 0;) {
    const auto start = Clock::now();
    for (int i = 0; i < batch; ++i) call();
    const double taken = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, taken / batch);
    seconds -= taken;
    if (taken < 0.01) batch *= 2;
  }
  return TF_GetCode(status) == TF_OK ? best * 1e6 : -1;
}
