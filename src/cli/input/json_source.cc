#include "cli/input/json_source.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "cli/base64.h"
#include "cli/input/elements.h"
#include "core/utf8.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

// Numbers arrive as text, so that each is rounded once, to the model's dtype. Python writes NaN.
constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNanAndInfFlag |
                            rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseIterativeFlag;
constexpr size_t kMostNesting = 64;
// A first line that is longer is taken to be the whole file.
constexpr int64_t kMostLineBytes = 16 << 20;

// What RapidJSON reads from.
class Stream {
 public:
  using Ch = char;

  explicit Stream(std::unique_ptr<ByteReader> bytes) : bytes_(std::move(bytes)) {}

  char Peek() { return at_ != end_ || Refill() ? *at_ : '\0'; }
  char Take() { return at_ != end_ || Refill() ? *at_++ : '\0'; }
  bool AtEnd() { return at_ == end_ && !Refill(); }
  static size_t Tell() { return 0; }
  int64_t Line() const { return line_ + std::count(begin_, at_, '\n'); }
  const ByteReader& bytes() const { return *bytes_; }

  // Only a parser that works in place would call these.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*c*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

 private:
  bool Refill() {
    line_ = Line();
    bytes_->Skip(at_ - begin_);
    const std::string_view next = bytes_->Peek(1);
    begin_ = at_ = next.begin();
    end_ = next.end();
    return at_ != end_;
  }

  std::unique_ptr<ByteReader> bytes_;
  const char *begin_ = nullptr, *at_ = nullptr, *end_ = nullptr;
  int64_t line_ = 1;  // Of `begin_`.
};

// Gathers one input's values from nested arrays. Its errors lack the file and the line.
class Collector {
 public:
  Collector(const Endpoint& input, bool round)
      : name_(input.name),
        dtype_(TextDType(input)),
        parse_(ParserOf(dtype_)),
        element_size_(ElementSize(dtype_)),
        round_(round) {}

  // The values that follow are rows, from this one on.
  void BeginRows(int64_t first) {
    index_ = {first_row_ = first};
    dims_ = {kUnknownDim};
  }
  int64_t next_row() const { return index_[0]; }

  void Open() {
    if (index_.size() >= kMostNesting) Refuse("is nested too deeply");
    if (rank_ >= 0 && std::ssize(index_) >= rank_) Refuse("is an array, unlike those before it");
    index_.push_back(0);
    if (dims_.size() < index_.size()) dims_.push_back(kUnknownDim);
  }

  void Close() {
    const int64_t length = index_.back();
    if (rank_ < 0) rank_ = std::ssize(index_);
    index_.pop_back();
    int64_t& dim = dims_[index_.size()];
    if (dim != kUnknownDim && dim != length)
      Refuse(fmt::format("has {} elements, but those before it have {}", length, dim));
    dim = length;
    if (!index_.empty()) ++index_.back();
  }

  void Add(std::string_view text) {
    if (rank_ < 0) rank_ = std::ssize(index_);
    if (rank_ != std::ssize(index_)) Refuse("is not an array, unlike those before it");
    if (dtype_ == DType::kString) {
      strings_.emplace_back(text);
    } else {
      if (used_ + element_size_ > std::ssize(plain_)) plain_.resize(2 * used_ + 1024);
      const Loss loss = parse_(text, plain_.data() + used_, round_);
      if (loss != Loss::kNone) Refuse(fmt::format("= {} {}", Excerpt(text), Explain(loss, dtype_)));
      used_ += element_size_;
    }
    if (!index_.empty()) ++index_.back();
  }

  [[noreturn]] void Refuse(std::string_view why) const {
    std::string place = name_;
    for (const int64_t i : index_) place += fmt::format("[{}]", i);
    Fail(Code::kInvalidArgument, "{} {}", place, why);
  }

  // Leaves it empty.
  Tensor Take() {
    if (!index_.empty()) dims_[0] = index_[0] - first_row_;
    Tensor tensor(dtype_, dims_);
    if (dtype_ == DType::kString) {
      std::ranges::copy(strings_, tensor.data<TString>());
    } else {
      std::copy_n(plain_.data(), used_, tensor.data<char>());
    }
    strings_.clear();
    used_ = 0;
    rank_ = -1;
    return tensor;
  }

 private:
  std::string name_;
  DType dtype_;
  ElementParser parse_;
  int64_t element_size_;
  bool round_;
  Ints index_, dims_;
  int64_t rank_ = -1, first_row_ = 0, used_ = 0;
  std::vector<char> plain_;
  std::vector<std::string> strings_;
};

