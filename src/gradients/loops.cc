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

// Builds a While from the values that it carries. Its functions are cut from the draft `turn`.
class LoopWriter {
 public:
  LoopWriter(Draft& outer, Draft& turn) : outer_(outer), turn_(turn) {}

  // Unless Update() says otherwise, the parameter stays as it is.
  Value* Carry(Value* initial, Value* parameter) {
    initial_.push_back(initial);
    return results_.emplace_back(parameters_.emplace_back(parameter));
  }
  Value* Carry(Value* initial) { return Carry(initial, turn_.ParameterLike(initial)); }
  void Update(const Value* parameter, Value* next) { results_[IndexOf(parameter)] = next; }
  Value* After(const Value* parameter) const { return outputs_[IndexOf(parameter)]; }

  void Finish(Value* condition) {
    const WrittenFunction test = WriteFunction(turn_, "turns_remain", {parameters_, {condition}});
    const WrittenFunction body = WriteFunction(
        turn_, "turn_back", {.parameters = parameters_, .results = results_, .repeats = true});
    outputs_ = outer_.Emit(body.stateful ? "While" : "StatelessWhile", initial_,
                           {FunctionAttr("cond", test.reference),
                            FunctionAttr("body", body.reference), OutputShapes(parameters_)});
  }

 private:
  size_t IndexOf(const Value* parameter) const {
    return std::ranges::find(parameters_, parameter) - parameters_.begin();
  }

  Draft &outer_, &turn_;
  Values initial_, parameters_, results_, outputs_;
};

// Makes everything in the body that uses `value` use `other`.
void Substitute(Body& body, Value* value, Value* other) {
  for (DraftCall& call : body.draft.calls()) std::ranges::replace(call.inputs, value, other);
  std::ranges::replace(body.gradients, value, other);
}

}  // namespace

Values LoopGradients(Draft& draft, DraftCall& call, const Values& gradients,
                     std::vector<bool> wanted) {
  if (call.frame) ConvertFrame(draft, call);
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
  // What holds of a result in one turn need not hold of the value before the first.
  for (size_t next = 0; const Value* parameter : Chosen(body.parameters, handed))
    body.seeds[next++]->shape = parameter->shape;
  for (size_t i = 0; i < size; ++i) {
    Value* parameter = body.parameters[i];
    if (varies[i] && !handed[i]) body.gradients[i] = nullptr;
    if (handed[i] && !body.gradients[i])
      body.gradients[i] = body.draft.Zeros(parameter, parameter->dtype);
  }

  Draft& b = body.draft;
  LoopWriter loop(draft, b);
  Values stacked;
  for (Value* value : body.Saved(false)) {
    const size_t i = std::ranges::find(body.parameters, value) - body.parameters.begin();
    if (i < size && !varies[i]) {
      loop.Carry(call.inputs[i], value);
    } else {
      stacked.push_back(value);
    }
  }
  const Values record = RecordTurns(draft, call, body, stacked);
  Value* count = loop.Carry(record[0], b.Parameter(DType::kInt32, Shape()));
  loop.Update(count, b("Sub", {count, b.Int32(1)}));
  for (size_t i = 0; i < stacked.size(); ++i) {
    Value* list = loop.Carry(record[i + 1]);
    const Values popped = b.Emit("TensorListPopBack", {list, ElementShape(b, stacked[i])},
                                 {{"element_dtype", stacked[i]->dtype}});
    loop.Update(list, popped[0]);
    Substitute(body, stacked[i], popped[1]);
  }
  Values carried(size);
  for (size_t i = 0, next_seed = 0; i < size; ++i) {
    Value* term = body.gradients[i];
    if (term == nullptr) continue;
    Value* like = varies[i] ? call.outputs[i] : call.inputs[i];
    Value* initial = gradients[i] ? gradients[i] : draft.Zeros(like, term->dtype);
    carried[i] = varies[i] ? loop.Carry(initial, body.seeds[next_seed++]) : loop.Carry(initial);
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
