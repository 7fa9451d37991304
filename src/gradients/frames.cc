// A loop of Enter, Merge, Switch and Exit nodes is differentiated as the While that does the same.
// Its Exit nodes become Identity nodes of that While, and nothing needs the rest any more.
#include <algorithm>

#include "gradients/draft_writer.h"

namespace runnel {
namespace {

// The function of a loop's values that runs `items` and returns `ports`; and then, for a body, the
// values that stay the same.
NameAttrList WritePart(const Draft& outer, const DraftCall& loop, std::span<const Item> items,
                       std::span<const Port> ports, bool is_body) {
  const Frame& frame = *loop.frame;
  std::vector<const Node*> sources;
  for (const Frame::Carried& carried : frame.carried) sources.push_back(carried.merge);
  std::ranges::copy(ConstantsOf(frame), std::back_inserter(sources));
  Draft draft(outer.shared(), outer.nodes());
  FunctionCut cut;
  for (size_t i = 0; i < sources.size(); ++i)
    draft.Bind(*sources[i], cut.parameters.emplace_back(draft.Parameter(loop.inputs[i]->dtype)));
  draft.Load(items);
  for (DraftCall& call : draft.calls()) {
    if (std::ranges::any_of(call.op->def.input_arg, &OpDef::Arg::is_ref)) {
      Fail(Code::kUnimplemented,
           "a loop has no gradient if it takes a reference to a variable, as '{}' does",
           call.origin->name());
    }
    if (call.stateful() && !call.op->Has(kReadOnly) && call.branch_depth == 0)
      cut.effects.push_back(&call);
  }
  for (const Port& port : ports) cut.results.push_back(draft.ValueOf(port));
  for (size_t i = ports.size(); is_body && i < sources.size(); ++i)
    cut.results.push_back(cut.parameters[i]);
  return WriteFunction(draft, is_body ? "loop_body" : "loop_condition", cut).reference;
}

}  // namespace

std::vector<const Node*> ConstantsOf(const Frame& frame) {
  std::vector<const Node*> constants = frame.enters;
  for (const Frame::Carried& carried : frame.carried) std::erase(constants, carried.initial.node);
  return constants;
}

void ConvertFrame(Draft& draft, DraftCall& call) {
  const Frame& frame = *call.frame;
  const Port condition = {frame.loop_cond, 0};
  std::vector<Port> next;
  for (const Frame::Carried& carried : frame.carried) next.push_back(carried.next);
  draft.Rewrite(
      call, call.inputs,
      {FunctionAttr("cond", WritePart(draft, call, frame.condition, {&condition, 1}, false)),
       FunctionAttr("body", WritePart(draft, call, frame.body, next, true))});
  for (const Frame::Carried& carried : frame.carried) {
    for (const Node* exit : carried.exits) draft.CallOf(exit)->changed = true;
  }
  call.frame = nullptr;
}

}  // namespace runnel
