#pragma once

#include <cstdint>
#include <thread>

#include "core/cpu.h"

namespace runnel {

// Waits for a thread that is at work. A long wait may mean that it lost its core, perhaps to this
// one.
void SpinUntil(const auto& done) {
  for (int64_t spins = 0; !done(); ++spins) spins < 4096 ? SpinPause() : std::this_thread::yield();
}

}  // namespace runnel
