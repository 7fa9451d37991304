#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace runnel {

inline constexpr int32_t kMalformedCharacter = -1;
inline constexpr int32_t kReplacementCharacter = 0xfffd;
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr bool IsContinuationByte(char byte) { return (byte & 0xc0) == 0x80; }

inline void AppendUtf8(uint32_t code_point, std::string& out) {
  constexpr uint8_t kLead[] = {0x00, 0xc0, 0xe0, 0xf0};
  const int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  out += static_cast<char>(kLead[more] | code_point >> (6 * more));
  for (int i = more - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3f));
}

// Reads the character at `at`, and moves past it. A malformed one is as many bytes as could have
// begun a character, or else one.
inline int32_t ReadUtf8(std::string_view text, size_t& at) {
  const auto lead = static_cast<uint8_t>(text[at++]);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return kMalformedCharacter;
  int more = 1 + (lead >= 0xe0) + (lead >= 0xf0);
  int32_t code_point = lead & (0x3f >> more);
  // The second byte's range rules out long forms, surrogates, and all beyond U+10FFFF.
  uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (; more > 0; --more, ++at, least = 0x80, most = 0xbf) {
    const auto byte = static_cast<uint8_t>(at < text.size() ? text[at] : 0);
    if (byte < least || byte > most) return kMalformedCharacter;
    code_point = code_point << 6 | (byte & 0x3f);
  }
  return code_point;
}

}  // namespace runnel
