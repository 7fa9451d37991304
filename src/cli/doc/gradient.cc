#include "cli/doc/gradient.h"

#include "cli/doc/text.h"
#include "gradients/backpropagate.h"
#include "graph/attrs.h"
#include "graph/signature.h"

namespace runnel::doc {
namespace {

// Of the dtypes that the attribute allows, one that carries gradients if there is any.
DType MostDifferentiable(const OpDef::Attr& attr) {
  if (!attr.allowed_values) return DType::kFloat;
  const std::vector<DType>& allowed = ListOf(*attr.allowed_values).type;
  for (const DType dtype : {DType::kFloat, DType::kComplex64}) {
    if (std::ranges::count(allowed, dtype) > 0) return dtype;
  }
  return allowed.at(0);
}

AttrValue MadeUp(const OpDef& op, const OpDef::Attr& attr, std::string_view kind) {
  AttrValue value;
  if (kind == "type") value.type = MostDifferentiable(attr);
  if (kind == "int") value.i = kind == attr.type ? std::max<int64_t>(attr.minimum, 1) : 1;
  if (kind == "float") value.f = 1;
  if (kind == "bool") value.b = true;
  if (kind == "shape") SetAttrValue(Shape{1}, &value);
  if (kind == "tensor") SetAttrValue(Tensor(0.F), &value);
  if (kind == "func") Present(value.func);
  // Of the free strings, gradients read only an equation and the kinds of row partitions.
  if (kind == "string" && attr.allowed_values) value.s = ListOf(*attr.allowed_values).s.at(0);
  if (kind == "string" && !value.s) value.s = kind == attr.type ? "ab->ba" : "ROW_SPLITS";
  if (kind.starts_with("list(")) {
    // A list of ints is a window or strides, with an entry for each axis.
    const int64_t length = kind == "list(int)" ? 4 : 1;
    for (int64_t i = 0; i < std::max(attr.minimum, length); ++i)
      AppendToList(MadeUp(op, attr, ElementKind(kind)), &value);
  }
  return value;
}

// One call of an op, on inputs of unknown shape.
class LoneCall {
 public:
  explicit LoneCall(const OpDef& op) {
    Map<AttrValue> map;
    for (const OpDef::Attr& attr : op.attr) {
      if (attr.type == "type" || !attr.default_value)
        SetAttr(map, attr.name, MadeUp(op, attr, attr.type));
    }
    const Attrs attrs = Attrs::Owning(std::move(map));
    std::vector<DType> dtypes;
    for (const OpDef::Arg& arg : op.input_arg) {
      AppendDTypes(op, arg, attrs, dtypes);
      names_.resize(dtypes.size(), arg.name);
    }
    Values inputs;
    for (const DType dtype : dtypes) xs_.push_back(inputs.emplace_back(draft_.Parameter(dtype)));
    ys_ = draft_.Emit(op.name, inputs, attrs);
    for (Values* values : {&xs_, &ys_}) {
      std::ranges::replace_if(
          *values, [](Value* v) { return !IsDifferentiable(v->dtype); }, nullptr);
    }
  }

  bool CarriesGradients() const {
    const auto any = [](const Values& values) {
      return std::ranges::any_of(values, std::identity());
    };
    return any(xs_) && any(ys_);
  }

  // The inputs that get a gradient. Throws NOT_FOUND if the op has none.
  std::vector<std::string> Differentiate() {
    Values weights;
    for (const Value* y : ys_) weights.push_back(y ? draft_.ParameterLike(y) : nullptr);
    const Values gradients = Backpropagate(draft_, ys_, weights, xs_);
    std::vector<std::string> names;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i] && std::ranges::count(names, names_[i]) == 0) names.push_back(names_[i]);
    }
    return names;
  }

  // The ops that the call is rewritten as.
  std::vector<std::string> Lower() {
    const Call& call = draft_.calls().front();
    const size_t first = draft_.calls().size();
    call.op->lower(draft_, call);
    std::vector<std::string> ops;
    for (size_t i = first; i < draft_.calls().size(); ++i) {
      const std::string& name = draft_.calls()[i].op->def.name;
      if (name != "Const" && std::ranges::count(ops, name) == 0) ops.push_back(name);
    }
    return ops;
  }

 private:
  FunctionLibrary library_;
  NodeSet nodes_;
  Differentiation shared_ = {library_, "gradients"};
  Draft draft_{shared_, nodes_};
  Values xs_, ys_;                  // Null where the dtype carries no gradient.
  std::vector<std::string> names_;  // For each x.
};

}  // namespace

GradientFacts GradientOf(const OpType& op) {
  switch (op.role) {
    case Role::kCall:
    case Role::kIf:
    case Role::kCase:
    case Role::kWhile:
      return {true, "Yes, through the functions that it calls."};
    case Role::kEnter:
    case Role::kExit:
    case Role::kNextIteration:
      return {true, "Yes, as part of a whole loop."};
    default:
      break;
  }
  LoneCall call(op.def);
  if (op.def.input_arg.empty()) return {false, "None: it has no inputs."};
  GradientFacts stops = {false, "None: it is not differentiable, so gradients stop here."};
  if (!call.CarriesGradients()) return stops;
  std::vector<std::string> inputs;
  try {
    inputs = call.Differentiate();
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) throw;
    return {false, "None: asking for a gradient through it fails with `NOT_FOUND`."};
  }
  if (inputs.empty()) return stops;
  std::string sentence = "Yes, for " + Enumerated(AsCode(inputs), "and");
  if (op.gradient == nullptr && op.lower != nullptr) {
    constexpr size_t kMostNamed = 4;
    const std::vector<std::string> ops = call.Lower();
    if (ops.size() > kMostNamed) {
      sentence += ", through the ops that it is lowered to";
    } else if (!ops.empty()) {
      sentence += ", through its lowering to " + Enumerated(AsCode(ops), "and");
    }
  }
  return {true, sentence + '.'};
}

}  // namespace runnel::doc
