#include "kernels/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd_transforms.cc"
#include <hwy/foreach_target.h>

#include "kernels/winograd_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// The pixels, or taps, that one transform covers. Some may lie outside their array.
class Grid {
 public:
  // Positions are `first` and every `step` from it, along an axis of `length`.
  struct Axis {
    int64_t first, step, length;
  };

  // In array number `image`, whose pixels have `channels`.
  HWY_INLINE Grid(Axis y, Axis x, int64_t image, int64_t channels, bool upright)
      : start_(((image * y.length + y.first) * x.length + x.first) * channels),
        y_(upright ? x : y),
        x_(upright ? y : x),
        y_stride_(y_.step * (upright ? 1 : x.length) * channels),
        x_stride_(x_.step * (upright ? x.length : 1) * channels) {}

  HWY_INLINE int64_t At(int y, int x) const { return start_ + y * y_stride_ + x * x_stride_; }
  HWY_INLINE bool Has(int y, int x) const { return Has(y_, y) && Has(x_, x); }

  template <class T>
  HWY_INLINE Vec<T> LoadOrZero(const T* array, int y, int x, int64_t count) const {
    return Has(y, x) ? LoadFirst(array + At(y, x), count) : Splat<T>(0);
  }

 private:
  static HWY_INLINE bool Has(const Axis& axis, int i) {
    return static_cast<uint64_t>(axis.first + i * axis.step) < static_cast<uint64_t>(axis.length);
  }

  int64_t start_;
  Axis y_, x_;
  int64_t y_stride_, x_stride_;
};

HWY_INLINE Grid::Axis Teeth(const CombCursor& at) {
  return {at.first(), at.combs().step, at.combs().length};
}

// Walks over the tiles of an image, or the pieces of a filter, in row-major order.
struct Cursor {
  // At number `index`, which may count on through a batch.
  Cursor(const WinogradTiling& t, Combs TiledAxis::* combs, int64_t index)
      : z(t.z.*combs), y(t.y.*combs), x(t.x.*combs) {
    for (CombCursor* axis : {&x, &y, &z}) {
      const int64_t count = axis->combs().count();
      axis->MoveTo(index % count);
      index /= count;
    }
    image = index;
  }

  HWY_INLINE void Advance() { image += !x.Advance() && !y.Advance() && !z.Advance(); }

  // The outputs of the tile, or the taps of the piece, if each is `channels` long.
  HWY_INLINE Grid Covered(int64_t channels, bool upright) const {
    return {Teeth(y), Teeth(x), image * z.combs().length + z.first(), channels, upright};
  }

  CombCursor z, y, x;
  int64_t image;
};

HWY_INLINE Grid InputsOf(const WinogradTiling& t, const Cursor& tile, const Cursor& piece) {
  const auto along = [](const WindowAxis& w, const CombCursor& output, const CombCursor& tap) {
    return Grid::Axis{w.Start(output.first()) + tap.first() * w.dilation, w.stride * w.dilation,
                      w.input};
  };
  const Grid::Axis z = along(t.z.window, tile.z, piece.z);
  Grid::Axis y = along(t.y.window, tile.y, piece.y);
  if (z.first < 0 || z.first >= z.length) y.length = 0;  // It is all padding.
  return {y, along(t.x.window, tile.x, piece.x), tile.image * z.length + z.first, t.channels,
          t.upright};
}

template <class T, WinogradForm kForm>
void TransformFilter(const WinogradTiling& t, const T* filter, int64_t outputs, const Region& block,
                     const Planes<T>& planes) {
  constexpr int kPoints = kForm.points();
  Cursor piece(t, &TiledAxis::pieces, block.top / t.channels);
  int64_t channel = block.top % t.channels;
  for (int64_t row = block.top; row < block.bottom; ++row, ++channel) {
    if (channel == t.channels) {
      channel = 0;
      piece.Advance();
    }
    const Grid grid = piece.Covered(t.channels * outputs, t.upright);
    for (int64_t c = block.left; c < block.right; c += kLanes<T>) {
      const T* from = filter + channel * outputs + c;
      T* to = planes.data + row * planes.row_stride + c - block.left;
      Transform<T, kForm.square, kForm.taps, kPoints, Points<T, kPoints>::Filter>(
          [&](int y, int x) RUNNEL_LAMBDA { return grid.LoadOrZero(from, y, x, block.right - c); },
          [&](int y, int x, Vec<T> v)
              RUNNEL_LAMBDA { StoreAll(v, to + (y * kPoints + x) * planes.plane_stride); });
    }
  }
}

// One piece of one tile. Adds to `poison` a NaN if any input is not finite: between them, the
// corners depend on all.
template <class T, int kPoints, bool kSquare>
HWY_INLINE void TransformPiece(const Grid& grid, const T* image, int64_t channels, T* row,
                               int64_t plane_stride, Vec<T>& poison) {
  constexpr int kLast = kPoints - 1;
  const bool inside = grid.Has(0, 0) && grid.Has(kSquare ? kLast : 0, kLast);
  for (int64_t c = 0; c < channels; c += kLanes<T>) {
    T* to = row + c;
    const auto store = [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
      if (y % kLast == 0 && x % kLast == 0) poison = hn::MulAdd(v, Splat<T>(0), poison);
      StoreAll(v, to);
      to += plane_stride;
    };
    if (inside) {
      Transform<T, kSquare, kPoints, kPoints, Points<T, kPoints>::Input>(
          [&](int y, int x)
              RUNNEL_LAMBDA { return LoadFirst(image + c + grid.At(y, x), channels - c); },
          store);
    } else {
      Transform<T, kSquare, kPoints, kPoints, Points<T, kPoints>::Input>(
          [&](int y, int x)
              RUNNEL_LAMBDA { return grid.LoadOrZero(image + c, y, x, channels - c); },
          store);
    }
  }
}

