#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "tasks/collectives.h"

namespace runnel {

// Collectives among the devices of one process. The last member to arrive does the work.
class DeviceCollectives final : public Collectives, public Object {
 public:
  void Start(const std::shared_ptr<Collective>& collective) override;
  void Await(const Collective& collective, Deadline deadline) override;

 private:
  std::mutex mutex_;
  std::condition_variable settled_;
  Meetings meetings_;
  std::map<int64_t, std::weak_ptr<Collective>> waiting_;  // By ticket.
  int64_t tickets_ = 0;
};

}  // namespace runnel
