// Each part keeps the block's order, a send follows its value at once, and a receive comes just
// before its first use. So no two parts can wait for each other.
//
// Parts on other tasks have neither parameters nor results. The caller's part sends and receives
// for them, and waits for their ends.
#include "compile/partition.h"

#include <algorithm>
#include <map>

#include "compile/overlap.h"
#include "compile/passes.h"
#include "compile/rewriter.h"
#include "compile/schedule.h"
#include "tasks/job.h"

namespace runnel {
namespace {

class Splitter {
 public:
  Splitter(Compilation& compilation, const Block& whole)
      : compilation_(compilation),
        devices_(compilation.environment.devices),
        whole_(whole),
        feeder_{.device =
                    compilation.homes ? compilation.homes->caller() : whole.calls[0]->device} {
    for (const Call* call : whole_.calls)
      PieceOf(call->device).starts_left += call->Is("_StartCollective");
    for (Call* call : whole_.calls) {
      call->position = ++now_;
      try {
        Copy(*call);
      } catch (...) {
        call->Rethrow();
      }
    }
    ++now_;
    for (size_t i = 0; const Value* result : whole_.results) {
      const bool stays = result->producer && IsCallers(result->producer->device);
      Piece& piece = PieceOf(stays ? result->producer->device : feeder_.device);
      piece.block->results.push_back(Local(piece, result));
      piece.results.push_back(i++);
    }
    for (const auto& [device, piece] : pieces_) {
      if (!IsCallers(device))
        Transfer({.device = device, .position = now_}, nullptr, PieceOf(feeder_.device));
    }
  }

  // The other tasks that have parts.
  std::vector<int> Servers() const {
    std::vector<int> tasks;
    for (const auto& [device, piece] : pieces_) {
      const int task = devices_.TaskOf(device);
      if (!IsCallers(device) && (tasks.empty() || tasks.back() != task)) tasks.push_back(task);
    }
    return tasks;
  }

  // Those of this task.
  Parts Finish() && {
    Parts parts = {.job = compilation_.environment.job.get()};
    for (auto& [device, piece] : pieces_) {
      if (!devices_.IsOwn(device)) continue;
      for (const auto& [order, call] : piece.calls) piece.block->calls.push_back(call);
      Optimize(compilation_, *piece.block, device);
      Plan plan = Schedule(piece.block);
      plan.device = device;
      parts.own.push_back({std::make_shared<Runner>(std::move(plan)), piece.inputs, piece.results});
    }
    return parts;
  }

 private:
  struct Effects {
    const Call* last = nullptr;
    const Call* last_write = nullptr;
  };

  struct Piece {
    int device;
    std::shared_ptr<Block> block = std::make_shared<Block>();
    std::multimap<size_t, Call*> calls =
        {};  // Twice the position in the whole; plus one, for a send.
    std::map<const Value*, Value*> values = {};
    std::vector<size_t> inputs = {}, results = {};
    // Element n is for the calls that have waited for at most n collectives.
    std::vector<Effects> effects = {{}};
    size_t starts = 0, starts_left = 0;  // Of collectives.
    std::map<int, const Call*> awaited =
        {};  // By device: its latest call that is known to be over.
  };

  bool IsCallers(int device) const {
    return devices_.TaskOf(device) == devices_.TaskOf(feeder_.device);
  }

  Piece& PieceOf(int device) {
    const auto [entry, fresh] = pieces_.try_emplace(device, Piece{device});
    Block& block = *entry->second.block;
    if (fresh)
      block.parameters.push_back(block.NewValue(DType::kVariant, Shape()));  // The channel.
    return entry->second;
  }

  Call& Append(Piece& piece, size_t order, Call call) {
    call.environment = &compilation_.environment;
    Call& kept = piece.block->call_storage.emplace_back(std::move(call));
    for (Value*& output : kept.outputs) {
      Value* local = piece.values[output] = piece.block->NewValue(output->dtype, output->shape);
      (output = local)->producer = &kept;
    }
    return *piece.calls.emplace(order, &kept)->second;
  }

  void Copy(const Call& call) {
    Piece& piece = PieceOf(call.device);
    if (call.op->Has(kStateful)) KeepOrder(piece, call);
    Call copy = call;
    for (Value*& input : copy.inputs) input = Local(piece, input);
    if (call.guard) copy.guard = Local(piece, call.guard);
    Append(piece, 2 * now_, std::move(copy));
  }

  // A write waits for all earlier effects on other devices, and a read for their writes; but not
  // for those behind a collective that this device has yet to start.
  void KeepOrder(Piece& piece, const Call& call) {
    const bool writes = !call.op->Has(kReadOnly);
    for (auto& [device, other] : pieces_) {
      const bool may_owe = piece.starts_left > 0 && piece.starts < other.effects.size();
      const Effects& effects = may_owe ? other.effects[piece.starts] : other.effects.back();
      const Call* earlier = writes ? effects.last : effects.last_write;
      const Call*& awaited = piece.awaited[device];
      if (&other == &piece || !earlier || (awaited && awaited->position >= earlier->position))
        continue;
      Transfer(*(awaited = earlier), nullptr, piece);
    }
    if (call.Is("_StartCollective")) {
      ++piece.starts;
      --piece.starts_left;
    }
    if (call.Is("_FinishCollective")) piece.effects.push_back(piece.effects.back());
    piece.effects.back().last = &call;
    if (writes) piece.effects.back().last_write = &call;
  }

