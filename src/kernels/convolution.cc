#include "kernels/convolution.h"

#include "kernels/depthwise.h"
#include "kernels/direct_convolution.h"
#include "kernels/winograd.h"

namespace runnel {

template <class T>
std::unique_ptr<Convolution<T>> Convolution<T>::Choose(const Window& window, int64_t outputs,
                                                       int64_t groups) {
  const bool flat =
      window.z.size == 1 && window.z.input == 1 && window.z.output == 1 && !window.z.Pads();
  if (flat && groups > 1 && groups == window.channels && groups == outputs) {
    return std::make_unique<DepthwiseConvolution<T>>(window);
  }
  if (flat && groups == 1 && WinogradConvolution<T>::Suits(window)) {
    double least = DirectConvolution<T>::Nanoseconds(window, outputs);
    int best = 0;
    for (const int tile : {2, 4}) {
      const double time = WinogradConvolution<T>::Nanoseconds(window, outputs, tile);
      if (time < least) best = tile;
      least = std::min(least, time);
    }
    if (best > 0) return std::make_unique<WinogradConvolution<T>>(window, outputs, best);
  }
  return std::make_unique<DirectConvolution<T>>(window, outputs, groups, groups == 1);
}

template <class T>
std::unique_ptr<Convolution<T>> Convolution<T>::Plain(const Window& window, int64_t outputs,
                                                      int64_t groups) {
  return std::make_unique<DirectConvolution<T>>(window, outputs, groups, false);
}

template class Convolution<float>;
template class Convolution<double>;

}  // namespace runnel
