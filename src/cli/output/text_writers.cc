#include "cli/output/text_writers.h"

#include <deque>

#include "cli/output/json.h"
#include "cli/output/readable.h"
#include "core/thread_pool.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

constexpr double kNanosecondsPerElement = 40;

// Turns rows into text on all threads, a bounded number at a time.
class Renderer {
 public:
  void Render(int64_t rows, int64_t elements, FunctionRef<void(int64_t, std::string&)> render,
              FunctionRef<void(std::string_view)> write) {
    constexpr int64_t kElementsAtOnce = 1 << 18;
    const int64_t per_row = elements / std::max<int64_t>(rows, 1) + 1;
    const int64_t most = std::max(kParts, kElementsAtOnce / per_row);
    for (int64_t first = 0; first < rows; first += most) {
      const int64_t count = std::min(most, rows - first);
      ParallelFor(kParts, kNanosecondsPerElement * static_cast<double>(count * per_row),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t part = begin; part < end; ++part) {
                      // On its own stack, a thread shares no cache line with another.
                      std::string text = std::move(parts_[part]);
                      text.clear();
                      for (int64_t row = count * part / kParts; row < count * (part + 1) / kParts;
                           ++row)
                        render(first + row, text);
                      parts_[part] = std::move(text);
                    }
                  });
      for (const std::string& part : parts_) write(part);
    }
  }

 private:
  static constexpr int64_t kParts = 16;
  std::string parts_[kParts];
};

class Summary : public Writer {
 public:
  Summary(Destination& destination, Names names) : Writer(destination, std::move(names)) {}

 private:
  void Append(const TensorVector& results, bool first) override {
    if (first) kept_ = results;
    for (size_t i = 0; !first && i < results.size(); ++i) {
      Tensor& kept = kept_[i];
      const int64_t rows = kept.dim(0);
      TensorVector parts = {kept, results[i]};
      if (kept.count() > kMostShownWhole && rows > 2 * kShownAtEachEnd)
        parts = {kept.Slice(0, kShownAtEachEnd + 1), kept.Slice(rows - kShownAtEachEnd, rows),
                 results[i]};
      ThrowIfError(tensor::Concat(parts, &kept));
    }
  }

  void End() override {
    for (size_t i = 0; i < names_.size(); ++i) {
      destination_.Write(fmt::format("{}: {} {}\n{}\n", Printable(names_[i]), dtypes_[i],
                                     shapes_[i],
                                     FormatTensor(kept_[i], shapes_[i].count() > kMostShownWhole)));
    }
  }

  TensorVector kept_;  // Without most of the rows that will not be shown.
};

// Formats in which a line holds a row of every result.
class LineWriter : public Writer {
 protected:
  using Writer::Writer;

  virtual void BeginLines() {}
  // `axis` is where each result's part starts: 1, or 0 if all are scalars.
  virtual void AppendLine(const TensorVector& results, int axis, int64_t row,
                          std::string& out) const = 0;

 private:
  void Append(const TensorVector& results, bool first) final {
    const int axis = std::min(results[0].rank(), 1);
    int64_t elements = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      Require(results[i].shape().dim_size(0) == results[0].shape().dim_size(0),
              "'{}' is {} and '{}' is {}, so they have no rows in common. Pick results with "
              "--fetch, or write .json or .npz",
              names_[0], results[0].shape(), names_[i], results[i].shape());
      elements += results[i].count();
    }
    if (first) BeginLines();
    renderer_.Render(
        axis == 0 ? 1 : results[0].dim(0), elements,
        [&](int64_t row, std::string& out) { AppendLine(results, axis, row, out); },
        [&](std::string_view text) { destination_.Write(text); });
  }

  Renderer renderer_;
};

// Whether a spreadsheet would take the text, less any apostrophes before it, for a formula.
bool IsFormula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  double number = 0;
  const bool is_number =
      ParseNumber(text, number) && text.find_first_of("iInNxX") == std::string_view::npos;
  return text.find_first_of("=+-@\t\r") == 0 && !is_number;
}

class Table : public LineWriter {
 public:
  Table(Destination& destination, Names names, char separator)
      : LineWriter(destination, std::move(names)),
        separator_(separator),
        on_terminal_(destination.is_terminal()) {}

