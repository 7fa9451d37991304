#include "compile/inliner.h"

#include <algorithm>

#include "compile/loops.h"

namespace runnel {
namespace {

Bindings Bind(const Values& values, const Guard* guard) {
  Bindings bindings;
  for (Value* value : values) bindings.push_back({value, guard});
  return bindings;
}

Value* Truth(GuardedBlock& scope, const Guard* guard, Value* value) {
  return value ? scope.Under(guard)("_Truth", {value}) : nullptr;
}

// The guard of one side of a branch; nothing if that side is never taken.
std::optional<const Guard*> Side(GuardedBlock& scope, const Guard* guard, Value* predicate,
                                 bool sense) {
  if (!predicate->constant) return scope.Branch(guard, predicate, sense);
  return predicate->constant.item<bool>() == sense ? std::optional(guard) : std::nullopt;
}

// The dtype behind the node's first output, if that is a reference; otherwise kInvalid.
DType ReferentOf(const Node& node) {
  return IsRef(node.output_type(0)) ? RemoveRef(node.output_type(0)) : DType::kInvalid;
}

// What could not be checked when the node was added. The type of an output of an op that Runnel
// lacks is known only once it is fed.
void CheckLate(const Node& node, const Bindings& inputs) {
  std::vector<DType> dtypes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = node.inputs[i].dtype();
    if (!node.unchecked && (dtype != DType::kInvalid || inputs[i].value == nullptr)) continue;
    dtypes.resize(inputs.size(), DType::kInvalid);
    dtypes[i] = dtype == DType::kInvalid && inputs[i].value ? inputs[i].value->dtype : dtype;
  }
  Naming(node.def, [&] {
    for (const auto& entry : node.def.attr)
      Require(!entry.value.placeholder, "the attribute '{}' is left open outside a function",
              entry.key);
    if (node.unchecked || !dtypes.empty()) node.CheckInputTypes(dtypes);
  });
}

}  // namespace

Binding Inliner::Activation::At(const Port& port) const {
  if (const auto fed = feeds.find(port); fed != feeds.end()) return fed->second;
  const auto state = states.find(port.node);
  return state == states.end() || port.index >= std::ssize(state->second.outputs)
             ? Binding()
             : state->second.outputs[port.index];
}

Bindings Inliner::Compile(GuardedBlock& scope, const NodeSet& nodes,
                          const std::map<Port, Binding>& feeds, std::span<const Port> fetches,
                          std::span<const Node* const> targets) {
  std::vector<const Node*> roots;
  for (const Port& fetch : fetches) {
    if (!feeds.contains(fetch)) roots.push_back(fetch.node);
  }
  for (const Node* target : targets) {
    if (!IsSettled(*target, [&](const Port& port) { return feeds.contains(port); }))
      roots.push_back(target);
  }
  Activation activation = {nodes, scope.compilation().device, feeds};
  Run(scope, nullptr, activation,
      OrderNodes(roots, [&](const Port& port) { return feeds.contains(port); }));
  budget_.Spend(nullptr);  // A refusal within a branch would otherwise wait for a run to reach it.
  Bindings results;
  for (const Port& fetch : fetches) results.push_back(activation.At(fetch));
  return results;
}

void Inliner::Run(GuardedBlock& scope, const Guard* guard, Activation& activation,
                  std::span<const Item> items) {
  for (const Item& item : items) {
    item.node ? RunNode(scope, guard, activation, *item.node)
              : RunFrame(scope, guard, activation, *item.loop);
  }
}

