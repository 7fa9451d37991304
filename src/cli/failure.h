// The command's exit statuses, which say what was at fault.
#pragma once

#include "core/error.h"

namespace runnel::cli {

enum class Exit : uint8_t { kRun = 1, kUsage = 2, kModel = 3, kInput = 4, kOutput = 5 };

struct Failure : Error {
  Failure(Error error, Exit exit) : Error(std::move(error)), exit(exit) {}

  Exit exit;
};

// What `body` throws ends the command with this status, unless it has one already.
decltype(auto) Blaming(Exit exit, const auto& body) {
  try {
    return body();
  } catch (const Failure&) {
    throw;
  } catch (...) {
    throw Failure(Error::Current(), exit);
  }
}

}  // namespace runnel::cli
