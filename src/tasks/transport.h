// The seam between the library and the MPI plug-in, which moves bytes and runs MPI's collectives.
//
// The library makes one call at a time, and a failure is a std::exception. The plug-in uses no
// symbol of the library, so one file serves libtensorflow, librunnel and the command.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace runnel {

class Transport {
 public:
  static constexpr int kVersion = 1;  // Of this header.

  enum class Element : uint8_t { kInt32, kInt64, kFloat, kDouble };
  enum class Reduction : uint8_t { kAdd, kMul, kMin, kMax };
  using Bytes = std::span<char>;       // Fewer than 2^31.
  using Group = std::span<const int>;  // Tasks, in rising order.
  using Request = uint64_t;

  struct Place {
    int task, tasks;
    int neighbors;  // The tasks on this machine, this one included.
    // False if the host has initialized MPI for one thread. Then only the one that opened it calls.
    bool any_thread;
  };

  // Is told that MPI is about to end. If `orderly`, it may still use it, and every task will get
  // there; otherwise this process is failing, and the launcher will end the others.
  using Farewell = void (*)(bool orderly);

  virtual ~Transport() = default;

  virtual Place place() const = 0;

  // Letters are short, and are found by looking. Parcels are of any size, and must be expected.
  // Each kind arrives in the order in which a task sent it. The memory must last until IsOver().
  virtual Request SendLetter(int task, Bytes bytes) = 0;
  virtual Request SendParcel(int task, Bytes bytes) = 0;
  // Returns its sender, if there is one.
  virtual std::optional<int> TakeLetter(std::string& bytes) = 0;
  virtual Request ReceiveParcel(int task, Bytes bytes) = 0;
  // Once it is true, the request is gone.
  virtual bool IsOver(Request request) = 0;

  // These work in place, and wait. All tasks must make the calls of their groups in one order.
  virtual void AllReduce(Group group, Bytes bytes, Element element, Reduction reduction) = 0;
  // Member i has put its `share` bytes at i * share.
  virtual void AllGather(Group group, char* all, int share) = 0;
  virtual void Broadcast(Group group, Bytes bytes, int member) = 0;
};

}  // namespace runnel

// The plug-in's one export. Every task calls it. The transport lasts as long as the process.
extern "C" runnel::Transport* Runnel_OpenTransport(int version,
                                                   runnel::Transport::Farewell farewell);
