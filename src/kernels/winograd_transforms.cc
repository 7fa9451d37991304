#include "kernels/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd_transforms.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace runnel::HWY_NAMESPACE {

// The one-dimensional transforms. A tile's transform applies them to its columns and then its rows.
template <class T, int kTile>
struct Transform;

// Interpolates at 0, 1, -1 and infinity.
template <class T>
struct Transform<T, 2> {
  using V = Vec<T>;
  static HWY_INLINE void Filter(const V (&g)[3], V (&u)[4]) {
    const V half = Splat<T>(0.5);
    u[0] = hn::Neg(g[0]);
    u[1] = half * (g[0] + g[2] + g[1]);
    u[2] = half * (g[0] + g[2] - g[1]);
    u[3] = g[2];
  }
  static HWY_INLINE void Input(const V (&d)[4], V (&v)[4]) {
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static HWY_INLINE void Output(const V (&m)[4], V (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// Interpolates at 0, a, -a, b, -b and infinity. Points on either side of 1 round several times less
// than the textbook's 1 and 2, and these have exact squares and cubes.
template <class T>
struct Transform<T, 4> {
  using V = Vec<T>;
  static constexpr double kA = 0.625, kB = 1.5, kA2 = kA * kA, kB2 = kB * kB;
  static constexpr double kScaleA = 1 / (2 * kA2 * (kA2 - kB2)),
                          kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

  static HWY_INLINE V Axpy(double a, V x, V y) { return hn::MulAdd(Splat<T>(a), x, y); }

  static HWY_INLINE void Filter(const V (&g)[3], V (&u)[6]) {
    const V even_a = Axpy(kA2, g[2], g[0]);
    const V even_b = Axpy(kB2, g[2], g[0]);
    const V scale_a = Splat<T>(kScaleA);
    const V scale_b = Splat<T>(kScaleB);
    u[0] = Splat<T>(1 / (kA2 * kB2)) * g[0];
    u[1] = scale_a * Axpy(kA, g[1], even_a);
    u[2] = scale_a * Axpy(-kA, g[1], even_a);
    u[3] = scale_b * Axpy(kB, g[1], even_b);
    u[4] = scale_b * Axpy(-kB, g[1], even_b);
    u[5] = g[2];
  }
  static HWY_INLINE void Input(const V (&d)[6], V (&v)[6]) {
    const V even_a = Axpy(-kB2, d[2], d[4]);
    const V odd_a = Axpy(-kB2, d[1], d[3]);
    const V even_b = Axpy(-kA2, d[2], d[4]);
    const V odd_b = Axpy(-kA2, d[1], d[3]);
    v[0] = Axpy(kA2 * kB2, d[0], Axpy(-kA2 - kB2, d[2], d[4]));
    v[1] = Axpy(kA, odd_a, even_a);
    v[2] = Axpy(-kA, odd_a, even_a);
    v[3] = Axpy(kB, odd_b, even_b);
    v[4] = Axpy(-kB, odd_b, even_b);
    v[5] = Axpy(kA2 * kB2, d[1], Axpy(-kA2 - kB2, d[3], d[5]));
  }
  static HWY_INLINE void Output(const V (&m)[6], V (&y)[4]) {
    const V even_a = m[1] + m[2];
    const V odd_a = m[1] - m[2];
    const V even_b = m[3] + m[4];
    const V odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = Axpy(kA, odd_a, Splat<T>(kB) * odd_b);
    y[2] = Axpy(kA2, even_a, Splat<T>(kB2) * even_b);
    y[3] = Axpy(kA2 * kA, odd_a, Axpy(kB2 * kB, odd_b, m[5]));
  }
  static HWY_INLINE void OutputTransposed(const V (&y)[4], V (&m)[6]) {
    const V even_a = Axpy(kA2, y[2], y[0]);
    const V odd_a = Axpy(kA2, y[3], y[1]);
    const V even_b = Axpy(kB2, y[2], y[0]);
    const V odd_b = Axpy(kB2, y[3], y[1]);
    m[0] = y[0];
    m[1] = Axpy(kA, odd_a, even_a);
    m[2] = Axpy(-kA, odd_a, even_a);
    m[3] = Axpy(kB, odd_b, even_b);
    m[4] = Axpy(-kB, odd_b, even_b);
    m[5] = y[3];
  }
  static HWY_INLINE void FilterTransposed(const V (&u)[6], V (&g)[3]) {
    const V even_a = Splat<T>(kScaleA) * (u[1] + u[2]);
    const V even_b = Splat<T>(kScaleB) * (u[3] + u[4]);
    g[0] = Axpy(1 / (kA2 * kB2), u[0], even_a + even_b);
    g[1] = Axpy(kA * kScaleA, u[1] - u[2], Splat<T>(kB * kScaleB) * (u[3] - u[4]));
    g[2] = Axpy(kA2, even_a, Axpy(kB2, even_b, u[5]));
  }
};

// The square transform: `load(y, x)` gives its inputs, and `store(y, x, v)` takes its outputs.
template <class T, int kIn, int kOut, void (*kLine)(const Vec<T> (&)[kIn], Vec<T> (&)[kOut]),
          class Load, class Store>
HWY_INLINE void TransformSquare(const Load& load, const Store& store) {
  Vec<T> middle[kOut][kIn];
  RUNNEL_UNROLL
  for (int x = 0; x < kIn; ++x) {
    Vec<T> in[kIn];
    Vec<T> out[kOut];
    RUNNEL_UNROLL
    for (int y = 0; y < kIn; ++y) in[y] = load(y, x);
    kLine(in, out);
    RUNNEL_UNROLL
    for (int y = 0; y < kOut; ++y) middle[y][x] = out[y];
  }
  RUNNEL_UNROLL
  for (int y = 0; y < kOut; ++y) {
    Vec<T> out[kOut];
    kLine(middle[y], out);
    RUNNEL_UNROLL
    for (int x = 0; x < kOut; ++x) store(y, x, out[x]);
  }
}

template <class T, int kTile>
void TransformFilters(const T* taps, int64_t tap_stride, int64_t count, T* to,
                      int64_t plane_stride) {
  constexpr int kSide = kTile + 2;
  for (int64_t c = 0; c < count; c += kLanes<T>) {
    TransformSquare<T, 3, kSide, Transform<T, kTile>::Filter>(
        [&](int y, int x)
            RUNNEL_LAMBDA { return LoadFirst(taps + (y * 3 + x) * tap_stride + c, count - c); },
        [&](int y, int x, Vec<T> v)
            RUNNEL_LAMBDA { StoreAll(v, to + (y * kSide + x) * plane_stride + c); });
  }
}

struct TilePlace {
  TilePlace(const Window& w, int tile, int64_t index) {
    const int64_t across = CeilDiv(w.x.output, tile);
    const int64_t down = CeilDiv(w.y.output, tile);
    image = index / across / down;
    y = index / across % down * tile;
    x = index % across * tile;
  }

  int64_t image, y, x;  // Of its first output.
};

template <class T, int kTile>
bool TransformInput(const Window& w, const T* image, int64_t first_tile, int64_t last_tile,
                    const Planes<T>& planes) {
  constexpr int kSide = kTile + 2;
  const int64_t channels = w.channels;
  const int64_t line = w.x.input * channels;
  const int64_t plane_stride = planes.plane_stride;
  // Becomes NaN. Between them, a tile's corners depend on all its inputs.
  Vec<T> poison = Splat<T>(0);
  for (int64_t tile = first_tile; tile < last_tile; ++tile) {
    const TilePlace place(w, kTile, tile);
    const int64_t top = w.y.Start(place.y);
    const int64_t left = w.x.Start(place.x);
    const bool inside =
        top >= 0 && left >= 0 && top + kSide <= w.y.input && left + kSide <= w.x.input;
    for (int64_t c = 0; c < channels; c += kLanes<T>) {
      const T* from = image + (place.image * w.y.input + top) * line + left * channels + c;
      T* to = planes.data + (tile - first_tile) * planes.row_stride + c;
      const auto store = [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
        if (y % (kSide - 1) == 0 && x % (kSide - 1) == 0)
          poison = hn::MulAdd(v, Splat<T>(0), poison);
        StoreAll(v, to);
        to += plane_stride;
      };
      if (inside) {
        TransformSquare<T, kSide, kSide, Transform<T, kTile>::Input>(
            [&](int y, int x)
                RUNNEL_LAMBDA { return LoadFirst(from + y * line + x * channels, channels - c); },
            store);
      } else {
        TransformSquare<T, kSide, kSide, Transform<T, kTile>::Input>(
            [&](int y, int x) RUNNEL_LAMBDA {
              const bool padding =
                  top + y < 0 || top + y >= w.y.input || left + x < 0 || left + x >= w.x.input;
              return padding ? Splat<T>(0)
                             : LoadFirst(from + y * line + x * channels, channels - c);
            },
            store);
      }
    }
  }
  return hn::AllFalse(Tag<T>(), hn::IsNaN(poison));
}

template <class T, int kTile>
void TransformOutput(const Window& w, const Planes<T>& planes, const Region& block, int64_t outputs,
                     const Epilogue<T>& epilogue, T* out) {
  constexpr int kSide = kTile + 2;
  const int64_t line = w.x.output * outputs;
  const int64_t plane_stride = planes.plane_stride;
  for (int64_t tile = block.top; tile < block.bottom; ++tile) {
    const TilePlace place(w, kTile, tile);
    const int64_t rows = w.y.output - place.y;
    const int64_t columns = w.x.output - place.x;
    for (int64_t c = block.left; c < block.right; c += kLanes<T>) {
      const T* from = planes.data + (tile - block.top) * planes.row_stride + c - block.left;
      const int64_t start = (place.image * w.y.output + place.y) * line + place.x * outputs + c;
      const Finisher<T> finisher(epilogue, c, block.right - c);
      TransformSquare<T, kSide, kTile, Transform<T, kTile>::Output>(
          [&](int y, int x)
              RUNNEL_LAMBDA { return LoadAll(from + (y * kSide + x) * plane_stride); },
          [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
            if (y < rows && x < columns) finisher.Store(v, out, start + y * line + x * outputs);
          });
    }
  }
}

template <class T>
bool TransformOutputGradient(const Window& w, const T* gradient, int64_t outputs,
                             int64_t first_tile, int64_t last_tile, const Planes<T>& planes) {
  const int64_t line = w.x.output * outputs;
  const int64_t plane_stride = planes.plane_stride;
  Vec<T> poison = Splat<T>(0);
  for (int64_t tile = first_tile; tile < last_tile; ++tile) {
    const TilePlace place(w, 4, tile);
    const int64_t rows = w.y.output - place.y;
    const int64_t columns = w.x.output - place.x;
    for (int64_t c = 0; c < outputs; c += kLanes<T>) {
      const T* from =
          gradient + (place.image * w.y.output + place.y) * line + place.x * outputs + c;
      T* to = planes.data + (tile - first_tile) * planes.row_stride + c;
      TransformSquare<T, 4, 6, Transform<T, 4>::OutputTransposed>(
          [&](int y, int x) RUNNEL_LAMBDA {
            return y < rows && x < columns ? LoadFirst(from + y * line + x * outputs, outputs - c)
                                           : Splat<T>(0);
          },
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
      TransformSquare<T, 6, 3, Transform<T, 4>::FilterTransposed>(
          [&](int y, int x) RUNNEL_LAMBDA { return LoadAll(from + (y * 6 + x) * plane_stride); },
          [&](int y, int x, Vec<T> v) RUNNEL_LAMBDA {
            StoreFirst(v, filter + ((y * 3 + x) * channels + row) * outputs + c, outputs - c);
          });
    }
  }
}

template <class T>
WinogradTransforms<T> DescribeTransforms(int tile) {
  if (tile == 2) return {TransformFilters<T, 2>, TransformInput<T, 2>, TransformOutput<T, 2>};
  return {TransformFilters<T, 4>, TransformInput<T, 4>, TransformOutput<T, 4>,
          TransformOutputGradient<T>, TransformFilterGradient<T>};
}

}  // namespace runnel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace runnel {

template <class T>
WinogradTransforms<T> WinogradTransforms<T>::Get(int tile) {
  return RUNNEL_DISPATCH(DescribeTransforms<T>)(tile);
}

template struct WinogradTransforms<float>;
template struct WinogradTransforms<double>;

}  // namespace runnel
#endif
