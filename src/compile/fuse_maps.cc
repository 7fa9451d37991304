// Element-wise calls of one shape become one chain. A chain that follows a product joins its
// epilogue.
#include <algorithm>
#include <unordered_map>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/fused_epilogue.h"
#include "ops/map_chain.h"

namespace runnel {
namespace {

// It runs in the place of its last call.
struct Cluster {
  std::vector<Call*> calls;  // Last first.
  Values outputs;
  int values = 1;  // At least as many as its program will have.
};

// Going backwards, a call joins the cluster of its earliest user. All its other users then come
// after the cluster, so they can read it as one more output, and no cycle can form.
std::unordered_map<const Call*, Cluster> FindClusters(const Block& block) {
  struct Users {
    size_t earliest = SIZE_MAX;  // A position in the block.
    int count = 0;               // Of uses at that position.
  };
  std::vector<Users> users(block.value_storage.size());
  std::unordered_map<const Call*, Cluster> clusters;
  for (size_t position = block.calls.size(); position-- > 0;) {
    Call* call = block.calls[position];
    size_t runs_at = position;
    if (call->op->map) {
      Value* output = call->outputs[0];
      const auto [earliest, count] = users[output->id];
      const bool also_outside = count < output->uses;
      if (const Call* last = earliest == SIZE_MAX ? nullptr : block.calls[earliest];
          last && last->op->map && !CanFail(*call)) {
        const bool fits = clusters[last].values + call->arity() <= MapProgram::kMaxValues;
        // Shapes that are not fully known may differ at run time, so they allow only one output.
        if (fits && last->guard == call->guard && last->out() == call->out() &&
            (call->out().known() || !also_outside))
          runs_at = earliest;
      }
      Cluster& cluster = clusters[block.calls[runs_at]];
      cluster.calls.push_back(call);
      cluster.values += call->arity();
      if (also_outside || runs_at == position) cluster.outputs.push_back(output);
    }
    const auto note = [&](const Value* operand) {
      Users& entry = users[operand->id];
      if (runs_at < entry.earliest) entry = {runs_at, 0};
      entry.count += runs_at == entry.earliest;
    };
    std::ranges::for_each(call->inputs, note);
  }
  return clusters;
}

// Whether the chain, which has one output, can run in place on the result of the product
// inputs[index].
bool CanFollow(const Cluster& cluster, const MapChain& chain, const Values& inputs, size_t index) {
  const Value* result = inputs[index];
  const Call* product = result->producer;
  const Value* output = cluster.outputs[0];
  if (!product || !product->op->Has(kTakesEpilogue) || FusedEpilogue::Of(*product).chain ||
      chain.views[index])
    return false;
  if (product->guard != output->producer->guard || result->dtype != output->dtype ||
      result->shape != output->shape)
    return false;
  int64_t uses = 0;
  for (const Call* call : cluster.calls) uses += std::ranges::count(call->inputs, result);
  return uses == result->uses &&
         (result->shape.known() || std::ranges::all_of(inputs, [&](const Value* input) {
            return input == result ||
                   (result->shape.rank() > 0 && IsPerColumn(input->shape, result->shape.back()));
          }));
}

Values EmitChain(Rewriter& b, const Cluster& cluster) {
  std::vector<const Call*> calls(cluster.calls.rbegin(), cluster.calls.rend());
  for (Call* call : cluster.calls) {
    for (Value*& input : call->inputs) input = Rewriter::Current(input);
  }
  Values inputs;
  MapChain chain(calls, cluster.outputs, true, inputs);
  std::optional<size_t> follows;
  for (size_t i = 0; i < inputs.size() && cluster.outputs.size() == 1; ++i) {
    if (CanFollow(cluster, chain, inputs, i) &&
        (!follows || Rewriter::IsLater(inputs[i], inputs[*follows])))
      follows = i;
  }
  if (!follows) {
    std::vector<DType> dtypes;
    for (const Value* output : cluster.outputs) dtypes.push_back(output->dtype);
    return b.Emit("_Map", inputs, {{"Tout", dtypes}}, std::move(chain));
  }
  const Call& product = *inputs[*follows]->producer;
  FusedEpilogue fused = FusedEpilogue::Of(product);
  fused.chain = std::move(chain);
  fused.first_chain_input = product.arity();
  fused.chain_result = static_cast<int>(*follows);
  inputs.erase(inputs.begin() + fused.chain_result);
  inputs.insert(inputs.begin(), product.inputs.begin(), product.inputs.end());
  b.origin = product.origin;
  return b.Emit(product.op->name(), inputs, product.attrs, std::move(fused));
}

}  // namespace

void FuseMaps(Compilation& compilation, Block& block) {
  const std::unordered_map<const Call*, Cluster> clusters = FindClusters(block);
  Rewriter::Sweep(compilation, block, [&](Rewriter& b, const Call& call) -> Lowered {
    const auto found = clusters.find(&call);
    if (found == clusters.end()) return {};
    const Cluster& cluster = found->second;
    if (!std::ranges::all_of(cluster.calls, [](const Call* member) { return HasLoop(*member); }))
      return {};
    const Values outputs = EmitChain(b, cluster);
    for (size_t i = 1; i < outputs.size(); ++i) b.Replace(cluster.outputs[i], outputs[i]);
    return outputs[0];
  });
}

}  // namespace runnel
