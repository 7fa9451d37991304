#include "format/tensor_proto.h"

#include <protozero/varint.hpp>

#include <algorithm>

namespace runnel {
namespace {

// `width` values make one element; it is 2 for complex numbers.
template <class T, class Value>
void Fill(const Tensor& tensor, const std::vector<Value>& values, int64_t width = 1) {
  const int64_t count = tensor.count() * width;
  const int64_t given = std::min(count, std::ssize(values) / width * width);
  T* out = tensor.data<T>();
  for (int64_t i = 0; i < given; ++i) out[i] = static_cast<T>(values[i]);
  for (int64_t i = given; i < count; ++i) out[i] = given == 0 ? T{} : out[i - width];
}

void FillStrings(const Tensor& tensor, const std::vector<std::string>& values) {
  if (values.empty()) return;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    tensor.data<TString>()[i] = values[std::min(i, std::ssize(values) - 1)];
  }
}

// The lengths as varints, then the bytes of every string.
void DecodeStrings(const Tensor& tensor, std::string_view content) {
  const char* at = content.data();
  const char* const end = at + content.size();
  std::vector<uint64_t> lengths(tensor.count());
  try {
    for (uint64_t& length : lengths) length = protozero::decode_varint(&at, end);
  } catch (const protozero::exception&) {
    Fail(Code::kInvalidArgument, "a string tensor's content ends within its lengths");
  }
  for (int64_t i = 0; i < tensor.count(); ++i) {
    Require(std::cmp_less_equal(lengths[i], end - at), "a string tensor's content is too short");
    tensor.data<TString>()[i] = std::string_view(at, lengths[i]);
    at += lengths[i];
  }
}

void FillFromLists(const Tensor& tensor, const TensorProto& proto) {
  using enum DType;
  const DType dtype = proto.dtype;
  if (dtype == kFloat) return Fill<float>(tensor, proto.float_val);
  if (dtype == kDouble) return Fill<double>(tensor, proto.double_val);
  if (dtype == kComplex64) return Fill<float>(tensor, proto.scomplex_val, 2);
  if (dtype == kComplex128) return Fill<double>(tensor, proto.dcomplex_val, 2);
  if (dtype == kInt64) return Fill<int64_t>(tensor, proto.int64_val);
  if (dtype == kUint32) return Fill<uint32_t>(tensor, proto.uint32_val);
  if (dtype == kUint64) return Fill<uint64_t>(tensor, proto.uint64_val);
  if (dtype == kBool) return Fill<bool>(tensor, proto.bool_val);
  if (dtype == kHalf || dtype == kBfloat16) return Fill<uint16_t>(tensor, proto.half_val);
  if (dtype == kString) return FillStrings(tensor, proto.string_val);
  if (ElementSize(dtype) == 1) return Fill<uint8_t>(tensor, proto.int_val);
  if (ElementSize(dtype) == 2) return Fill<uint16_t>(tensor, proto.int_val);
  Fill<int32_t>(tensor, proto.int_val);
}

}  // namespace

Shape ToShape(const TensorShapeProto& proto) {
  if (proto.unknown_rank) return Shape::Unknown();
  Shape shape;
  for (const auto& dim : proto.dim) {
    Require(dim.size >= kUnknownDim, "a shape cannot have the dimension {}", dim.size);
    shape.Append(dim.size);
  }
  return shape;
}

Tensor ToTensor(const TensorProto& proto) {
  const Shape shape = proto.tensor_shape ? ToShape(*proto.tensor_shape) : Shape();
  Require(shape.known(), "a tensor cannot have the shape {}", shape);
  if (IsHandle(proto.dtype)) {
    Fail(Code::kUnimplemented, "Runnel cannot read a stored tensor of type {}", proto.dtype);
  }
  const Tensor& content = proto.tensor_content.bytes;
  if (content.count() > 0 && proto.dtype != DType::kString) {
    const int64_t bytes = MultiplyDims(shape.count(), ElementSize(proto.dtype));
    Require(content.count() == bytes, "a {} tensor of shape {} needs {} bytes, but has {}",
            proto.dtype, shape, bytes, content.count());
    Tensor tensor(proto.dtype, shape, content.data(), content.buffer());
    if (proto.dtype == DType::kBool) NormalizeBools(tensor = tensor.Copy());
    return tensor;
  }
  Tensor tensor(proto.dtype, shape);
  if (content.count() > 0) {
    DecodeStrings(tensor, proto.tensor_content.view());
  } else {
    FillFromLists(tensor, proto);
  }
  return tensor;
}

TensorShapeProto ToProto(const Shape& shape) {
  TensorShapeProto proto = {.unknown_rank = !shape.has_rank()};
  for (const int64_t dim : shape) proto.dim.push_back({.size = dim});
  return proto;
}

TensorProto ToProto(const Tensor& tensor) {
  if (tensor.on_gpu()) return ToProto(tensor.OnHost());
  Require(!IsHandle(tensor.dtype()), "a {} tensor cannot be stored", tensor.dtype());
  TensorProto proto = {.dtype = tensor.dtype(), .tensor_shape = ToProto(tensor.shape())};
  if (tensor.dtype() == DType::kString) {
    for (const TString& text : tensor.flat<TString>()) proto.string_val.emplace_back(text.view());
  } else {
    proto.tensor_content.Assign({tensor.data<char>(), static_cast<size_t>(tensor.bytes())});
  }
  return proto;
}

void NormalizeBools(const Tensor& tensor) {
  for (uint8_t& byte : tensor.flat<uint8_t>()) byte = byte != 0;
}

}  // namespace runnel
