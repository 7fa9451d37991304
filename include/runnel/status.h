#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>

namespace runnel {

// The numbers are TF_Code's.
enum class Code : uint8_t {
  kOk = 0,
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// "INVALID_ARGUMENT".
const char* CodeName(Code code);

// The outcome of a call. Cheap to copy; success allocates nothing.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, std::string message);

  bool ok() const { return code_ == Code::kOk; }
  Code code() const { return code_; }
  // Empty if ok().
  const std::string& message() const;
  // "OK", or "NOT_FOUND: " and the message.
  std::string ToString() const;

  // Keeps the first error.
  void Update(const Status& other) {
    if (ok()) *this = other;
  }
  void IgnoreError() const {}

 private:
  Code code_ = Code::kOk;
  std::shared_ptr<const std::string> message_;
};

inline Status OkStatus() { return {}; }
std::ostream& operator<<(std::ostream& stream, const Status& status);

// Told of the end of an asynchronous call, once.
using StatusCallback = std::function<void(const Status&)>;

}  // namespace runnel

#define RUNNEL_RETURN_IF_ERROR(...)                                              \
  do {                                                                           \
    if (::runnel::Status failure = (__VA_ARGS__); !failure.ok()) return failure; \
  } while (false)
