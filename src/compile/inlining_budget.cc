#include "compile/inlining_budget.h"

namespace runnel {
namespace {

// At this many, compiling takes some seconds and gigabytes.
constexpr int64_t kMostNodes = 4'000'000;
// Looking ahead parses the functions of branches that are never taken, so small models are spared.
constexpr int64_t kNodesBeforeForecast = 100'000;

}  // namespace

void InliningBudget::Spend(const Function* outermost) {
  if (++spent_ > kNodesBeforeForecast && outermost && InlinedSize(*outermost, 0) > kMostNodes)
    spent_ += kMostNodes;
  if (spent_ > kMostNodes) {
    Fail(Code::kResourceExhausted,
         "the graph has more than {} nodes once its functions are inlined", kMostNodes);
  }
}

// The count stops once it is past the limit, as it is for a recursive function.
int64_t InliningBudget::InlinedSize(const Function& function, int depth) {
  if (const auto known = sizes_.find(&function); known != sizes_.end()) return known->second;
  int64_t size = depth > kMaxCallDepth ? kMostNodes + 1 : function.nodes.size();
  const auto add = [&](const std::string& name, const Map<AttrValue>& attrs) {
    // A function with a fault counts as empty: it fails if it is reached.
    Catching([&] {
      if (size <= kMostNodes) size += InlinedSize(library_.Instantiate(name, attrs), depth + 1);
    }).IgnoreError();
  };
  for (int id = 0; id < function.nodes.size(); ++id) {
    const Node& node = function.nodes[id];
    if (node.signature && !node.op) add(node.def.op, node.def.attr);
    if (node.role() == Role::kNone) continue;
    for (const auto& entry : node.def.attr) {
      if (entry.value.func) add(entry.value.func->name, entry.value.func->attr);
      for (const NameAttrList& branch : ListOf(entry.value).func) add(branch.name, branch.attr);
    }
  }
  return sizes_[&function] = size;
}

}  // namespace runnel
