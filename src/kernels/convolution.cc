#include "kernels/convolution.h"

#include <optional>

#include "kernels/depthwise.h"
#include "kernels/direct_convolution.h"
#include "kernels/winograd.h"

namespace runnel {
namespace {

// The fastest form, if it takes less than `share` of the direct method's time.
template <class T>
std::optional<WinogradForm> BestForm(const Window& window, int64_t outputs, double share) {
  std::optional<WinogradForm> best;
  double least = share * DirectConvolution<T>::Nanoseconds(window, outputs);
  for (const WinogradForm form : kWinogradForms) {
    const double time = WinogradConvolution<T>::Nanoseconds({window, form}, outputs);
    if (time < least) best = form;
    least = std::min(least, time);
  }
  return best;
}

}  // namespace

bool MayUseWinograd(Window window, int64_t outputs) {
  if (std::max(window.y.size, window.x.size) < 3) return false;
  window.batch = window.z.output = 1;
  window.y.output = window.x.output = 1200;
  // Only for a clear gain, since the direct method can be fused with its neighbours by rows.
  return BestForm<float>(window, outputs, 0.85).has_value();
}

template <class T>
std::unique_ptr<Convolution<T>> Convolution<T>::Choose(const Window& window, int64_t outputs,
                                                       int64_t groups) {
  const bool flat =
      window.z.size == 1 && window.z.input == 1 && window.z.output == 1 && !window.z.Pads();
  if (flat && groups > 1 && groups == window.channels && groups == outputs) {
    return std::make_unique<DepthwiseConvolution<T>>(window);
  }
  if (groups == 1 && MayUseWinograd(window, outputs)) {
    if (const std::optional<WinogradForm> form = BestForm<T>(window, outputs, 1))
      return std::make_unique<WinogradConvolution<T>>(window, outputs, *form);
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
