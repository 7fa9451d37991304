// Records of comma-separated values, as in RFC 4180.
#include "core/utf8.h"
#include "format/numbers.h"
#include "ops/gradient.h"
#include "ops/strings.h"

namespace runnel {
namespace {

constexpr bool IsLineEnd(char byte) { return byte == '\r' || byte == '\n'; }

class CsvReader {
 public:
  explicit CsvReader(const Call& c)
      : quotes_(c.Bool("use_quote_delim")),
        missing_(c.String("na_value")),
        selected_(c.IntList("select_cols")),
        columns_(std::ssize(c.outputs)) {
    const std::string& delimiter = c.String("field_delim");
    Require(delimiter.size() == 1, "expected a delimiter of one byte, got {}", Quoted(delimiter));
    delimiter_ = delimiter[0];
    Require(selected_.empty() ||
                (std::ssize(selected_) == columns_ && selected_[0] >= 0 &&
                 std::ranges::adjacent_find(selected_, std::greater_equal()) == selected_.end()),
            "select_cols must be {} rising numbers of columns, not {}", columns_,
            ListToString(selected_));
  }

  void operator()(Context& x) const {
    ParallelFor(x.in(0).count(), StringNanoseconds(x.in(0), 150), [&](int64_t begin, int64_t end) {
      std::string buffer;
      for (int64_t record = begin; record < end; ++record) Read(x, record, buffer);
    });
  }

 private:
  void Read(const Context& x, int64_t record, std::string& buffer) const {
    const std::string_view whole = x.in<TString>(0)[record].view();
    std::string_view rest = whole;
    while (!rest.empty() && IsLineEnd(rest.back())) rest.remove_suffix(1);
    if (rest.starts_with("\xef\xbb\xbf\"") && quotes_) rest.remove_prefix(kByteOrderMark.size());
    int64_t fields = 0;
    int column = 0;
    std::optional<Error> bad_field;  // A wrong count of fields says more, so it goes first.
    for (bool more = !rest.empty(); more && (selected_.empty() || column < columns_); ++fields) {
      const std::string_view field = TakeField(rest, record, buffer);
      more = !rest.empty();
      rest.remove_prefix(more);
      if (column == columns_ || (!selected_.empty() && selected_[column] != fields)) continue;
      if (!Store(x, column, record, field) && !bad_field) {
        const std::string problem = field.empty() || field == missing_
                                        ? "is missing, and has no default"
                                        : fmt::format("is {}, which is not a number of type {}",
                                                      Quoted(field), x.out(column).dtype());
        bad_field.emplace(Code::kInvalidArgument,
                          fmt::format("field {} of record {} {}", fields, record, problem));
      }
      ++column;
    }
    if (const int64_t wanted = selected_.empty() ? columns_ : selected_.back() + 1;
        fields != wanted) {
      Fail(Code::kInvalidArgument, "expected {} fields separated by {} in record {}, got {}: {}",
           wanted, Quoted({&delimiter_, 1}), record, fields, Quoted(whole));
    }
    if (bad_field) throw *bad_field;
  }

  // Leaves `rest` at the next delimiter, or empty.
  std::string_view TakeField(std::string_view& rest, int64_t record, std::string& buffer) const {
    while (!rest.empty() && IsLineEnd(rest.front())) rest.remove_prefix(1);
    if (!quotes_ || !rest.starts_with('"')) {
      const std::string_view field(rest.begin(), std::ranges::find_if(rest, [&](char byte) {
                                     return byte == delimiter_ || IsLineEnd(byte) ||
                                            (quotes_ && byte == '"');
                                   }));
      rest.remove_prefix(field.size());
      Require(rest.empty() || rest[0] == delimiter_,
              "record {} has a quote or a line end in a field that does not start with a quote",
              record);
      return field;
    }
    buffer.clear();
    // Each turn passes a pair of quotes. Two pairs that touch stand for a quote between them.
    for (bool first = true; rest.starts_with('"'); first = false) {
      const size_t close = rest.find('"', 1);
      Require(close != std::string_view::npos, "record {} has a quote that is never closed",
              record);
      buffer += rest.substr(first, close - first);
      rest.remove_prefix(close + 1);
    }
    Require(rest.empty() || rest[0] == delimiter_,
            "record {} has a quoted field that is not followed by '{}'; write a quote within one "
            "as two",
            record, delimiter_);
    return buffer;
  }

  bool Store(const Context& x, int column, int64_t record, std::string_view field) const {
    const Tensor& fallback = x.in(column + 1);
    return Dispatch(Indices::With<float, double, TString>{}, fallback.dtype(), [&]<class T> {
      T& out = x.out<T>(column)[record];
      if (field.empty() || field == missing_) {
        if (fallback.count() > 0) out = *fallback.data<T>();
        return fallback.count() > 0;
      }
      if constexpr (std::is_same_v<T, TString>) {
        out = field;
        return true;
      } else {
        return ParseNumber(field, out);
      }
    });
  }

  bool quotes_;
  char delimiter_;
  std::string missing_;
  Ints selected_;
  int64_t columns_;
};

void CsvShape(Call& c) {
  for (int i = 1; i < c.arity(); ++i) {
    Require(c.shape(i).rank() <= 1 && c.shape(i).count() <= 1,
            "expected one default or none for field {}, got the shape {}", i - 1, c.shape(i));
    c.out(i - 1) = c.shape(0);
  }
}

constexpr Op kOps[] = {
    {.signature =
         "DecodeCSV(records: string, record_defaults: OUT_TYPE) -> (output: OUT_TYPE) {OUT_TYPE: "
         "list(indices|float32|float64|string) >= 1, field_delim: string = ',', use_quote_delim: "
         "bool = true, na_value: string = '', select_cols: list(int) = []}",
     .summary =
         "A tensor for each column of some records. An empty field takes its column's default.",
     .shape = CsvShape,
     .prepare = [](const Call& c) -> Kernel { return CsvReader(c); },
     .gradient = NoGradient,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
