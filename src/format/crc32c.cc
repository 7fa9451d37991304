#include "format/crc32c.h"

#include <cstring>

#if defined(__x86_64__)
#include <nmmintrin.h>
#else
#include <arm_acle.h>
#endif

namespace runnel {
namespace {

#if defined(__x86_64__)
uint64_t Step(uint64_t crc, uint64_t word) { return _mm_crc32_u64(crc, word); }
uint64_t Step(uint64_t crc, uint8_t byte) { return _mm_crc32_u8(static_cast<uint32_t>(crc), byte); }
#else
uint64_t Step(uint64_t crc, uint64_t word) { return __crc32cd(static_cast<uint32_t>(crc), word); }
uint64_t Step(uint64_t crc, uint8_t byte) { return __crc32cb(static_cast<uint32_t>(crc), byte); }
#endif

}  // namespace

uint32_t Crc32c(std::string_view bytes, uint32_t before) {
  uint64_t crc = ~before;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    crc = Step(crc, word);
  }
  for (const char byte : bytes) crc = Step(crc, static_cast<uint8_t>(byte));
  return ~static_cast<uint32_t>(crc);
}

}  // namespace runnel
