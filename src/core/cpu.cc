#include "core/cpu.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>

#include "core/shape.h"

namespace runnel {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kComputeMode = 0x9fc0;  // MXCSR: all traps masked, FTZ, DAZ.
uint64_t GetFloatMode() { return __builtin_ia32_stmxcsr(); }
void SetFloatMode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }

InstructionSet BestInstructionSet() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return InstructionSet::kBaseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
}
#else
constexpr uint64_t kComputeMode = 1 << 24;  // FPCR: FZ.
uint64_t GetFloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void SetFloatMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
InstructionSet BestInstructionSet() { return InstructionSet::kBaseline; }
#endif

// Visits the folders of this process's cgroup, of version 2, and of those above it.
void ForEachCgroup(const auto& visit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      visit("/sys/fs/cgroup" / group);
      if (!group.has_relative_path()) break;
    }
  }
}

// The tightest quota, in whole cores.
int64_t CgroupQuota() {
  int64_t cores = INT32_MAX;
  int64_t quota = 0;
  int64_t period = 0;
  const auto tighten = [&] {
    if (quota > 0 && period > 0) cores = std::min(cores, CeilDiv(quota, period));
  };
  // Version 1, as a container sees it.
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  tighten();
  ForEachCgroup([&](const std::filesystem::path& group) {
    std::ifstream(group / "cpu.max") >> quota >> period;  // "max" reads as 0.
    tighten();
  });
  return cores;
}

}  // namespace

InstructionSet ActiveInstructionSet() {
  static const InstructionSet active = [] {
    const char* setting = std::getenv("RUNNEL_ISA");
    const std::string_view cap = setting ? setting : "";
    if (cap == "baseline") return InstructionSet::kBaseline;
    if (cap == "avx2") return std::min(InstructionSet::kAvx2, BestInstructionSet());
    Require(cap.empty() || cap == "avx512", "RUNNEL_ISA is '{}'; use baseline, avx2 or avx512",
            cap);
    return BestInstructionSet();
  }();
  return active;
}

int UsableCores() {
  static const int64_t quota = CgroupQuota();
  cpu_set_t mask;
  const int64_t allowed = sched_getaffinity(0, sizeof mask, &mask) == 0
                              ? static_cast<int64_t>(CPU_COUNT(&mask))
                              : std::thread::hardware_concurrency();
  return static_cast<int>(std::max<int64_t>(1, std::min(allowed, quota)));
}

int64_t UsableMemory() {
  static const int64_t usable = [] {
    struct sysinfo machine = {};
    sysinfo(&machine);
    auto bytes = static_cast<int64_t>((machine.totalram + machine.totalswap) * machine.mem_unit);
    const auto tighten = [&](const std::filesystem::path& file) {
      if (int64_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
    };
    tighten("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    ForEachCgroup([&](const std::filesystem::path& group) { tighten(group / "memory.max"); });
    return bytes;
  }();
  return usable;
}

FloatModeScope::FloatModeScope() : saved_(GetFloatMode()) {
#if defined(__x86_64__)
  SetFloatMode(kComputeMode | (saved_ & 0x3f));  // Changing the sticky flags too would stall.
#else
  SetFloatMode(kComputeMode);
#endif
}

FloatModeScope::~FloatModeScope() { SetFloatMode(saved_); }

}  // namespace runnel
