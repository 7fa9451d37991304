#include "random_parts.h"

#include <cmath>
#include <cstring>

#include "core/representation.h"

namespace runnel::fuzz {

int64_t RandomParts::Int() {
  constexpr int64_t kEdges[] = {-3,        17,        64,        255,       65536,     INT32_MAX,
                                INT32_MIN, 1LL << 30, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN};
  return OneIn(5) ? Among(kEdges) : Below(8) - 2;
}

double RandomParts::Real() {
  constexpr double kEdges[] = {-0.0, 1e-30, 0.5, 3e9, -3e9, 1e19, 1e38, INFINITY, -INFINITY, NAN};
  return OneIn(4) ? Among(kEdges) : static_cast<double>(Below(33) - 8) / 8;
}

int64_t RandomParts::Dim() {
  constexpr int64_t kDims[] = {0, 1, 1, 2, 2, 3, 3, 4, 5, 8, 17, 33};
  return Among(kDims);
}

Shape RandomParts::AnyShape() {
  Ints dims(Below(OneIn(4) ? 6 : 3));
  for (int64_t& dim : dims) dim = dims.size() > 3 ? Below(4) : Dim();
  return dims;
}

DType RandomParts::AnyDType() {
  constexpr int kLastCommon = 23;
  return OneIn(3) ? DType::kFloat : static_cast<DType>(1 + Below(kLastCommon));
}

void RandomParts::SetElement(const Tensor& tensor, int64_t index) {
  constexpr std::string_view kTexts[] = {"",  "a",     "a b,c", "1.5",   "-7",   "\xff\xfe",
                                         "é", "(a*)*", "\"",    "UTF-8", "GZIP", "2 0,1"};
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) {
    tensor.data<TString>()[index] = Among(kTexts);
    return;
  }
  const int64_t size = ElementSize(dtype), whole = dtype == DType::kBool ? Below(2) : Int();
  char* element = tensor.data<char>() + index * size;
  if (dtype == DType::kFloat || dtype == DType::kComplex64) {
    for (int64_t i = 0; i < size / 4; ++i)
      reinterpret_cast<float*>(element)[i] = static_cast<float>(Real());
  } else if (dtype == DType::kDouble || dtype == DType::kComplex128) {
    for (int64_t i = 0; i < size / 8; ++i) reinterpret_cast<double*>(element)[i] = Real();
  } else {
    std::memcpy(element, &whole, size);
  }
}

Tensor RandomParts::AnyTensor(DType dtype, const Shape& shape) {
  Require(!IsHandle(dtype), "a constant cannot hold handles");
  Tensor tensor = Tensor::Zeros(dtype, shape);
  for (int64_t i = 0; i < tensor.count(); ++i) SetElement(tensor, i);
  return tensor;
}

AttrValue RandomParts::One(std::string_view kind, const AttrValue::List& allowed) {
  AttrValue value;
  if (kind == "int") value.i = Int();
  if (kind == "float") value.f = static_cast<float>(Real());
  if (kind == "bool") value.b = OneIn(2);
  if (kind == "type") value.type = allowed.type.empty() ? AnyDType() : Among(allowed.type);
  if (kind == "tensor") SetAttrValue(AnyTensor(AnyDType(), AnyShape()), &value);
  if (kind == "func") Present(value.func);
  if (kind == "string") {
    value.s = allowed.s.empty() ? std::string(AnyTensor(DType::kString, {}).item<TString>().view())
                                : Among(allowed.s);
  }
  if (kind == "shape") {
    SetAttrValue(OneIn(4) ? Shape::Unknown() : AnyShape(), &value);
    for (auto& dim : value.shape->dim) dim.size = OneIn(4) ? Int() : dim.size;
  }
  return value;
}

AttrValue RandomParts::Attr(const OpDef::Attr& attr) {
  const AttrValue::List allowed =
      attr.allowed_values ? ListOf(*attr.allowed_values) : AttrValue::List();
  std::string_view kind = attr.type;
  if (!kind.starts_with("list(")) {
    AttrValue value = One(kind, allowed);
    if (attr.has_minimum && !OneIn(8)) value.i = attr.minimum + Below(3);
    return value;
  }
  kind = kind.substr(5, kind.size() - 6);
  AttrValue list = {.list = std::make_shared<AttrValue::List>()};
  for (int64_t count = attr.minimum + Below(kind == "int" ? 6 : 2); count > 0; --count)
    AppendToList(kind == "int" && !OneIn(3) ? AttrValue{.i = 1} : One(kind, allowed), &list);
  return list;
}

}  // namespace runnel::fuzz
