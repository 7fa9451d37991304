// Between encoded text and code points.
#include <iconv.h>

#include <bit>
#include <cerrno>

#include "core/utf8.h"
#include "ops/strings.h"

namespace runnel {
namespace {

constexpr int32_t kLastCodePoint = 0x10ffff, kLastControl = 0x1f;

bool IsSurrogate(int32_t code_point) { return code_point >= 0xd800 && code_point <= 0xdfff; }

// What the attributes say to do with a bad character.
struct ErrorPolicy {
  explicit ErrorPolicy(const Call& c)
      : strict(c.String("errors") == "strict"),
        ignore(c.String("errors") == "ignore"),
        replacement(static_cast<int32_t>(c.Int("replacement_char"))) {
    Require(c.Int("replacement_char") >= 0 && c.Int("replacement_char") <= kLastCodePoint,
            "replacement_char is not a code point: {}", c.Int("replacement_char"));
  }

  bool strict, ignore;
  int32_t replacement;
};

// Reads characters in any encoding that the C library knows.
class Decoder {
 public:
  explicit Decoder(const std::string& encoding) : name_(encoding) {
    for (char& byte : name_)
      byte = byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 'a' + 'A') : byte;
    if (name_.starts_with("UTF"))
      std::erase_if(name_, [](char byte) { return byte == '-' || byte == '_'; });
    unit_ = name_.starts_with("UTF16") ? 2 : name_.starts_with("UTF32") ? 4 : 1;
    if (name_ != "UTF8") Open(name_);
  }

  // Calls visit(code point, offset of its first byte).
  void Read(std::string_view text, const auto& visit) {
    size_t at = 0;
    if (name_ == "UTF8") {
      for (size_t start = 0; start < text.size(); start = at) visit(ReadUtf8(text, at), start);
      return;
    }
    if (name_ == "UTF16" || name_ == "UTF32") {
      // Each string may have a byte order mark, and is big-endian without one.
      const bool little = text.starts_with(std::string_view("\xff\xfe\0\0", unit_));
      if (little || text.starts_with(std::string_view("\0\0\xfe\xff", 4).substr(4 - unit_)))
        at = unit_;
      Open(name_ + (little ? "LE" : "BE"));
    }
    iconv(converter_.get(), nullptr, nullptr, nullptr, nullptr);
    for (size_t start = 0; at < text.size(); start = at) {
      int32_t code_point = kMalformedCharacter;
      char *from = const_cast<char*>(text.data() + at), *to = reinterpret_cast<char*>(&code_point);
      size_t left = text.size() - at, room = sizeof code_point;
      const bool failed =
          iconv(converter_.get(), &from, &left, &to, &room) == static_cast<size_t>(-1);
      const bool stuck = from == text.data() + at;
      at = from - text.data();
      if (room > 0 && (!failed || !stuck)) continue;  // Only a change of state.
      if (stuck && room > 0) at += errno == EINVAL ? left : unit_;
      visit(code_point, start);
    }
  }

 private:
  void Open(const std::string& name) {
    Require(!name.empty(), "the encoding must not be empty");
    iconv_t opened = iconv_open("WCHAR_T", name.c_str());
    Require(std::bit_cast<intptr_t>(opened) != -1, "the encoding '{}' is not known", name);
    converter_.reset(opened);
  }

