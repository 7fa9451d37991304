// Making nodes one at a time. Each builder keeps its first fault for Finalize() to report.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "runnel/graph.h"

namespace runnel {

// Makes a NodeDef, with the attributes that follow from its inputs, and the defaults.
class NodeDefBuilder {
 public:
  struct NodeOut {
    std::string node;
    int index = 0;
    DataType data_type = DT_INVALID;
  };

  // `op` may also name a function of `library`.
  NodeDefBuilder(std::string_view name, std::string_view op, const Graph* library = nullptr);

  // One call for each of the op's inputs, in order: a tensor, or a list of them.
  NodeDefBuilder& Input(std::string_view node, int index, DataType dtype);
  NodeDefBuilder& Input(const NodeOut& source) {
    return Input(source.node, source.index, source.data_type);
  }
  NodeDefBuilder& Input(const std::vector<NodeOut>& sources);
  NodeDefBuilder& ControlInput(std::string_view node);
  NodeDefBuilder& Device(std::string_view device);

  // Giving one attribute two different values is a fault.
  template <class T>
  NodeDefBuilder& Attr(std::string_view name, const T& value) {
    AttrValue converted;
    SetAttrValue(value, &converted);
    return Attr(name, std::move(converted));
  }
  template <class T>
  NodeDefBuilder& Attr(std::string_view name, std::initializer_list<T> values) {
    return Attr<std::initializer_list<T>>(name, values);
  }
  NodeDefBuilder& Attr(std::string_view name, AttrValue&& value);

  void UpdateStatus(const Status& status) { status_.Update(status); }
  // With `consume`, the builder is left empty.
  Status Finalize(NodeDef* def, bool consume = false);

  const std::string& node_name() const { return def_.name; }

 private:
  friend class NodeBuilder;

  void AddTensor(std::string_view node, int index, DataType dtype);
  void Complete(NodeDef& def) const;

  NodeDef def_;
  const Graph* library_;
  std::vector<DataType> dtypes_;
  std::vector<int> lengths_;  // For each call of Input(); -1 for a single tensor.
  std::vector<std::string> controls_;
  Status status_;
};

// Adds a node to a graph, if it can work on inputs of the shapes that are known.
class NodeBuilder {
 public:
  NodeBuilder(std::string_view name, std::string_view op) : def_(name, op) {}

  NodeBuilder& Input(const Node* node, int index = 0) { return Input(Port{node, index}); }
  NodeBuilder& Input(const Port& source);
  NodeBuilder& Input(std::span<const Port> sources);
  NodeBuilder& ControlInput(const Node* node);
  NodeBuilder& ColocateWith(const Node* node);
  NodeBuilder& Device(std::string_view device) {
    def_.Device(device);
    return *this;
  }
  template <class T>
  NodeBuilder& Attr(std::string_view name, T&& value) {
    def_.Attr(name, std::forward<T>(value));
    return *this;
  }
  template <class T>
  NodeBuilder& Attr(std::string_view name, std::initializer_list<T> values) {
    def_.Attr(name, values);
    return *this;
  }

  void UpdateStatus(const Status& status) { def_.UpdateStatus(status); }
  // Call it once. `node` may be null.
  Status Finalize(Graph* graph, const Node** node);

 private:
  bool Note(const Port& source);

  NodeDefBuilder def_;
  std::vector<Port> sources_;
  std::vector<std::string> colocations_;
};

// Builds a GraphDef from calls such as ops::BinaryOp("Add", a, b, builder.opts().WithName("sum")).
class GraphDefBuilder {
 public:
  class Options {
   public:
    Options(Graph* graph, Status* status) : graph_(graph), status_(status) {}

    Options WithName(std::string_view name) const;
    Options WithDevice(std::string_view device) const;
    Options WithControlInput(const Node* node) const;
    Options WithControlInputs(const std::vector<const Node*>& nodes) const;
    template <class T>
    Options WithAttr(std::string_view name, const T& value) const {
      Options changed = *this;
      SetAttrValue(value, &changed.attrs_.emplace_back(NamedAttr(name, AttrValue())).value);
      return changed;
    }
    template <class T>
    Options WithAttr(std::string_view name, std::initializer_list<T> values) const {
      return WithAttr<std::initializer_list<T>>(name, values);
    }

    bool HaveError() const { return !status_->ok(); }
    std::string GetNameForOp(std::string_view op) const;
    // Applies these options. Null on a fault, which the GraphDefBuilder then reports.
    const Node* FinalizeBuilder(NodeBuilder* builder) const;

   private:
    Graph* graph_;
    Status* status_;
    std::string name_, device_;
    std::vector<const Node*> controls_;
    Map<AttrValue> attrs_;
  };

  const Options& opts() const { return options_; }
  Status ToGraphDef(GraphDef* def) const;

 private:
  Graph graph_;
  Status status_;
  Options options_{&graph_, &status_};
};

namespace ops {

// A node stands for its first output.
struct NodeOut : Port {
  NodeOut(const Node* node, int index = 0) : Port{node, index} {}
};

const Node* SourceOp(std::string_view op, const GraphDefBuilder::Options& options);
const Node* UnaryOp(std::string_view op, NodeOut input, const GraphDefBuilder::Options& options);
const Node* BinaryOp(std::string_view op, NodeOut a, NodeOut b,
                     const GraphDefBuilder::Options& options);

}  // namespace ops
}  // namespace runnel
