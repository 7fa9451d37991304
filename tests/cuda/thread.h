// What the emulator and the kernels that it runs share. It includes nothing, so that they compile
// fast.
#pragma once

struct EmulatedThread {
  enum Scope { kWarp, kBlock, kCluster };
  struct Place {
    unsigned x, y;
  };

  Place thread, block, grid;
  char* shared;
  char* const* shared_of_cluster;
  // For each lane of the warp, room to pass something to the others.
  char (*mailboxes)[32];
  // A barrier in two halves. Threads that have ended count as having arrived.
  void (*arrive)(Scope);
  void (*await)(Scope);
};

// Each kernel is a library with this function. `current` points to the thread that is running.
using EmulatedKernel = void (*)(EmulatedThread* const* current, const void* arguments);
