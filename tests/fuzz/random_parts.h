// Random tensors and attributes, rich in the values that break things.
#pragma once

#include <random>

#include "graph/attrs.h"

namespace runnel::fuzz {

class RandomParts {
 public:
  explicit RandomParts(unsigned seed) : engine_(seed) {}

  int64_t Below(size_t limit) { return static_cast<int64_t>(engine_() % limit); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  auto& Among(auto& items) { return std::data(items)[Below(std::size(items))]; }

  int64_t Int();
  double Real();
  int64_t Dim();
  Shape AnyShape();
  DType AnyDType();
  void SetElement(const Tensor& tensor, int64_t index);
  Tensor AnyTensor(DType dtype, const Shape& shape);
  // Of the attribute's kind, and mostly among the values that it allows.
  AttrValue Attr(const OpDef::Attr& attr);

 private:
  AttrValue One(std::string_view kind, const AttrValue::List& allowed);

  std::mt19937 engine_;
};

}  // namespace runnel::fuzz
