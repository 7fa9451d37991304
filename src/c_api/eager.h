// What the eager API's opaque types hold.
#pragma once

#include <atomic>
#include <thread>

#include "c_api/handles.h"
#include "runnel/eager.h"
#include "tensorflow/c/eager/c_api.h"

// Its owners, the caller and the ops that have it as an input, count themselves.
struct TFE_TensorHandle {
  runnel::Tensor tensor;
  std::shared_ptr<const std::string> device = {};  // Null for the first.
  std::atomic<int> owners = 1;
};

struct TFE_Context {
  TFE_Context(const runnel::ConfigProto& config, TFE_ContextDevicePlacementPolicy policy);

  runnel::EagerContext context;
  std::vector<std::shared_ptr<const std::string>> device_names;  // As handles hold them.
  const TFE_ContextDevicePlacementPolicy policy;
  std::atomic<bool> recording = false;

  std::mutex mutex;
  std::map<std::thread::id, TFE_ContextDevicePlacementPolicy> thread_policies;
  runnel::RunMetadata recorded;
};
