// The gradient of a call, If or Case is another, which runs the backward function of the same
// branch.
#include <algorithm>

#include "gradients/backpropagate.h"
#include "gradients/body.h"

namespace runnel {
namespace {

std::vector<NameAttrList> BranchesOf(const Call& call) {
  if (call.op->role == Role::kCall) return {*call.Attr("f").func};
  if (call.op->role == Role::kCase) return ListOf(call.Attr("branches")).func;
  return {*call.Attr("then_branch").func, *call.Attr("else_branch").func};
}

Attrs WithBranches(const Call& call, std::vector<NameAttrList> branches, const Values& results) {
  const Attrs attrs = call.attrs.With({{"Tout", DTypesOf(results)}, {"output_shapes", Ints()}});
  if (call.op->role == Role::kCall) return attrs.With({FunctionAttr("f", branches[0])});
  if (call.op->role == Role::kCase)
    return attrs.With({FunctionAttr("branches", std::move(branches))});
  return attrs.With(
      {FunctionAttr("then_branch", branches[0]), FunctionAttr("else_branch", branches[1])});
}

std::string_view OpFor(Role role, bool stateful) {
  if (role == Role::kCall) return stateful ? "StatefulPartitionedCall" : "PartitionedCall";
  if (role == Role::kCase) return stateful ? "Case" : "StatelessCase";
  return stateful ? "If" : "StatelessIf";
}

// What a branch returns in the place of a value that another one saves. Nothing looks at it.
Value* Filler(Builder& b, const Value* like) {
  if (like->dtype == DType::kVariant)
    return b("EmptyTensorList", {b.Int32(-1), b.Int32(-1)}, {{"element_dtype", DType::kFloat}});
  if (like->dtype == DType::kResource)
    return b("VarHandleOp", {}, {{"dtype", DType::kFloat}, {"shape", Shape()}});
  // With the same shape in all branches, what follows can be planned.
  return b("Fill", {b.Vector(like->shape.known() ? like->shape.ToInts() : Ints()),
                    b.Constant(Tensor::Zeros(like->dtype, {}))});
}

// Gives every branch a gradient for each parameter for which any has one.
void AlignGradients(std::deque<Body>& bodies) {
  for (const Body& source : bodies) {
    for (size_t i = 0; i < source.gradients.size(); ++i) {
      for (Body& body : bodies) {
        if (source.gradients[i] && !body.gradients[i])
          body.gradients[i] = body.draft.Zeros(body.parameters[i], source.gradients[i]->dtype);
      }
    }
  }
}

}  // namespace

Values BranchGradients(Draft& draft, DraftCall& call, const Values& gradients,
                       const std::vector<bool>& wanted) {
  const Role role = call.op->role;

  const int first = role == Role::kCall ? 0 : 1;
  const Values arguments(call.inputs.begin() + first, call.inputs.end());
  std::deque<Body> bodies;
  for (const NameAttrList& branch : BranchesOf(call)) {
    bodies.emplace_back(draft.shared(), branch, arguments)
        .Differentiate(gradients, {wanted.begin() + first, wanted.end()});
  }
  AlignGradients(bodies);
  const Values results = Present(bodies[0].gradients);
  if (results.empty()) return {};

  // Branches compute again what they can, which the compiler merges with the first time. So does a
  // call by the function's name, which can then stay one.
  const bool repeat = role != Role::kCall || (call.origin && !call.origin->op);
  std::vector<Values> taken(bodies.size());
  for (size_t owner = 0; owner < bodies.size(); ++owner) {
    for (Value* value : bodies[owner].Saved(repeat)) {
      if (value->producer == nullptr) continue;
      for (size_t i = 0; i < bodies.size(); ++i) {
        bodies[i].results.push_back(i == owner ? value : Filler(bodies[i].draft, value));
        taken[i].push_back(i == owner ? value : bodies[i].draft.ParameterLike(value));
      }
    }
  }
  Values saved;
  std::vector<NameAttrList> branches;
  if (!taken[0].empty()) {
    for (Body& body : bodies) branches.push_back(body.WriteForward().reference);
    saved = draft.Rewrite(call, call.inputs,
                          WithBranches(call, std::exchange(branches, {}), bodies[0].results));
  }
  bool stateful = false;
  for (size_t i = 0; i < bodies.size(); ++i) {
    const WrittenFunction backward =
        bodies[i].WriteBackward(Joined(bodies[i].parameters, taken[i]));
    branches.push_back(backward.reference);
    stateful |= backward.stateful;
  }
  const Values selector(call.inputs.begin(), call.inputs.begin() + first);
  const Values outputs = draft.Emit(
      OpFor(role, stateful), Joined(Joined(selector, Present(gradients)), Joined(arguments, saved)),
      WithBranches(call, std::move(branches), results));
  Values input_gradients(first);
  for (size_t next = 0; const Value* gradient : bodies[0].gradients)
    input_gradients.push_back(gradient ? outputs[next++] : nullptr);
  return input_gradients;
}

}  // namespace runnel
