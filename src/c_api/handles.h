// What the C API's opaque types hold, and the wall that no exception crosses.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/tensor.h"
#include "graph/graph.h"
#include "tensorflow/c/c_api.h"

struct TF_Status {
  runnel::Code code = runnel::Code::kOk;
  std::string message;
};

struct TF_Tensor {
  runnel::Tensor tensor;
  size_t length;  // What the caller asked for, which may be more than the shape needs.
};

struct TF_Graph {
  std::shared_ptr<runnel::Graph> graph = std::make_shared<runnel::Graph>();
};

namespace runnel {

inline DType ToDType(TF_DataType dtype) { return static_cast<DType>(dtype); }

// A TF_Operation is a Node under another name.
inline const Node* ToNode(const TF_Operation* oper) { return reinterpret_cast<const Node*>(oper); }
inline TF_Operation* ToOperation(const Node* node) {
  return reinterpret_cast<TF_Operation*>(const_cast<Node*>(node));
}
inline Port ToPort(TF_Output output) { return {ToNode(output.oper), output.index}; }

// Sets `status`, which may be null, from the exception being handled.
void SetFromException(TF_Status* status) noexcept;

// Returns body(), or zero if it throws; and sets `status`, which may be null, either way.
template <class Body>
auto Guarded(TF_Status* status, const Body& body) noexcept -> decltype(body()) {
  if (status) status->code = Code::kOk;
  try {
    return body();
  } catch (...) {
    SetFromException(status);
    return decltype(body())();
  }
}

// An argument that must not be null.
template <class T>
T& Required(T* pointer, std::string_view name) {
  Require(pointer != nullptr, "'{}' is null", name);
  return *pointer;
}

// Gives an empty buffer a copy of `bytes`.
void FillBuffer(TF_Buffer& buffer, std::string_view bytes);

}  // namespace runnel
