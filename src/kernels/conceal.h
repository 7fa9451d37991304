#pragma once

#include <cstdint>

namespace runnel {

// Hides how a loop's counter advances. Otherwise the compiler derives another counter for each row
// that it addresses, and runs out of registers.
inline void Conceal(int64_t& counter) { asm("" : "+r"(counter)); }

}  // namespace runnel