// A node runs if all its inputs are alive; a Merge, if any is.
void Inliner::RunNode(GuardedBlock& scope, const Guard* guard, Activation& activation,
                      const Node& node) {
  budget_.Spend(calling_.empty() ? nullptr : calling_.front());
  Bindings inputs;
  for (const Port& input : node.inputs) inputs.push_back(activation.At(input));
  CheckLate(node, inputs);
  Activation::State& state = activation.states[&node] = {};
  scope.builder().origin = &node;
  scope.compilation().device = placement_.DeviceOf(activation.nodes, node, activation.device);
  if (node.role() == Role::kSend || node.role() == Role::kTrigger) {
    if (!inputs.empty()) Send(scope, guard, node, inputs[0]);
    state = {{}, true, guard};
    return;
  }
  if (node.role() == Role::kMerge) {
    // References are merged as handles, unread.
    const DType refers_to = ReferentOf(node);
    for (Binding& input : inputs) {
      if (refers_to == DType::kInvalid || input.value == nullptr) continue;
      Require(std::exchange(input.refers_to, DType::kInvalid) == refers_to,
              "an input of '{}' is not a variable", node.name());
    }
    auto [value, position] = scope.Merge(inputs);
    value.refers_to = refers_to;
    state = {{value, position}, value.value != nullptr, value.guard};
    return;
  }
  // The body of a loop is compiled on the understanding that its condition held.
  if (node.role() == Role::kSwitch && node.inputs[1].node->role() == Role::kLoopCond &&
      activation.in_frame) {
    state = {{{}, inputs[0]}, true, guard};
    return;
  }
  for (const Binding& input : inputs) {
    if (input.value == nullptr) return;
    guard = scope.Both(guard, input.guard);
  }
  for (const Node* control : node.controls) {
    const auto found = activation.states.find(control);
    if (found == activation.states.end()) continue;  // It was fed.
    if (!found->second.ran) return;
    guard = scope.Both(guard, found->second.guard);
  }
  try {
    state = {Apply(scope, guard, node, inputs), true, guard};
  } catch (Error& error) {
    scope.FailUnder(guard, error.AtNode(node.name(), node.def.op));
  }
}

Bindings Inliner::Apply(GuardedBlock& scope, const Guard* guard, const Node& node,
                        const Bindings& inputs) {
  if (node.signature == nullptr) FailUnknownOp(node.def.op);
  const auto read_all = [&] {
    Values values;
    for (const Binding& input : inputs) values.push_back(scope.Read(input, guard));
    return values;
  };
  if (node.op == nullptr) {
    return Bind(Inline(scope, guard, {.name = node.def.op, .attr = node.def.attr}, read_all(),
                       node.output_types),
                guard);
  }
  switch (node.role()) {
    case Role::kPlaceholder:
      Fail(Code::kInvalidArgument, "this placeholder must be fed with {} {}", node.output_types[0],
           node.DeclaredShape(0));
    // A reference stays one, because in TensorFlow these ops share the variable's memory.
    case Role::kIdentity:
    case Role::kEnter:
    case Role::kNextIteration:
    case Role::kLoopCond:
      return {{inputs[0].value, guard, inputs[0].refers_to}};
    case Role::kSwitch: {
      Value* predicate = scope.Read(inputs[1], guard);
      Bindings sides(2);
      for (const bool sense : {false, true}) {
        if (const auto side = Side(scope, guard, predicate, sense))
          sides[sense] = {inputs[0].value, *side, inputs[0].refers_to};
      }
      return sides;
    }
    case Role::kRecv: {
      const Values received = scope.Under(guard).Emit("_Recv", {}, node.attrs());
      return {{received[0], scope.Branch(guard, received[1], true)}};
    }
    case Role::kCall:
      return Bind(Inline(scope, guard, *node.attr("f").func, read_all(), node.output_types), guard);
    case Role::kIf:
    case Role::kCase:
      return Branch(scope, guard, node, read_all());
    case Role::kWhile:
      return Bind(While(scope, guard, node, read_all()), guard);
    default:
      return ApplyOp(scope, guard, node, inputs);
  }
}

// Where the signature has a reference, the op's lowering sees the variable's handle.
Bindings Inliner::ApplyOp(GuardedBlock& scope, const Guard* guard, const Node& node,
                          const Bindings& inputs) {
  Values values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool by_reference = node.TakesReference(i);
    Require(!by_reference || inputs[i].refers_to != DType::kInvalid,
            "input {} must be a variable, so it cannot be fed", i);
    values.push_back(by_reference ? inputs[i].value : scope.Read(inputs[i], guard));
  }
  std::vector<DType> dtypes = node.output_types;
  std::ranges::replace_if(dtypes, IsRef, DType::kResource);
  Bindings outputs =
      Bind(scope.Under(guard).Emit(*node.op, std::move(values), node.attrs(), {}, dtypes), guard);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (IsRef(node.output_types[i])) outputs[i].refers_to = RemoveRef(node.output_types[i]);
  }
  return outputs;
}

