// Upper and lower case, of ASCII or of all Unicode.
#include <clocale>
#include <cwctype>

#include "core/utf8.h"
#include "ops/strings.h"

namespace runnel {
namespace {

// The C library has Unicode's mappings from one character to one. These are the others.
struct Expansion {
  char32_t letter;
  std::string_view upper;
};
constexpr Expansion kExpansions[] = {
    {0xdf, "SS"},
    {0x149, "\u02bcN"},
    {0x1f0, "J\u030c"},
    {0x390, "\u0399\u0308\u0301"},
    {0x3b0, "\u03a5\u0308\u0301"},
    {0x587, "\u0535\u0552"},
    {0x1e96, "H\u0331"},
    {0x1e97, "T\u0308"},
    {0x1e98, "W\u030a"},
    {0x1e99, "Y\u030a"},
    {0x1e9a, "A\u02be"},
    {0x1f50, "\u03a5\u0313"},
    {0x1f52, "\u03a5\u0313\u0300"},
    {0x1f54, "\u03a5\u0313\u0301"},
    {0x1f56, "\u03a5\u0313\u0342"},
    {0x1fb2, "\u1fba\u0399"},
    {0x1fb3, "\u0391\u0399"},
    {0x1fb4, "\u0386\u0399"},
    {0x1fb6, "\u0391\u0342"},
    {0x1fb7, "\u0391\u0342\u0399"},
    {0x1fbc, "\u0391\u0399"},
    {0x1fc2, "\u1fca\u0399"},
    {0x1fc3, "\u0397\u0399"},
    {0x1fc4, "\u0389\u0399"},
    {0x1fc6, "\u0397\u0342"},
    {0x1fc7, "\u0397\u0342\u0399"},
    {0x1fcc, "\u0397\u0399"},
    {0x1fd2, "\u0399\u0308\u0300"},
    {0x1fd3, "\u0399\u0308\u0301"},
    {0x1fd6, "\u0399\u0342"},
    {0x1fd7, "\u0399\u0308\u0342"},
    {0x1fe2, "\u03a5\u0308\u0300"},
    {0x1fe3, "\u03a5\u0308\u0301"},
    {0x1fe4, "\u03a1\u0313"},
    {0x1fe6, "\u03a5\u0342"},
    {0x1fe7, "\u03a5\u0308\u0342"},
    {0x1ff2, "\u1ffa\u0399"},
    {0x1ff3, "\u03a9\u0399"},
    {0x1ff4, "\u038f\u0399"},
    {0x1ff6, "\u03a9\u0342"},
    {0x1ff7, "\u03a9\u0342\u0399"},
    {0x1ffc, "\u03a9\u0399"},
    {0xfb00, "FF"},
    {0xfb01, "FI"},
    {0xfb02, "FL"},
    {0xfb03, "FFI"},
    {0xfb04, "FFL"},
    {0xfb05, "ST"},
    {0xfb06, "ST"},
    {0xfb13, "\u0544\u0546"},
    {0xfb14, "\u0544\u0535"},
    {0xfb15, "\u0544\u053b"},
    {0xfb16, "\u054e\u0546"},
    {0xfb17, "\u0544\u053d"},
};
constexpr int32_t kDottedCapitalI = 0x130, kCapitalSigma = 0x3a3, kFinalSigma = 0x3c2,
                  kCapitalIota = 0x399;
// Three rows of 16 Greek vowels with a small iota, and the 8 capitals that each row repeats.
constexpr int32_t kFirstWithIota = 0x1f80, kLastWithIota = 0x1faf;
constexpr int32_t kCapitalsWithoutIota[] = {0x1f08, 0x1f28, 0x1f68};

locale_t UnicodeLocale() {
  static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (!locale) Fail(Code::kUnimplemented, "changing the case of UTF-8 needs the locale C.UTF-8");
  return locale;
}

void AppendUpper(int32_t letter, std::string& out) {
  const auto* found =
      std::ranges::lower_bound(kExpansions, static_cast<char32_t>(letter), {}, &Expansion::letter);
  if (found != std::end(kExpansions) && found->letter == static_cast<char32_t>(letter)) {
    out += found->upper;
  } else if (letter >= kFirstWithIota && letter <= kLastWithIota) {
    AppendUtf8(kCapitalsWithoutIota[(letter - kFirstWithIota) / 16] + letter % 8, out);
    AppendUtf8(kCapitalIota, out);
  } else {
    AppendUtf8(towupper_l(letter, UnicodeLocale()), out);
  }
}

// Accents, and the marks that may stand within a word.
bool IsPassedOver(int32_t letter) {
  return (letter >= 0x2b0 && letter <= 0x36f) ||
         std::u32string_view(U"'.:^`\u00ad\u00b4\u00b7\u0387\u2018\u2019").find(letter) !=
             std::u32string_view::npos;
}

bool HasCase(int32_t letter) {
  return iswlower_l(letter, UnicodeLocale()) || iswupper_l(letter, UnicodeLocale());
}

// Whether the character from `start` to `end` has letters before it in its word, and none after.
bool EndsWord(std::string_view text, size_t start, size_t end) {
  int32_t before = '.', after = '.';
  while (start > 0 && IsPassedOver(before)) {
    do --start;
    while (start > 0 && IsContinuationByte(text[start]));
    size_t at = start;
    before = ReadUtf8(text, at);
  }
  while (end < text.size() && IsPassedOver(after)) after = ReadUtf8(text, end);
  return HasCase(before) && !HasCase(after);
}

void ChangeUnicodeCase(std::string_view text, bool upper, std::string& out) {
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    const int32_t letter = ReadUtf8(text, end);
    if (letter == kMalformedCharacter) {
      AppendUtf8(kReplacementCharacter, out);
    } else if (upper) {
      AppendUpper(letter, out);
    } else if (letter == kDottedCapitalI) {
      out += "i\u0307";
    } else {
      const bool final_sigma = letter == kCapitalSigma && EndsWord(text, start, end);
      AppendUtf8(final_sigma ? kFinalSigma : towlower_l(letter, UnicodeLocale()), out);
    }
  }
}

void ChangeCase(const Context& x, bool upper) {
  const std::string& encoding = x.call().String("encoding");
  Require(encoding.empty() || encoding == "utf-8", "expected the encoding '' or 'utf-8', got '{}'",
          encoding);
  const uint8_t first = upper ? 'a' : 'A';
  MapStrings(x, 25, [&](std::string_view text, std::string& out) {
    out = text;
    uint8_t any_bits = 0;
    for (char& byte : out) {
      any_bits |= byte;
      byte ^= static_cast<uint8_t>(byte - first) < 26 ? 'a' - 'A' : 0;
    }
    if (encoding.empty() || any_bits < 0x80) return;
    out.clear();
    ChangeUnicodeCase(text, upper, out);
  });
}

constexpr Op kOps[] = {
    {.signature = "StringLower(input: string) -> (output: string) {encoding: string = ''}",
     .summary = "Each string in lower case: its ASCII letters, or all if the encoding is 'utf-8'.",
     .shape = SameShape,
     .run = [](Context& x) { ChangeCase(x, false); }},
    {.signature = "StringUpper(input: string) -> (output: string) {encoding: string = ''}",
     .summary = "Each string in upper case: its ASCII letters, or all if the encoding is 'utf-8'.",
     .shape = SameShape,
     .run = [](Context& x) { ChangeCase(x, true); }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
