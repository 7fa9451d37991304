#pragma once

#include <complex>
#include <cstdint>

namespace runnel {

// Replaces a vector, whose n elements are `stride` apart, by the solution of a * solution = x; or
// of adjoint(a) * solution = x. Only one triangle of `a` is read, once and along its rows.
template <class T>
void Substitute(const std::complex<T>* a, int64_t n, bool lower, bool adjoint, std::complex<T>* x,
                int64_t stride);

}  // namespace runnel
