// Threads for work that may wait, which the pool's workers must never do.
#pragma once

#include <pthread.h>

#include <functional>

namespace runnel {

// Starts a detached thread with every signal blocked, so that the host's handlers never run on it.
// Throws if there is none to be had. The handle is valid until `body` returns.
pthread_t StartThread(std::function<void()> body);

// Runs `task`, which must not throw, on a thread that has nothing else to do. A thread that stays
// idle for a second ends.
void Spawn(std::function<void()> task);

}  // namespace runnel
