// Each part keeps the block's order, a send follows its value at once, and a receive comes just
// before its first use. So no two parts can wait for each other.
#include "compile/partition.h"

#include <algorithm>
#include <map>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "compile/schedule.h"
#include "plan/parts.h"

namespace runnel {
namespace {

class Splitter {
 public:
  Splitter(Compilation& compilation, const Block& whole)
      : compilation_(compilation), whole_(whole) {}

  Parts Run() && {
    for (size_t position = 0; position < whole_.calls.size(); ++position) {
      whole_.calls[position]->position = now_ = position;
      Copy(*whole_.calls[position]);
    }
    ++now_;
    Parts parts;
    for (size_t i = 0; const Value* result : whole_.results) {
      Piece& piece = result->producer ? PieceOf(result->producer->device) : pieces_.begin()->second;
      piece.block->results.push_back(Local(piece, result));
      piece.results.push_back(i++);
    }
    for (auto& [device, piece] : pieces_) {
      for (const auto& [order, call] : piece.calls) piece.block->calls.push_back(call);
      Optimize(compilation_, *piece.block);
      Plan plan = Schedule(piece.block);
      plan.device = device;
      parts.push_back({std::make_shared<Runner>(std::move(plan)), piece.inputs, piece.results});
    }
    return parts;
  }

 private:
  struct Piece {
    int device;
    std::shared_ptr<Block> block = std::make_shared<Block>();
    std::multimap<size_t, Call*> calls =
        {};  // Twice the position in the whole; plus one, for a send.
    std::map<const Value*, Value*> values = {};
    std::vector<size_t> inputs = {}, results = {};
    const Call* last_effect = nullptr;
    const Call* last_write = nullptr;
    std::map<int, const Call*> awaited =
        {};  // By device: its latest call that is known to be over.
  };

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

  // A write waits for all earlier effects on other devices, and a read for their writes.
  void KeepOrder(Piece& piece, const Call& call) {
    const bool writes = !call.op->Has(kReadOnly);
    for (auto& [device, other] : pieces_) {
      const Call* earlier = writes ? other.last_effect : other.last_write;
      const Call*& awaited = piece.awaited[device];
      if (&other == &piece || !earlier || (awaited && awaited->position >= earlier->position))
        continue;
      Transfer(*(awaited = earlier), nullptr, piece);
    }
    piece.last_effect = &call;
    if (writes) piece.last_write = &call;
  }

  Value* Local(Piece& piece, const Value* value) {
    if (const auto known = piece.values.find(value); known != piece.values.end())
      return known->second;
    if (value->producer) {
      Transfer(*value->producer, const_cast<Value*>(value), piece);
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
    const Edge edge = {{.full_key = std::to_string(edges_++)}, value ? value->shape : Shape()};
    const auto end = [&](Piece& piece, std::string_view op) {
      return Call{.op = FindOp(op),
                  .payload = edge,
                  .inputs = {piece.block->parameters[0]},
                  .guard = value && source.guard ? Local(piece, source.guard) : nullptr};
    };
    Call send = end(from, "_SendPart");
    Call receive = end(to, "_ReceivePart");
    if (value) {
      send.inputs.push_back(Local(from, value));
      receive.outputs.push_back(value);
    }
    Append(from, 2 * source.position + 1, std::move(send));
    Append(to, 2 * now_, std::move(receive));
  }

  Compilation& compilation_;
  const Block& whole_;
  std::map<int, Piece> pieces_;
  size_t now_ = 0;
  int edges_ = 0;
};

}  // namespace

Plan PlanOnDevices(Compilation& compilation, std::shared_ptr<Block> block) {
  if (compilation.environment.devices.size() > 1) RemoveDeadCode(*block);
  const int device = block->calls.empty() ? 0 : block->calls[0]->device;
  if (std::ranges::all_of(block->calls, [&](const Call* call) { return call->device == device; })) {
    Optimize(compilation, *block);
    Plan plan = Schedule(std::move(block));
    plan.device = device;
    return plan;
  }
  const auto outer = std::make_shared<Block>();
  BlockBuilder b(compilation, *outer);
  for (const Value* parameter : block->parameters) b.Parameter(parameter->dtype, parameter->shape);
  std::vector<DType> dtypes;
  for (const Value* result : block->results) dtypes.push_back(result->dtype);
  outer->results =
      b.Emit("_Parts", outer->parameters, {{"Tout", dtypes}}, Splitter(compilation, *block).Run());
  return Schedule(outer);
}

}  // namespace runnel
