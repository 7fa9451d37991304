#include "cli/input/csv_source.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "cli/input/csv_layout.h"
#include "cli/input/elements.h"
#include "core/thread_pool.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

constexpr double kNanosecondsPerByte = 2;

// Reads a number that needs no further look from the front of `text`, and moves past its cell.
// Returns where the next cell starts, or null.
template <class T>
const char* ReadPlain(const char* text, const char* end, char separator, void* element) {
  T& value = *static_cast<T*>(element);
  const auto [after, error] = std::from_chars(text, end, value);
  if (error != std::errc() || (after != end && *after != separator)) return nullptr;
  if constexpr (std::is_floating_point_v<T>) {
    // From here on, not every whole number is exact.
    if (std::abs(value) >= static_cast<T>(int64_t{1} << std::numeric_limits<T>::digits))
      return nullptr;
  }
  return after + 1;
}

class CsvSource : public Source {
 public:
  CsvSource(std::unique_ptr<ByteReader> bytes, const Endpoints& candidates,
            const ReadOptions& options)
      : Source(bytes->name(), {}),
        text_(std::move(bytes), options),
        layout_(text_, candidates, options),
        round_(options.round) {
    inputs_ = layout_.inputs;
  }

  TensorVector Read(int64_t rows) override {
    const std::span<const CsvText::Record> records = text_.Ahead(rows);
    TensorVector tensors;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      // Each cell takes a byte, so rows that are too short cannot make this claim much memory.
      for (const CsvText::Record& record : records) {
        if (record.end - record.begin + 1 < layout_.row_shapes[i].count()) FailWidth(record);
      }
      tensors.emplace_back(TextDType(inputs_[i]),
                           layout_.row_shapes[i].Inserting(0, std::ssize(records)));
    }
    if (records.empty()) return tensors;
    const std::vector<Target> targets = TargetsIn(tensors);
    const auto parse = [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        if (!ParsePlain(text_.Text(records[row]), targets, row)) Parse(records[row], targets, row);
      }
    };
    try {
      ParallelFor(std::ssize(records),
                  kNanosecondsPerByte * static_cast<double>(records.back().end), parse);
    } catch (const Error&) {
      parse(0, std::ssize(records));  // Report the first fault, whichever a thread met.
      throw;
    }
    text_.Pass(records.back());
    return tensors;
  }

  bool AtEnd() override { return text_.Ahead(1).empty(); }
  double Progress() const override { return text_.bytes().Progress(); }

 private:
  // Where a column's cells go.
  struct Target {
    DType dtype = DType::kInvalid;  // So it stays if the column is not used.
    ElementParser parse = nullptr;
    char* first = nullptr;
    int64_t stride = 0;
  };

  std::vector<Target> TargetsIn(const TensorVector& tensors) const {
    std::vector<Target> of_inputs;
    for (const Tensor& tensor : tensors) {
      of_inputs.push_back({tensor.dtype(), ParserOf(tensor.dtype()), tensor.data<char>(),
                           tensor.bytes() / tensor.dim(0)});
    }
    std::vector<Target> targets;
    for (const CsvLayout::Column& column : layout_.columns) {
      Target& target = targets.emplace_back(column.input < 0 ? Target() : of_inputs[column.input]);
      if (target.parse) target.first += column.offset * ElementSize(target.dtype);
    }
    return targets;
  }

  // One pass over a row of nothing but plain numbers. False if it is any other.
  bool ParsePlain(std::string_view record, std::span<const Target> targets, int64_t row) const {
    if (layout_.decimal != '.') return false;
    const char separator = text_.separator();
    const char* at = record.begin();
    const char* end = record.end();
    for (const Target& target : targets) {
      if (at == nullptr || at >= end) return false;
      char* element = target.first + row * target.stride;
      switch (target.dtype) {
        case DType::kFloat:
          at = ReadPlain<float>(at, end, separator, element);
          break;
        case DType::kDouble:
          at = ReadPlain<double>(at, end, separator, element);
          break;
        case DType::kInt32:
          at = ReadPlain<int32_t>(at, end, separator, element);
          break;
        case DType::kInt64:
          at = ReadPlain<int64_t>(at, end, separator, element);
          break;
        default:
          return false;
      }
    }
    return at != nullptr && at >= end;
  }

  void Parse(const CsvText::Record& record, std::span<const Target> targets, int64_t row) const {
    Cells cells(text_.Text(record), text_.separator());
    size_t column = 0;
    for (std::string respelled; !cells.done(); ++column) {
      const std::string_view cell = cells.Next();
      if (cells.malformed()) {
        Fail(Code::kInvalidArgument, "{}: a quote is left open, or has text after it",
             layout_.Place(record.line, column));
      }
      if (column >= targets.size() || layout_.columns[column].margin) {
        if (!StripSpaces(cell).empty()) FailWidth(record);
        continue;
      }
      const Target& target = targets[column];
      if (target.parse == nullptr) continue;
      std::string_view text = cell;
      if (layout_.decimal == ',' && target.dtype != DType::kString) {
        respelled = cell;
        for (char& c : respelled) c = c == ',' ? '.' : c == '.' ? ',' : c;
        text = respelled;
      }
      const Loss loss = target.parse(text, target.first + row * target.stride, round_);
      if (loss != Loss::kNone) FailCell(record, column, cell, Explain(loss, target.dtype));
    }
    if (column < targets.size()) FailWidth(record);
  }

  [[noreturn]] void FailWidth(const CsvText::Record& record) const {
    const size_t cells = text_.Split(record).size();
    const size_t columns = layout_.columns.size();
    Require(cells != columns, "'{}', line {}: a value is outside the table's columns", name_,
            record.line);
    Fail(Code::kInvalidArgument, "'{}', line {}: expected {} {}, as on line {}, but there {} {}",
         name_, record.line, columns, columns == 1 ? "cell" : "cells", layout_.first_line,
         cells == 1 ? "is" : "are", cells);
  }

  [[noreturn]] void FailCell(const CsvText::Record& record, size_t column, std::string_view cell,
                             std::string why) const {
    const char other_mark = layout_.decimal == '.' ? ',' : '.';
    if (cell.find(other_mark) != std::string_view::npos && IsNumber(cell)) {
      why = fmt::format("has '{}', but the decimal mark is taken to be '{}'; --decimal sets it",
                        other_mark, layout_.decimal);
    } else if (record.line == layout_.first_line && !IsNumber(cell)) {
      why += "; if this row is a header, say so with --header";
    }
    Fail(Code::kInvalidArgument, "{}: {} {}", layout_.Place(record.line, column),
         StripSpaces(cell).empty() ? "the cell" : Excerpt(cell), why);
  }

  CsvText text_;
  CsvLayout layout_;
  bool round_;
};

}  // namespace

std::unique_ptr<Source> OpenCsv(std::unique_ptr<ByteReader> bytes, const Endpoints& inputs,
                                const ReadOptions& options) {
  return std::make_unique<CsvSource>(std::move(bytes), inputs, options);
}

}  // namespace runnel::cli
