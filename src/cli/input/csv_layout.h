// What the first rows of a table say of the rest: where the data starts, and which column feeds
// what.
#pragma once

#include "cli/input/csv_text.h"

namespace runnel::cli {

struct CsvLayout {
  // Passes any title and the header. `candidates` are the inputs that the table may feed.
  CsvLayout(CsvText& text, const Endpoints& candidates, const ReadOptions& options);

  struct Column {
    std::string name;     // Empty without a header.
    int input = -1;       // Negative if it is not used.
    int64_t offset = 0;   // Among the elements of a row of that input.
    bool margin = false;  // It is beside the table, so a value in it would be out of place.
  };

  // "'a.csv', line 2, column 3 (age)".
  std::string Place(int64_t line, size_t column) const;

  std::string file;
  std::vector<Column> columns;
  Endpoints inputs;
  std::vector<Shape> row_shapes;
  char decimal = '.';      // 0 if the first rows leave it open, so that each cell must show it.
  int64_t first_line = 0;  // The header's, or the first row's.
  bool has_header = false;
};

}  // namespace runnel::cli
