// How each language calls an op. Inputs and required attributes are variables of their own names,
// and optional attributes are set to their defaults.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/op.h"

namespace runnel::doc {

struct CallText {
  std::string_view language;
  std::string_view syntax;  // As Markdown names it.
  std::string code;         // Empty if the language cannot call the op.
  std::string_view obstacle;
};

std::vector<CallText> CallsOf(const OpType& op);

}  // namespace runnel::doc
