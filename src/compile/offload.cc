#include "compile/offload.h"

#include <algorithm>

#include "compile/rewriter.h"
#include "gpu/forms.h"
#include "plan/operations.h"

namespace runnel {
namespace {

// Integers and bools up to so many are shapes, counters and conditions, which the host needs.
constexpr int64_t kMostControlElements = 8;

// One call on the CPU, or a run of calls on the GPU.
struct Stage {
  std::vector<Call*> calls;
  bool on_gpu;
};

// Where a GPU finds a value that "_ToHost" would fetch from one.
Value* SkipToHost(Value* value) {
  const Call* fetch = value->From("_ToHost");
  return fetch ? fetch->inputs[0] : value;
}

// Whether a call must keep its place among the reads and writes of variables.
bool IsOrdered(const Call& call) {
  if (call.Is("_SendPart")) return call.arity() == 1;
  if (call.Is("_ReceivePart")) return call.outputs.empty();
  return call.op->Has(kStateful) &&
         (!call.op->Has(kReadOnly) ||
          std::ranges::count(call.inputs, DType::kResource, &Value::dtype) > 0);
}

// Each call on the CPU goes before the run that is being gathered, or else after it. The run ends
// when it needs one of the latter.
class Stager {
 public:
  Stager(Compilation& compilation, const Block& block)
      : compilation_(compilation), sources_(block.value_storage.size()) {
    for (Call* call : block.calls) Suits(*call) ? Gather(*call) : Leave(*call);
    EndRun();
  }

  std::vector<Stage> stages;

 private:
  struct Source {
    int run = -1;  // The one that it is made in or just after.
    bool on_gpu = false;
  };

  bool IsOnGpu(Value* value) const { return value->From("_ToHost") || sources_[value->id].on_gpu; }

  bool Suits(const Call& call) {
    if (!gpu::HasForm(call)) return false;
    if (call.Is("AssignVariableOp")) return IsOnGpu(call.inputs[1]) && KeepsShape(call);
    if (call.op->Has(kStateful) ||
        std::ranges::any_of(call.inputs, [&](Value* x) { return IsOnGpu(x); }))
      return true;
    if (call.Is("_ToGpu")) return false;
    if (call.Is("_View") && call.Payload<StridedView>().contiguous()) return false;
    const auto is_control = [](const Value* value) {
      return !IsFloating(value->dtype) && value->shape.rank() <= 1 &&
             value->shape.count() <= kMostControlElements;
    };
    return !std::ranges::all_of(call.inputs, is_control) ||
           !std::ranges::all_of(call.outputs, is_control);
  }

  // An assignment on a GPU is in place.
  bool KeepsShape(const Call& assignment) {
    auto& variable = assignment.inputs[0]->constant.object<Variable>("variable");
    return variable.Peek().value.dtype() == assignment.dtype(1) &&
           compilation_.assumptions.Assume(variable).shape == assignment.shape(1);
  }

  void Gather(Call& call) {
    const auto comes_after = [&](Value* value) {
      const Source& source = sources_[SkipToHost(value)->id];
      return source.run == run_ && !source.on_gpu;
    };
    if (!gathered_.empty() &&
        (call.guard != gathered_[0]->guard || std::ranges::any_of(call.inputs, comes_after) ||
         (IsOrdered(call) && after_is_ordered_)))
      EndRun();
    gathered_.push_back(&call);
    run_is_ordered_ |= IsOrdered(call);
    for (const Value* output : call.outputs) sources_[output->id] = {run_, true};
  }

  void Leave(Call& call) {
    const auto waits = [&](const Value* value) { return value && sources_[value->id].run == run_; };
    if (std::ranges::none_of(call.inputs, waits) && !waits(call.guard) &&
        !(call.op->Has(kStateful) && after_has_state_) && !(IsOrdered(call) && run_is_ordered_)) {
      stages.push_back({{&call}, false});
      return;
    }
    after_.push_back(&call);
    after_has_state_ |= call.op->Has(kStateful);
    after_is_ordered_ |= IsOrdered(call);
    for (const Value* output : call.outputs) sources_[output->id] = {run_, false};
  }

