// Shapes and tensors as messages.
#pragma once

#include "runnel/message.h"

namespace runnel {

struct TensorShapeProto : Message {
  struct Dim : Message {
    int64_t size = 0;
    std::string name;

    static constexpr std::array<std::string_view, 0> kSkipped = {};
    static void Fields(auto& m, auto&& field) {
      field(1, "size", m.size);
      field(2, "name", m.name);
    }
  };

  std::vector<Dim> dim;
  bool unknown_rank = false;

  static constexpr std::array<std::string_view, 0> kSkipped = {};
  static void Fields(auto& m, auto&& field) {
    field(2, "dim", m.dim);
    field(3, "unknown_rank", m.unknown_rank);
  }
};

struct TensorProto : Message {
  DType dtype = DType::kInvalid;
  std::optional<TensorShapeProto> tensor_shape;
  AlignedBytes tensor_content;
  std::vector<float> float_val, scomplex_val;
  std::vector<double> double_val, dcomplex_val;
  std::vector<int32_t> int_val, half_val;
  std::vector<std::string> string_val;
  std::vector<int64_t> int64_val;
  std::vector<bool> bool_val;
  std::vector<uint32_t> uint32_val;
  std::vector<uint64_t> uint64_val;

  static constexpr std::string_view kSkipped[] = {"version_number", "resource_handle_val",
                                                  "variant_val", "float8_val"};
  static void Fields(auto& m, auto&& field) {
    field(1, "dtype", m.dtype);
    field(2, "tensor_shape", m.tensor_shape);
    field(4, "tensor_content", m.tensor_content);
    field(5, "float_val", m.float_val);
    field(6, "double_val", m.double_val);
    field(7, "int_val", m.int_val);
    field(8, "string_val", m.string_val);
    field(9, "scomplex_val", m.scomplex_val);
    field(10, "int64_val", m.int64_val);
    field(11, "bool_val", m.bool_val);
    field(12, "dcomplex_val", m.dcomplex_val);
    field(13, "half_val", m.half_val);
    field(16, "uint32_val", m.uint32_val);
    field(17, "uint64_val", m.uint64_val);
  }
};

Shape ToShape(const TensorShapeProto& proto);
TensorShapeProto ToProto(const Shape& shape);

// Shares the memory of tensor_content where it can. A list with too few values repeats its last.
Tensor ToTensor(const TensorProto& proto);

// Has a copy of the elements, which must not be handles.
TensorProto ToProto(const Tensor& tensor);

}  // namespace runnel
