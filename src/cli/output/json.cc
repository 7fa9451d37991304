#include "cli/output/json.h"

#include <cmath>

#include "cli/input/base64.h"
#include "cli/output/readable.h"
#include "core/utf8.h"

namespace runnel::cli {
namespace {

// Control characters are escaped beyond what JSON requires, since it may be shown on a terminal.
// Returns whether `text` is UTF-8.
bool AppendString(std::string_view text, std::string& out) {
  bool valid = true;
  out += '"';
  for (size_t at = 0; at < text.size();) {
    const int32_t c = ReadUtf8(text, at);
    if (c == kMalformedCharacter) {
      valid = false;
      AppendUtf8(kReplacementCharacter, out);
    } else if (c == '"' || c == '\\' || c == '\n' || c == '\t') {
      out += {'\\', c == '\n' ? 'n' : c == '\t' ? 't' : static_cast<char>(c)};
    } else if (c < ' ' || (c >= 0x7f && c < 0xa0)) {
      out += fmt::format("\\u{:04x}", c);
    } else {
      AppendUtf8(c, out);
    }
  }
  out += '"';
  return valid;
}

void AppendElement(const Tensor& tensor, int64_t index, std::string& out) {
  const size_t start = out.size();
  if (tensor.dtype() == DType::kString) {
    const std::string_view text = tensor.data<TString>()[index].view();
    if (!AppendString(text, out))
      out.erase(start).append(R"({"b64":")").append(EncodeBase64(text)).append("\"}");
    return;
  }
  AppendNumber(tensor, index, out);
  if (out.back() == 'j') {
    out.insert(start, 1, '"') += '"';
  } else if (out.back() == 'n') {
    out.erase(start) += R"("NaN")";
  } else if (out.back() == 'f') {
    out.replace(start, std::string::npos, out[start] == '-' ? R"("-Infinity")" : R"("Infinity")");
  }
}

}  // namespace

Json::Json(std::string_view text) : text_() { AppendString(text, text_); }

Json::Json(double number) {
  if (std::isfinite(number)) text_ = fmt::format("{:.9g}", number);
}

Json::Json(const Shape& shape) {
  Array dims;
  for (const int64_t dim : shape) dims.push_back(dim == kUnknownDim ? Json() : Json(dim));
  if (shape.has_rank()) *this = dims;
}

Json::Json(const Array& elements) : text_("[") {
  for (const Json& element : elements) text_.append(text_.size() > 1 ? "," : "") += element.text_;
  text_ += ']';
}

Json::Json(const Object& members) : text_("{") {
  for (const auto& [key, value] : members) {
    AppendString(key, text_.append(text_.size() > 1 ? "," : ""));
    text_.append(":") += value.text_;
  }
  text_ += '}';
}

void Json::Print() const { fmt::print("{}\n", text_); }

void AppendJson(const Tensor& tensor, int axis, int64_t index, std::string& out) {
  if (axis == tensor.rank()) return AppendElement(tensor, index, out);
  out += '[';
  for (int64_t i = 0; i < tensor.dim(axis); ++i) {
    if (i > 0) out += ',';
    AppendJson(tensor, axis + 1, index * tensor.dim(axis) + i, out);
  }
  out += ']';
}

}  // namespace runnel::cli
