// What the C API's opaque types hold, and the wall that no exception crosses.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/tensor.h"
#include "graph/graph.h"
#include "runnel/config.h"
#include "tensorflow/c/c_api.h"

struct TF_Status {
  runnel::Status status;
  std::map<std::string, std::string> payloads;  // Of an error.
};

struct TF_Tensor {
  runnel::Tensor tensor;
  size_t length;  // What the caller asked for, which may be more than the shape needs.
};

struct TF_Graph {
  std::shared_ptr<runnel::Graph> graph = std::make_shared<runnel::Graph>();
};

struct TF_Function {
  runnel::FunctionDef def;
};

struct TF_DeviceList {
  std::vector<runnel::DeviceAttributes> devices;
};

namespace runnel {

inline DType ToDType(TF_DataType dtype) { return static_cast<DType>(dtype); }
inline TF_DataType ToDataType(DType dtype) { return static_cast<TF_DataType>(dtype); }

// A TF_Operation is a Node under another name.
inline const Node* ToNode(const TF_Operation* oper) { return reinterpret_cast<const Node*>(oper); }
inline TF_Operation* ToOperation(const Node* node) {
  return reinterpret_cast<TF_Operation*>(const_cast<Node*>(node));
}
inline Port ToPort(TF_Output output) { return {ToNode(output.oper), output.index}; }
inline TF_Output ToOutput(const Port& port) { return {ToOperation(port.node), port.index}; }

inline TF_Tensor* NewTensor(Tensor tensor) {
  const size_t length = tensor.TotalBytes();
  return new TF_Tensor{std::move(tensor), length};
}

// `status` may be null.
void SetStatus(TF_Status* status, Status outcome) noexcept;

// Returns body(), or `otherwise` if it throws; and sets `status`, which may be null, either way.
template <class Body, class... Otherwise>
auto Guarded(TF_Status* status, const Body& body, Otherwise... otherwise) noexcept
    -> decltype(body()) {
  if (status && !status->status.ok()) SetStatus(status, {});
  try {
    return body();
  } catch (...) {
    SetStatus(status, CurrentStatus());
    return decltype(body())(otherwise...);
  }
}

// Arguments, checked.
inline Graph& GraphOf(const TF_Graph* graph) { return *Required(graph, "graph").graph; }
inline const Node& NodeOf(const TF_Operation* oper) { return Required(ToNode(oper), "oper"); }
inline std::string_view Text(const char* text, std::string_view name) {
  return &Required(text, name);
}

template <class T>
std::span<T> Items(T* items, int64_t count, std::string_view name) {
  Require(count == 0 || (count > 0 && items != nullptr), "'{}' is null or has a negative count",
          name);
  return {items, static_cast<size_t>(count)};
}

inline std::string_view Bytes(const void* data, size_t length) {
  Require(data != nullptr || length == 0, "the bytes are null");
  return {static_cast<const char*>(data), length};
}
inline std::string_view Bytes(const TF_Buffer* buffer, std::string_view name) {
  const TF_Buffer& given = Required(buffer, name);
  return Bytes(given.data, given.length);
}

// A rank of -1 is an unknown one.
Shape ToShape(const int64_t* dims, int num_dims);
std::vector<Port> ToPorts(const TF_Output* outputs, int count, std::string_view name);
std::vector<const Node*> ToNodes(const TF_Operation* const* opers, int count,
                                 std::string_view name);
std::vector<std::string> ToStrings(const char* const* texts, int count, std::string_view name);

// Gives an empty buffer a copy of `bytes`.
void FillBuffer(TF_Buffer* buffer, std::string_view bytes);
TF_Buffer* NewBuffer(std::string_view bytes);

}  // namespace runnel
