// Headings and tables on standard output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/output/readable.h"

namespace runnel::cli {

// After an empty line, and bold on a terminal.
void PrintHeading(std::string_view text);
// `alignments` has '<' or '>' for each column. Cells are made printable.
using TableRow = std::vector<std::string>;
void PrintTable(std::string_view alignments, const std::vector<TableRow>& rows);

}  // namespace runnel::cli
