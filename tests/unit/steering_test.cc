#include "core/steering.h"

#include <gtest/gtest.h>

#include <semaphore>
#include <thread>

namespace runnel {
namespace {

cpu_set_t Affinity() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

TEST(Steering, WakesAWorkerElsewhereIfItCanAndThenRestoresItsAffinity) {
  const cpu_set_t allowed = Affinity();
  Steering steering;
  std::binary_semaphore woken(0);
  int waker_core = -1;
  std::jthread worker([&] {
    woken.acquire();
    EXPECT_EQ(sched_getcpu() != waker_core, CPU_COUNT(&allowed) > 1);
    steering.Release();
    const cpu_set_t after = Affinity();
    EXPECT_TRUE(CPU_EQUAL(&after, &allowed));
  });
  steering.Attach(worker.native_handle());
  const std::jthread waker([&] {
    cpu_set_t here = {};
    waker_core = sched_getcpu();
    CPU_SET(waker_core, &here);
    sched_setaffinity(0, sizeof here, &here);
    steering.AwayFromThisCore();
    steering.AwayFromThisCore();  // A second wake-up must not take the narrow set for the original.
    woken.release();
  });
}

}  // namespace
}  // namespace runnel
