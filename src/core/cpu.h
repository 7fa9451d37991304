// What the processor and the operating system allow this process.
#pragma once

#include <cstdint>

namespace runnel {

enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

// The best set that the processor has, capped by RUNNEL_ISA (baseline, avx2 or avx512).
InstructionSet ActiveInstructionSet();

// The cores that the affinity mask and the cgroup's CPU quota leave.
int UsableCores();

// The bytes of memory and swap, or the cgroup's limit if that is less.
int64_t UsableMemory();

// While one exists, this thread rounds to nearest, masks floating-point traps and treats denormals
// as zero, as TensorFlow does. The earlier settings and flags return afterwards.
class FloatModeScope {
 public:
  FloatModeScope();
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope();

 private:
  uint64_t saved_;
};

// Tells the core that this thread is spinning.
inline void SpinPause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace runnel
