#pragma once

#include <string_view>

#include "format/graph_def.h"

namespace runnel {

// Reads the notation of Op::signature.
OpDef ParseSignature(std::string_view signature);

}  // namespace runnel
