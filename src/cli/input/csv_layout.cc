#include "cli/input/csv_layout.h"

#include <fmt/format.h>

#include <map>

#include "cli/input/elements.h"
#include "format/letter_case.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

using Row = CsvText::Row;

bool IsFilled(const std::string& cell) { return !cell.empty(); }
size_t FirstFilled(const Row& row) { return std::ranges::find_if(row, IsFilled) - row.begin(); }
size_t FilledEnd(const Row& row) {
  return std::find_if(row.rbegin(), row.rend(), IsFilled).base() - row.begin();
}

// Whether the cell could only be a column's name: not a number, a mistyped one, or a sign for a
// missing one.
bool IsName(const std::string& cell) {
  constexpr std::string_view kMissing[] = {"na", "n/a", "null", "none", "<na>"};
  const auto is_letter = [](char c) { return std::isalpha(c & 0xff) || (c & 0x80) != 0; };
  const bool error_value = cell.starts_with('#') && cell.find_first_of("/!?") != std::string::npos;
  return std::ranges::any_of(cell, is_letter) && !IsNumber(cell) && !error_value &&
         cell.find_first_not_of("+-.$0123456789") == 0 &&
         std::ranges::count(kMissing, Lowercase(cell)) == 0;
}

// For a column that is named "x" or "x[3]": the input, and the index or -1.
std::pair<int, int64_t> ElementNamed(const Endpoints& inputs, std::string_view name) {
  if (const int input = FindInput(inputs, name); input >= 0) return {input, -1};
  const size_t open = name.rfind('[');
  int64_t index = 0;
  if (open == std::string_view::npos || !name.ends_with(']') ||
      !ParseNumber(name.substr(open + 1, name.size() - open - 2), index) || index < 0) {
    return {-1, -1};
  }
  return {FindInput(inputs, name.substr(0, open)), index};
}

// The shape of `count` cells as a row of the input, if they can be one.
std::optional<Shape> RowShape(int64_t count, const Shape& wanted) {
  if (std::optional<Shape> row = FitRow({count}, wanted)) return row;
  if (wanted.rank() > 2 && wanted.Slice(1).count() == count) return wanted.Slice(1);
  return std::nullopt;
}

class Survey {
 public:
  Survey(CsvText& text, const Endpoints& candidates, const ReadOptions& options, CsvLayout& layout)
      : candidates_(candidates), options_(options), layout_(layout), separator_(text.separator()) {
    const std::span<const CsvText::Record> records = text.Sample();
    for (const CsvText::Record& record : records) {
      rows_.push_back(text.Split(record));
      lines_.push_back(record.line);
    }
    if (options.header != false) {
      while (top_ < rows_.size() && (text.Text(records[top_]).starts_with("# ") || IsTitle(top_)))
        ++top_;
    }
    Require(top_ < rows_.size(), "'{}' has no rows", layout.file);
    layout.first_line = lines_[top_];
    layout.has_header = options.header ? *options.header : StartsWithHeader();
    if (const size_t passed = top_ + layout.has_header; passed > 0) text.Pass(records[passed - 1]);
  }

  void FindColumns() {
    const Row& top = rows_[top_];
    size_t begin = layout_.has_header ? top.size() : 0, end = 1;
    for (const Row& row : std::span(rows_).subspan(top_)) {
      begin = std::min(begin, FirstFilled(row));
      end = std::max(end, FilledEnd(row));
    }
    for (size_t i = 0; i < std::min(end, top.size()); ++i)
      layout_.columns.push_back({.name = layout_.has_header ? top[i] : "", .margin = i < begin});
  }

  void AssignColumns() {
    if (!options_.columns.empty()) return Assign(OnlyInput(candidates_, layout_.file), Chosen());
    std::vector<size_t> all;
    for (size_t i = 0; i < layout_.columns.size(); ++i) {
      if (!layout_.columns[i].margin) all.push_back(i);
    }
    // The columns "x", "y" and "z" may all be for the input "x".
    const bool all_fit = candidates_.size() == 1 && RowShape(std::ssize(all), candidates_[0].shape);
    if (!all_fit) AssignByName();
    if (layout_.inputs.empty()) Assign(OnlyInput(candidates_, layout_.file), all);
  }

