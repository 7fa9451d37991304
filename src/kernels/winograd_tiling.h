// How Winograd's method cuts a convolution. Outputs are cut into tiles, and the filter into pieces
// that are short enough for a transform. The pieces add to the depth of the products.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/window.h"

namespace runnel {

// A transform gives `outputs` of a filter of `taps` with one multiplication for each point.
struct WinogradForm {
  int outputs, taps;
  bool square;  // Otherwise it works along one axis.

  constexpr int points() const { return outputs + taps - 1; }
  constexpr int64_t planes() const { return square ? points() * points() : points(); }
  bool operator==(const WinogradForm&) const = default;
};

// None has more than six points, since the rounding error grows steeply with them.
inline constexpr std::array<WinogradForm, 7> kWinogradForms = {{{2, 3, true},
                                                                {4, 3, true},
                                                                {3, 4, true},
                                                                {2, 5, true},
                                                                {4, 3, false},
                                                                {3, 4, false},
                                                                {2, 5, false}}};

// Covers [0, length) with combs, each of `teeth` positions that are `step` apart.
struct Combs {
  int64_t length, teeth, step;

  int64_t count() const {
    return length / (teeth * step) * step + std::min(step, length % (teeth * step));
  }
  int64_t First(int64_t comb) const { return comb / step * teeth * step + comb % step; }
};

// Walks over combs without dividing.
class CombCursor {
 public:
  explicit CombCursor(const Combs& combs) : combs_(combs) {}

  const Combs& combs() const { return combs_; }
  int64_t first() const { return first_; }

  void MoveTo(int64_t comb) {
    first_ = combs_.First(comb);
    phase_ = comb % combs_.step;
  }
  // After the last, returns false and starts again.
  bool Advance() {
    ++first_;
    if (++phase_ == combs_.step) {
      first_ += (combs_.teeth - 1) * combs_.step;
      phase_ = 0;
    }
    if (first_ < combs_.length) return true;
    first_ = phase_ = 0;
    return false;
  }

 private:
  Combs combs_;
  int64_t first_ = 0, phase_ = 0;
};

// A tile's outputs are a dilation apart and a piece's taps a stride, so that together they read
// evenly spaced inputs.
struct TiledAxis {
  TiledAxis(const WindowAxis& axis, int outputs, int taps)
      : window(axis),
        tiles{axis.output, outputs, axis.dilation},
        pieces{axis.size, taps, axis.stride} {}

  WindowAxis window;
  Combs tiles, pieces;
};

struct WinogradTiling {
  WinogradTiling(const Window& window, WinogradForm form)
      : form(form),
        upright(!form.square && window.y.size > window.x.size),
        z(window.z, 1, 1),
        y(form.square || upright ? TiledAxis(window.y, form.outputs, form.taps)
                                 : TiledAxis(window.y, 1, 1)),
        x(upright ? TiledAxis(window.x, 1, 1) : TiledAxis(window.x, form.outputs, form.taps)),
        batch(window.batch),
        channels(window.channels) {}

  // They are numbered in row-major order over the batch and the output image.
  int64_t tiles() const { return batch * z.tiles.count() * y.tiles.count() * x.tiles.count(); }
  int64_t pieces() const { return z.pieces.count() * y.pieces.count() * x.pieces.count(); }
  // Of the products: the channels of each piece in turn.
  int64_t depth() const { return pieces() * channels; }

  WinogradForm form;
  bool upright;  // Whether the one axis is y.
  TiledAxis z, y, x;
  int64_t batch, channels;
};

}  // namespace runnel
