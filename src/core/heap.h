#pragma once

namespace runnel {

// Has malloc give its free pages back to the system, if large buffers have been freed since the
// last time. Left alone, it keeps the megabytes of a model that lie beneath any block that is still
// in use.
void ReturnFreedMemory();

// Ends with that call. It cannot reach the end of another thread's heap, so until then the buffers
// that this thread frees give up their pages themselves.
class ReturningMemory {
 public:
  ReturningMemory();
  ReturningMemory(const ReturningMemory&) = delete;
  ReturningMemory& operator=(const ReturningMemory&) = delete;
  ~ReturningMemory();

 private:
  bool saved_;
};

// From now on, large buffers are kept for reuse until that is called. Tensors from other tasks
// cannot lie in an arena, and fresh pages cost as much as the transfer that fills them.
void RecycleLargeBuffers();

}  // namespace runnel
