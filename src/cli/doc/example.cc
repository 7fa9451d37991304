#include "cli/doc/example.h"

#include <cstdlib>
#include <filesystem>
#include <map>

#include "api/op_spelling.h"
#include "cli/doc/expression.h"
#include "core/file.h"
#include "core/tensor.h"
#include "graph/attrs.h"
#include "graph/make_function.h"
#include "graph/op.h"
#include "graph/signature.h"
#include "runnel/node_builder.h"

namespace runnel::doc {
namespace {

// Made when it is first needed.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  std::string Path(const std::string& name) {
    if (path_.empty()) {
      std::string path = std::filesystem::temp_directory_path() / "runnel-XXXXXX";
      if (mkdtemp(path.data()) == nullptr)
        Fail(CodeOfErrno(errno), "cannot make the folder '{}' for the example's files", path);
      path_ = path;
    }
    return path_ + '/' + name;
  }

 private:
  std::string path_;
};

bool IsText(const Expression& e) { return e.kind == Expression::kString || e.text == "temporary"; }

bool IsLiteral(const Expression& e) {
  if (e.kind == Expression::kCall) return IsText(e) || DTypeNamed(e.text) != DType::kInvalid;
  return e.kind != Expression::kWord || !std::isalpha(e.text[0]) || e.text == "True" ||
         e.text == "False";
}

DType NaturalType(const Expression& scalar) {
  if (IsText(scalar)) return DType::kString;
  if (std::isalpha(scalar.text[0])) return DType::kBool;
  return scalar.text.find_first_of(".e") == std::string::npos ? DType::kInt32 : DType::kFloat;
}

double Number(const Expression& e) {
  if (e.text == "None") return kUnknownDim;
  return std::isalpha(e.text[0]) ? e.text == "True" : std::stod(e.text);
}

void Flatten(const Expression& e, std::vector<const Expression*>& scalars) {
  if (e.kind != Expression::kList) scalars.push_back(&e);
  for (const Expression& item : e.items) {
    if (e.kind == Expression::kList) Flatten(item, scalars);
  }
}

// The graph of an example, or of one of its functions.
class Program {
 public:
  explicit Program(TemporaryFolder& folder) : folder_(folder) {}

  NamedTensorList Run(const std::vector<Statement>& statements) {
    const Node* last = nullptr;
    for (const Statement& statement : statements) last = Add(statement);
    const Node& node = Required(last, "the example's last statement");
    std::vector<std::string> names = statements.back().names;
    if (names.empty()) names = OutputNames(node);
    Session::Names fetches;
    for (int i = 0; i < std::ssize(names); ++i) {
      if (names[i] != "_") fetches.push_back(Port{&node, i}.name());
    }
    std::erase(names, "_");

    SessionOptions options;
    options.config.intra_op_parallelism_threads = 1;
    std::vector<Tensor> values;
    ThrowIfError(Session(options, graph_).Run(feeds_, fetches, {node.name()}, &values));
    NamedTensorList results;
    for (size_t i = 0; i < names.size(); ++i) results.emplace_back(names[i], values[i]);
    return results;
  }

 private:
  static std::vector<std::string> OutputNames(const Node& node) {
    const OpDef& def = *node.signature;
    std::vector<std::string> names;
    for (const OpDef::Arg& arg : def.output_arg) {
      for (int i = 0; i < ArgLength(def, def.output_arg, arg.name, node.attrs()); ++i)
        names.push_back(IsList(arg) ? fmt::format("{}[{}]", arg.name, i) : arg.name);
    }
    return names;
  }

  // Null if the statement calls no op.
  const Node* Add(const Statement& statement) {
    const Expression& value = statement.value;
    if (!statement.function.empty()) {
      graph_->AddFunctions({.function = {ToLazy(Program(folder_).Define(statement))}});
      return nullptr;
    }
    if (value.text == "feed") {
      feeds_.emplace_back(Input(value.items.at(0)).name(), Literal(value.items.at(1)));
      return nullptr;
    }
    const Node* node = Call(value);
    if (statement.names.empty()) effects_.push_back(node);
    for (int i = 0; const std::string& name : statement.names) {
      const Port port = ports_[name] = {node, i++};
      if (const auto merge = open_loops_.extract(name))
        graph_->Edit(merge.mapped(), [&](NodeDef& def) { def.input[1] = port.name(); });
    }
    return node;
  }

  FunctionDef Define(const Statement& statement) {
    FunctionSpec spec = {.name = statement.function};
    for (size_t i = 0; i < statement.names.size(); ++i) {
      const DType dtype = DTypeNamed(statement.dtypes[i]);
      const Port argument = {Finish(Builder("Placeholder").Attr("dtype", dtype))};
      spec.arguments.push_back(ports_[statement.names[i]] = argument);
    }
    spec.results = {Input(statement.value)};
    return MakeFunction(*graph_, spec);
  }

