#include "core/error.h"

#include <algorithm>
#include <cctype>
#include <new>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace runnel {
namespace {

// Levenshtein distance, ignoring letter case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char from : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(from) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j - 1] + 1});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

const char* CodeName(Code code) {
  constexpr const char* kNames[] = {"OK",
                                    "CANCELLED",
                                    "UNKNOWN",
                                    "INVALID_ARGUMENT",
                                    "DEADLINE_EXCEEDED",
                                    "NOT_FOUND",
                                    "ALREADY_EXISTS",
                                    "PERMISSION_DENIED",
                                    "RESOURCE_EXHAUSTED",
                                    "FAILED_PRECONDITION",
                                    "ABORTED",
                                    "OUT_OF_RANGE",
                                    "UNIMPLEMENTED",
                                    "INTERNAL",
                                    "UNAVAILABLE",
                                    "DATA_LOSS",
                                    "UNAUTHENTICATED"};
  return code <= Code::kUnauthenticated ? kNames[static_cast<int>(code)] : "UNKNOWN";
}

Error Error::Current() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const std::length_error&) {
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  } catch (...) {
    return {Code::kUnknown, "unknown exception"};
  }
}

Status CurrentStatus() noexcept {
  try {
    const Error error = Error::Current();
    return {error.code(), error.what()};
  } catch (...) {
    return {Code::kResourceExhausted, {}};
  }
}

Error& Error::AtNode(std::string_view name, std::string_view op) {
  if (!std::exchange(has_node_, true)) {
    message_ = fmt::format("node '{}' ({}): {}", name, op, message_);
  }
  return *this;
}

void Throw(Code code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

std::string Suggestion(std::string_view name, std::span<const std::string_view> candidates) {
  constexpr size_t kLongestCompared = 256;  // The distance is quadratic in the length.
  if (name.size() > kLongestCompared) return "";
  std::string_view best;
  size_t least = name.size() / 2 + 2;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestCompared) continue;
    size_t distance = EditDistance(name, candidate);
    // People often leave out a name's scope or prefix.
    if (name.size() > 2 && candidate.ends_with(name)) distance = std::min<size_t>(distance, 2);
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean '{}'?", best);
}

}  // namespace runnel
