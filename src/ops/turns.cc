#include "ops/turns.h"

#include "core/team.h"
#include "ops/family.h"
#include "ops/fused_epilogue.h"

namespace runnel {
namespace {

Kernel PrepareTurns(const Call& c) {
  const auto& payload = c.Payload<std::shared_ptr<const Turns>>();
  int64_t most_parts = INT64_MAX, most_gates = 0;
  double nanoseconds = 0;
  for (const Turn& turn : payload->turns) {
    most_parts = std::min(most_parts, turn.cell().most_parts());
    most_gates = std::max(most_gates, turn.cell().gate_count());
    nanoseconds += turn.cell().nanoseconds();
  }
  return [=](Context& x) {
    RunAsTeam(most_parts, nanoseconds, [&](TeamMember& member) {
      float* gates = Scratch::OfThread().Get<float>(most_gates);
      for (const Turn& turn : payload->turns) {
        turn.Fetch(x, member.index(), member.team_size());
        member.AwaitOthers();
        turn.Run(x, member.index(), member.team_size(), gates);
        member.Arrive();
      }
    });
  };
}

constexpr Op kOps[] = {
    {.signature = "_Turns(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type), "
                  "fused: string, operations: int}",
     .summary = "Runs the Turns in its payload.",
     .shape =
         [](Call& c) {
           for (int i = 0; const Shape& shape : c.Payload<std::shared_ptr<const Turns>>()->outputs)
             c.out(i++) = shape;
         },
     .prepare = PrepareTurns},
};
const OpFamily kFamily(kOps);

}  // namespace

Turn::Turn(const Call& product, const Call& chain, FunctionRef<int(Value*)> position,
           const Turn* before)
    : cell_(before && before->cell_->Serves(product, chain)
                ? before->cell_
                : std::make_shared<const Cell>(product, chain)),
      left_(position(product.inputs[0])) {
  const FusedEpilogue& fused = FusedEpilogue::Of(product);
  const auto optional = [&](int i) { return i < 0 ? -1 : position(product.inputs[i]); };
  scale_ = optional(fused.scale);
  bias_ = optional(fused.bias);
  residual_ = optional(fused.residual);
  for (int i = 0; const std::optional<StridedView>& view : chain.Payload<MapChain>().views) {
    Value* input = chain.inputs[i++];
    arrays_.push_back(
        input == product.outputs[0]
            ? Array{-1, 0}
            : Array{position(input), view ? view->offset * ElementSize(input->dtype) : 0});
  }
  for (Value* output : chain.outputs) arrays_.push_back({position(output), 0});
}

void Turn::Fetch(const Context& x, int part, int parts) const {
  if (residual_ >= 0 && parts > 1) cell_->Fetch(x.operand(residual_).data<float>(), part, parts);
}

void Turn::Run(const Context& x, int part, int parts, float* gates) const {
  const auto floats = [&](int i) { return i < 0 ? nullptr : x.operand(i).data<float>(); };
  void* arrays[MapProgram::kMaxValues * 2];
  std::ranges::transform(arrays_, arrays, [&](const Array& array) -> void* {
    if (array.position < 0) return gates;
    return static_cast<char*>(x.operand(array.position).data()) + array.bytes;
  });
  cell_->Run(floats(left_), {floats(scale_), floats(bias_), floats(residual_)}, gates, arrays, part,
             parts);
}

}  // namespace runnel