 private:
  void AppendText(std::string_view text, std::string& out) const {
    const bool formula = IsFormula(text);
    const std::string escaped = on_terminal_ ? Printable(text) : "";
    if (on_terminal_) text = escaped;
    // Semicolons and tabs too, since a spreadsheet may split at them.
    const bool quoted = text.empty() ||
                        text.find_first_of(",;\t\"\r\n") != std::string_view::npos ||
                        text.front() == ' ' || text.back() == ' ';
    out.append(quoted, '"').append(formula, '\'');
    for (const char c : text) out.append(c == '"' ? 2 : 1, c);
    out.append(quoted, '"');
  }

  void EndLine(size_t start, std::string& out) const {
    if (out.size() > start) out.pop_back();
    out += '\n';
  }

  void BeginLines() override {
    std::string header;
    for (size_t i = 0; i < names_.size(); ++i) {
      const int64_t count = shapes_[i].rank() < 2 ? 1 : shapes_[i].Slice(1).count();
      for (int64_t k = 0; k < count; ++k) {
        AppendText(count == 1 ? names_[i] : fmt::format("{}[{}]", names_[i], k), header);
        header += separator_;
      }
    }
    EndLine(0, header);
    destination_.Write(header);
  }

  void AppendLine(const TensorVector& results, int axis, int64_t row,
                  std::string& out) const override {
    const size_t start = out.size();
    for (const Tensor& result : results) {
      const int64_t count = axis == 0 ? 1 : result.count() / result.dim(0);
      for (int64_t i = row * count; i < (row + 1) * count; ++i) {
        if (result.dtype() == DType::kString) {
          AppendText(result.data<TString>()[i].view(), out);
        } else {
          AppendNumber(result, i, out);
        }
        out += separator_;
      }
    }
    EndLine(start, out);
  }

  char separator_;
  bool on_terminal_;
};

// What comes before each member of an object with these names.
Names KeysOf(const Names& names) {
  Names keys;
  for (const std::string& name : names)
    keys.push_back((keys.empty() ? "{" : ",") + Json(name).text() + ":");
  return keys;
}

class JsonLines : public LineWriter {
 public:
  JsonLines(Destination& destination, Names names)
      : LineWriter(destination, std::move(names), true), keys_(KeysOf(names_)) {}

 private:
  void AppendLine(const TensorVector& results, int axis, int64_t row,
                  std::string& out) const override {
    for (size_t i = 0; i < results.size(); ++i) AppendJson(results[i], axis, row, out += keys_[i]);
    out += "}\n";
  }

  Names keys_;
};

class JsonObject : public Writer {
 public:
  JsonObject(Destination& destination, Names names) : Writer(destination, std::move(names), true) {
    for (size_t i = 0; i < names_.size(); ++i) spools_.emplace_back(destination.folder());
  }

 private:
  void Append(const TensorVector& results, bool /*first*/) override {
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor& result = results[i];
      const int axis = std::min(result.rank(), 1);
      const bool continues = spools_[i].size() > 0;
      renderer_.Render(
          axis == 0 ? 1 : result.dim(0), result.count(),
          [&](int64_t row, std::string& out) {
            AppendJson(result, axis, row, out.append(continues || row > 0, ','));
          },
          [&](std::string_view text) { spools_[i].Append(text); });
    }
  }

  void End() override {
    for (size_t i = 0; const std::string& key : KeysOf(names_)) {
      const bool has_rows = shapes_[i].rank() > 0;
      destination_.Write(key + (has_rows ? "[" : ""));
      spools_[i++].CopyTo(destination_);
      destination_.Write(has_rows ? "]" : "");
    }
    destination_.Write("}\n");
  }

  std::deque<Spool> spools_;
  Renderer renderer_;
};

}  // namespace

std::unique_ptr<Writer> SummaryWriter(Destination& destination, Names names) {
  return std::make_unique<Summary>(destination, std::move(names));
}

std::unique_ptr<Writer> TableWriter(Destination& destination, Names names, char separator) {
  return std::make_unique<Table>(destination, std::move(names), separator);
}

std::unique_ptr<Writer> JsonWriter(Destination& destination, Names names) {
  return std::make_unique<JsonObject>(destination, std::move(names));
}

std::unique_ptr<Writer> JsonLinesWriter(Destination& destination, Names names) {
  return std::make_unique<JsonLines>(destination, std::move(names));
}

}  // namespace runnel::cli
