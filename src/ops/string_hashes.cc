// Hashing strings into buckets. Models depend on the exact values.
#include <farmhash.h>

#include <bit>
#include <cstring>

#include "ops/strings.h"

namespace runnel {
namespace {

// Takes the first 8 bytes off `text`, or the fewer that it has, as a little-endian number.
uint64_t TakeWord(std::string_view& text) {
  uint64_t word = 0;
  if (text.size() >= sizeof word) {
    std::memcpy(&word, text.data(), sizeof word);
    text.remove_prefix(sizeof word);
  } else {
    for (; !text.empty(); text.remove_suffix(1))
      word = word << 8 | static_cast<uint8_t>(text.back());
  }
  return word;
}

// SipHash-2-4.
uint64_t SipHash(std::string_view text, uint64_t key0, uint64_t key1) {
  uint64_t a = key0 ^ 0x736f6d6570736575, b = key1 ^ 0x646f72616e646f6d;
  uint64_t c = key0 ^ 0x6c7967656e657261, d = key1 ^ 0x7465646279746573;
  const auto mix = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      a += b, b = std::rotl(b, 13) ^ a, a = std::rotl(a, 32);
      c += d, d = std::rotl(d, 16) ^ c;
      a += d, d = std::rotl(d, 21) ^ a;
      c += b, b = std::rotl(b, 17) ^ c, c = std::rotl(c, 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    d ^= word;
    mix(2);
    a ^= word;
  };
  const uint64_t length = text.size();
  while (text.size() >= sizeof(uint64_t)) absorb(TakeWord(text));
  absorb(TakeWord(text) | length << 56);
  c ^= 0xff;
  mix(4);
  return a ^ b ^ c ^ d;
}

void HashIntoBuckets(const Context& x, const auto& hash) {
  const uint64_t buckets = x.call().Int("num_buckets");
  MapStrings<int64_t>(
      x, 15, [&](std::string_view text) { return static_cast<int64_t>(hash(text) % buckets); });
}

void RunStrong(Context& x) {
  const Ints& key = x.call().IntList("key");
  Require(key.size() == 2, "expected a key of 2 numbers, got {}", key.size());
  HashIntoBuckets(x, [&](std::string_view text) { return SipHash(text, key[0], key[1]); });
}

constexpr Op kOps[] = {
    {.signature =
         "StringToHashBucket(string_tensor: string) -> (output: int64) {num_buckets: int >= 1}",
     .summary = "Each string's MurmurHash, modulo the number of buckets.",
     .shape = SameShape,
     .run = [](Context& x) { HashIntoBuckets(x, MurmurHash); }},
    {.signature =
         "StringToHashBucketFast(input: string) -> (output: int64) {num_buckets: int >= 1}",
     .summary = "Each string's FarmHash fingerprint, modulo the number of buckets.",
     .shape = SameShape,
     .run = [](Context& x) { HashIntoBuckets(x, util::Fingerprint64<std::string_view>); }},
    {.signature = "StringToHashBucketStrong(input: string) -> (output: int64) {num_buckets: int >= "
                  "1, key: list(int)}",
     .summary = "Each string's SipHash under `key`, modulo the number of buckets.",
     .shape = SameShape,
     .run = RunStrong},
};
const OpFamily kFamily(kOps);

}  // namespace

uint64_t MurmurHash(std::string_view text) {
  constexpr uint64_t kSeed = 0xdecafcaffe, kMultiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = kSeed ^ text.size() * kMultiplier;
  while (text.size() >= sizeof(uint64_t))
    hash = (hash ^ fold(TakeWord(text) * kMultiplier) * kMultiplier) * kMultiplier;
  if (!text.empty()) hash = (hash ^ TakeWord(text)) * kMultiplier;
  return fold(fold(hash) * kMultiplier);
}

}  // namespace runnel
