#include "graph/function_library.h"

#include <charconv>
#include <unordered_map>

#include "format/codec.h"

namespace runnel {
namespace {

// Replaces each "$name" by the caller's attribute, also among the attributes of nested calls.
void Substitute(Map<AttrValue>& attrs, const OpDef& signature, const Attrs& given) {
  for (auto& entry : attrs) {
    AttrValue& value = entry.value;
    if (value.placeholder) {
      value = given.Get(signature, *value.placeholder);
    } else if (value.func) {
      Substitute(value.func->attr, signature, given);
    } else if (value.list) {
      for (NameAttrList& func : value.list->func) Substitute(func.attr, signature, given);
    }
  }
}

// In a body, an input is "argument" or "node:output", either of which may be a list; ":index" picks
// one of its tensors. This rewrites them to a graph's "node:index".
class InputNames {
 public:
  void AddArgument(const std::string& name, std::vector<std::string> tensors) {
    lists_[name] = std::move(tensors);
  }

  void AddNode(const NodeDef& def, const OpDef& signature) {
    std::vector<DType> dtypes;
    for (const OpDef::Arg& arg : signature.output_arg) {
      std::vector<std::string>& list = lists_[fmt::format("{}:{}", def.name, arg.name)];
      const size_t first = dtypes.size();
      AppendDTypes(signature, arg, Attrs(def.attr), dtypes);
      for (size_t i = first; i < dtypes.size(); ++i)
        list.push_back(fmt::format("{}:{}", def.name, i));
    }
  }

  void Translate(const std::string& input, std::vector<std::string>& out) const {
    if (const auto whole = lists_.find(input); whole != lists_.end()) {
      out.insert(out.end(), whole->second.begin(), whole->second.end());
      return;
    }
    const size_t colon = input.rfind(':');
    const auto list = lists_.find(input.substr(0, colon));
    if (list == lists_.end()) {
      // A control input, or an output of an op that Runnel lacks.
      out.push_back(input.substr(0, input.find(':')));
      return;
    }
    size_t index = list->second.size();
    std::from_chars(input.data() + colon + 1, input.data() + input.size(), index);
    Require(index < list->second.size(), "there is no tensor '{}'", input);
    out.push_back(list->second[index]);
  }

