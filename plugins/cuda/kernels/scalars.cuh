// The element types, and those functions of formulas.cc that are more than an expression.

using int8 = signed char;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = unsigned long long;

struct Half {
  unsigned short bits;
};
struct Bfloat16 {
  unsigned short bits;
};
// An element that is only moved.
struct alignas(16) Bytes16 {
  unsigned long long words[2];
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;

inline float Infinity() { return __uint_as_float(0x7f800000); }
inline float NotANumber() { return __uint_as_float(0x7fc00000); }

// The least finite value of a floating type.
template <class T>
constexpr T kLowest = kSame<T, float> ? -0x1.fffffep127 : -0x1.fffffffffffffp1023;

// Floats that an integer cannot hold become what they do on the CPU.
template <class To, class From>
To Convert(From x) {
  if constexpr (kSame<From, Half>) {
    return HalfToFloat(x.bits);
  } else if constexpr (kSame<From, Bfloat16>) {
    return __uint_as_float(unsigned{x.bits} << 16);
  } else if constexpr (kSame<To, Half>) {
    return {FloatToHalf(x)};
  } else if constexpr (kSame<To, Bfloat16>) {
    return {FloatToBfloat16(x)};
  } else if constexpr (!kIsFloat<From> || kIsFloat<To> || kSame<To, bool>) {
    return static_cast<To>(x);
  } else if constexpr (sizeof(To) < 4 || kSame<To, int>) {
    return static_cast<To>(static_cast<int>(fabs(x) < From(0x1p31) ? x : From(-0x1p31)));
  } else {
    if (kSame<To, unsigned long long> && x >= From(0x1p63))
      return x < From(0x1p64) ? static_cast<To>(x) : 0;
    return static_cast<To>(static_cast<long long>(fabs(x) < From(0x1p63) ? x : From(-0x1p63)));
  }
}

template <class T>
T Larger(T a, T b) {
  return a != a || a > b ? a : b;
}

template <class T>
T Smaller(T a, T b) {
  return a != a || a < b ? a : b;
}

template <bool kRoundsDown, class T>
T Quotient(const Arguments& arguments, T a, T b) {
  if constexpr (kIsFloat<T>) {
    return a / b;
  } else {
    if (b == 0) Refuse(arguments);
    if (b == 0 || (T(-1) < 0 && b == T(-1))) return 0 - static_cast<unsigned long long>(a);
    return a / b - (kRoundsDown && a % b != 0 && (a < 0) != (b < 0));
  }
}

template <class T>
T Modulo(T a, T b) {
  const T rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
T LogAddExp(T a, T b) {
  const T larger = Larger(a, b);
  return larger == -Infinity() ? larger : larger + log1p(exp(Smaller(a, b) - larger));
}

template <class T>
int ShiftCount(T count) {
  return count < 0 ? 0 : count < T(8 * sizeof(T)) ? int(count) : int(8 * sizeof(T) - 1);
}
