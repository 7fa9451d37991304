#include "cli/input/csv_source.h"

#include "cli/input/csv_layout.h"
#include "cli/input/elements.h"
#include "cli/input/plain_number.h"
#include "core/thread_pool.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

constexpr double kNanosecondsPerByte = 2;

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
      for (int64_t row = begin; row < end; ++row) ParseRow(records[row], targets, row);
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

  template <class T>
  bool ReadPlain(Cells& cells, void* element) const {
    return cells.ReadNext([&](const char* begin, const char* end) {
      return ReadPlainNumber(begin, end, layout_.decimal, *static_cast<T*>(element));
    });
  }

  [[gnu::flatten]] bool ReadPlain(Cells& cells, DType dtype, void* element) const {
    if (dtype == DType::kFloat) return ReadPlain<float>(cells, element);
    if (dtype == DType::kDouble) return ReadPlain<double>(cells, element);
    if (dtype == DType::kInt32) return ReadPlain<int32_t>(cells, element);
    return dtype == DType::kInt64 && ReadPlain<int64_t>(cells, element);
  }

  void ParseRow(const CsvText::Record& record, std::span<const Target> targets, int64_t row) const {
    Cells cells(text_.Text(record), text_.separator());
    // Commas between cells would pass for decimal marks.
    const bool plain = layout_.decimal != text_.separator();
    size_t column = 0;
    for (const Target& target : targets) {
      if (cells.done()) FailWidth(record);
      char* element = target.first + row * target.stride;
      if (!plain || !ReadPlain(cells, target.dtype, element))
        ParseCell(NextCell(cells, record, column), record, column, target, element);
      ++column;
    }
    while (!cells.done()) {
      if (!NextCell(cells, record, column++).empty()) FailWidth(record);
    }
  }

  std::string_view NextCell(Cells& cells, const CsvText::Record& record, size_t column) const {
    const std::string_view cell = cells.Next();
    if (cells.malformed()) {
      Fail(Code::kInvalidArgument, "{}: a quote is left open, or has text after it",
           layout_.Place(record.line, column));
    }
    return cell;
  }

  void ParseCell(std::string_view cell, const CsvText::Record& record, size_t column,
                 const Target& target, void* element) const {
    if (layout_.columns[column].margin && !cell.empty()) FailWidth(record);
    if (target.parse == nullptr) return;
    const char mark = target.dtype == DType::kString ? '.'
                      : layout_.decimal              ? layout_.decimal
                                                     : DecimalMarkOf(cell);
    if (mark == '?') {
      Fail(Code::kInvalidArgument,
           "{}: in {} the mark may be decimal or may separate thousands. If it is decimal, say so "
           "with --decimal; if not, remove it",
           layout_.Place(record.line, column), Excerpt(cell));
    }
    std::string respelled;
    if (mark == ',') {
      for (const char c : cell) respelled += c == ',' ? '.' : c == '.' ? ',' : c;
    }
    const Loss loss = target.parse(respelled.empty() ? cell : respelled, element, round_);
    if (loss != Loss::kNone) FailCell(record, column, cell, Explain(loss, target.dtype));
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
    if (layout_.decimal && cell.find(other_mark) != std::string_view::npos && IsNumber(cell)) {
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