 private:
  std::unordered_map<std::string, std::vector<std::string>> lists_;
};

Function Build(FunctionDef def, const Attrs& attrs, const FunctionLibrary& library) {
  const OpDef& signature = def.signature;
  InputNames names;
  std::vector<NodeDef> nodes;
  for (const OpDef::Arg& arg : signature.input_arg) {
    std::vector<DType> dtypes;
    AppendDTypes(signature, arg, attrs, dtypes);
    std::vector<std::string> tensors;
    for (const DType dtype : dtypes) {
      tensors.push_back(tensors.empty() ? arg.name
                                        : fmt::format("{}#{}", arg.name, tensors.size()));
      nodes.push_back({.name = tensors.back(),
                       .op = "Placeholder",
                       .attr = {NamedAttr("dtype", RemoveRef(dtype))}});
    }
    names.AddArgument(arg.name, std::move(tensors));
  }
  const auto argument_count = static_cast<int>(nodes.size());
  for (NodeDef& node : def.node_def) {
    Substitute(node.attr, signature, attrs);
    const OpType* op = FindOp(node.op);
    if (const OpDef* found = op ? &op->def : library.FindSignature(node.op))
      names.AddNode(node, *found);
  }
  for (NodeDef& node : def.node_def) {
    for (const std::string& input : std::exchange(node.input, {}))
      names.Translate(input, node.input);
    nodes.push_back(std::move(node));
  }

  Function function = {.name = signature.name};
  function.nodes.Add(std::move(nodes), library);
  for (int id = 0; id < function.nodes.size(); ++id) {
    const Node& node = function.nodes[id];
    if (id < argument_count) function.arguments.push_back(&node);
    if (node.op && node.op->Has(kStateful) && !node.op->Has(kReadOnly))
      function.effects.push_back(&node);
  }
  for (const auto& entry : def.control_ret) {
    function.effects.push_back(&function.nodes.Get(entry.value, Code::kInvalidArgument));
  }
  for (const OpDef::Arg& arg : signature.output_arg) {
    const std::string* source = Find(def.ret, arg.name);
    Require(source != nullptr, "nothing is returned for '{}'", arg.name);
    std::vector<std::string> tensors;
    names.Translate(*source, tensors);
    for (const std::string& tensor : tensors)
      function.results.push_back(function.nodes.GetPort(tensor, Code::kInvalidArgument));
  }
  return function;
}

}  // namespace

LazyFunctionDef ToLazy(const FunctionDef& def) {
  auto lazy = Decode<LazyFunctionDef>(Encode(def), Code::kInternal, "a function");
  // Nodes of several models get the folder of none.
  const Source no_folder = std::exchange(lazy.source, nullptr);
  for (const NodeDef& node : def.node_def) {
    if (node.source)
      lazy.source = lazy.source && *lazy.source != *node.source ? no_folder : node.source;
  }
  return lazy;
}

Function FunctionOfNode(NodeDef def, const FunctionLibrary& library) {
  const OpType* op = FindPublicOp(def.op);
  if (op == nullptr) FailUnknownOp(def.op);
  if (def.name.empty()) def.name = def.op;
  std::vector<DType> inputs;
  Naming(def, [&] {
    CheckAttrs(op->def, def);
    for (const OpDef::Arg& arg : op->def.input_arg) AppendDTypes(op->def, arg, def, inputs);
  });
  std::vector<NodeDef> nodes;
  def.input.clear();
  for (const DType dtype : inputs) {
    const std::string& name = def.input.emplace_back(fmt::format("input {}", nodes.size()));
    nodes.push_back({.name = name, .op = "Placeholder", .attr = {NamedAttr("dtype", dtype)}});
  }
  Function function = {.name = def.op};
  nodes.push_back(std::move(def));
  function.nodes.Add(std::move(nodes), library);
  const Node& node = function.nodes[function.nodes.size() - 1];

  for (int id = 0; id < node.id; ++id) function.arguments.push_back(&function.nodes[id]);
  for (int i = 0; i < node.num_outputs(); ++i) function.results.push_back({&node, i});
  function.effects = {&node};
  return function;
}

std::vector<std::string> FunctionLibrary::Add(FunctionDefLibrary library) {
  for (const GradientDef& def : library.gradient) {
    const std::string* old = FindGradient(def.function_name);
    Require(!old || *old == def.gradient_func, "the function '{}' already has another gradient",
            def.function_name);
  }
  std::vector<std::string> added;
  for (LazyFunctionDef& def : library.function) {
    const std::string name = def.signature.name;
    const auto existing = defs_.find(name);
    if (existing == defs_.end()) {
      defs_.emplace(name, std::move(def));
      added.push_back(name);
    } else if (existing->second.unknown_fields != def.unknown_fields) {
      Remove(added);
      Fail(Code::kInvalidArgument, "the graph already has a different function named '{}'", name);
    }
  }
  for (const GradientDef& def : library.gradient) gradients_[def.function_name] = def.gradient_func;
  return added;
}

void FunctionLibrary::Remove(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    defs_.erase(name);
    gradients_.erase(name);
  }
}

const std::string* FunctionLibrary::FindGradient(const std::string& name) const {
  const auto found = gradients_.find(name);
  return found == gradients_.end() ? nullptr : &found->second;
}

const OpDef* FunctionLibrary::FindSignature(const std::string& name) const {
  const auto found = defs_.find(name);
  return found == defs_.end() ? nullptr : &found->second.signature;
}

const Function& FunctionLibrary::Instantiate(const std::string& name,
                                             const Map<AttrValue>& attrs) const {
  const auto found = defs_.find(name);
  if (found == defs_.end()) Fail(Code::kNotFound, "the graph has no function named '{}'", name);
  const OpDef& signature = found->second.signature;
  std::string key = name;
  for (const OpDef::Attr& attr : signature.attr)
    key += '\0' + Encode(Attrs(attrs).Get(signature, attr.name));

  const std::lock_guard lock(mutex_);
  if (const auto instance = instances_.find(key); instance != instances_.end())
    return instance->second;
  try {
    return instances_.emplace(key, Build(FromLazy(found->second), Attrs(attrs), *this))
        .first->second;
  } catch (const Error& error) {
    Fail(error.code(), "in the function '{}': {}", name, error.what());
  }
}

FunctionDefLibrary FunctionLibrary::ToDef() const {
  FunctionDefLibrary library;
  for (const auto& [name, def] : defs_) library.function.push_back(def);
  for (const auto& [name, gradient] : gradients_) library.gradient.push_back({{}, name, gradient});
  return library;
}

}  // namespace runnel
