// The one exception type of the library. Each API turns it into a status.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "runnel/status.h"

namespace runnel {

class Error : public std::exception {
 public:
  Error(Code code, std::string message) : code_(code), message_(std::move(message)) {}

  // The exception being handled, whatever its type, as an Error.
  static Error Current();

  Code code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

  // Names the node that failed. The innermost node wins: later calls change nothing.
  Error& AtNode(std::string_view name, std::string_view op);

 private:
  Code code_;
  bool has_node_ = false;
  std::string message_;
};

// The exception being handled.
Status CurrentStatus() noexcept;

// The wall of the C++ API: what `body` throws becomes a status.
template <class Body>
Status Catching(const Body& body) noexcept {
  try {
    body();
    return {};
  } catch (...) {
    return CurrentStatus();
  }
}

inline void ThrowIfError(const Status& status) {
  if (!status.ok()) [[unlikely]]
    throw Error(status.code(), status.message());
}

[[noreturn]] void Throw(Code code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void Fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  Throw(code, format, fmt::make_format_args(args...));
}

// Throws INVALID_ARGUMENT unless `condition` holds.
template <class... Args>
void Require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) [[unlikely]] {
    Throw(Code::kInvalidArgument, format, fmt::make_format_args(args...));
  }
}

// An argument that must not be null.
template <class T>
T& Required(T* pointer, std::string_view name) {
  Require(pointer != nullptr, "'{}' is null", name);
  return *pointer;
}

// "; did you mean 'x'?" for the candidate nearest to `name`, or "" if none is near.
std::string Suggestion(std::string_view name, std::span<const std::string_view> candidates);

// Makes a type that has a ToString() overload usable in messages.
struct ToStringFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(const auto& value, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{}", ToString(value));
  }
};

}  // namespace runnel
