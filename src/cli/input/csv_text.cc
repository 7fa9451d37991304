#include "cli/input/csv_text.h"

#include <map>

#include "cli/input/elements.h"
#include "core/utf8.h"
#include "format/letter_case.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr int64_t kMostRecordBytes = 64 << 20;
constexpr int64_t kSampleRecords = 100, kLeastSampleRecords = 4, kSampleBytes = 64 << 10;

// Spreadsheets write an empty row as its separators, and some quote each of its cells.
bool IsEmptyRow(std::string_view record, char separator) {
  const bool has_quotes = record.starts_with("\"\"") && record.size() > 2 && record[2] == separator;
  return std::ranges::all_of(
      record, [&](char c) { return c == separator || IsSpace(c) || (has_quotes && c == '"'); });
}

}  // namespace

std::string_view Cells::Next() {
  if (separator_ == ' ') rest_ = StripSpaces(rest_);
  const auto next_separator = [&](size_t from) {
    const auto ends = [&](char c) { return c == separator_ || (separator_ == ' ' && c == '\t'); };
    return static_cast<size_t>(std::find_if(rest_.begin() + from, rest_.end(), ends) -
                               rest_.begin());
  };
  std::string_view cell;
  size_t end = rest_.find_first_not_of(' ');
  if (end == kNone || rest_[end] != '"' || separator_ == '\n') {
    cell = rest_.substr(0, end = next_separator(0));
    if (separator_ != '\n') cell = StripSpaces(cell);
  } else {
    unquoted_.clear();
    while (true) {
      const size_t quote = std::min(rest_.find('"', end + 1), rest_.size());
      unquoted_.append(rest_, end + 1, quote - end - 1);
      malformed_ |= quote == rest_.size();
      end = std::min(quote + 1, rest_.size());
      if (end == rest_.size() || rest_[end] != '"') break;
      unquoted_ += '"';
    }
    const size_t closed = std::exchange(end, next_separator(end));
    malformed_ |= !StripSpaces(rest_.substr(closed, end - closed)).empty();
    cell = unquoted_;
  }
  done_ = end == rest_.size();
  rest_.remove_prefix(end + !done_);
  return cell;
}

CsvText::CsvText(std::unique_ptr<ByteReader> bytes, const ReadOptions& options)
    : bytes_(std::move(bytes)) {
  if (bytes_->Peek(kSampleBytes).starts_with(kByteOrderMark)) bytes_->Skip(kByteOrderMark.size());
  const std::string_view start = bytes_->Peek(0);
  Require(start.substr(0, kSampleBytes).find('\0') == kNone,
          "'{}' is not text in UTF-8. If it is a table in UTF-16, save it as UTF-8",
          bytes_->name());
  const size_t first_end = start.find_first_of("\r\n");
  const size_t after = start.find_first_not_of('\r', first_end);
  if (first_end != kNone && (after == kNone ? start.size() < kSampleBytes : start[after] != '\n'))
    newline_ = '\r';
  // Excel's way to name the separator.
  if (first_end == 5 && Lowercase(start.substr(0, 4)) == "sep=" && options.separator != '\n') {
    separator_ = options.separator ? options.separator : start[4];
    bytes_->Skip(5);
  } else {
    separator_ = options.separator ? options.separator : GuessSeparator();
  }
  if (options.decimal == ',' && options.separator == 0 && separator_ == ',' &&
      start.find('"') == kNone) {
    separator_ = ';';  // There is one column.
  }
}

// The one that divides the most records into the same number of cells. Commas and spaces come last,
// since they turn up within cells.
char CsvText::GuessSeparator() {
  char best = ',';
  int most = 0;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    separator_ = candidate;
    std::map<size_t, int> records_by_width;
    for (const Record& record : Sample()) {
      size_t width = 0;
      bool plausible = true;
      Cells cells(Text(record), candidate);
      for (; !cells.done() && plausible; ++width) {
        const std::string_view cell = cells.Next();
        plausible = candidate != ' ' || (IsNumber(cell) && !cell.ends_with(','));
      }
      if (width < 2 || !plausible || cells.malformed()) continue;
      if (const int records = ++records_by_width[width]; records > most) {
        most = records;
        best = candidate;
      }
    }
  }
  return best;
}

size_t CsvText::RecordEnd(std::string_view text, int64_t& lines) const {
  const size_t line_end = text.find(newline_);
  if (separator_ == '\n' || text.substr(0, line_end).find('"') == kNone) return line_end;
  bool may_open = true;  // A quote within a cell that does not start with one is text.
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == newline_) return i;
    if (c == '"' && may_open) {
      const size_t close = text.find('"', i + 1);
      if (close == kNone) break;
      lines += std::ranges::count(text.substr(i, close - i), newline_);
      i = close;
    }
    may_open = c == separator_ || (may_open && (c == ' ' || c == '"'));
  }
  return kNone;
}

std::span<const CsvText::Record> CsvText::Scan(int64_t count, int64_t enough_bytes) {
  records_.clear();
  text_ = bytes_->Peek(1);
  int64_t at = 0, line = line_;
  while (std::ssize(records_) < count &&
         (at < enough_bytes || std::ssize(records_) < kLeastSampleRecords)) {
    int64_t lines = 1;
    const std::string_view rest = text_.substr(at);
    const size_t end = RecordEnd(rest, lines);
    if (end == kNone) {
      Require(std::ssize(rest) <= kMostRecordBytes,
              "'{}', line {}: the row is longer than {} MB; is a quote left open?", bytes_->name(),
              line, kMostRecordBytes >> 20);
      const size_t before = text_.size();
      text_ = bytes_->Peek(std::ssize(text_) + std::ssize(rest) + 1);
      if (text_.size() > before) continue;
      if (rest.empty()) break;
    }
    std::string_view record = text_.substr(at, end);
    const int64_t length = std::ssize(record) + (end != kNone);
    while (record.ends_with('\r')) record.remove_suffix(1);
    if (!IsEmptyRow(record, separator_))
      records_.push_back({at, at + std::ssize(record), line, line + lines - 1});
    at += length;
    line += lines;
  }
  return records_;
}

std::span<const CsvText::Record> CsvText::Sample() { return Scan(kSampleRecords, kSampleBytes); }

CsvText::Row CsvText::Split(const Record& record) const {
  Row row;
  for (Cells cells(Text(record), separator_); !cells.done();)
    row.emplace_back(StripSpaces(cells.Next()));
  return row;
}

// What is left of the line counts as an empty one.
void CsvText::Pass(const Record& record) {
  bytes_->Skip(record.end);
  line_ = record.next_line;
}

bool IsNumber(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const Loss loss = ParserOf(DType::kDouble)(text, &value, true);
  return loss != Loss::kEmpty && loss != Loss::kNotNumber;
}

char DecimalMarkOf(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const size_t mark = cell.find_first_of(".,");
  if (mark == kNone || !IsNumber(cell)) return 0;
  const bool like_thousands = mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 &&
                              cell.find_first_of("eE") == kNone;
  return like_thousands ? '?' : cell[mark];
}

}  // namespace runnel::cli