template <class T, int kPoints, bool kSquare>
bool TransformInput(const WinogradTiling& t, const T* image, int64_t first_tile, int64_t last_tile,
                    const Planes<T>& planes) {
  Vec<T> poison = Splat<T>(0);
  Cursor cursor(t, &TiledAxis::tiles, first_tile);
  Cursor piece(t, &TiledAxis::pieces, 0);
  for (int64_t tile = first_tile; tile < last_tile; ++tile, cursor.Advance()) {
    T* row = planes.data + (tile - first_tile) * planes.row_stride;
    for (piece.image = 0; piece.image == 0; piece.Advance(), row += t.channels) {
      TransformPiece<T, kPoints, kSquare>(InputsOf(t, cursor, piece), image, t.channels, row,
                                          planes.plane_stride, poison);
    }
  }
  return hn::AllFalse(Tag<T>(), hn::IsNaN(poison));
}

template <class T, WinogradForm kForm>
void TransformOutput(const WinogradTiling& t, const Planes<T>& planes, const Region& block,
                     int64_t outputs, const Epilogue<T>& epilogue, T* out) {
  constexpr int kPoints = kForm.points();
  const int64_t plane_stride = planes.plane_stride;
  Cursor cursor(t, &TiledAxis::tiles, block.top);
  for (int64_t tile = block.top; tile < block.bottom; ++tile, cursor.Advance()) {
    const Grid grid = cursor.Covered(outputs, t.upright);
    for (int64_t c = block.left; c < block.right; c += kLanes<T>) {
      const T* from = planes.data + (tile - block.top) * planes.row_stride + c - block.left;
      const Finisher<T> finisher(epilogue, c, block.right - c);
      Transform<T, kForm.square, kPoints, kForm.outputs, Points<T, kPoints>::Output>(
          [&](int y, int x)
              RUNNEL_LAMBDA { return LoadAll(from + (y * kPoints + x) * plane_stride); },
          [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
            if (grid.Has(y, x)) finisher.Store(v, out, grid.At(y, x) + c);
          });
    }
  }
}

template <class T>
bool TransformOutputGradient(const WinogradTiling& t, const T* gradient, int64_t outputs,
                             int64_t first_tile, int64_t last_tile, const Planes<T>& planes) {
  const int64_t plane_stride = planes.plane_stride;
  Vec<T> poison = Splat<T>(0);
  Cursor cursor(t, &TiledAxis::tiles, first_tile);
  for (int64_t tile = first_tile; tile < last_tile; ++tile, cursor.Advance()) {
    const Grid grid = cursor.Covered(outputs, t.upright);
    for (int64_t c = 0; c < outputs; c += kLanes<T>) {
      T* to = planes.data + (tile - first_tile) * planes.row_stride + c;
      Transform<T, true, 4, 6, Points<T, 6>::Evaluate>(
          [&](int y, int x)
              RUNNEL_LAMBDA { return grid.LoadOrZero(gradient + c, y, x, outputs - c); },
          [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
            if (y == 1 && x == 1) poison = hn::MulAdd(v, Splat<T>(0), poison);
            StoreAll(v, to + (y * 6 + x) * plane_stride);
          });
    }
  }
  return hn::AllFalse(Tag<T>(), hn::IsNaN(poison));
}

template <class T>
void TransformFilterGradient(const Planes<T>& planes, int64_t channels, int64_t outputs,
                             T* filter) {
  const int64_t plane_stride = planes.plane_stride;
  for (int64_t row = 0; row < channels; ++row) {
    for (int64_t c = 0; c < outputs; c += kLanes<T>) {
      const T* from = planes.data + row * planes.row_stride + c;
      Transform<T, true, 6, 3, Points<T, 6>::FilterTransposed>(
          [&](int y, int x) RUNNEL_LAMBDA { return LoadAll(from + (y * 6 + x) * plane_stride); },
          [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
            StoreFirst(v, filter + ((y * 3 + x) * channels + row) * outputs + c, outputs - c);
          });
    }
  }
}

template <class T, size_t kIndex = 0>
WinogradTransforms<T> DescribeTransforms(WinogradForm form) {
  constexpr WinogradForm kForm = kWinogradForms[kIndex];
  if constexpr (kIndex + 1 < kWinogradForms.size()) {
    if (form != kForm) return DescribeTransforms<T, kIndex + 1>(form);
  }
  return {TransformFilter<T, kForm>, TransformInput<T, kForm.points(), kForm.square>,
          TransformOutput<T, kForm>, TransformOutputGradient<T>, TransformFilterGradient<T>};
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
WinogradTransforms<T> WinogradTransforms<T>::Get(WinogradForm form) {
  return RUNNEL_DISPATCH(DescribeTransforms<T>)(form);
}

template struct WinogradTransforms<float>;
template struct WinogradTransforms<double>;

}  // namespace runnel
#endif
