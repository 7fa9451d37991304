// The syntax of a table in text: its records and cells, and the marks that it is written with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/input/source.h"

namespace runnel::cli {

// Splits one record. A separator of ' ' stands for any run of spaces and tabs, and '\n' for none:
// the line is one cell, and quotes in it are text.
class Cells {
 public:
  Cells(std::string_view record, char separator) : rest_(record), separator_(separator) {}

  bool done() const { return done_; }
  // Whether a quote was left open, or had text after it.
  bool malformed() const { return malformed_; }
  // Without the spaces or the quotes around it. Valid until the next call.
  std::string_view Next();

  // Passes the next cell if `read(begin, end)`, which returns where it stopped or null, takes all
  // of it. This saves looking for the cell's end first.
  bool ReadNext(const auto& read) {
    const char* at = rest_.begin();
    const char* end = rest_.end();
    while (at != end && *at == ' ') ++at;
    const bool quoted = at != end && *at == '"';
    at = read(at + quoted, end);
    if (at == nullptr || (quoted && (at == end || *at != '"'))) return false;
    at += quoted;
    if (at != end && *at != separator_) return false;
    done_ = at == end;
    rest_ = {at + !done_, end};
    return true;
  }

 private:
  std::string_view rest_;
  char separator_;
  bool done_ = false, malformed_ = false;
  std::string unquoted_;
};

// A table's records: its lines, but for empty ones and for line ends within quotes.
class CsvText {
 public:
  struct Record {
    int64_t begin, end;       // In the bytes that have not been passed.
    int64_t line, next_line;  // From 1.
  };
  using Row = std::vector<std::string>;

  CsvText(std::unique_ptr<ByteReader> bytes, const ReadOptions& options);

  const ByteReader& bytes() const { return *bytes_; }
  char separator() const { return separator_; }

  // The next `count` records, or all that are left. They stay valid until this is called again.
  std::span<const Record> Ahead(int64_t count) { return Scan(count, INT64_MAX); }
  // Enough of them to tell the layout.
  std::span<const Record> Sample();
  std::string_view Text(const Record& record) const {
    return text_.substr(record.begin, record.end - record.begin);
  }
  Row Split(const Record& record) const;
  // Goes on after this one.
  void Pass(const Record& record);

 private:
  std::span<const Record> Scan(int64_t count, int64_t enough_bytes);
  // Where the record at the start of `text` ends, or npos. Counts the line ends within it.
  size_t RecordEnd(std::string_view text, int64_t& lines) const;
  char GuessSeparator();

  std::unique_ptr<ByteReader> bytes_;
  char separator_ = ',', newline_ = '\n';
  int64_t line_ = 1;  // Of the first byte that has not been passed.
  std::string_view text_;
  std::vector<Record> records_;
};

// Whether the cell is a number or a truth value, with either decimal mark.
bool IsNumber(std::string_view cell);
// The decimal mark that the cell must have been written with; '?' if its only mark could as well
// separate thousands, as in "1,234"; or 0.
char DecimalMarkOf(std::string_view cell);

}  // namespace runnel::cli
