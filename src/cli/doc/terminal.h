#pragma once

#include <string>
#include <string_view>

namespace runnel::doc {

struct Terminal {
  size_t columns;
  bool has_styles;
};

// Prose and tables are wrapped to the terminal's width. Code is not, so that it can be copied.
std::string ForTerminal(std::string_view markdown, const Terminal& terminal);

}  // namespace runnel::doc