  // Semicolons hint at decimal commas, so between them a point is not taken for granted.
  char FindDecimalMark() const {
    if (options_.decimal) return options_.decimal;
    bool open = separator_ == ';';
    for (const Row& row : std::span(rows_).subspan(top_ + layout_.has_header)) {
      for (size_t c = 0; c < std::min(row.size(), layout_.columns.size()); ++c) {
        const char mark = DecimalMarkOf(row[c]);
        const int input = layout_.columns[c].input;
        if (mark == 0 || input < 0 || layout_.inputs[input].dtype == DType::kString) continue;
        if (mark != '?') return mark;
        open |= row[c].find(',') != std::string::npos;
      }
    }
    return open ? '\0' : '.';
  }

 private:
  bool NamesInputs(const Row& row) const {
    return std::ranges::any_of(
        row, [&](const std::string& cell) { return ElementNamed(candidates_, cell).first >= 0; });
  }

  int64_t Filled(size_t r) const { return std::ranges::count_if(rows_[r], IsFilled); }

  // Whether the row is all names, of inputs or of the numbers below it.
  bool IsSureHeader(size_t r) const {
    return r + 1 < rows_.size() && Filled(r) > 0 &&
           std::ranges::count_if(rows_[r], IsName) == Filled(r) &&
           (NamesInputs(rows_[r]) || std::ranges::any_of(rows_[r + 1], IsNumber));
  }

  // A title is a lone text above a wider table; or lines of text above a header that is wider, or
  // that an empty line sets apart from them.
  bool IsTitle(size_t r) const {
    const auto is_text = [&](size_t i) {
      return Filled(i) == 0 ||
             (!IsNumber(rows_[i][FirstFilled(rows_[i])]) && !NamesInputs(rows_[i]));
    };
    if (r + 1 == rows_.size() || !is_text(r)) return false;
    if (Filled(r) == 1 && IsName(rows_[r][0]) && Filled(rows_.size() - 1) > 1) return true;
    for (size_t below = r + 1; below + 1 < rows_.size(); ++below) {
      const bool set_apart = (lines_[below] > lines_[below - 1] + 1 || Filled(below - 1) == 0) &&
                             lines_[below + 1] == lines_[below] + 1;
      if (IsSureHeader(below) && (Filled(below) > Filled(r) || set_apart)) return true;
      if (!is_text(below)) break;
    }
    return false;
  }

  bool StartsWithHeader() const {
    const Row& top = rows_[top_];
    const auto is_chosen = [&](const std::string& cell) {
      return IsName(cell) && std::ranges::count(options_.columns, cell) > 0;
    };
    const bool has_numbers = std::ranges::any_of(top, IsNumber);
    if (NamesInputs(top) && (candidates_.size() > 1 || !has_numbers)) return true;
    if (std::ranges::any_of(top, is_chosen)) return true;
    const auto refuse = [&](std::string_view why) {
      Fail(Code::kInvalidArgument,
           "'{}', line {}: cannot tell whether this row is a header, since {}. Say which with "
           "--header or --no-header",
           layout_.file, lines_[top_], why);
    };
    if (candidates_.size() == 1 && candidates_[0].dtype == DType::kString)
      refuse("the model takes text");
    if (IsColumnNumbers()) refuse("it counts from 0, as the header that pandas makes up does");
    return std::ranges::any_of(top, IsName) && !has_numbers;
  }

  bool IsColumnNumbers() const {
    const Row& top = rows_[top_];
    if (top.size() < 2 || top_ + 1 == rows_.size()) return false;
    for (size_t i = 0; i < top.size(); ++i) {
      if (top[i] != std::to_string(i)) return false;
    }
    return top.size() > 2 || std::ranges::any_of(rows_[top_ + 1], DecimalMarkOf);
  }