  void EndRun() {
    if (!gathered_.empty()) stages.push_back({std::exchange(gathered_, {}), true});
    for (Call* call : std::exchange(after_, {})) stages.push_back({{call}, false});
    run_is_ordered_ = after_has_state_ = after_is_ordered_ = false;
    ++run_;
  }

  Compilation& compilation_;
  std::vector<Source> sources_;  // By id.
  int run_ = 0;
  std::vector<Call*> gathered_, after_;
  bool run_is_ordered_ = false, after_has_state_ = false, after_is_ordered_ = false;
};

// Turns each run into one call. A value that the CPU reads becomes an output of that call; one that
// a later run reads gets a twin that stays on the GPU.
class Packer {
 public:
  Packer(Block& block, const std::vector<Stage>& stages, std::shared_ptr<gpu::Device> device)
      : block_(block), device_(std::move(device)), lives_(block.value_storage.size()) {
    int64_t now = 0;
    for (const Stage& stage : stages) {
      for (const Call* call : stage.calls) {
        now += stage.on_gpu;
        for (Value* input : call->inputs) {
          Life& life = lives_[input->id];
          stage.on_gpu ? void(life.last_on_gpu = now) : void(life.on_host = true);
        }
        if (call->guard) lives_[call->guard->id].on_host = true;
      }
    }
    for (const Value* result : block.results) lives_[result->id].on_host = true;
  }

  Call* Pack(const std::vector<Call*>& calls) {
    Call& step = block_.call_storage.emplace_back(Call{.op = FindOp("_OnGpu"),
                                                       .guard = calls[0]->guard,
                                                       .origin = calls.back()->origin,
                                                       .environment = calls[0]->environment});
    gpu::Translator translator(device_);
    int64_t operations = 0;
    for (const Call* call : calls) {
      ++now_;
      for (Value* input : call->inputs) Import(translator, step, input);
      try {
        translator.Translate(*call, [&](const Value* value) {
          return lives_[value->id].on_host || lives_[value->id].last_on_gpu > now_;
        });
      } catch (...) {
        call->Rethrow();
      }
      for (const Value* output : call->outputs) lives_[output->id].known_to = &step;
      operations += CountOperations(*call);
    }
    for (Call* call : calls) {
      for (Value* output : call->outputs) Export(translator, step, output, call->Is("_ToGpu"));
      call->dead = true;
    }
    step.attrs = {{"fused", fmt::format("{} calls", calls.size())}, {"operations", operations}};
    step.payload = std::make_shared<const gpu::Segment>(std::move(translator).Finish());
    return &step;
  }

 private:
  struct Life {
    bool on_host = false;     // A call on the CPU, a guard or a result.
    int64_t last_on_gpu = 0;  // Counting the GPU's calls from 1.
    const Call* known_to = nullptr;
    Value* twin = nullptr;
  };

  void Import(gpu::Translator& translator, Call& step, Value* value) {
    Life& life = lives_[value->id];
    if (value->constant || std::exchange(life.known_to, &step) == &step) return;
    Value* source = life.twin ? life.twin : SkipToHost(value);
    translator.Import(value, step.arity(), life.twin || source != value);
    step.inputs.push_back(source);
  }

  void Export(gpu::Translator& translator, Call& step, Value* value, bool stays) {
    const auto add = [&](Value* output, bool on_gpu) {
      translator.Export(value, static_cast<int>(step.outputs.size()), on_gpu);
      step.outputs.emplace_back(output)->producer = &step;
    };
    Life& life = lives_[value->id];
    if (life.last_on_gpu > now_) add(life.twin = block_.NewValue(value->dtype, value->shape), true);
    if (life.on_host) add(value, stays);
  }

  Block& block_;
  std::shared_ptr<gpu::Device> device_;
  std::vector<Life> lives_;  // By id.
  int64_t now_ = 0;
};

}  // namespace

void Offload(Compilation& compilation, Block& block, const std::shared_ptr<gpu::Device>& device) {
  const std::vector<Stage> stages = Stager(compilation, block).stages;
  Packer packer(block, stages, device);
  block.calls.clear();
  for (const Stage& stage : stages)
    block.calls.push_back(stage.on_gpu ? packer.Pack(stage.calls) : stage.calls[0]);
  RemoveDeadCode(block);
}

}  // namespace runnel
