#pragma once

namespace runnel {

// Hides how a loop's counter advances. Otherwise the compiler derives another counter for each row
// that it addresses, and runs out of registers.
template <class T>
void Conceal(T& counter) {
  asm("" : "+r"(counter));
}

}  // namespace runnel
