#pragma once

#include <string>

#include "graph/op.h"

namespace runnel::doc {

struct GradientFacts {
  bool exists;
  std::string sentence;  // In Markdown.
};

// Found by differentiating a lone call of the op.
GradientFacts GradientOf(const OpType& op);

}  // namespace runnel::doc
