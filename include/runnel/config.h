// The messages that configure sessions and runs, and that report on runs.
#pragma once

#include "runnel/message.h"

namespace runnel {

struct GPUOptions : Message {
  struct VirtualDevices : Message {
    std::vector<float> memory_limit_mb;  // One device for each.

    static void Fields(auto& m, auto&& field) { field(1, "memory_limit_mb", m.memory_limit_mb); }
  };
  // Two ways to make several devices of one card.
  struct Experimental : Message {
    std::vector<VirtualDevices> virtual_devices;  // For each visible card.
    int32_t num_virtual_devices_per_gpu = 0;

    static void Fields(auto& m, auto&& field) {
      field(1, "virtual_devices", m.virtual_devices);
      field(15, "num_virtual_devices_per_gpu", m.num_virtual_devices_per_gpu);
    }
  };

  // The most of a card's memory that a session takes; 0 for all that it needs.
  double per_process_gpu_memory_fraction = 0;
  // The cards that become GPU:0, GPU:1 and so on, as in "2,0"; by default, all.
  std::string visible_device_list;
  Experimental experimental;

  static void Fields(auto& m, auto&& field) {
    field(1, "per_process_gpu_memory_fraction", m.per_process_gpu_memory_fraction);
    field(5, "visible_device_list", m.visible_device_list);
    field(9, "experimental", m.experimental);
  }
};

// Whether a GPU may round the operands of float32 products and convolutions to 11 bits, for the
// sessions and contexts that are made from now on. It may by default, unless NVIDIA_TF32_OVERRIDE
// is 0.
void enable_tensor_float_32_execution(bool enabled);
bool tensor_float_32_execution_enabled();

struct ConfigProto : Message {
  // How many devices of each type there are, as in {{.key = "CPU", .value = 2}}. For "GPU", it is
  // the most cards to use.
  Map<int32_t> device_count;
  // The most threads that a run uses, the caller's included; 0 for every usable core.
  int32_t intra_op_parallelism_threads = 0;
  // Has no effect: a run always starts on the caller's thread.
  int32_t inter_op_parallelism_threads = 0;
  GPUOptions gpu_options;
  // A node whose device is missing, or is at odds with its colocation, runs elsewhere.
  bool allow_soft_placement = false;
  // For runs that give no timeout of their own; 0 for none.
  int64_t operation_timeout_in_ms = 0;

  static void Fields(auto& m, auto&& field) {
    field(1, "device_count", m.device_count);
    field(2, "intra_op_parallelism_threads", m.intra_op_parallelism_threads);
    field(5, "inter_op_parallelism_threads", m.inter_op_parallelism_threads);
    field(6, "gpu_options", m.gpu_options);
    field(7, "allow_soft_placement", m.allow_soft_placement);
    field(11, "operation_timeout_in_ms", m.operation_timeout_in_ms);
  }
};

struct RunOptions : Message {
  // Any level but the first records each step's time.
  enum TraceLevel : int32_t { NO_TRACE, SOFTWARE_TRACE, HARDWARE_TRACE, FULL_TRACE };

  TraceLevel trace_level = NO_TRACE;
  int64_t timeout_in_ms = 0;

  static void Fields(auto& m, auto&& field) {
    field(1, "trace_level", m.trace_level);
    field(2, "timeout_in_ms", m.timeout_in_ms);
  }
};

// One step of a plan. Nodes that were fused are one step, under the name of one of them.
struct NodeExecStats : Message {
  std::string node_name;
  std::string timeline_label;  // The op, what is fused into it, and the shapes.
  // The start counts from 1970, and the ends from the start.
  int64_t all_start_micros = 0, op_end_rel_micros = 0, all_end_rel_micros = 0;
  int64_t all_start_nanos = 0, op_end_rel_nanos = 0, all_end_rel_nanos = 0;

  static void Fields(auto& m, auto&& field) {
    field(1, "node_name", m.node_name);
    field(2, "all_start_micros", m.all_start_micros);
    field(4, "op_end_rel_micros", m.op_end_rel_micros);
    field(5, "all_end_rel_micros", m.all_end_rel_micros);
    field(8, "timeline_label", m.timeline_label);
    field(13, "all_start_nanos", m.all_start_nanos);
    field(15, "op_end_rel_nanos", m.op_end_rel_nanos);
    field(16, "all_end_rel_nanos", m.all_end_rel_nanos);
  }
};

struct DeviceStepStats : Message {
  std::string device;
  std::vector<NodeExecStats> node_stats;

  static void Fields(auto& m, auto&& field) {
    field(1, "device", m.device);
    field(2, "node_stats", m.node_stats);
  }
};

struct StepStats : Message {
  std::vector<DeviceStepStats> dev_stats;

  static void Fields(auto& m, auto&& field) { field(1, "dev_stats", m.dev_stats); }
};

struct RunMetadata : Message {
  StepStats step_stats;

  static void Fields(auto& m, auto&& field) { field(1, "step_stats", m.step_stats); }
};

// A run that is set up once. Tensors are named "node" or "node:1".
struct CallableOptions {
  std::vector<std::string> feed, fetch, target;
  RunOptions run_options;
  // The fetches to leave on a GPU, as in {{.key = "y:0", .value = "/device:GPU:0"}}.
  Map<std::string> fetch_devices;
};

struct DeviceAttributes {
  std::string name;  // "/job:localhost/replica:0/task:0/device:CPU:0".
  std::string device_type;
  int64_t memory_limit = 0;
  uint64_t incarnation = 0;  // Tells this device from an earlier one of the same name.
};

}  // namespace runnel
