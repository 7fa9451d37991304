// What the ops on strings share.
#pragma once

#include <string>
#include <string_view>

#include "ops/family.h"

namespace runnel {

// The only element of a string tensor.
inline std::string_view TextOf(const Tensor& scalar) { return scalar.item<TString>().view(); }

// Text for a message: quoted, escaped, and cut if it is long.
std::string Quoted(std::string_view text);

// The hash that StringToHashBucket and dense tables use: MurmurHash64A, with TensorFlow's seed.
uint64_t MurmurHash(std::string_view text);

// An estimate for ParallelFor(), from the time that a string of a few words takes.
inline double StringNanoseconds(const Tensor& strings, double each) {
  constexpr double kFewWordsBytes = 32;
  if (strings.count() == 0) return 0;
  const size_t typical = strings.data<TString>()[strings.count() / 2].view().size();
  return each * static_cast<double>(strings.count()) *
         std::max(1.0, static_cast<double>(typical) / kFewWordsBytes);
}

// Sets element i of the first output to make(i, buffer). The buffer is empty on each call, and the
// result may point into it.
template <class Out = TString>
void MakeEach(const Context& x, double nanoseconds, const auto& make) {
  Out* out = x.out<Out>();
  ParallelFor(x.out().count(), nanoseconds, [&](int64_t begin, int64_t end) {
    std::string buffer;
    for (int64_t i = begin; i < end; ++i) {
      buffer.clear();
      out[i] = make(i, buffer);
    }
  });
}

// The same with map(text), or map(text, buffer), for each string of the first input.
template <class Out = TString>
void MapStrings(const Context& x, double nanoseconds_each, const auto& map) {
  const TString* in = x.in<TString>(0);
  MakeEach<Out>(x, StringNanoseconds(x.in(0), nanoseconds_each),
                [&](int64_t i, std::string& buffer) {
                  if constexpr (requires { map(in[i].view()); }) {
                    return map(in[i].view());
                  } else {
                    map(in[i].view(), buffer);
                    return std::string_view(buffer);
                  }
                });
}

}  // namespace runnel
