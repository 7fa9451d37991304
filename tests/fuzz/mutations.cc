#include "mutations.h"

#include <cstring>

#include "format/codec.h"
#include "graph/graph.h"
#include "random_parts.h"
#include "targets.h"

namespace runnel::fuzz {
namespace {

class Mutator {
 public:
  Mutator(GraphDef& def, unsigned seed) : def_(def), random_(seed) {}

  void Mutate() {
    const int64_t choice = def_.node.empty() ? 0 : random_.Below(20);
    if (choice == 0) def_ = {};
    if (choice < 3) return AddOp();
    if (choice < 5) return ReplaceDim();
    if (choice < 6) return ReplaceDType();
    NodeDef& node = random_.Among(def_.node);
    ValueOf(node) ? ChangeConst(node) : ChangeAttr(node);
  }

 private:
  std::string Add(NodeDef node) {
    node.name = fmt::format("added{}", def_.node.size());
    return def_.node.emplace_back(std::move(node)).name;
  }

  // Inputs often have to agree in shape.
  std::string AddInput(DType dtype, const Shape& usual, std::vector<std::string>& controls) {
    const bool handle = IsHandle(dtype);
    const DType plain = handle ? random_.AnyDType() : RemoveRef(dtype);
    const Shape shape = random_.OneIn(2) ? usual : random_.OneIn(2) ? Shape() : random_.AnyShape();
    std::string value =
        Add(ConstNode("", random_.AnyTensor(plain, shape), static_cast<int>(random_.Below(3))));
    if (dtype == DType::kVariant) {
      return Add(
          {.op = "TensorListFromTensor",
           .input = {value, Add(ConstNode("", Tensor(-1), kFolded))},
           .attr = {NamedAttr("element_dtype", plain), NamedAttr("shape_type", DType::kInt32)}});
    }
    if (!handle && !IsRef(dtype)) return value;
    std::string variable = Add({.op = handle ? "VarHandleOp" : "VariableV2",
                                .attr = {NamedAttr("dtype", plain), NamedAttr("shape", shape)}});
    controls.push_back("^" + Add({.op = handle ? "AssignVariableOp" : "Assign",
                                  .input = {variable, value},
                                  .attr = {NamedAttr(handle ? "dtype" : "T", plain)}}));
    return variable;
  }

  void AddOp() {
    static const std::vector<std::string_view> names = OpNames();
    const OpDef& op = FindOp(random_.Among(names))->def;
    NodeDef node = {.op = op.name};
    for (const OpDef::Attr& attr : op.attr) {
      if (attr.default_value && random_.OneIn(2)) continue;
      AttrValue value = random_.Attr(attr);
      if (value.func && !def_.library.function.empty())
        value.func->name = random_.Among(def_.library.function).signature.name;
      SetAttr(node.attr, attr.name, std::move(value));
    }
    std::vector<DType> dtypes;
    for (const OpDef::Arg& arg : op.input_arg) AppendDTypes(op, arg, node, dtypes);
    Require(dtypes.size() < 100, "too many inputs");
    Graph graph;
    graph.Import(def_);
    const Shape usual = random_.AnyShape();
    std::vector<std::string> controls;
    for (const DType dtype : dtypes) {
      std::vector<std::string> there;
      for (int id = 0; id < graph.num_nodes(); ++id) {
        for (int i = 0; i < graph.nodes()[id].num_outputs(); ++i) {
          const Port port = {&graph.nodes()[id], i};
          if (port.dtype() == dtype) there.push_back(port.name());
        }
      }
      node.input.push_back(there.empty() || random_.OneIn(4) ? AddInput(dtype, usual, controls)
                                                             : random_.Among(there));
    }
    node.input.insert(node.input.end(), controls.begin(), controls.end());
    Add(std::move(node));
  }

  static void SetValue(NodeDef& node, const Tensor& value) {
    AttrValue stored;
    SetAttrValue(value, &stored);
    SetAttr(node.attr, "value", std::move(stored));
  }

