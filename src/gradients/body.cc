#include "gradients/body.h"

#include <algorithm>

#include "gradients/backpropagate.h"

namespace runnel {
namespace {

// As deep as the compiler inlines. Recursion ends here.
constexpr int kMaxDepth = 64;

// Whether the backward function is handed a call's outputs, rather than making the call itself.
bool IsSaved(const DraftCall& call, bool repeat) {
  if (!call.loaded) {
    // To hold on to a whole list would make the next write to it a copy.
    if (!call.Is("TensorListLength") && !call.Is("TensorListElementShape")) return false;
    const DraftCall* list = ProducerOf(call.inputs[0]);
    return !repeat && (list == nullptr || (list->loaded && list->branch_depth == 0));
  }
  // A function cannot return what is dead.
  if (call.branch_depth > 0) {
    if (call.stateful() && !call.op->Has(kReadOnly)) {
      Fail(Code::kUnimplemented,
           "the gradient needs the result of '{}', which has effects and is in a branch of Switch "
           "nodes within a loop or function",
           call.origin ? call.origin->name() : "a loop");
    }
    return false;
  }
  return call.stateful() || (!repeat && !call.Is("Const") && call.op->role != Role::kIdentity);
}

}  // namespace

Values Joined(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Values Present(Values values) {
  std::erase(values, nullptr);
  return values;
}

Body::Body(Differentiation& shared, const NameAttrList& callee, const Values& arguments)
    : Body(shared, shared.Instantiate(callee), arguments) {}

Body::Body(Differentiation& shared, const Function& function, const Values& arguments)
    : draft(shared, function.nodes), function_(function) {
  if (shared.depth >= kMaxDepth) {
    Fail(Code::kResourceExhausted, "calls are nested more than {} deep at '{}'", kMaxDepth,
         function_.name);
  }

  Require(arguments.size() == function.arguments.size(),
          "the function '{}' has {} arguments, not {}", function_.name, function.arguments.size(),
          arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Node& argument = *function.arguments[i];
    Require(arguments[i]->dtype == argument.output_types[0],
            "argument {} of '{}' has the wrong dtype", i, function_.name);
    draft.Bind(argument, parameters.emplace_back(draft.ParameterLike(arguments[i])));
  }
  std::vector<const Node*> roots = function.effects;
  for (const Port& result : function.results) roots.push_back(result.node);
  draft.Load(OrderNodes(roots, [](const Port&) { return false; }));
  for (const Port& result : function.results) results.push_back(draft.ValueOf(result));
  for (const Node* effect : function.effects) {
    DraftCall* call = draft.CallOf(effect);
    if (call && std::ranges::count(effects_, call) == 0) effects_.push_back(call);
  }
}

void Body::Differentiate(const Values& result_gradients, const std::vector<bool>& wanted) {
  Require(results.size() == result_gradients.size(), "the function '{}' has {} results, not {}",
          function_.name, results.size(), result_gradients.size());
  Values given;
  for (size_t i = 0; i < results.size(); ++i) {
    const Value* gradient = result_gradients[i];
    given.push_back(gradient ? draft.Parameter(gradient->dtype, IsHandle(results[i]->dtype)
                                                                    ? Shape::Unknown()
                                                                    : results[i]->shape)
                             : nullptr);
  }
  Values xs;
  for (size_t i = 0; i < parameters.size(); ++i) xs.push_back(wanted[i] ? parameters[i] : nullptr);
  ++draft.shared().depth;
  gradients = Backpropagate(draft, results, given, xs);
  --draft.shared().depth;
  seeds = Present(std::move(given));
}

Values Body::Saved(bool repeat) {
  Values saved;
  ValueSet seen(seeds.begin(), seeds.end());
  const auto is_given = [&](Value* value) {
    if (value->producer && !IsSaved(*ProducerOf(value), repeat)) return false;
    if (seen.insert(value).second) saved.push_back(value);
    return true;
  };
  NeededCalls(gradients, {}, is_given, IsPivot);
  return saved;
}

WrittenFunction Body::WriteForward() {
  return WriteFunction(draft, function_.name + "_forward",
                       {parameters, results, effects_, function_.arguments});
}

WrittenFunction Body::WriteBackward(const Values& saved) {
  return WriteFunction(
      draft, function_.name + "_backward",
      {.parameters = Joined(seeds, saved), .results = Present(gradients), .repeats = true});
}

}  // namespace runnel