  Value* Local(Piece& piece, const Value* value) {
    if (const auto known = piece.values.find(value); known != piece.values.end())
      return known->second;
    if (compilation_.homes) compilation_.homes->CheckAt(*value, piece.device);
    if (value->producer || (!value->constant && !IsCallers(piece.device))) {
      Transfer(value->producer ? *value->producer : feeder_, const_cast<Value*>(value), piece);
      return piece.values[value];
    }
    Value* local = piece.values[value] = piece.block->NewValue(value->dtype, value->shape);
    local->constant = value->constant;
    if (value->constant) return local;
    piece.inputs.push_back(std::ranges::find(whole_.parameters, value) - whole_.parameters.begin());
    return piece.block->parameters.emplace_back(local);
  }

  // Sends an output of `source` to `to`; or, if `value` is null, only word that the call is over.
  // Both ends have the value's guard, so nothing is sent for a branch that is not taken.
  void Transfer(const Call& source, Value* value, Piece& to) {
    Piece& from = PieceOf(source.device);
    const int sender = devices_.TaskOf(from.device);
    const int receiver = devices_.TaskOf(to.device);
    if (value && IsHandle(value->dtype) && sender != receiver)
      Fail(Code::kUnimplemented, "a {} cannot pass from task {} to task {}", value->dtype, sender,
           receiver);
    const Edge edge = {{.src_device = devices_.list()[from.device].name,
                        .dst_device = devices_.list()[to.device].name,
                        .full_key = std::to_string(edges_++)},
                       value ? value->shape : Shape()};
    const auto end = [&](Piece& piece, std::string_view op) {
      return Call{.op = FindOp(op),
                  .payload = edge,
                  .inputs = {piece.block->parameters[0]},
                  .guard = value && source.guard ? Local(piece, source.guard) : nullptr};
    };
    Call send = end(from, "_SendPart");
    Call receive = end(to, "_ReceivePart");
    // From one GPU to another, a tensor need not pass through the host.
    const bool direct =
        value && IsPlain(value->dtype) && devices_.gpu(from.device) && devices_.gpu(to.device);
    Value* sent = direct ? &in_transit_.emplace_back(*value) : value;
    const auto move = [&](std::string_view op, Value* input, Value* output, Value* guard) {
      return Call{FindOp(op), {}, std::shared_ptr<gpu::Device>(), {input}, {output}, guard};
    };
    if (direct)
      Append(from, 2 * source.position + 1, move("_ToGpu", Local(from, value), sent, send.guard));
    if (value) {
      send.inputs.push_back(Local(from, sent));
      receive.outputs.push_back(sent);
    }
    Append(from, 2 * source.position + 1, std::move(send));
    const Call& received = Append(to, 2 * now_, std::move(receive));
    if (direct) Append(to, 2 * now_, move("_ToHost", received.outputs[0], value, received.guard));
  }

  Compilation& compilation_;
  const Devices& devices_;
  const Block& whole_;
  const Call feeder_;  // Stands for the caller, before the first call.
  std::map<int, Piece> pieces_;
  std::deque<Value> in_transit_;
  size_t now_ = 0;
  int edges_ = 0;
};

void Arrange(const Compilation& compilation, Block& block) {
  if (compilation.environment.devices.size() > 1) RemoveDeadCode(block);
  OverlapCollectives(block);
}

uint64_t Fingerprint(const Block& block) {
  uint64_t hash = 0;
  const auto add = [&](uint64_t number) { hash = (hash ^ number) * 0x100000001b3; };
  for (const Call* call : block.calls) {
    for (const char letter : call->op->name()) add(letter);
    add(call->device);
    for (const Value* input : call->inputs) {
      add(input->producer ? input->producer->position : -1);
      for (const int64_t dim : input->shape) add(dim);
    }
  }
  return hash;
}

}  // namespace

Parts OwnParts(Compilation& compilation, Block& block, uint64_t fingerprint) {
  Arrange(compilation, block);
  Splitter splitter(compilation, block);
  if (Fingerprint(block) != fingerprint)
    Fail(Code::kInternal,
         "two tasks compiled a step differently; do all run the same release of Runnel?");
  return std::move(splitter).Finish();
}

Plan PlanOnDevices(Compilation& compilation, std::shared_ptr<Block> block,
                   FunctionRef<std::string(uint64_t)> recipe) {
  const Devices& devices = compilation.environment.devices;
  Arrange(compilation, *block);
  for (const Value* result : block->results) {
    if (compilation.homes) compilation.homes->CheckAt(*result, devices.own());
  }
  const int device = block->calls.empty() ? devices.own() : block->calls[0]->device;
  if (devices.IsOwn(device) &&
      std::ranges::all_of(block->calls, [&](const Call* call) { return call->device == device; })) {
    for (const Call* call : block->calls) {
      for (const Value* input : call->inputs) {
        if (compilation.homes) compilation.homes->CheckAt(*input, device);
      }
    }
    Optimize(compilation, *block, device);
    Plan plan = Schedule(std::move(block));
    plan.device = device;
    return plan;
  }
  const auto outer = std::make_shared<Block>();
  BlockBuilder b(compilation, *outer);
  for (const Value* parameter : block->parameters) b.Parameter(parameter->dtype, parameter->shape);
  std::vector<DType> dtypes;
  for (const Value* result : block->results) dtypes.push_back(result->dtype);
  Splitter splitter(compilation, *block);
  std::shared_ptr<const SharedPlan> shared;
  if (std::vector<int> servers = splitter.Servers(); !servers.empty()) {
    shared = std::make_shared<SharedPlan>(*compilation.environment.job, std::move(servers),
                                          recipe(Fingerprint(*block)));
  }
  Parts parts = std::move(splitter).Finish();
  parts.shared = std::move(shared);
  outer->results = b.Emit("_Parts", outer->parameters, {{"Tout", dtypes}}, std::move(parts));
  return Schedule(outer);
}

}  // namespace runnel