  // The old elements, over and over.
  Tensor Resized(const Tensor& old, const Shape& shape) {
    Require(shape.known() && shape.count() < 20'000, "too many elements");
    if (old.count() == 0) return random_.AnyTensor(old.dtype(), shape);
    const TensorVector copies(CeilDiv(shape.count(), old.count()) + 1, old.View({old.count()}));
    Tensor joined;
    ThrowIfError(tensor::Concat(copies, &joined));
    return joined.View(shape);
  }

  void ReplaceDim() {
    const int64_t from = 1 + random_.Below(8), to = random_.Dim();
    for (NodeDef& node : def_.node) {
      if (ValueOf(node) == nullptr) continue;
      const Tensor old = ToTensor(*ValueOf(node));
      Ints dims = old.shape().ToInts();
      std::ranges::replace(dims, from, to);
      SetValue(node, Resized(old, dims));
    }
  }

  void ReplaceDType() {
    const DType from = random_.AnyDType(), to = random_.AnyDType();
    for (NodeDef& node : def_.node) {
      if (const TensorProto* value = ValueOf(node); value && value->dtype == from)
        SetValue(node, random_.AnyTensor(to, ToTensor(*value).shape()));
      for (auto& entry : node.attr) {
        if (entry.value.type == from) entry.value.type = to;
        if (entry.value.list) std::ranges::replace(entry.value.list->type, from, to);
      }
    }
  }

  void ChangeConst(NodeDef& node) {
    if (random_.OneIn(8)) return SetAttr(node.attr, kPassing, {.i = random_.Below(3)});
    const Tensor value = ToTensor(*ValueOf(node)).Copy();
    if (value.count() == 0 || random_.OneIn(3)) {
      Ints dims = value.shape().ToInts();
      if (!dims.empty() && !random_.OneIn(4)) {
        random_.Among(dims) = random_.Dim();
      } else {
        dims.resize(random_.Below(dims.size() + 2), 1);
      }
      return SetValue(node, Resized(value, dims));
    }
    const int64_t index = random_.Below(value.count());
    if (value.dtype() == DType::kString && !random_.OneIn(4)) {
      TString& element = value.data<TString>()[index];
      std::string bytes = std::string(element.view()) + "more";
      bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), element.view().size(),
                                    bytes.size()));
      element = bytes;
    } else {
      random_.SetElement(value, index);
    }
    SetValue(node, value);
  }

  void ChangeAttr(NodeDef& node) {
    const OpType* op = FindOp(node.op);
    if (op == nullptr || op->def.attr.empty()) return;
    const OpDef::Attr& attr = random_.Among(op->def.attr);
    if (attr.type == "type" && !random_.OneIn(8)) return Mutate();
    const AttrValue* old = Find(node.attr, attr.name);
    if (old && old->list && !old->list->i.empty() && !random_.OneIn(4)) {
      random_.Among(old->list->i) = random_.Int();
    } else {
      SetAttr(node.attr, attr.name, random_.Attr(attr));
    }
  }

  GraphDef& def_;
  RandomParts random_;
};

}  // namespace

NodeDef ConstNode(std::string name, const Tensor& value, int passing) {
  NodeDef node = {.name = std::move(name),
                  .op = "Const",
                  .attr = {NamedAttr("dtype", value.dtype()), NamedAttr(kPassing, passing)}};
  AddNodeAttr("value", value, &node);
  return node;
}

const TensorProto* ValueOf(const NodeDef& node) {
  const AttrValue* value = node.op == "Const" ? Find(node.attr, "value") : nullptr;
  return value ? value->tensor.get() : nullptr;
}

std::string MutateGraph(std::string_view input, unsigned seed) {
  auto def = Decode<GraphDef>(input, Code::kDataLoss, "the input");
  Mutator(def, seed).Mutate();
  return Encode(def);
}

}  // namespace runnel::fuzz
