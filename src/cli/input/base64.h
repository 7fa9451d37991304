// Bytes in JSON are {"b64": "..."}, as in TensorFlow Serving. The runtime's own ops do the work.
#pragma once

#include <string>
#include <string_view>

#include "cli/input/elements.h"
#include "core/error.h"
#include "runnel/eager.h"

namespace runnel::cli {

inline std::string RunStringOp(std::string_view op, std::string_view text, const Attrs& attrs) {
  static auto* const context = new EagerContext();
  std::vector<Tensor> outputs;
  ThrowIfError(context->Execute(op, {Tensor::String(text)}, attrs, &outputs));
  return std::string(outputs[0].item<TString>().view());
}

// The ops have the alphabet that is safe in URLs.
inline std::string EncodeBase64(std::string_view bytes) {
  std::string text = RunStringOp("EncodeBase64", bytes, {{"pad", true}});
  for (char& c : text) c = c == '-' ? '+' : c == '_' ? '/' : c;
  return text;
}

inline std::string DecodeBase64(std::string_view text) {
  std::string safe(text);
  for (char& c : safe) c = c == '+' ? '-' : c == '/' ? '_' : c;
  try {
    return RunStringOp("DecodeBase64", safe, {});
  } catch (const Error& error) {
    Require(error.code() != Code::kInvalidArgument, "{} is not Base64", Excerpt(text));
    throw;
  }
}

}  // namespace runnel::cli
