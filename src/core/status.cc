#include "runnel/status.h"

#include <ostream>

namespace runnel {

Status::Status(Code code, std::string message) : code_(code) {
  if (!ok() && !message.empty()) message_ = std::make_shared<const std::string>(std::move(message));
}

const std::string& Status::message() const {
  static const std::string none;
  return message_ ? *message_ : none;
}

std::string Status::ToString() const { return ok() ? "OK" : CodeName(code_) + (": " + message()); }

std::ostream& operator<<(std::ostream& stream, const Status& status) {
  return stream << status.ToString();
}

}  // namespace runnel
