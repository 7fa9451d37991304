// The gradient of a While is another, which takes the turns in reverse. The first one comes to
// count its turns, and to push what the gradients need on lists, from which the second pops it.
#include <algorithm>

#include "gradients/backpropagate.h"
#include "gradients/body.h"

namespace runnel {
namespace {

Values Chosen(const Values& values, const std::vector<bool>& chosen) {
  Values result;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i]) result.push_back(values[i]);
  }
  return result;
}

// Grows `chosen` until `reach` of the chosen ones of `from` has no more of `to` that are `allowed`.
void Close(std::vector<bool>& chosen, Draft& draft, ValueSet (*reach)(Draft&, const Values&),
           const Values& from, const Values& to, const std::vector<bool>& allowed) {
  for (std::vector<bool> before; before != chosen;) {
    before = chosen;
    const ValueSet reached = reach(draft, Chosen(from, chosen));
    for (size_t i = 0; i < chosen.size(); ++i)
      chosen[i] = chosen[i] || (allowed[i] && reached.contains(to[i]));
  }
}

// Which of the carried values may differ from turn to turn.
std::vector<bool> Varying(const Body& body) {
  std::vector<bool> varies;
  for (size_t i = 0; i < body.parameters.size(); ++i) {
    const Value* result = body.results[i];
    while (result->producer && result->producer->op->role == Role::kIdentity)
      result = result->producer->inputs[0];
    varies.push_back(result != body.parameters[i] && result->dtype != DType::kResource);
  }
  return varies;
}

// Parameters with what holds of the carried values in every turn.
Values Carried(Draft& draft, const Call& call) {
  const auto& shapes = ListOf(call.Attr("output_shapes")).shape;
  Values carried;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    carried.push_back(draft.Parameter(call.inputs[i]->dtype,
                                      i < shapes.size() ? ToShape(shapes[i]) : Shape::Unknown()));
  }
  return carried;
}

Value* ElementShape(Builder& b, const Value* element) {
  return element->shape.has_rank()
             ? b.Constant(Tensor::OfInts(element->shape.sizes(), DType::kInt32))
             : b.Int32(-1);
}

NamedAttr OutputShapes(const Values& carried) {
  NamedAttr attr("output_shapes", Ints());
  for (const Value* value : carried) attr.value.list->shape.push_back(ToProto(value->shape));
  return attr;
}

// Returns the number of turns, and then a list for each of `saved`.
Values RecordTurns(Draft& draft, DraftCall& call, Body& body, const Values& saved) {
  Draft& b = body.draft;
  Values inputs = Joined(call.inputs, {draft.Int32(0)});
  Value* count = body.parameters.emplace_back(b.Parameter(DType::kInt32, Shape()));
  body.results.push_back(b("AddV2", {count, b.Int32(1)}));
  for (Value* value : saved) {
    inputs.push_back(draft("EmptyTensorList", {ElementShape(draft, value), draft.Int32(-1)},
                           {{"element_dtype", value->dtype}}));
    Value* list = body.parameters.emplace_back(b.Parameter(DType::kVariant, Shape()));
    body.results.push_back(b("TensorListPushBack", {list, value}));
  }
  Body condition(draft.shared(), *call.Attr("cond").func, Carried(draft, call));
  for (size_t i = condition.parameters.size(); i < inputs.size(); ++i)
    condition.parameters.push_back(condition.draft.ParameterLike(inputs[i]));
  return draft.Rewrite(call, std::move(inputs),
                       call.attrs.With({FunctionAttr("cond", condition.WriteForward().reference),
                                        FunctionAttr("body", body.WriteForward().reference),
                                        OutputShapes(body.parameters)}));
}

// Builds a While from the values that it carries.
class LoopWriter {
 public:
  explicit LoopWriter(Draft& outer) : turn(outer.shared()), outer_(outer) {}

  // Returns the body's parameter. Unless Update() says otherwise, it stays as it is.
  Value* Carry(Value* initial, const Shape& shape) {
    initial_.push_back(initial);
    return results_.emplace_back(parameters_.emplace_back(turn.Parameter(initial->dtype, shape)));
  }
  void Update(const Value* parameter, Value* next) { results_[IndexOf(parameter)] = next; }
  Value* After(const Value* parameter) const { return outputs_[IndexOf(parameter)]; }

