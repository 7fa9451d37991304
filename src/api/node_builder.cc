#include "runnel/node_builder.h"

#include "compile/shape_inference.h"
#include "format/codec.h"

namespace runnel {

NodeDefBuilder::NodeDefBuilder(std::string_view name, std::string_view op, const Graph* library)
    : def_{.name = std::string(name), .op = std::string(op)}, library_(library) {
  constexpr size_t kUsualInputs = 2;
  def_.input.reserve(kUsualInputs);
  dtypes_.reserve(kUsualInputs);
  lengths_.reserve(kUsualInputs);
}

void NodeDefBuilder::AddTensor(std::string_view node, int index, DataType dtype) {
  def_.input.push_back(InputName(node, index));
  dtypes_.push_back(dtype);
}

NodeDefBuilder& NodeDefBuilder::Input(std::string_view node, int index, DataType dtype) {
  AddTensor(node, index, dtype);
  lengths_.push_back(-1);
  return *this;
}

NodeDefBuilder& NodeDefBuilder::Input(const std::vector<NodeOut>& sources) {
  for (const NodeOut& source : sources) AddTensor(source.node, source.index, source.data_type);
  lengths_.push_back(static_cast<int>(sources.size()));
  return *this;
}

NodeDefBuilder& NodeDefBuilder::ControlInput(std::string_view node) {
  std::string input = fmt::format("^{}", node);
  if (std::ranges::count(controls_, input) == 0) controls_.push_back(std::move(input));
  return *this;
}

NodeDefBuilder& NodeDefBuilder::Device(std::string_view device) {
  def_.device = device;
  return *this;
}

NodeDefBuilder& NodeDefBuilder::Attr(std::string_view name, AttrValue&& value) {
  const AttrValue* old = Find(def_.attr, name);
  if (old == nullptr) {
    def_.attr.push_back({{}, std::string(name), std::move(value)});
  } else if (Encode(*old) != Encode(value)) {
    UpdateStatus({Code::kInvalidArgument,
                  fmt::format("the attribute '{}' is given two different values", name)});
  }
  return *this;
}

// Leaves the defaults, and the checks of attributes and types, to the caller.
void NodeDefBuilder::Complete(NodeDef& def) const {
  ThrowIfError(status_);
  const OpDef& signature = SignatureNamed(def.op, library_);
  Require(lengths_.size() == signature.input_arg.size(), "expected {} inputs, got {}",
          signature.input_arg.size(), lengths_.size());

  for (size_t i = 0; const OpDef::Arg& arg : signature.input_arg) {
    const bool list = !arg.number_attr.empty() || !arg.type_list_attr.empty();
    Require(list == (lengths_[i++] >= 0), "expected the input '{}' to be {}", arg.name,
            list ? "a list" : "one tensor, not a list");
  }
  InferAttrs(signature, dtypes_, lengths_, def.attr);
  def.input.insert(def.input.end(), controls_.begin(), controls_.end());
}

Status NodeDefBuilder::Finalize(NodeDef* def, bool consume) {
  return Catching([&] {
    Node node = {consume ? std::move(def_) : def_};
    Naming(node.def, [&] {
      Complete(node.def);
      node.signature = &SignatureNamed(node.def.op, library_);
      AddDefaults(*node.signature, node.def.attr);
      CheckAttrs(*node.signature, node.attrs());
      node.CheckInputTypes(dtypes_);
    });
    Required(def, "def") = std::move(node.def);
  });
}

bool NodeBuilder::Note(const Port& source) {
  if (source.node == nullptr) UpdateStatus({Code::kInvalidArgument, "an input is null"});
  if (source.node) sources_.push_back(source);
  return source.node != nullptr;
}

NodeBuilder& NodeBuilder::Input(const Port& source) {
  if (Note(source)) def_.Input(source.node->name(), source.index, source.dtype());
  return *this;
}

NodeBuilder& NodeBuilder::Input(std::span<const Port> sources) {
  for (const Port& source : sources) {
    if (Note(source)) def_.AddTensor(source.node->name(), source.index, source.dtype());
  }
  def_.lengths_.push_back(static_cast<int>(sources.size()));
  return *this;
}

NodeBuilder& NodeBuilder::ControlInput(const Node* node) {
  if (Note({node, Port::kControl})) def_.ControlInput(node->name());
  return *this;
}

NodeBuilder& NodeBuilder::ColocateWith(const Node* node) {
  if (Note({node, Port::kControl}))
    colocations_.push_back(std::string(kColocatedWith) + node->name());
  return *this;
}

Status NodeBuilder::Finalize(Graph* graph, const Node** node) {
  if (node) *node = nullptr;
  return Catching([&] {
    def_.library_ = &Required(graph, "graph");
    NodeDef& def = def_.def_;
    if (!colocations_.empty()) {
      if (const AttrValue* given = Find(def.attr, "_class"))
        std::ranges::copy(ListOf(*given).s, std::back_inserter(colocations_));
      AttrValue groups;
      SetAttrValue(std::set(colocations_.begin(), colocations_.end()), &groups);
      SetAttr(def.attr, "_class", std::move(groups));
    }
    // As in TensorFlow, an unknown op or output is an invalid argument here.
    const Status completed = Catching([&] {
      Naming(def, [&] {
        for (const Port& source : sources_)
          source.index == Port::kControl ? graph->Check(source.node) : graph->Check(source);
        def_.Complete(def);
      });
    });
    Require(completed.ok(), "{}", completed.message());
    ShapeInference& inference = ShapeInference::Of(*graph);
    const Node& added =
        graph->Add(std::move(def), [&](const Node& fresh) { inference.Check(fresh); });
    if (node) *node = &added;
  });
}

}  // namespace runnel
