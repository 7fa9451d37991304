// The pages of the reference, in Markdown. A name in a code span is a link on the site.
#pragma once

#include <string>
#include <vector>

#include "cli/doc/catalog.h"

namespace runnel::doc {

// The site sets the last two side by side. A concept has only the first.
struct Page {
  std::string opening, facts, usage;
};

// Runs the op's example, if it has one.
Page PageOf(const Topic& topic);

// A table of names and summaries.
std::string Listing(const std::vector<const Topic*>& topics);

// The functions of TensorFlow's Python that use the op, the closest first.
std::vector<std::string_view> PythonNames(const Topic& op);

}  // namespace runnel::doc