  std::vector<size_t> Chosen() const {
    std::vector<std::string_view> names;
    for (const CsvLayout::Column& column : layout_.columns) names.emplace_back(column.name);
    std::vector<size_t> chosen;
    for (const std::string_view choice : options_.columns) {
      const auto named = [&](std::string_view name) {
        return std::ranges::count(names, choice) > 0 ? name == choice
                                                     : Lowercase(name) == Lowercase(choice);
      };
      const size_t dash = choice.find('-');
      uint64_t first = 0, last = 0;
      if (const auto matches = std::ranges::count_if(names, named); matches > 0) {
        Require(matches == 1, "'{}' has {} columns named '{}'", layout_.file, matches, choice);
        first = last = std::ranges::find_if(names, named) - names.begin() + 1;
      } else if (!ParseNumber(choice.substr(0, dash), first) ||
                 !ParseNumber(choice.substr(dash + 1), last)) {
        Fail(Code::kNotFound, "'{}' has no column '{}'{}", layout_.file, choice,
             Suggestion(choice, names));
      }
      Require(1 <= first && first <= last && last <= names.size(),
              "'{}' has the columns 1 to {}, not {}", layout_.file, names.size(), choice);
      for (; first <= last; ++first) chosen.push_back(first - 1);
    }
    return chosen;
  }

  void AssignByName() {
    std::map<int, std::map<int64_t, size_t>> columns;  // By input and index.
    for (size_t i = 0; i < layout_.columns.size(); ++i) {
      const std::string& name = layout_.columns[i].name;
      const auto [input, index] = ElementNamed(candidates_, name);
      Require(input < 0 || columns[input].emplace(std::max<int64_t>(index, 0), i).second,
              "'{}' has two columns for '{}'", layout_.file, name);
    }
    for (const auto& [input, by_index] : columns) {
      std::vector<size_t> ordered;
      for (const auto& [index, column] : by_index) {
        Require(index == std::ssize(ordered), "'{}' has no column '{}[{}]'", layout_.file,
                candidates_[input].name, ordered.size());
        ordered.push_back(column);
      }
      Assign(candidates_[input], ordered);
    }
  }

  void Assign(const Endpoint& input, const std::vector<size_t>& columns) {
    for (int64_t offset = 0; const size_t i : columns) {
      CsvLayout::Column& column = layout_.columns[i];
      Require(column.input < 0, "column {} of '{}' is chosen twice", i + 1, layout_.file);
      column = {column.name, static_cast<int>(layout_.inputs.size()), offset++};
    }
    const int64_t count = std::ssize(columns);
    const std::optional<Shape> row = RowShape(count, input.shape);
    // Otherwise the table may be one example, such as a picture or a signal.
    if (!row && !Fit({kUnknownDim, count}, input.shape) && !Fit({1, count}, input.shape))
      Fail(Code::kInvalidArgument, "'{}' has {} {} for the input '{}', which is {} {}{}",
           layout_.file, count, count == 1 ? "column" : "columns", input.name, input.dtype,
           input.shape,
           input.shape.rank() == 0 || count > input.shape.Slice(1).count()
               ? "; --columns picks some"
               : "");
    layout_.row_shapes.push_back(row.value_or(Shape{count}));
    layout_.inputs.push_back(input);
  }

  const Endpoints& candidates_;
  const ReadOptions& options_;
  CsvLayout& layout_;
  char separator_;
  std::vector<Row> rows_;
  Ints lines_;
  size_t top_ = 0;  // The header, or the first row of data.
};

}  // namespace

CsvLayout::CsvLayout(CsvText& text, const Endpoints& candidates, const ReadOptions& options)
    : file(text.bytes().name()) {
  Survey survey(text, candidates, options, *this);
  survey.FindColumns();
  survey.AssignColumns();
  decimal = survey.FindDecimalMark();
}

std::string CsvLayout::Place(int64_t line, size_t column) const {
  const bool named = column < columns.size() && !columns[column].name.empty();
  return fmt::format("'{}', line {}, column {}{}", file, line, column + 1,
                     named ? fmt::format(" ({})", columns[column].name) : "");
}

}  // namespace runnel::cli
