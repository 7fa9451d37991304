#pragma once

#include <cstdint>
#include <memory>

#include "core/buffer.h"
#include "core/tensor.h"
#include "kernels/epilogue.h"
#include "kernels/finiteness.h"
#include "kernels/window.h"

namespace runnel {

// What Convolution::Pack() has made.
template <class T>
struct PackedFilter {
  explicit PackedFilter(const Tensor& packed)
      : data(packed.data<T>()), finiteness(data, packed.count()) {}

  const T* data;
  Finiteness<T> finiteness;
};

// Whether an ungrouped convolution with such a filter may be computed by Winograd's method. The
// size of the image has no say, so a part of it gets the same answer.
bool MayUseWinograd(Window window, int64_t outputs);

// One way to compute a convolution of fixed geometry. Filters are [z, y, x, in / groups, out].
template <class T>
class Convolution {
 public:
  // The way that a cost model expects to be fastest. The output must not be empty.
  static std::unique_ptr<Convolution> Choose(const Window& window, int64_t outputs, int64_t groups);

  // The way that combines each output's own inputs, and no others.
  static std::unique_ptr<Convolution> Plain(const Window& window, int64_t outputs, int64_t groups);

  virtual ~Convolution() = default;

  // Identifies what Pack() makes of a filter.
  virtual Ints Layout() const = 0;
  virtual int64_t PackedSize() const = 0;
  virtual void Pack(const T* filter, T* packed) const = 0;

  // Returns false if a NaN or an infinity may have reached outputs that it does not belong to. Then
  // the plain way must compute them again.
  [[nodiscard]] virtual bool Run(const T* input, const PackedFilter<T>& filter, T* out,
                                 const Epilogue<T>& epilogue, Scratch& scratch) const = 0;
};

}  // namespace runnel
