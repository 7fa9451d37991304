// Filling a table from the lines of a text file.
#include "core/file.h"
#include "format/numbers.h"
#include "ops/file_access.h"
#include "ops/strings.h"
#include "ops/table.h"

namespace runnel {
namespace {

// In place of a column's number.
constexpr int64_t kWholeLine = -2, kLineNumber = -1;

// Up to `most` lines, unless that is negative. Empty ones at the end do not count.
std::vector<std::string_view> SplitLines(std::string_view rest, const std::string& path,
                                         int64_t most) {
  std::vector<std::string_view> lines;
  while (rest.ends_with('\n') || rest.ends_with('\r')) rest.remove_suffix(1);
  while (!rest.empty() && std::ssize(lines) != most) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    Require(!line.empty(), "'{}', line {}: the line is empty", path, lines.size() + 1);
    lines.push_back(line);
  }
  Require(std::ssize(lines) >= most, "expected {} lines in '{}', got {}", most, path, lines.size());
  if (lines.empty()) Fail(Code::kOutOfRange, "'{}' has no lines", path);
  return lines;
}

// Nothing if the line has too few.
std::optional<std::string_view> FieldOf(std::string_view line, char delimiter, int64_t index) {
  for (; index > 0; --index) {
    const size_t end = line.find(delimiter);
    if (end == std::string_view::npos) return std::nullopt;
    line.remove_prefix(end + 1);
  }
  return line.substr(0, line.find(delimiter));
}

Tensor ReadColumn(const Call& c, const std::string& path, std::span<const std::string_view> lines,
                  int64_t index, DType dtype) {
  const std::string& delimiter = c.String("delimiter");
  const int64_t offset = c.Int("offset");
  Require(delimiter.size() == 1, "expected a delimiter of one byte, got {}", Quoted(delimiter));
  Tensor column(dtype, {std::ssize(lines)});
  if (index == kLineNumber) {
    Require(dtype == DType::kInt64, "the numbers of lines are int64, but the table takes {}",
            dtype);
    for (int64_t i = 0; i < column.count(); ++i) column.data<int64_t>()[i] = i + offset;
    return column;
  }
  Dispatch(KeyTypes::With<float, double>{}, dtype, [&]<class T> {
    for (int64_t i = 0; i < column.count(); ++i) {
      const std::optional<std::string_view> text =
          index == kWholeLine ? lines[i] : FieldOf(lines[i], delimiter[0], index);
      if (!text) {
        Fail(Code::kInvalidArgument, "'{}', line {}: expected {} columns separated by {}, got {}",
             path, i + 1, index + 1, Quoted(delimiter), Quoted(lines[i]));
      }
      T& element = column.data<T>()[i];
      if constexpr (std::is_same_v<T, TString>) {
        element = *text;
      } else if (!ParseNumber(*text, element)) {
        Fail(Code::kInvalidArgument, "'{}', line {}: {} is not a number of type {}", path, i + 1,
             Quoted(*text), dtype);
      }
      // TensorFlow adds the offset to this one type of column too.
      if constexpr (std::is_same_v<T, int32_t>) element += static_cast<T>(offset);
    }
  });
  return column;
}

void RunInitialize(Context& x) {
  const Call& c = x.call();
  Table& table = x.in(0).object<Table>("table");
  Require(table.spec().fixed, "the table '{}' is mutable, so a file cannot fill it",
          table.spec().name);
  if (table.filled()) return;
  const FilePermit permit(SourceOf(x));
  const File file{std::string(TextOf(x.in(1)))};
  const std::string contents = file.ReadAll();
  const std::vector<std::string_view> lines =
      SplitLines(contents, file.path(), c.Int("vocab_size"));
  const Tensor keys = ReadColumn(c, file.path(), lines, c.Int("key_index"), table.spec().key_dtype);
  table.Import(keys,
               ReadColumn(c, file.path(), lines, c.Int("value_index"), table.spec().value_dtype));
}

constexpr Op kOps[] = {
    {.signature = "InitializeTableFromTextFileV2(table_handle: resource, filename: string) "
                  "{key_index: int >= -2, value_index: int >= -2, vocab_size: int >= -1 = -1, "
                  "delimiter: string = '\\t', offset: int = 0}",
     .summary = "Fills a table from the lines of a file: from a column, the line's number (-1) or "
                "all of it (-2).",
     .run = RunInitialize,
     .traits = kStateful},
    {.signature = "InitializeTableFromTextFile(table_handle: &string, filename: string) "
                  "{key_index: int >= -2, value_index: int >= -2, vocab_size: int >= -1 = -1, "
                  "delimiter: string = '\\t', offset: int = 0}",
     .summary = "InitializeTableFromTextFileV2, for a reference to a table.",
     .run = RunInitialize,
     .traits = kStateful},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
