// Threads that work in lockstep, on steps too short to hand out one at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "runnel/function_ref.h"

namespace runnel {

class TeamMember {
 public:
  // How many meetings a member has come to. Processors fetch cache lines in pairs.
  struct alignas(128) Progress {
    std::atomic<int64_t> meetings = 0;
  };

  TeamMember(std::span<Progress> team, int index) : team_(team), index_(index) {}
  TeamMember(const TeamMember&) = delete;
  TeamMember& operator=(const TeamMember&) = delete;
  // Nobody waits for one that has left, as by an exception.
  ~TeamMember() { team_[index_].meetings.store(INT64_MAX, std::memory_order_release); }

  int index() const { return index_; }
  int team_size() const { return static_cast<int>(team_.size()); }

  // The two halves of a barrier.
  void Arrive() { team_[index_].meetings.store(++meetings_, std::memory_order_release); }
  void AwaitOthers() const;

 private:
  std::span<Progress> team_;
  int index_;
  int64_t meetings_ = 0;
};

// Calls `body` on up to `most` threads at once. Only those that are free right now join, so it must
// give the same results for a team of any size. `nanoseconds` is as for ParallelFor().
void RunAsTeam(int64_t most, double nanoseconds, FunctionRef<void(TeamMember&)> body);

}  // namespace runnel
