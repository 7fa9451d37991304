#include "plan/plan.h"

#include <fmt/format.h>

#include "ops/chain_update.h"
#include "ops/fused_epilogue.h"
#include "runnel/node.h"

namespace runnel {
namespace {

std::string Shapes(const Values& values) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> shapes;
  for (size_t i = 0; i < std::min(values.size(), kMostShown); ++i)
    shapes.push_back(ToString(values[i]->shape));
  if (values.size() > kMostShown) shapes.emplace_back("...");
  return fmt::to_string(fmt::join(shapes, " "));
}

std::string Fused(const Call& call) {
  if (call.Is("_Map")) return fmt::format("({})", call.Payload<MapChain>().description);
  if (call.Is("_UpdateByChain"))
    return fmt::format("({})", call.Payload<ChainUpdate>().chain.description);
  if (call.Is("_Strips") || call.Is("_Turns") || call.Is("_OnGpu"))
    return fmt::format("({})", call.String("fused"));
  if (!call.op->Has(kTakesEpilogue)) return "";
  const FusedEpilogue& e = FusedEpilogue::Of(call);
  return fmt::format("{}{}{}{}{}", e.scale < 0 ? "" : "+scale", e.bias < 0 ? "" : "+bias",
                     e.residual < 0 ? "" : "+residual", e.clamps() ? "+clamp" : "",
                     e.chain ? fmt::format("+({})", e.chain->description) : "");
}

}  // namespace

std::string Describe(const Call& call) {
  return fmt::format("{}{} {} -> {}{}  {}", call.op->name(), Fused(call), Shapes(call.inputs),
                     Shapes(call.outputs), call.guard ? " guarded" : "",
                     call.origin ? call.origin->name() : "");
}

}  // namespace runnel
