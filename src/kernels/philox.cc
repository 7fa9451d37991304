#include "kernels/philox.h"

#include <numbers>
#include <random>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/philox.cc"
#include <hwy/foreach_target.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {
namespace {

using Wide = Vec<uint64_t>;

// Each word is the low half of a lane, which suits the widening product. The high half is junk.
HWY_INLINE void Encrypt(const Philox& start, Wide offsets, uint64_t* out) {
  const Tag<uint64_t> d;
  const Tag<uint32_t> words;
  Wide c0 = hn::Add(hn::Set(d, static_cast<uint64_t>(start.counter)), offsets);
  Wide c2 = hn::Sub(hn::Set(d, static_cast<uint64_t>(start.counter >> 64)),
                    hn::VecFromMask(d, hn::Lt(c0, offsets)));
  Wide c1 = hn::ShiftRight<32>(c0);
  Wide c3 = hn::ShiftRight<32>(c2);
  RUNNEL_UNROLL
  for (uint64_t round = 0; round < 10; ++round) {
    const Wide first = hn::MulEven(hn::BitCast(words, c0), hn::Set(words, 0xd2511f53));
    const Wide second = hn::MulEven(hn::BitCast(words, c2), hn::Set(words, 0xcd9e8d57));
    c0 = hn::Xor(hn::ShiftRight<32>(second),
                 hn::Xor(c1, hn::Set(d, start.key + round * 0x9e3779b9)));
    c2 = hn::Xor(hn::ShiftRight<32>(first),
                 hn::Xor(c3, hn::Set(d, (start.key >> 32) + round * 0xbb67ae85)));
    c1 = second;
    c3 = first;
  }
  const Wide low = hn::Set(d, 0xffffffff);
  hn::StoreInterleaved2(hn::Or(hn::And(c0, low), hn::ShiftLeft<32>(c1)),
                        hn::Or(hn::And(c2, low), hn::ShiftLeft<32>(c3)), d, out);
}

template <class T>
using Bits = hwy::MakeUnsigned<T>;

template <class T>
HWY_INLINE Vec<T> Uniform(Vec<Bits<T>> random, int bits) {
  constexpr int kMantissa = std::numeric_limits<T>::digits - 1;
  const Tag<Bits<T>> d;
  if constexpr (sizeof(T) == 8)  // The first word is the high one.
    random = hn::Or(hn::ShiftLeft<32>(random), hn::ShiftRight<32>(random));
  random = hn::And(hn::ShiftLeftSame(random, kMantissa - bits),
                   hn::Set(d, (Bits<T>{1} << kMantissa) - 1));
  return hn::Sub(hn::Or(hn::BitCast(Tag<T>(), random), Splat<T>(1)), Splat<T>(1));
}

// The method of Box and Muller, on two vectors' worth.
template <class T>
HWY_INLINE void Normals(const Bits<T>* random, T* out) {
  constexpr int kBits = std::numeric_limits<T>::digits - 1;
  const Tag<T> d;
  Vec<Bits<T>> first;
  Vec<Bits<T>> second;
  hn::LoadInterleaved2(Tag<Bits<T>>(), random, first, second);
  const Vec<T> log = hn::Log(d, hn::Max(Uniform<T>(first, kBits), Splat<T>(1e-7)));
  const Vec<T> radius = hn::Sqrt(hn::Mul(log, Splat<T>(-2)));
  const Vec<T> angle = hn::Mul(Uniform<T>(second, kBits), Splat<T>(2 * std::numbers::pi));
  hn::StoreInterleaved2(hn::Mul(hn::Sin(d, angle), radius), hn::Mul(hn::Cos(d, angle), radius), d,
                        out);
}

template <class T>
void UniformLoop(const Philox::Block* blocks, int64_t count, int bits, T* out) {
  const auto* random = reinterpret_cast<const Bits<T>*>(blocks);
  count *= 16 / sizeof(T);
  for (int64_t i = 0; i < count; i += kLanes<T>)
    StoreFirst(Uniform<T>(LoadFirst(random + i, count - i), bits), out + i, count - i);
}

template <class T>
void NormalLoop(const Philox::Block* blocks, int64_t count, T* out) {
  constexpr int64_t kStep = 2 * kLanes<T>;
  const auto* random = reinterpret_cast<const Bits<T>*>(blocks);
  count *= 16 / sizeof(T);
  for (; count >= kStep; count -= kStep, random += kStep, out += kStep) Normals(random, out);
  if (count == 0) return;
  Bits<T> rest[kStep] = {};
  T results[kStep];
  std::memcpy(rest, random, count * sizeof(T));
  Normals(rest, results);
  std::memcpy(out, results, count * sizeof(T));
}

}  // namespace

// Null offsets are 0, 1, 2 and so on.
void GenerateBlocks(Philox start, const uint64_t* offsets, int64_t count, Philox::Block* out) {
  constexpr int64_t kStep = kLanes<uint64_t>;
  const Tag<uint64_t> d;
  Wide consecutive = hn::Iota(d, 0);
  for (int64_t i = 0; i < count; i += kStep) {
    uint64_t blocks[2 * kStep];
    Encrypt(start, offsets ? LoadFirst(offsets + i, count - i) : consecutive, blocks);
    consecutive = hn::Add(consecutive, hn::Set(d, kStep));
    if (count - i >= kStep) {
      std::memcpy(out + i, blocks, sizeof blocks);
    } else {
      std::memcpy(out + i, blocks, (count - i) * sizeof *out);
    }
  }
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

Philox Philox::Seeded(int64_t seed, int64_t seed2) {
  if (seed == 0 && seed2 == 0) {
    std::random_device device;
    seed = std::uniform_int_distribution<int64_t>()(device);
    seed2 = std::uniform_int_distribution<int64_t>()(device);
  }
  return {static_cast<uint64_t>(seed), __uint128_t{static_cast<uint64_t>(seed2)} << 64};
}

Philox Philox::Scrambled(int64_t seed, int64_t seed2) {
  Block mixed;
  Philox{0x02461e293ec8f720,
         __uint128_t{static_cast<uint64_t>(seed2)} << 64 | static_cast<uint64_t>(seed)}
      .Generate(1, &mixed);
  const auto [key, high] = std::bit_cast<std::array<uint64_t, 2>>(mixed);
  return {key, __uint128_t{high} << 64};
}

void Philox::Generate(std::span<const uint64_t> offsets, Block* out) const {
  RUNNEL_DISPATCH(GenerateBlocks)(*this, offsets.data(), std::ssize(offsets), out);
}

void Philox::Generate(int64_t count, Block* out) const {
  RUNNEL_DISPATCH(GenerateBlocks)(*this, nullptr, count, out);
}

void ToUniform(const Philox::Block* blocks, int64_t count, int bits, float* out) {
  RUNNEL_DISPATCH(UniformLoop<float>)(blocks, count, bits, out);
}

void ToUniform(const Philox::Block* blocks, int64_t count, int bits, double* out) {
  RUNNEL_DISPATCH(UniformLoop<double>)(blocks, count, bits, out);
}

void ToNormal(const Philox::Block* blocks, int64_t count, float* out) {
  RUNNEL_DISPATCH(NormalLoop<float>)(blocks, count, out);
}

void ToNormal(const Philox::Block* blocks, int64_t count, double* out) {
  RUNNEL_DISPATCH(NormalLoop<double>)(blocks, count, out);
}

}  // namespace runnel
#endif
