#include "graph/make_function.h"

#include <farmhash.h>

#include <set>

#include "format/codec.h"
#include "graph/graph.h"

namespace runnel {
namespace {

// Arguments, results and nodes share one set of names.
class Names {
 public:
  void Reserve(const std::string& name) {
    Require(used_.insert(name).second, "two results are named '{}'", name);
  }

  std::string ForNode(const std::string& name) {
    std::string unique = name;
    for (int& suffix = suffixes_[name]; !used_.insert(unique).second; ++suffix)
      unique = fmt::format("{}_{}", name, suffix);
    return unique;
  }

  // An argument's name is in lower case, and starts with a letter.
  std::string ForArgument(const std::string& node) {
    std::string name;
    for (const unsigned char c : node) {
      if (std::isalpha(c) || !name.empty())
        name += static_cast<char>(std::isalnum(c) ? std::tolower(c) : '_');
    }
    return ForNode(name.empty() ? "unknown" : name);
  }

 private:
  std::set<std::string> used_;
  std::map<std::string, int> suffixes_;
};

std::vector<const Node*> BodyOf(const Graph& graph, const FunctionSpec& spec) {
  if (spec.body) return *spec.body;
  std::set<const Node*> arguments;
  for (const Port& port : spec.arguments) {
    Require(port.node->num_outputs() == 1,
            "the argument '{}' is one of several outputs, so the body must be listed", port.name());
    arguments.insert(port.node);
  }
  std::vector<const Node*> body;
  for (int id = 0; id < graph.num_nodes(); ++id) {
    if (const Node* node = graph.FindNodeId(id); !arguments.contains(node)) body.push_back(node);
  }
  return body;
}

class FunctionMaker {
 public:
  explicit FunctionMaker(const FunctionSpec& spec) : spec_(spec) {
    def_.signature.name = spec.name;
    def_.signature.description = spec.description;
  }

  FunctionDef Make(const std::vector<const Node*>& body) && {
    Declare();
    for (const Node* node : body) Name(*node);
    for (const Node* node : body) Copy(*node);
    for (size_t i = 0; i < spec_.results.size(); ++i)
      def_.ret.push_back({{}, def_.signature.output_arg[i].name, TensorName(spec_.results[i])});
    for (size_t i = 0; const Node* node : spec_.effects) {
      const std::string& name = spec_.effect_names.empty() ? node->name() : spec_.effect_names[i++];
      Require(Find(def_.control_ret, name) == nullptr, "two control outputs are named '{}'", name);
      def_.signature.control_output.push_back(name);
      def_.control_ret.push_back({{}, name, NodeName(node)});
    }
    if (spec_.append_hash)
      def_.signature.name += fmt::format("_{:016x}", util::Fingerprint64(Encode(def_)));
    return std::move(def_);
  }

 private:
  void Declare() {
    for (const std::string& name : spec_.result_names) names_.Reserve(name);
    for (size_t i = 0; const Port& port : spec_.results) {
      Require(!IsRef(port.dtype()), "the result '{}' cannot be a reference", port.name());
      def_.signature.output_arg.push_back({.name = spec_.result_names.empty()
                                                       ? names_.ForArgument(port.node->name())
                                                       : spec_.result_names[i++],
                                           .type = port.dtype()});
    }
    for (const Port& port : spec_.arguments) {
      Require(!IsRef(port.dtype()), "the argument '{}' cannot be a reference", port.name());
      const std::string name = names_.ForArgument(port.node->name());
      Require(tensors_.try_emplace(port, name).second, "'{}' is an argument twice", port.name());
      tensors_.try_emplace({port.node, Port::kControl}, name);
      def_.signature.input_arg.push_back({.name = name, .type = port.dtype()});
    }
  }

  // In a body, an output is "node:argument:index".
  void Name(const Node& node) {
    if (node.signature == nullptr) FailUnknownOp(node.def.op);
    const std::string name = tensors_[{&node, Port::kControl}] = names_.ForNode(node.name());
    const OpDef& signature = *node.signature;
    for (int output = 0; const OpDef::Arg& arg : signature.output_arg) {
      const int length = ArgLength(signature, signature.output_arg, arg.name, node.attrs());
      for (int i = 0; i < length; ++i)
        tensors_.try_emplace({&node, output++}, fmt::format("{}:{}:{}", name, arg.name, i));
    }
  }

  void Copy(const Node& node) {
    NodeDef& copy = def_.node_def.emplace_back(node.def);
    copy.name = NodeName(&node);
    copy.input.clear();
    for (const Port& input : node.inputs) copy.input.push_back(TensorName(input));
    for (const Node* control : node.controls) copy.input.push_back('^' + NodeName(control));
    def_.signature.is_stateful |= node.signature->is_stateful;
    for (const auto& entry : copy.attr) {
      const Box<std::string>& placeholder = entry.value.placeholder;
      std::vector<OpDef::Attr>& own = def_.signature.attr;
      if (!placeholder || std::ranges::count(own, *placeholder, &OpDef::Attr::name) > 0) continue;
      const auto declared = std::ranges::find(node.signature->attr, entry.key, &OpDef::Attr::name);
      Require(declared != node.signature->attr.end(), "'{}' has no attribute '{}'", node.def.op,
              entry.key);
      own.push_back({.name = *placeholder, .type = declared->type});
    }
  }

  const std::string& TensorName(const Port& port) const {
    const auto found = tensors_.find(port);
    Require(found != tensors_.end(), "'{}' is needed, but is neither an argument nor in the body",
            port.node->name());
    return found->second;
  }
  const std::string& NodeName(const Node* node) const { return TensorName({node, Port::kControl}); }

  const FunctionSpec& spec_;
  FunctionDef def_;
  Names names_;
  std::map<Port, std::string> tensors_;
};

}  // namespace

FunctionDef MakeFunction(const Graph& graph, const FunctionSpec& spec) {
  for (const auto* ports : {&spec.arguments, &spec.results}) {
    for (const Port& port : *ports) graph.Check(port);
  }
  const std::vector<const Node*> body = BodyOf(graph, spec);
  for (const auto* nodes : {&body, &spec.effects}) {
    for (const Node* node : *nodes) graph.Check(node);
  }
  return FunctionMaker(spec).Make(body);
}

}  // namespace runnel
