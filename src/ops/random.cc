// Tensors of uniform and normal random numbers. A seeded op gives TensorFlow's exact stream; if
// both its seeds are 0, each session picks its own.
#include <cmath>
#include <cstring>

#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/random_source.h"

namespace runnel {
namespace {

template <class T>
constexpr int64_t kPerBlock = sizeof(Philox::Block) / sizeof(T);

void RandomShape(Call& c) {
  RandomSource::CheckInputs(c);
  c.ShapeOfRank(0, 1);
  c.out() = c.ValueAsShape(0);
}

// The output is made in groups of a block's size, whose streams are `step` blocks apart. `fill`
// gets the context, the first one's stream, their number and their place.
template <class T>
Kernel GroupKernel(const Call& c, uint64_t step, double nanoseconds, auto fill) {
  return [=, source = RandomSource(c)](Context& x) {
    constexpr int64_t kBatch = kBlocksPerBatch * kPerBlock<T>;
    const int64_t count = x.out().count();
    const Philox start = source.Take(x, kBlocksPerOutput * count);
    ParallelFor(CeilDiv(count, kBatch), nanoseconds * static_cast<double>(count),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin * kBatch; i < std::min(count, end * kBatch); i += kBatch) {
                    T last[kBatch];
                    const bool whole = count - i >= kBatch;
                    fill(x, start.Skipping(i / kPerBlock<T> * step),
                         CeilDiv(std::min(kBatch, count - i), kPerBlock<T>),
                         whole ? x.out<T>() + i : last);
                    if (!whole) std::copy_n(last, count - i, x.out<T>() + i);
                  }
                });
  };
}

// For distributions that turn each block into one group.
template <class T>
Kernel BlockKernel(const Call& c, double nanoseconds, auto convert) {
  return GroupKernel<T>(c, 1, nanoseconds,
                        [=](const Context& x, const Philox& start, int64_t count, T* out) {
                          Philox::Block blocks[kBlocksPerBatch];
                          start.Generate(count, blocks);
                          convert(x, blocks, count, out);
                        });
}

Kernel PrepareUniform(const Call& c) {
  return Dispatch(Floats{}, c.out_dtype(), [&]<class T> {
    const DType asked = c.Type("dtype");
    const int bits = asked == DType::kHalf       ? 10
                     : asked == DType::kBfloat16 ? 7
                                                 : std::numeric_limits<T>::digits - 1;
    return BlockKernel<T>(
        c, 0.5, [bits](const Context&, const Philox::Block* blocks, int64_t count, T* out) {
          ToUniform(blocks, count, bits, out);
        });
  });
}

Kernel PrepareNormal(const Call& c) {
  return Dispatch(Floats{}, c.out_dtype(), [&]<class T> {
    return BlockKernel<T>(c, 1,
                          [](const Context&, const Philox::Block* blocks, int64_t count, T* out) {
                            ToNormal(blocks, count, out);
                          });
  });
}

template <class T>
void FillTruncated(const Context& /*x*/, const Philox& start, int64_t count, T* out) {
  constexpr int64_t kGroup = kPerBlock<T>;
  T normals[kBlocksPerBatch * kGroup];
  T kept[kBlocksPerBatch][2 * kGroup];  // With room to write before deciding.
  uint8_t sizes[kBlocksPerBatch] = {};
  SampleUntilAccepted(
      start, kBlocksPerOutput / 4 * kGroup, count,
      [&](const Philox::Block* blocks, int64_t left) { ToNormal(blocks, left, normals); },
      [&](int group, int64_t k) {
        int size = sizes[group];
        for (const T value : std::span(normals + k * kGroup, kGroup)) {
          kept[group][size] = value;
          size += std::abs(value) < 2;
        }
        return (sizes[group] = size) >= kGroup;
      });
  for (int64_t group = 0; group < count; ++group)
    std::memcpy(out + group * kGroup, kept[group], sizeof(Philox::Block));
}

Kernel PrepareTruncated(const Call& c) {
  return Dispatch(Floats{}, c.out_dtype(), [&]<class T> {
    return GroupKernel<T>(c, kBlocksPerOutput / 4 * kPerBlock<T>, 3, FillTruncated<T>);
  });
}

void BoundedShape(Call& c) {
  RandomShape(c);
  c.ShapeOfRank(c.arity() - 2, 0);
  c.ShapeOfRank(c.arity() - 1, 0);
}

