#pragma once

#include "runnel/status.h"

namespace runnel {

// Within a handler: the code and message of what a constructor, a tensor or a graph has thrown.
Status CurrentStatus() noexcept;

}  // namespace runnel