  const Node* Call(const Expression& call) {
    const OpType* op = FindPublicOp(call.text);
    if (op == nullptr) FailUnknownOp(call.text);
    const auto given = [&](const std::string& keyword) {
      const auto found = std::ranges::find(call.items, keyword, &Expression::keyword);
      return found == call.items.end() ? nullptr : &*found;
    };
    NodeBuilder builder = Builder(call.text);
    std::string later;
    for (const OpDef::Arg& arg : op->def.input_arg) {
      const Expression& input = Required(given(arg.name), arg.name);
      std::vector<Port> ports;
      for (const Expression& item : IsList(arg) ? input.items : std::vector{input}) {
        const bool closes_loop = op->role == Role::kMerge && ports.size() == 1 &&
                                 item.kind == Expression::kWord && !ports_.contains(item.text);
        if (closes_loop) later = item.text;
        ports.push_back(closes_loop ? ports[0] : Input(item, arg.type));
      }
      IsList(arg) ? builder.Input(ports) : builder.Input(ports[0]);
    }
    for (const OpDef::Attr& attr : op->def.attr) {
      if (const Expression* value = given(attr.name))
        builder.Attr(attr.name, Attribute(*value, attr.type));
    }
    for (const Node* effect : effects_) builder.ControlInput(effect);
    const Node* node = Finish(builder);
    if (!later.empty()) open_loops_[later] = node;
    return node;
  }

  Port Input(const Expression& e, DType dtype = DType::kInvalid) {
    if (IsLiteral(e)) {
      const Tensor value = Literal(e, dtype);
      return {Finish(Builder("Const").Attr("value", value).Attr("dtype", value.dtype()))};
    }
    return e.kind == Expression::kCall ? Port{Call(e)} : ports_.at(e.text);
  }

  Tensor Literal(const Expression& e, DType dtype = DType::kInvalid) {
    if (e.kind == Expression::kCall && !IsText(e))
      return Literal(e.items.at(0), DTypeNamed(e.text));
    Shape shape;
    for (const Expression* row = &e; row->kind == Expression::kList; row = &row->items.at(0))
      shape.Append(std::ssize(row->items));
    std::vector<const Expression*> scalars;
    Flatten(e, scalars);
    Require(std::ssize(scalars) == shape.count(), "the rows of a literal differ in length");
    if (dtype == DType::kInvalid) dtype = NaturalType(*scalars[0]);
    Tensor tensor(dtype, shape);
    for (int64_t i = 0; const Expression* scalar : scalars) {
      const Tensor element =
          IsText(*scalar) ? Tensor::String(Text(*scalar)) : Tensor::Scalar(dtype, Number(*scalar));
      CopyElements(element, 0, tensor, i++, 1);
    }
    return tensor;
  }

  std::string Text(const Expression& e) {
    return e.kind == Expression::kCall ? folder_.Path(e.items.at(0).text) : e.text;
  }

  AttrValue Attribute(const Expression& e, std::string_view kind) {
    AttrValue value;
    if (kind == "string") value.s = Text(e);
    if (kind == "int") value.i = static_cast<int64_t>(Number(e));
    if (kind == "float") value.f = static_cast<float>(Number(e));
    if (kind == "bool") value.b = Number(e) != 0;
    if (kind == "type") value.type = DTypeNamed(e.text);
    if (kind == "func") Present(value.func).name = e.text;
    if (kind == "tensor") SetAttrValue(Literal(e), &value);
    if (kind == "shape") SetAttrValue(Shape(ListOf(Attribute(e, "list(int)")).i), &value);
    if (kind.starts_with("list(")) {
      Present(value.list);
      for (const Expression& item : e.items)
        AppendToList(Attribute(item, ElementKind(kind)), &value);
    }
    return value;
  }

  NodeBuilder Builder(const std::string& op) { return {fmt::format("{}_{}", op, nodes_++), op}; }

  const Node* Finish(NodeBuilder& builder) {
    const Node* node = nullptr;
    ThrowIfError(builder.Finalize(graph_.get(), &node));
    return node;
  }

  TemporaryFolder& folder_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  int nodes_ = 0;
  std::map<std::string, Port> ports_;
  std::map<std::string, const Node*> open_loops_;  // Each Merge, by the name that it waits for.
  std::vector<const Node*> effects_;
  NamedTensorList feeds_;
};

}  // namespace

NamedTensorList RunExample(std::string_view code) {
  TemporaryFolder folder;
  return Program(folder).Run(ParseStatements(code));
}

}  // namespace runnel::doc