template <bool kBounded>
Kernel PrepareIntegers(const Call& c) {
  return Dispatch(Indices::With<uint32_t, uint64_t>{}, c.out_dtype(), [&]<class T> {
    return BlockKernel<T>(
        c, 2, [](const Context& x, const Philox::Block* blocks, int64_t count, T* out) {
          std::memcpy(out, blocks, count * sizeof *blocks);
          if (!kBounded) return;
          using Bits = std::make_unsigned_t<T>;
          const T low = *x.in<T>(x.call().arity() - 2);
          const T high = *x.in<T>(x.call().arity() - 1);
          Require(low < high, "minval must be less than maxval, but they are {} and {}", low, high);
          const Bits range = high - low;
          for (T& value : std::span(out, count * kPerBlock<T>))
            value = static_cast<T>(low + static_cast<Bits>(value) % range);
        });
  });
}

constexpr uint32_t kStateless = kAnyRank | kWidensHalves;
constexpr uint32_t kSeeded = kStateless | kStateful | kReadOnly;

constexpr Op kOps[] = {
    {.signature = "RandomUniform(shape: T) -> (output: dtype) {seed: int = 0, seed2: int = 0, "
                  "dtype: floats, T: indices}",
     .summary = "Uniform random numbers in [0, 1).",
     .shape = RandomShape,
     .prepare = PrepareUniform,
     .gradient = NoGradient,
     .traits = kSeeded},
    {.signature = "RandomStandardNormal(shape: T) -> (output: dtype) {seed: int = 0, seed2: int = "
                  "0, dtype: floats, T: indices}",
     .summary = "Normal random numbers, of mean 0 and standard deviation 1.",
     .shape = RandomShape,
     .prepare = PrepareNormal,
     .gradient = NoGradient,
     .traits = kSeeded},
    {.signature = "TruncatedNormal(shape: T) -> (output: dtype) {seed: int = 0, seed2: int = 0, "
                  "dtype: floats, T: indices}",
     .summary = "Normal random numbers, drawn again until they are within (-2, 2).",
     .shape = RandomShape,
     .prepare = PrepareTruncated,
     .gradient = NoGradient,
     .traits = kSeeded},
    {.signature = "RandomUniformInt(shape: T, minval: Tout, maxval: Tout) -> (output: Tout) {seed: "
                  "int = 0, seed2: int = 0, Tout: indices, T: indices}",
     .summary = "Random integers in [minval, maxval).",
     .shape = BoundedShape,
     .prepare = PrepareIntegers<true>,
     .gradient = NoGradient,
     .traits = kSeeded},
    {.signature = "StatelessRandomUniformV2(shape: Tshape, key: uint64, counter: uint64, alg: "
                  "int32) -> (output: dtype) {dtype: floats = float32, Tshape: indices = int32}",
     .summary = "RandomUniform as a function of a key and a counter.",
     .shape = RandomShape,
     .prepare = PrepareUniform,
     .gradient = NoGradient,
     .traits = kStateless},
    {.signature = "StatelessRandomNormalV2(shape: Tshape, key: uint64, counter: uint64, alg: "
                  "int32) -> (output: dtype) {dtype: floats = float32, Tshape: indices = int32}",
     .summary = "RandomStandardNormal as a function of a key and a counter.",
     .shape = RandomShape,
     .prepare = PrepareNormal,
     .gradient = NoGradient,
     .traits = kStateless},
    {.signature = "StatelessTruncatedNormalV2(shape: Tshape, key: uint64, counter: uint64, alg: "
                  "int32) -> (output: dtype) {dtype: floats = float32, Tshape: indices = int32}",
     .summary = "TruncatedNormal as a function of a key and a counter.",
     .shape = RandomShape,
     .prepare = PrepareTruncated,
     .gradient = NoGradient,
     .traits = kStateless},
    {.signature = "StatelessRandomUniformIntV2(shape: Tshape, key: uint64, counter: uint64, alg: "
                  "int32, minval: dtype, maxval: dtype) -> (output: dtype) {dtype: "
                  "indices|uint32|uint64, Tshape: indices = int32}",
     .summary = "RandomUniformInt as a function of a key and a counter.",
     .shape = BoundedShape,
     .prepare = PrepareIntegers<true>,
     .gradient = NoGradient,
     .traits = kStateless},
    {.signature =
         "StatelessRandomUniformFullIntV2(shape: Tshape, key: uint64, counter: uint64, alg: int32) "
         "-> (output: dtype) {dtype: indices|uint32|uint64 = uint64, Tshape: indices = int32}",
     .summary = "Integers whose every bit is random, as a function of a key and a counter.",
     .shape = RandomShape,
     .prepare = PrepareIntegers<false>,
     .gradient = NoGradient,
     .traits = kStateless},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
