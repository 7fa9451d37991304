#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/tensor.h"

namespace runnel::cli {

// A JSON value, as its text.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;

  Json() = default;  // null
  // Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(std::integral auto number) : text_(fmt::format("{}", number)) {}
  // null unless it is finite.
  Json(double number);
  Json(DType dtype) : Json(dtype == DType::kInvalid ? Json() : Json(ToString(dtype))) {}
  // What is unknown is null.
  Json(const Shape& shape);
  Json(const Array& elements);
  Json(const Object& members);
  template <class T>
  Json(const std::vector<T>& elements) : Json(Array(elements.begin(), elements.end())) {}

  const std::string& text() const { return text_; }
  // On a line of standard output.
  void Print() const;

 private:
  std::string text_ = "null";
};

// Appends the `index`th of the parts of a tensor that span its axes from `axis` on. What JSON has
// no value for is a string, as "NaN", "-Infinity" and "1+2j" are; bytes that are not UTF-8 are
// {"b64": "..."}.
void AppendJson(const Tensor& tensor, int axis, int64_t index, std::string& out);

}  // namespace runnel::cli
