#include "cli/input/json_source.h"

#include "cli/input/json_parser.h"
#include "core/utf8.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

// A first line that is longer is taken to be the whole file.
constexpr int64_t kMostLineBytes = 16 << 20;

class RowSource : public Source {
 public:
  enum class Within : uint8_t { kLines, kArray, kInstances };

  // The parser is at the first row. That row, which is read here, settles which inputs are fed.
  RowSource(std::unique_ptr<JsonParser> parser, Within within, const Endpoints& candidates,
            bool round)
      : Source(parser->bytes().name(), {}),
        parser_(std::move(parser)),
        within_(within),
        candidates_(candidates),
        round_(round) {
    more_ = within == Within::kLines || !parser_->Accept(']');
    more_ ? ReadRow() : Finish();
    if (inputs_.empty()) CollectorOf(OnlyInput(candidates_, name_));
  }

  TensorVector Read(int64_t rows) override {
    while (more_ && next_ - first_ < rows) ReadRow();
    first_ = next_;
    TensorVector tensors;
    for (JsonCollector& collector : collectors_) {
      tensors.push_back(collector.Take());
      collector.BeginRows(first_);
    }
    return tensors;
  }
  bool AtEnd() override { return !more_; }
  double Progress() const override { return parser_->bytes().Progress(); }

 private:
  JsonCollector& CollectorOf(const Endpoint& input) {
    const auto found = std::ranges::find(inputs_, input.name, &Endpoint::name);
    if (found != inputs_.end()) {
      JsonCollector& collector = collectors_[found - inputs_.begin()];
      if (collector.next_row() > next_)
        parser_->Refuse(fmt::format("'{}' is given twice", input.name));
      return collector;
    }
    if (next_ > 0) parser_->Refuse(fmt::format("'{}' is not in the first row", input.name));
    inputs_.push_back(input);
    collectors_.emplace_back(input, round_).BeginRows(0);
    return collectors_.back();
  }

  void ReadRecord() {
    for (auto key = parser_->Key(true); key; key = parser_->Key(false)) {
      if (const int input = FindInput(candidates_, *key); input >= 0) {
        parser_->Value(&CollectorOf(candidates_[input]));
      } else if (*key == "b64") {
        parser_->Value(&CollectorOf(OnlyInput(candidates_, name_)), /*follows_b64=*/true);
      } else {
        parser_->Value(nullptr);
      }
    }
    if (inputs_.empty())
      parser_->Refuse(fmt::format("expected a key from: {}", NamesOf(candidates_)));
  }

  void ReadRow() {
    if (parser_->Accept('{')) {
      ReadRecord();
    } else {
      parser_->Value(&CollectorOf(parser_->InputOfValue(candidates_)));
    }
    ++next_;
    for (const JsonCollector& collector : collectors_) {
      if (collector.next_row() < next_) parser_->Placing([&] { collector.Refuse("is missing"); });
    }
    more_ = within_ == Within::kLines ? !parser_->AtEnd() : parser_->Accept(',');
    if (more_ || within_ == Within::kLines) return;
    parser_->Expect(']', "',' or ']'");
    Finish();
  }

  void Finish() {
    while (within_ == Within::kInstances && parser_->Key(false)) parser_->Value(nullptr);
    parser_->ExpectEnd();
  }

  std::unique_ptr<JsonParser> parser_;
  Within within_;
  Endpoints candidates_;
  bool round_, more_ = true;
  std::vector<JsonCollector> collectors_;  // For each input.
  int64_t first_ = 0, next_ = 0;
};

// Whether the first line is a whole value, and more follows.
bool HasLines(ByteReader& bytes) {
  std::string_view text;
  size_t end = 0;
  for (int64_t wanted = 1; wanted <= kMostLineBytes; wanted = 2 * std::ssize(text) + 1) {
    text = bytes.Peek(wanted);
    end = text.find('\n', text.find_first_not_of(" \t\r\n"));
    if (text.find_first_not_of(" \t\r\n", end) != std::string_view::npos) break;
    end = 0;
    if (std::ssize(text) < wanted) break;
  }
  JsonParser line(ByteReader::Of("", text.substr(0, end)));
  return Catching([&] {
           line.Value(nullptr);
           line.ExpectEnd();
         })
      .ok();
}

std::unique_ptr<Source> ReadWhole(JsonParser& parser, const Endpoint& input, bool round) {
  JsonCollector collector(input, round);
  parser.Value(&collector);
  return SourceOf(parser.bytes().name(), input, collector.Take(), true);
}

}  // namespace

Sources OpenJson(std::unique_ptr<ByteReader> bytes, const Endpoints& inputs,
                 const ReadOptions& options) {
  using Within = RowSource::Within;
  if (bytes->Peek(kByteOrderMark.size()).starts_with(kByteOrderMark))
    bytes->Skip(kByteOrderMark.size());
  const std::string name = bytes->name();
  Require(bytes->Peek(4).substr(0, 4).find('\0') == std::string_view::npos,
          "'{}' is not text in UTF-8. If it is JSON in UTF-16, save it as UTF-8", name);
  const bool has_lines = HasLines(*bytes);
  auto parser = std::make_unique<JsonParser>(std::move(bytes));
  Sources sources;
  const auto rows = [&](Within within) {
    sources.push_back(
        std::make_unique<RowSource>(std::move(parser), within, inputs, options.round));
    return std::move(sources);
  };
  if (has_lines) return rows(Within::kLines);
  if (parser->Accept('[')) return rows(Within::kArray);
  if (!parser->Accept('{'))
    sources.push_back(ReadWhole(*parser, parser->InputOfValue(inputs), options.round));
  for (int depth = sources.empty(), first = true; depth > 0;) {
    const std::optional<std::string> key = parser->Key(std::exchange(first, false));
    if (!key) {
      --depth;
    } else if (const int input = FindInput(inputs, *key); input >= 0) {
      sources.push_back(ReadWhole(*parser, inputs[input], options.round));
    } else if (*key == "instances" && depth == 1 && parser->Accept('[')) {
      return rows(Within::kInstances);
    } else if (*key == "inputs" && parser->Accept('{')) {
      ++depth;
      first = true;
    } else if (*key == "b64") {
      JsonCollector collector(OnlyInput(inputs, name), options.round);
      parser->Value(&collector, /*follows_b64=*/true);
      sources.push_back(SourceOf(name, OnlyInput(inputs, name), collector.Take(), false));
    } else if (*key == "inputs") {
      sources.push_back(ReadWhole(*parser, OnlyInput(inputs, name), options.round));
    } else {
      parser->Value(nullptr);
    }
  }
  parser->ExpectEnd();
  Require(!sources.empty(), "expected '{}' to have a key from: {}", name, NamesOf(inputs));
  return sources;
}

}  // namespace runnel::cli