  std::string name_;
  size_t unit_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
};

void DecodeShape(Call& c) {
  for (Value* output : c.outputs) output->shape = Shape::OfRank(1);
  c.out(0) = {AddDims(c.shape(0).count(), 1)};
}

void RunDecode(Context& x) {
  const Call& c = x.call();
  const ErrorPolicy policy(c);
  const bool with_offsets = c.outputs.size() > 2;
  const int32_t last_bad =
      c.Bool("replace_control_characters") ? kLastControl : kMalformedCharacter;
  Decoder decoder(c.String("input_encoding"));
  int64_t bytes = 0, count = 0;
  for (const TString& text : x.in(0).flat<TString>()) bytes += std::ssize(text.view());
  // A character takes at least a byte.
  auto* values = x.Allocate(1, {bytes}).data<int32_t>();
  int64_t* offsets = with_offsets ? x.Allocate(2, {bytes}).data<int64_t>() : nullptr;
  Ints splits = {0};
  for (const TString& text : x.in(0).flat<TString>()) {
    decoder.Read(text.view(), [&](int32_t code_point, size_t offset) {
      if (code_point <= last_bad || count == bytes) [[unlikely]] {
        if ((policy.strict && code_point == kMalformedCharacter) || count == bytes) {
          Fail(Code::kInvalidArgument, "{} is not valid {} at byte {}", Quoted(text.view()),
               c.String("input_encoding"), offset);
        }
        if (policy.ignore) return;
        code_point = policy.replacement;
      }
      if (offsets) offsets[count] = static_cast<int64_t>(offset);
      values[count++] = code_point;
    });
    splits.push_back(count);
  }
  x.out(0) = Tensor::OfInts(splits, c.out_dtype(0));
  for (int i = 1; i < std::ssize(c.outputs); ++i) x.out(i) = x.out(i).View({count});
}

// The C library unloads an encoding's tables when its last converter closes, so one stays open.
Kernel PrepareDecode(const Call& c) {
  return
      [open = std::make_shared<Decoder>(c.String("input_encoding"))](Context& x) { RunDecode(x); };
}

void AppendBigEndian(uint32_t unit, int bytes, std::string& out) {
  while (bytes-- > 0) out += static_cast<char>(unit >> (8 * bytes));
}

void AppendUtf16(uint32_t code_point, std::string& out) {
  if (code_point < 0x10000) return AppendBigEndian(code_point, 2, out);
  AppendBigEndian(0xd800 + ((code_point - 0x10000) >> 10), 2, out);
  AppendBigEndian(0xdc00 + (code_point & 0x3ff), 2, out);
}

void AppendUtf32(uint32_t code_point, std::string& out) { AppendBigEndian(code_point, 4, out); }

void RunEncode(Context& x) {
  const ErrorPolicy policy(x.call());
  const std::string& encoding = x.call().String("output_encoding");
  const auto append = encoding == "UTF-8"       ? AppendUtf8
                      : encoding == "UTF-16-BE" ? AppendUtf16
                                                : AppendUtf32;
  const Ints splits = x.in(1).ToInts();
  Require(splits[0] == 0 && splits.back() == x.in(0).count() && std::ranges::is_sorted(splits),
          "the splits must rise from 0 to {}, the number of values", x.in(0).count());
  MakeEach(x, 5.0 * x.in(0).count(), [&](int64_t row, std::string& text) {
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      int32_t code_point = x.in<int32_t>(0)[i];
      const bool in_range = code_point >= 0 && code_point <= kLastCodePoint;
      const bool reserved =
          (code_point >= 0xfdd0 && code_point <= 0xfdef) || (code_point & 0xfffe) == 0xfffe;
      if (!in_range || reserved || IsSurrogate(code_point)) {
        Require(!policy.strict, "{} is not a character", code_point);
        if (policy.ignore && !in_range) continue;
        if (!policy.ignore) code_point = policy.replacement;
      }
      append(IsSurrogate(code_point) && append == AppendUtf8 ? kReplacementCharacter : code_point,
             text);
    }
    return std::string_view(text);
  });
}

void EncodeShape(Call& c) {
  c.ShapeOfRank(0, 1);
  const int64_t splits = c.ShapeOfRank(1, 1)[0];
  Require(splits != 0, "the splits must not be empty");
  c.out() = {splits < 0 ? kUnknownDim : splits - 1};
}

constexpr Op kOps[] = {
    {.signature = "UnicodeDecode(input: string) -> (row_splits: Tsplits, char_values: int32) "
                  "{input_encoding: string, errors: 'strict'|'replace'|'ignore' = 'replace', "
                  "replacement_char: int = 65533, replace_control_characters: bool = false, "
                  "Tsplits: indices = int64}",
     .summary = "The code points of each string, as the rows of a ragged tensor.",
     .shape = DecodeShape,
     .prepare = PrepareDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "UnicodeDecodeWithOffsets(input: string) -> (row_splits: Tsplits, char_values: "
                  "int32, char_to_byte_starts: int64) {input_encoding: string, errors: "
                  "'strict'|'replace'|'ignore' = 'replace', replacement_char: int = 65533, "
                  "replace_control_characters: bool = false, Tsplits: indices = int64}",
     .summary = "UnicodeDecode, and the byte at which each character starts.",
     .shape = DecodeShape,
     .prepare = PrepareDecode,
     .traits = kAllocates | kAnyRank},
    {.signature = "UnicodeEncode(input_values: int32, input_splits: Tsplits) -> (output: string) "
                  "{errors: 'ignore'|'replace'|'strict' = 'replace', output_encoding: "
                  "'UTF-8'|'UTF-16-BE'|'UTF-32-BE', replacement_char: int = 65533, Tsplits: "
                  "indices = int64}",
     .summary = "A string for each row of code points.",
     .shape = EncodeShape,
     .run = RunEncode,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
