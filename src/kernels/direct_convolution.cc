#include "kernels/direct_convolution.h"

#include <algorithm>
#include <cmath>

#include "kernels/reduce.h"

namespace runnel {
namespace {

// The window in which each output stands for `pixels` neighbours along x.
Window Widen(Window window, int64_t pixels) {
  window.x.size += (pixels - 1) * window.x.stride;
  window.x.stride *= pixels;
  window.x.output = CeilDiv(window.x.output, pixels);
  return window;
}

template <class T>
double WidenedNanoseconds(const Window& window, int64_t outputs, int64_t pixels) {
  const Window wide = Widen(window, pixels);
  return NarrowProductNanoseconds<T>(wide.output_pixels(), wide.taps() * wide.channels,
                                     outputs * pixels);
}

template <class T>
int64_t BestPixelsPerRow(const Window& window, int64_t outputs) {
  if (window.x.dilation > 1 || window.x.size == 1) return 1;
  int64_t best = 1;
  double least = 0.8 * WidenedNanoseconds<T>(window, outputs, 1);  // Only for a clear gain.
  const int64_t most = std::min(window.x.output, 2 * VectorLanes<T>() / outputs);
  for (int64_t pixels = 2; pixels <= most; ++pixels) {
    const double time = WidenedNanoseconds<T>(window, outputs, pixels);
    if (time < least) best = pixels;
    least = std::min(least, time);
  }
  return best;
}

template <class T>
double PairedNanoseconds(const Window& window, int64_t outputs) {
  return NarrowProductNanoseconds<T>(window.output_pixels(), window.taps() * window.channels,
                                     outputs, true);
}

// Pairing changes the rounding, so the choice must not depend on how threads have cut the image.
template <class T>
bool Pairs(Window window, int64_t outputs) {
  if ((window.x.dilation == 1 ? window.x.size : 1) * window.channels % 2 != 0) return false;
  window.batch = window.z.output = window.y.output = 1;
  window.x.output = 1024;
  return PairedNanoseconds<T>(window, outputs) <
         0.95 * WidenedNanoseconds<T>(window, outputs, BestPixelsPerRow<T>(window, outputs));
}

}  // namespace

template <class T>
double DirectConvolution<T>::Nanoseconds(const Window& window, int64_t outputs) {
  return (Pairs<T>(window, outputs)
              ? PairedNanoseconds<T>(window, outputs)
              : WidenedNanoseconds<T>(window, outputs, BestPixelsPerRow<T>(window, outputs))) +
         WeightNanoseconds(window.taps() * window.channels * outputs * sizeof(T));
}

template <class T>
DirectConvolution<T>::DirectConvolution(const Window& window, int64_t outputs, int64_t groups,
                                        bool may_widen)
    : window_(window),
      outputs_(outputs),
      groups_(groups),
      paired_(groups == 1 && Pairs<T>(window, outputs)),
      pixels_per_row_(may_widen && !paired_ ? BestPixelsPerRow<T>(window, outputs) : 1),
      widened_(Widen(window, pixels_per_row_)),
      patches_(widened_),
      panels_(widened_.taps() * window.channels / groups, outputs / groups * pixels_per_row_) {
  if (paired_) panels_ = PanelLayout<T>::Paired(panels_.depth, outputs);
  StridedView taps = patches_.Taps();
  taps.dims.back() /= groups;
  segment_offsets_ = SplitDepth(taps, left_);
  if (left_.segments > 1) left_.segment_offsets = segment_offsets_.data();

  StridedView rows = patches_.Pixels();
  if (window.x.output % pixels_per_row_ != 0) {
    const int64_t whole = window.x.output / pixels_per_row_;
    StridedView last = rows;
    last.Narrow(3, whole, 1);
    last_row_offsets_ = AllOffsets(last);
    rows.Narrow(3, 0, whole);
    out_offsets_ =
        AllOffsets({0, {last.count(), whole}, {window.x.output * outputs, panels_.columns}});
  }
  CollapseAxes({&rows, 1}, 1);
  left_.row_stride = rows.strides[0];
  if (rows.rank() > 1) {
    row_offsets_ = AllOffsets(rows);
    left_.row_offsets = row_offsets_.data();
  }
}

template <class T>
Ints DirectConvolution<T>::Layout() const {
  return {'D',
          panels_.depth,
          outputs_,
          groups_,
          paired_,
          pixels_per_row_,
          widened_.x.size,
          window_.x.size,
          window_.channels};
}

template <class T>
void DirectConvolution<T>::Pack(const T* filter, T* packed) const {
  if (pixels_per_row_ == 1) {
    for (int64_t group = 0; group < groups_; ++group) {
      panels_.Pack(filter + group * panels_.columns, outputs_, 1, packed + group * panels_.size());
    }
    return;
  }
  std::vector<T> wide(panels_.depth * panels_.columns);
  const int64_t line = window_.x.size * window_.channels;
  for (int64_t k = 0; k < window_.taps() * window_.channels; ++k) {
    for (int64_t pixel = 0; pixel < pixels_per_row_; ++pixel) {
      const int64_t row =
          (k / line * widened_.x.size + pixel * window_.x.stride) * window_.channels + k % line;
      std::copy_n(filter + k * outputs_, outputs_, &wide[row * panels_.columns + pixel * outputs_]);
    }
  }
  panels_.Pack(wide.data(), panels_.columns, 1, packed);
}

template <class T>
bool DirectConvolution<T>::Run(const T* input, const PackedFilter<T>& filter, T* out,
                               const Epilogue<T>& epilogue, Scratch& scratch) const {
  T* room = scratch.Get<T>(patches_.padded_size() + 2 * panels_.columns);
  Product<T> product = {.rows = window_.output_pixels(),
                        .columns = panels_.columns,
                        .left = left_,
                        .right = panels_.Of(filter.data),
                        .out = out,
                        .out_stride = outputs_,
                        .epilogue = epilogue};
  product.left.data = patches_.Pad(input, room);
  product.right.finiteness = &filter.finiteness;
  if (groups_ == 1 && pixels_per_row_ == 1) {
    Multiply(product);
    return true;
  }

  product.epilogue.then = {};  // The products' regions are not the output's.
  if (pixels_per_row_ > 1) {
    RunWidened(product, room + patches_.padded_size());
    // The wider filter's zeros turn a neighbour's infinity into NaN.
    T sum = 0;
    Reduce(Reduction::kSum, {1, product.rows * outputs_, 1}, out, &sum, scratch);
    if (std::isnan(sum)) return false;
  } else {
    for (int64_t group = 0; group < groups_; ++group) {
      Product<T> part = product;
      part.left.data += group * (window_.channels / groups_);
      part.right.data += group * panels_.size();
      part.out += group * part.columns;
      part.epilogue = product.epilogue.Shifted(0, group * part.columns);
      Multiply(part);
    }
  }
  FinishAtOnce(epilogue, product.rows, outputs_);
  return true;
}

template <class T>
void DirectConvolution<T>::RunWidened(Product<T> product, T* room) const {
  for (const T** per_column : {&product.epilogue.scale, &product.epilogue.bias}) {
    if (*per_column == nullptr) continue;
    for (int64_t i = 0; i < product.columns; ++i) room[i] = (*per_column)[i % outputs_];
    *per_column = std::exchange(room, room + product.columns);
  }
  const int64_t whole = window_.x.output / pixels_per_row_;
  const int64_t lines = product.rows / window_.x.output;
  product.rows = lines * whole;
  product.out_stride = product.columns;
  if (last_row_offsets_.empty()) return Multiply(product);
  product.out_offsets = out_offsets_.data();
  Multiply(product);

  const int64_t done = whole * product.columns;
  product.rows = lines;
  product.out_stride = window_.x.output * outputs_;
  product.columns = product.out_stride - done;
  product.left.row_offsets = last_row_offsets_.data();
  product.out += done;
  product.out_offsets = nullptr;
  product.epilogue = product.epilogue.Shifted(done, 0);
  Multiply(product);
}

template class DirectConvolution<float>;
template class DirectConvolution<double>;

}  // namespace runnel