  void Finish(Value* condition) {
    const WrittenFunction test = WriteFunction(turn, "turns_remain", {parameters_, {condition}});
    const WrittenFunction body = WriteFunction(turn, "turn_back", {parameters_, results_});
    outputs_ = outer_.Emit(body.stateful ? "While" : "StatelessWhile", initial_,
                           {FunctionAttr("cond", test.reference),
                            FunctionAttr("body", body.reference), OutputShapes(parameters_)});
  }

  Draft turn;

 private:
  size_t IndexOf(const Value* parameter) const {
    return std::ranges::find(parameters_, parameter) - parameters_.begin();
  }

  Draft& outer_;
  Values initial_, parameters_, results_, outputs_;
};

}  // namespace

Values LoopGradients(Draft& draft, DraftCall& call, const Values& gradients,
                     std::vector<bool> wanted) {
  const size_t size = call.inputs.size();
  Body body(draft.shared(), *call.Attr("body").func, Carried(draft, call));
  Require(DTypesOf(body.results) == DTypesOf(call.inputs),
          "the body's results differ from its arguments in number or dtype");
  const std::vector<bool> varies = Varying(body);
  Close(wanted, body.draft, Dependents, body.parameters, body.results, varies);
  // The gradient of a value that varies is handed from turn to turn. That of another is a sum.
  std::vector<bool> handed(size);
  std::vector<bool> allowed(size);
  for (size_t i = 0; i < size; ++i) {
    allowed[i] = wanted[i] && varies[i];
    handed[i] = allowed[i] && gradients[i];
  }
  Close(handed, body.draft, Dependencies, body.results, body.parameters, allowed);
  Values seeds(size);
  for (size_t i = 0; i < size; ++i) seeds[i] = handed[i] ? call.outputs[i] : nullptr;
  body.Differentiate(seeds, wanted);
  if (body.seeds.empty()) return gradients;
  for (size_t i = 0; i < size; ++i) {
    Value* parameter = body.parameters[i];
    if (handed[i] && !body.gradients[i])
      body.gradients[i] = body.draft.Zeros(parameter, parameter->dtype);
  }

  Values fixed;
  Values fixed_inputs;
  Values stacked;
  for (Value* value : body.Saved(false)) {
    const size_t i = std::ranges::find(body.parameters, value) - body.parameters.begin();
    const bool is_fixed = i < size && !varies[i];
    (is_fixed ? fixed : stacked).push_back(value);
    if (is_fixed) fixed_inputs.push_back(call.inputs[i]);
  }
  const WrittenFunction backward = body.WriteBackward(Joined(fixed, stacked));
  const Values record = RecordTurns(draft, call, body, stacked);

  LoopWriter loop(draft);
  Draft& b = loop.turn;
  Value* count = loop.Carry(record[0], Shape());
  loop.Update(count, b("Sub", {count, b.Int32(1)}));
  Values carried(size);
  for (size_t i = 0; i < size; ++i) {
    if (body.gradients[i] == nullptr) continue;
    Value* like = varies[i] ? call.outputs[i] : call.inputs[i];
    carried[i] =
        loop.Carry(gradients[i] ? gradients[i] : draft.Zeros(like, body.gradients[i]->dtype),
                   like->dtype == DType::kResource ? Shape::Unknown() : body.parameters[i]->shape);
  }
  Values arguments = Chosen(carried, handed);
  for (Value* input : fixed_inputs) arguments.push_back(loop.Carry(input, input->shape));
  for (size_t i = 0; i < stacked.size(); ++i) {
    Value* list = loop.Carry(record[i + 1], Shape());
    const Values popped = b.Emit("TensorListPopBack", {list, ElementShape(b, stacked[i])},
                                 {{"element_dtype", stacked[i]->dtype}});
    loop.Update(list, popped[0]);
    arguments.push_back(popped[1]);
  }
  const Values terms =
      b.Emit(backward.stateful ? "StatefulPartitionedCall" : "PartitionedCall", arguments,
             {FunctionAttr("f", backward.reference), {"Tout", DTypesOf(Present(body.gradients))}});
  for (size_t i = 0, next = 0; i < size; ++i) {
    if (carried[i] == nullptr) continue;
    Value* term = terms[next++];
    loop.Update(carried[i], varies[i] ? term : b("AddN", {carried[i], term}));
  }
  loop.Finish(b("Greater", {count, b.Int32(0)}));

  Values result = gradients;
  for (size_t i = 0; i < size; ++i) {
    if (carried[i]) result[i] = loop.After(carried[i]);
  }
  return result;
}

}  // namespace runnel
