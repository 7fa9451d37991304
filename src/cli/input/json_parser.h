#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "cli/input/base64.h"
#include "cli/input/byte_reader.h"
#include "cli/input/json_collector.h"
#include "format/numbers.h"

namespace runnel::cli {

// What RapidJSON reads from.
class JsonStream {
 public:
  using Ch = char;

  explicit JsonStream(std::unique_ptr<ByteReader> bytes) : bytes_(std::move(bytes)) {}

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

// Hands a value's parts to a collector; without one, it keeps only the last string.
struct JsonHandler : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonHandler> {
  bool Null() const {
    if (to) to->Refuse("is null");
    return true;
  }
  bool Bool(bool value) { return RawNumber(value ? "true" : "false", value ? 4 : 5, false); }
  bool RawNumber(const char* text, size_t length, bool copy) {
    return in_object ? Key("", 0, false) : String(text, length, copy);
  }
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

  JsonCollector* to = nullptr;
  bool in_object = false;  // The only object that is a value is {"b64": "..."}.
  std::string last;
};

// Walks the outer structure by hand, so that it can stop after any row. RapidJSON reads the values.
class JsonParser {
 public:
  explicit JsonParser(std::unique_ptr<ByteReader> bytes) : stream_(std::move(bytes)) {}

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
  // `follows_b64` says that its key, "b64", has been read.
  const std::string& Value(JsonCollector* to, bool follows_b64 = false) {
    if (Next() == ']') Refuse("expected a value before ']'; JSON has no comma after the last one");
    handler_.to = to;
    handler_.in_object = follows_b64;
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
  // Numbers arrive as text, so that each is rounded once, to the model's dtype. Python writes NaN.
  static constexpr unsigned kFlags =
      rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNanAndInfFlag |
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseIterativeFlag;

  JsonStream stream_;
  rapidjson::Reader reader_;
  JsonHandler handler_;
};

}  // namespace runnel::cli
