#include "core/steering.h"

namespace runnel {

void Steering::AwayFromThisCore() {
  if (narrowed_.load(std::memory_order_acquire) ||
      pthread_getaffinity_np(worker_, sizeof allowed_, &allowed_) != 0)
    return;
  cpu_set_t others = allowed_;
  CPU_CLR(sched_getcpu(), &others);
  // An empty set is refused.
  if (pthread_setaffinity_np(worker_, sizeof others, &others) == 0)
    narrowed_.store(true, std::memory_order_release);
}

void Steering::Release() {
  if (!narrowed_.load(std::memory_order_acquire)) return;
  sched_setaffinity(0, sizeof allowed_, &allowed_);
  narrowed_.store(false, std::memory_order_release);
}

}  // namespace runnel
