// The turns of an unrolled recurrent network with a small batch become one call. They share one
// prepared kernel, which stays in the cache, and its threads stay together throughout.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/turns.h"
#include "plan/operations.h"

namespace runnel {
namespace {

// Fewer do not pay for gathering the threads. The states of all are in memory at once.
constexpr size_t kLeastTurns = 8, kMostTurns = 256;

using Run = std::vector<std::pair<Call*, Call*>>;  // Products and their chains.

// By the last chain, in whose place each runs. So nothing in between may use its results, but for
// views, such as those that stack the states. They move to after it.
std::unordered_map<const Call*, Run> FindRuns(Block& block) {
  const std::vector<Call*> calls = std::exchange(block.calls, {});
  std::unordered_map<const Call*, Run> runs;
  Run run;
  std::vector<Call*> views;
  std::unordered_set<const Call*> chains, moved;
  const auto finish = [&] {
    if (run.size() >= kLeastTurns) runs.emplace(run.back().second, run);
    block.calls.insert(block.calls.end(), views.begin(), views.end());
    run.clear();
    views.clear();
    chains.clear();
    moved.clear();
  };
  const auto reads = [](const Call* call, const std::unordered_set<const Call*>& producers) {
    return std::ranges::any_of(
        call->inputs, [&](const Value* value) { return producers.contains(value->producer); });
  };
  for (size_t i = 0; i < calls.size(); ++i) {
    Call* call = calls[i];
    Call* next = calls[std::min(i + 1, calls.size() - 1)];
    if (!call->guard && !next->guard && Cell::Matches(*call, *next)) {
      if (run.size() == kMostTurns || reads(call, moved) || reads(next, moved)) finish();
      run.emplace_back(call, next);
      chains.insert(next);
      block.calls.insert(block.calls.end(), {call, next});
      ++i;
      continue;
    }
    const bool waits = !run.empty() && (reads(call, chains) || reads(call, moved));
    if (waits && call->Is("_View") && !call->guard) {
      moved.insert(views.emplace_back(call));
      continue;
    }
    if (waits || (!run.empty() && (call->op->Has(kStateful) || call->guard))) finish();
    block.calls.push_back(call);
  }
  finish();
  return runs;
}

Lowered Emit(Rewriter& b, const Run& run) {
  Values inputs, outputs;
  std::unordered_map<const Value*, int> positions;
  for (const auto& [product, chain] : run) {
    outputs.insert(outputs.end(), chain->outputs.begin(), chain->outputs.end());
    for (const Value* output : chain->outputs) positions[output] = -1;
    for (Call* call : {product, chain}) {
      for (Value*& input : call->inputs) {
        input = Rewriter::Current(input);
        if (input->producer != product && positions.try_emplace(input, inputs.size()).second)
          inputs.push_back(input);
      }
    }
  }
  const auto turns = std::make_shared<Turns>();
  std::vector<DType> dtypes;
  for (const Value* output : outputs) {
    positions[output] = static_cast<int>(inputs.size() + dtypes.size());
    dtypes.push_back(output->dtype);
    turns->outputs.push_back(output->shape);
  }
  int64_t operations = 0;
  for (const auto& [product, chain] : run) {
    const auto position = [&](Value* value) { return positions.at(value); };
    turns->turns.push_back(
        {*product, *chain, position, turns->turns.empty() ? nullptr : &turns->turns.back()});
    operations += CountOperations(*product);
  }
  const std::string fused = fmt::format("{} x _MatMul _Map", run.size());
  const Values results =
      b.Emit("_Turns", inputs, {{"Tout", dtypes}, {"fused", fused}, {"operations", operations}},
             std::shared_ptr<const Turns>(turns));
  const size_t earlier = outputs.size() - run.back().second->outputs.size();
  for (size_t i = 0; i < earlier; ++i) b.Replace(outputs[i], results[i]);
  return Values(results.begin() + earlier, results.end());
}

}  // namespace

void ShareTurns(Compilation& compilation, Block& block) {
  const std::unordered_map<const Call*, Run> runs = FindRuns(block);
  if (runs.empty()) return;
  Rewriter::Sweep(compilation, block, [&](Rewriter& b, const Call& call) {
    const auto found = runs.find(&call);
    return found == runs.end() ? Lowered() : Emit(b, found->second);
  });
}

}  // namespace runnel