// It runs even if its input is dead, to tell the receiver so.
void Inliner::Send(GuardedBlock& scope, const Guard* guard, const Node& node,
                   const Binding& input) {
  Value* alive = scope.IsAlive(input);
  Value* value = input.value ? scope.Read(input, scope.Both(guard, input.guard)) : alive;
  scope.Under(guard).Emit("_Send", {value, alive}, node.attrs());
}

void Inliner::RunFrame(GuardedBlock& scope, const Guard* guard, Activation& activation,
                       const Frame& frame) {
  const auto finish = [&](const Values& after) {
    for (size_t i = 0; i < after.size(); ++i) {
      for (const Node* exit : frame.carried[i].exits)
        activation.states[exit] = {
            {{after[i], guard, ReferentOf(*frame.carried[i].merge)}}, after[i] != nullptr, guard};
    }
  };
  for (const Node* enter : frame.enters) {
    if (!activation.states[enter].ran) return finish(Values(frame.carried.size()));
    guard = scope.Both(guard, activation.states[enter].guard);
  }
  for (const Node* enter : frame.enters) {
    Activation::State& state = activation.states[enter];
    state.guard = state.outputs[0].guard = guard;
  }
  // A reference that a RefMerge carries goes round as its handle.
  const auto as_carried = [&](const Frame::Carried& carried, const Port& port) {
    Binding binding = activation.At(port);
    if (ReferentOf(*carried.merge) == DType::kInvalid || binding.value == nullptr) return binding;
    Require(std::exchange(binding.refers_to, DType::kInvalid) != DType::kInvalid,
            "'{}' must be a variable", port.name());
    return binding;
  };
  Values initial;
  for (const Frame::Carried& carried : frame.carried)
    initial.push_back(scope.Read(as_carried(carried, carried.initial), guard));

  const auto run = [&](GuardedBlock& inner, const Values& values, std::span<const Item> items) {
    for (size_t i = 0; i < values.size(); ++i)
      activation.states[frame.carried[i].merge] = {
          {{values[i], guard, ReferentOf(*frame.carried[i].merge)}}, true, guard};
    const bool outer = std::exchange(activation.in_frame, true);
    Run(inner, guard, activation, items);
    activation.in_frame = outer;
  };

  const auto condition = [&](GuardedBlock& inner, const Values& values) {
    run(inner, values, frame.condition);
    return inner.ReadAlive(activation.At({frame.loop_cond, 0}), guard, "the loop's condition");
  };
  const auto body = [&](GuardedBlock& inner, const Values& values) {
    run(inner, values, frame.body);
    Values next;
    for (const Frame::Carried& carried : frame.carried)
      next.push_back(inner.ReadAlive(as_carried(carried, carried.next), guard,
                                     fmt::format("'{}'", carried.next.name())));
    return next;
  };
  scope.builder().origin = frame.loop_cond;
  finish(CompileLoop(scope, guard, std::move(initial), {condition, body}));
}

