#include "gradients/custom.h"

#include <algorithm>

#include "format/wire.h"
#include "gradients/body.h"

namespace runnel {
namespace {

// A list of tensors beside the node, which follow the gradients as arguments. One that is not there
// has no name.
constexpr const char* kCaptures = "captures";
// A list of the node's inputs, for which the results are gradients.
constexpr const char* kTargets = "targets";

// One field of a message whose other fields do not matter here.
template <int kNumber, class T = std::string>
struct Only : Message {
  T value = {};

  static void Fields(auto& m, auto&& field) { field(kNumber, "value", m.value); }
};

template <int kNumber, class T = std::string>
T Field(std::string_view message) {
  return ParseWire<Only<kNumber, T>>(message, Code::kDataLoss, "the model's object graph").value;
}

using Strings = std::vector<std::string>;

// Where a function's saved structure of results has tensors rather than None.
Ints PositionsOfTensors(std::string_view structure) {
  constexpr int kList = 51, kTuple = 52, kNone = 1;
  const Strings items = Field<1, Strings>(Field<kList>(structure) + Field<kTuple>(structure));
  Ints positions;
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    if (!Field<kNone, std::optional<std::string>>(items[i])) positions.push_back(i);
  }
  return positions;
}

OpDef::Attr Declared(const char* name, const char* kind, const auto& value) {
  OpDef::Attr attr = {.name = name, .type = kind};
  SetAttrValue(value, &Present(attr.default_value));
  return attr;
}

Values CallFunction(Draft& draft, const NameAttrList& function, const Values& arguments) {
  std::vector<DType> dtypes;
  for (const Port& result : draft.shared().Instantiate(function).results)
    dtypes.push_back(result.dtype());
  return draft.Emit("StatefulPartitionedCall", arguments,
                    {FunctionAttr("f", function), {"Tout", dtypes}});
}

Values WithZeros(Draft& draft, const Call& call, Values gradients) {
  for (size_t i = 0; i < gradients.size(); ++i) {
    Value* output = call.outputs[i];
    if (!gradients[i])
      gradients[i] = output->dtype == DType::kResource ? output : draft("ZerosLike", {output});
  }
  return gradients;
}

Values CallBound(Draft& draft, const Call& call, const OpDef& function, Values arguments) {
  for (const std::string& capture : ListOf(Attrs().Get(function, kCaptures)).s) {
    if (capture.empty()) {
      Fail(Code::kUnimplemented,
           "its custom gradient uses a variable, or a tensor from outside its function");
    }
    arguments.push_back(draft.ValueNamed(capture));
  }
  const Values results = CallFunction(draft, {.name = function.name}, arguments);
  const Ints& targets = ListOf(Attrs().Get(function, kTargets)).i;
  Require(targets.size() == results.size(), "its custom gradient has {} results, not {}",
          results.size(), targets.size());
  Values gradients(call.inputs.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    Require(targets[i] >= 0 && targets[i] < call.arity(),
            "its custom gradient has too many results");
    gradients[targets[i]] = results[i];
  }
  return gradients;
}

}  // namespace

void BindCustomGradients(MetaGraphDef& meta) {
  constexpr int kRegisteredGradients = 3, kObjectGraph = 7, kCapturedTensor = 12, kResults = 4;
  std::vector<LazyFunctionDef>& functions = meta.graph_def.library.function;
  const Strings registered =
      Field<kRegisteredGradients, Strings>(meta.graph_def.library.unknown_fields);
  if (registered.empty()) return;
  const std::string object_graph = Field<kObjectGraph>(meta.unknown_fields);
  const Strings objects = Field<1, Strings>(object_graph);
  const auto concrete_functions = Field<2, Map<std::string>>(object_graph);
  const auto find = [&](const std::string& name) {
    return std::ranges::find(functions, name,
                             [](const LazyFunctionDef& f) -> auto& { return f.signature.name; });
  };
  for (const std::string& entry : registered) {
    const std::string name = Field<1>(entry), op_type = Field<2>(entry);
    const std::string* concrete = Find(concrete_functions, name);
    if (concrete == nullptr || find(name) == functions.end()) continue;
    Strings captures;
    for (const int64_t id : Field<2, Ints>(*concrete)) {
      const std::string tensor =
          id >= 0 && id < std::ssize(objects) ? Field<kCapturedTensor>(objects[id]) : "";
      const auto home = find(Field<2>(tensor));
      const bool beside =
          home != functions.end() && home->unknown_fields.find(op_type) != std::string::npos;
      captures.push_back(beside ? Field<1>(tensor) : "");
    }
    LazyFunctionDef bound = *find(name);
    bound.signature.name = op_type;
    bound.signature.attr = {
        Declared(kCaptures, "list(string)", captures),
        Declared(kTargets, "list(int)", PositionsOfTensors(Field<kResults>(*concrete)))};
    functions.push_back(std::move(bound));
  }
}

std::optional<Values> CustomGradients(Draft& draft, const Call& call, const Values& gradients) {
  const FunctionLibrary& library = draft.shared().library;
  if (const AttrValue* type = call.attrs.Find("_gradient_op_type"); type && type->s) {
    if (const OpDef* bound = library.FindSignature(*type->s))
      return CallBound(draft, call, *bound, WithZeros(draft, call, gradients));
  }
  if (call.op->role != Role::kCall) return std::nullopt;
  const NameAttrList& callee = *call.Attr("f").func;
  const std::string* named = library.FindGradient(callee.name);
  if (named == nullptr) return std::nullopt;
  Values results = CallFunction(draft, {.name = *named, .attr = callee.attr},
                                Joined(call.inputs, WithZeros(draft, call, gradients)));
  Require(results.size() == call.inputs.size(), "expected '{}' to return {} gradients, not {}",
          *named, call.arity(), results.size());
  return results;
}

}  // namespace runnel
