// Products of one input with different weights are put next to each other, as attention's queries,
// keys and values are. They then find the input in cache, and can share a run of strips.
#include <unordered_map>

#include "compile/passes.h"

namespace runnel {

void GroupProducts(Compilation& /*compilation*/, Block& block) {
  // Moving a product further than this would keep its result alive for long.
  constexpr size_t kFarthest = 24;
  std::unordered_map<const Value*, size_t> first_reader;
  std::vector<std::vector<Call*>> groups(block.calls.size());
  for (size_t i = 0; i < block.calls.size(); ++i) {
    Call* call = block.calls[i];
    size_t place = i;
    if (call->Is("_MatMul")) {
      const size_t first = first_reader.try_emplace(call->inputs[0], i).first->second;
      const bool ready =
          std::all_of(call->inputs.begin() + 1, call->inputs.end(),
                      [](const Value* input) { return static_cast<bool>(input->constant); });
      if (ready && i - first <= kFarthest && call->guard == block.calls[first]->guard &&
          !groups[first].empty())
        place = first;
    }
    groups[place].push_back(call);
  }
  block.calls.clear();
  for (const std::vector<Call*>& group : groups)
    block.calls.insert(block.calls.end(), group.begin(), group.end());
}

}  // namespace runnel