Values Inliner::Inline(GuardedBlock& scope, const Guard* guard, const NameAttrList& callee,
                       const Values& arguments, std::span<const DType> result_types) {
  if (std::ssize(calling_) >= kMaxCallDepth) {
    Fail(Code::kResourceExhausted,
         "calls are nested more than {} deep at '{}'; Runnel does not support recursion",
         kMaxCallDepth, callee.name);
  }
  const Function& function = library_.Instantiate(callee.name, callee.attr);
  Require(arguments.size() == function.arguments.size() &&
              (result_types.empty() || result_types.size() == function.results.size()),
          "the function '{}' has {} arguments and {} results, not {} and {}", callee.name,
          function.arguments.size(), function.results.size(), arguments.size(),
          result_types.size());
  std::map<Port, Binding> feeds;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Port port = {function.arguments[i], 0};
    Require(arguments[i]->dtype == port.dtype(), "expected argument {} of '{}' to be {}, got {}", i,
            callee.name, port.dtype(), arguments[i]->dtype);
    feeds[port] = {arguments[i], guard};
  }
  if (!orders_.contains(&function)) {
    std::vector<const Node*> roots;
    for (const Port& result : function.results) {
      if (!feeds.contains(result)) roots.push_back(result.node);
    }
    roots.insert(roots.end(), function.effects.begin(), function.effects.end());
    orders_[&function] = OrderNodes(roots, [&](const Port& port) { return feeds.contains(port); });
  }
  const Node* caller = scope.builder().origin;
  Activation activation = {function.nodes, scope.compilation().device, feeds};
  {
    calling_.push_back(&function);
    const auto leave = [](Inliner* self) { self->calling_.pop_back(); };
    const std::unique_ptr<Inliner, decltype(leave)> nested(this, leave);
    Run(scope, guard, activation, orders_[&function]);
  }
  scope.builder().origin = caller;
  scope.compilation().device = activation.device;
  Values results;
  for (const Port& port : function.results) {
    const Value* result = results.emplace_back(
        scope.ReadAlive(activation.At(port), guard, fmt::format("a result of '{}'", callee.name)));
    const size_t i = results.size() - 1;
    Require(!result || result_types.empty() || result->dtype == result_types[i],
            "result {} of '{}' has the wrong dtype", i, callee.name);
  }
  return results;
}

Bindings Inliner::Branch(GuardedBlock& scope, const Guard* guard, const Node& node,
                         const Values& inputs) {
  std::vector<NameAttrList> branches;
  if (node.role() == Role::kIf) {
    branches = {*node.attr("then_branch").func, *node.attr("else_branch").func};
  } else {
    branches = ListOf(node.attr("branches")).func;
  }
  Require(!branches.empty(), "there are no branches");
  std::vector<Bindings> choices(node.output_types.size());
  std::optional<const Guard*> rest = guard;
  std::optional<Error> failure;
  bool any_works = false;
  for (size_t i = 0; i < branches.size() && rest; ++i) {
    std::optional<const Guard*> taken = rest;
    if (i + 1 < branches.size()) {
      BlockBuilder& b = scope.Under(*rest);
      Value* predicate = node.role() == Role::kIf
                             ? Truth(scope, *rest, inputs[0])
                             : b("Equal", {inputs[0], b.Int32(static_cast<int64_t>(i))});
      taken = Side(scope, *rest, predicate, true);
      rest = Side(scope, *rest, predicate, false);
    }
    if (!taken) continue;
    try {
      const Values results =
          Inline(scope, *taken, branches[i], {inputs.begin() + 1, inputs.end()}, node.output_types);
      for (size_t k = 0; k < choices.size(); ++k) choices[k].push_back({results[k], *taken});
      any_works = true;
    } catch (Error& error) {
      if (!failure) failure = error;
      scope.FailUnder(*taken, error.AtNode(node.name(), node.def.op));
    }
  }
  if (failure && !any_works) throw Error(*failure);
  // A branch that gave nothing fails, so whenever control gets here, a choice is alive.
  Bindings outputs;
  for (const Bindings& choice : choices)
    outputs.push_back({scope.Merge(choice).first.value, guard});
  return outputs;
}

Values Inliner::While(GuardedBlock& scope, const Guard* guard, const Node& node,
                      const Values& inputs) {
  const auto condition = [&](GuardedBlock& inner, const Values& carried) {
    inner.builder().origin = &node;
    const Values results = Inline(inner, guard, *node.attr("cond").func, carried, {});
    Require(results.size() == 1, "expected the condition to have one result, not {}",
            results.size());
    return Truth(inner, guard, results[0]);
  };
  const auto body = [&](GuardedBlock& inner, const Values& carried) {
    inner.builder().origin = &node;
    Values next = Inline(inner, guard, *node.attr("body").func, carried, node.output_types);
    next.resize(carried.size());
    return next;
  };
  return CompileLoop(scope, guard, inputs, {condition, body});
}

}  // namespace runnel
