#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace runnel::cuda {

// One device's memory. Taking a block from the driver and giving it back are slow, so freed blocks
// are kept for requests of their size, until memory runs short or the device closes. Thread-safe.
class Memory : public std::enable_shared_from_this<Memory> {
 public:
  Memory(int card, int64_t limit) : card_(card), limit_(limit) {}

  // All work on a block must be over when its last owner goes.
  std::shared_ptr<void> Allocate(int64_t bytes);
  // Gives the kept blocks back. After Close(), none is kept.
  void Trim();
  void Close();

 private:
  void* Take(int64_t bytes);
  void Give(void* block, int64_t bytes);
  void FreeKept();

  const int card_;
  const int64_t limit_;
  std::mutex mutex_;
  std::multimap<int64_t, void*> kept_;  // By size.
  int64_t kept_bytes_ = 0, used_bytes_ = 0, most_used_bytes_ = 0;
  bool closed_ = false;
};

// The card that has this address; -1 for the host.
int CardOf(const void* address);
// Between any two places. It returns when the copy is over.
void Copy(void* to, const void* from, int64_t bytes);

}  // namespace runnel::cuda
