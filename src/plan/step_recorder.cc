#include "plan/step_recorder.h"

#include "runnel/node.h"

namespace runnel {

void StepRecorder::Record(const Plan& plan, std::span<const Time> times) {
  using std::chrono::nanoseconds;
  const std::lock_guard lock(mutex_);
  const std::string& name = devices_.list()[plan.device].name;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Call& call = *plan.steps[i].call;
    if (call.Is("_Parts")) continue;  // Each has recorded its own.
    auto device = std::ranges::find(stats_.dev_stats, name, &DeviceStepStats::device);
    if (device == stats_.dev_stats.end())
      device = stats_.dev_stats.insert(device, {.device = name});
    NodeExecStats& step = device->node_stats.emplace_back();
    step.node_name = call.origin ? call.origin->name() : call.op->def.name;
    step.timeline_label = Describe(call);
    step.all_start_nanos = nanoseconds(times[i].time_since_epoch()).count();
    step.all_start_micros = step.all_start_nanos / 1000;
    step.op_end_rel_nanos = step.all_end_rel_nanos = nanoseconds(times[i + 1] - times[i]).count();
    step.op_end_rel_micros = step.all_end_rel_micros = step.all_end_rel_nanos / 1000;
  }
}

}  // namespace runnel
