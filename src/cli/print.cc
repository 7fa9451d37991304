#include "cli/print.h"

namespace runnel::cli {

void PrintHeading(std::string_view text) {
  const bool bold = OutputHasStyles();
  fmt::print("\n{}{}{}\n", bold ? "\x1b[1m" : "", Printable(text), bold ? "\x1b[0m" : "");
}

void PrintTable(std::string_view alignments, const std::vector<TableRow>& rows) {
  // One long name must not push all that follows it off the screen.
  constexpr size_t kWidest = 64;
  std::vector<size_t> widths(alignments.size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(Printable(row[i]).size(), kWidest));
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += alignments[i] == '<' ? fmt::format("  {:<{}}", Printable(row[i]), widths[i])
                                   : fmt::format("  {:>{}}", Printable(row[i]), widths[i]);
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

}  // namespace runnel::cli