// Hands a value's parts to a collector; without one, it keeps only the last string.
struct Handler : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
  bool Null() const {
    if (to) to->Refuse("is null");
    return true;
  }
  bool Bool(bool value) { return String(value ? "true" : "false", value ? 4 : 5, false); }
  bool String(const char* text, size_t length, bool /*copy*/) {
    if (to == nullptr) last.assign(text, length);
    if (to) in_object ? to->Add(DecodeBase64({text, length})) : to->Add({text, length});
    return true;
  }
  bool StartArray() const {
    if (to) in_object ? Key("", 0, false) : (to->Open(), true);
    return true;
  }
  bool EndArray(size_t /*count*/) const {
    if (to) to->Close();
    return true;
  }
  bool StartObject() {
    if (std::exchange(in_object, true)) Key("", 0, false);
    return true;
  }
  bool Key(const char* text, size_t length, bool /*copy*/) const {
    if (to && std::string_view(text, length) != "b64") to->Refuse("is an object");
    return true;
  }
  bool EndObject(size_t count) {
    if (count != 1) Key("", 0, false);
    in_object = false;
    return true;
  }

  Collector* to = nullptr;
  bool in_object = false;  // The only object that is a value is {"b64": "..."}.
  std::string last;
};

// Walks the outer structure by hand, so that it can stop after any row. RapidJSON reads the values.
class Parser {
 public:
  explicit Parser(std::unique_ptr<ByteReader> bytes) : stream_(std::move(bytes)) {}

  const ByteReader& bytes() const { return stream_.bytes(); }

  char Next() {
    while (IsSpace(stream_.Peek())) stream_.Take();
    return stream_.Peek();
  }
  bool AtEnd() { return Next() == '\0' && stream_.AtEnd(); }
  bool Accept(char c) { return Next() == c && stream_.Take() == c; }
  void Expect(char c, std::string_view expected) {
    if (!Accept(c)) Refuse(fmt::format("expected {}", expected));
  }
  void ExpectEnd() {
    if (!AtEnd()) Refuse("there is more after the end of the value");
  }

  // Without a collector, it skips the value, and returns it if it is a string.
  const std::string& Value(Collector* to) {
    handler_.to = to;
    handler_.in_object = false;
    handler_.last.clear();
    rapidjson::ParseResult result;
    Placing([&] { result = reader_.Parse<kFlags>(stream_, handler_); });
    if (result.IsError())
      Refuse(AtEnd() ? "the JSON is cut short" : rapidjson::GetParseError_En(result.Code()));
    return handler_.last;
  }

  // The next key of an object whose '{' has been read; nothing at its end.
  std::optional<std::string> Key(bool first) {
    if (Accept('}')) return std::nullopt;
    if (!first) Expect(',', "',' or '}'");
    if (Next() != '"') Refuse("expected a name in double quotes");
    std::string key = Value(nullptr);
    Expect(':', "':'");
    return key;
  }

  // The input that the next value, which has no key, is for. A fault in its syntax comes first.
  const Endpoint& InputOfValue(const Endpoints& inputs) {
    try {
      return OnlyInput(inputs, bytes().name());
    } catch (const Error&) {
      Value(nullptr);
      throw;
    }
  }

  void Placing(const auto& body) {
    try {
      body();
    } catch (const Error& error) {
      if (error.code() != Code::kInvalidArgument) throw;
      Refuse(error.what());
    }
  }

  [[noreturn]] void Refuse(std::string_view why) const {
    Fail(Code::kInvalidArgument, "'{}', line {}: {}", bytes().name(), stream_.Line(), why);
  }

 private:
  Stream stream_;
  rapidjson::Reader reader_;
  Handler handler_;
};

class RowSource : public Source {
 public:
  enum class Within : uint8_t { kLines, kArray, kInstances };

  // The parser is at the first row. That row, which is read here, settles which inputs are fed.
  RowSource(std::unique_ptr<Parser> parser, Within within, const Endpoints& candidates, bool round)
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
    for (Collector& collector : collectors_) {
      tensors.push_back(collector.Take());
      collector.BeginRows(first_);
    }
    return tensors;
  }
  bool AtEnd() override { return !more_; }
  double Progress() const override { return parser_->bytes().Progress(); }

 private:
  Collector& CollectorOf(const Endpoint& input) {
    const auto found = std::ranges::find(inputs_, input.name, &Endpoint::name);
    if (found != inputs_.end()) {
      Collector& collector = collectors_[found - inputs_.begin()];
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
      } else if (const std::string& value = parser_->Value(nullptr); *key == "b64") {
        Collector& collector = CollectorOf(OnlyInput(candidates_, name_));
        parser_->Placing([&] { collector.Add(DecodeBase64(value)); });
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
    for (const Collector& collector : collectors_) {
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

  std::unique_ptr<Parser> parser_;
  Within within_;
  Endpoints candidates_;
  bool round_, more_ = true;
  std::vector<Collector> collectors_;  // For each input.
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
  Parser line(ByteReader::Of("", text.substr(0, end)));
  return Catching([&] {
           line.Value(nullptr);
           line.ExpectEnd();
         })
      .ok();
}

std::unique_ptr<Source> ReadWhole(Parser& parser, const Endpoint& input, bool round) {
  Collector collector(input, round);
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
  auto parser = std::make_unique<Parser>(std::move(bytes));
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
      Collector collector(OnlyInput(inputs, name), options.round);
      const std::string& text = parser->Value(nullptr);
      parser->Placing([&] { collector.Add(DecodeBase64(text)); });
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
