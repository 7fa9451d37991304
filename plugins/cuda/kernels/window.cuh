// The geometry of a convolution or a pool. kZ, kY and kX are its WindowAxis, as types.

constexpr int kTaps = kZ::size * kY::size * kX::size;

template <class Axis>
bool Locate(Count output, Count tap, Index& input) {
  input = Index(output) * Axis::stride + Index(tap) * Axis::dilation - Axis::before;
  constexpr bool kPads =
      Axis::before > 0 ||
      (Axis::output - 1) * Axis::stride + (Axis::size - 1) * Axis::dilation - Axis::before >=
          Axis::input;
  return !kPads || Count(input) < Count(Axis::input);
}

// Finds the input pixel under a tap of an output pixel. False if that is padding.
inline bool FindPixel(Count pixel, Count tap, Index& found) {
  Index z, y, x;
  const bool inside =
      Locate<kZ>(pixel / (kY::output * kX::output) % kZ::output, tap / (kY::size * kX::size), z) &
      Locate<kY>(pixel / kX::output % kY::output, tap / kX::size % kY::size, y) &
      Locate<kX>(pixel % kX::output, tap % kX::size, x);
  const Index image = pixel / (kZ::output * kY::output * kX::output);
  found = ((image * kZ::input + z) * kY::input + y) * kX::input + x;
  return inside;
}
