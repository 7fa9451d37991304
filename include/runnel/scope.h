// Building a graph from expressions: the classes that those of runnel/ops.h take and give.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "runnel/node_builder.h"

namespace runnel {

class Output;
using OutputList = std::vector<Output>;

// A node; or none, after a fault.
class Operation {
 public:
  Operation() = default;
  explicit Operation(const Node* node) : node_(node) {}

  const Node* node() const { return node_; }
  int num_inputs() const { return node_ ? node_->num_inputs() : 0; }
  int num_outputs() const { return node_ ? node_->num_outputs() : 0; }
  DataType output_type(int i) const { return node_ ? node_->output_type(i) : DT_INVALID; }
  Output input(int i) const;
  Output output(int i) const;
  // By the names in the op's signature.
  Output output_named(std::string_view name) const;
  OutputList outputs_named(std::string_view name) const;

  bool operator==(const Operation&) const = default;

 private:
  const Node* node_ = nullptr;
};

// One of a node's tensors.
class Output {
 public:
  Output() = default;
  explicit Output(const Node* node, int index = 0) : port_{node, index} {}
  Output(const Operation& op, int index) : Output(op.node(), index) {}
  explicit Output(const Port& port) : port_(port) {}

  Operation op() const { return Operation(port_.node); }
  const Node* node() const { return port_.node; }
  int index() const { return port_.index; }
  const Port& port() const { return port_; }
  DataType type() const { return port_.node ? port_.dtype() : DT_INVALID; }
  std::string name() const { return port_.node ? port_.name() : ""; }

  auto operator<=>(const Output&) const = default;

 private:
  Port port_;
};

// What an op takes: another's output, or a value, which becomes a constant.
class Input {
 public:
  // A tensor from a number, a string, or nested lists of them: {{1.f, 2.f}, {3.f, 4.f}}.
  struct Initializer {
    template <class T>
    static constexpr bool kIsElement =
        std::is_arithmetic_v<T> || std::convertible_to<T, std::string_view>;

    Initializer(const Tensor& value) : tensor(value) {}
    template <class T>
      requires kIsElement<T>
    Initializer(const T& value) : Initializer(value, TensorShape()) {}
    // Every element is `value`.
    template <class T>
      requires kIsElement<T>
    Initializer(const T& value, const TensorShape& shape)
        : Initializer(std::span<const T>(&value, 1), shape, true) {}
    template <class T>
      requires kIsElement<T>
    Initializer(std::initializer_list<T> values)
        : Initializer(values, TensorShape{std::ssize(values)}) {}
    template <class T>
      requires kIsElement<T>
    Initializer(std::initializer_list<T> values, const TensorShape& shape)
        : Initializer(std::span<const T>(values), shape, false) {}
    Initializer(std::initializer_list<Initializer> rows);

    Status status;
    Tensor tensor;

   private:
    template <class T>
    Initializer(std::span<const T> values, const TensorShape& shape, bool repeat) {
      using Wide = std::conditional_t<std::is_same_v<T, long long>, int64_t, T>;
      using Element = std::conditional_t<std::is_arithmetic_v<T>, Wide, TString>;
      if (!Allocate(kDTypeOf<Element>, shape, repeat ? -1 : std::ssize(values))) return;
      for (size_t i = 0; Element & element : tensor.flat<Element>())
        element = values[repeat ? 0 : i++];
    }
    bool Allocate(DataType dtype, const TensorShape& shape, int64_t count);
  };

  Input(const Output& output) : output_(output) {}
  Input(const Initializer& value) : value_(value) {}
  Input(const Tensor& value) : value_(value) {}
  template <class T>
    requires Initializer::kIsElement<T>
  Input(const T& value) : value_(value) {}
  template <class T>
    requires Initializer::kIsElement<T>
  Input(std::initializer_list<T> values) : value_(values) {}
  Input(std::initializer_list<Initializer> rows) : value_(rows) {}

  const Node* node() const { return output_.node(); }
  int index() const { return output_.index(); }
  const Tensor& tensor() const { return value_.tensor; }
  DataType data_type() const { return node() ? output_.type() : tensor().dtype(); }
  const Status& status() const { return value_.status; }

 private:
  Output output_;
  Initializer value_ = Tensor();
};

class InputList : public std::vector<Input> {
 public:
  InputList(std::initializer_list<Input> inputs) : std::vector<Input>(inputs) {}
  InputList(std::vector<Input> inputs) : std::vector<Input>(std::move(inputs)) {}
  InputList(const OutputList& outputs) : std::vector<Input>(outputs.begin(), outputs.end()) {}
};

// Where new nodes go, and what they get: a name, a device, control inputs. Scopes that come from
// one root share its graph and its status. After the first fault, no more nodes are added.
//
// Use a root and all its scopes from one thread at a time.
class Scope {
 public:
  // One of an op's inputs.
  struct Argument {
    Argument(const Input& input) : inputs(&input, 1), is_list(false) {}
    Argument(const InputList& list) : inputs(list), is_list(true) {}
    Argument(std::span<const Input> all, bool as_list) : inputs(all), is_list(as_list) {}

    std::span<const Input> inputs;
    bool is_list;
  };

  // Of a new graph, or of one that has nodes already.
  static Scope NewRootScope(std::shared_ptr<Graph> graph = nullptr);

  // Names get "name/" before them.
  Scope NewSubScope(const std::string& name) const;
  // A number is added to a name that is taken.
  Scope WithOpName(const std::string& name) const;
  Scope WithDevice(const std::string& device) const;
  Scope WithControlDependencies(const std::vector<Operation>& operations) const;
  Scope WithControlDependencies(std::initializer_list<Operation> operations) const {
    return WithControlDependencies(std::vector(operations));
  }
  Scope WithControlDependencies(const Output& output) const {
    return WithControlDependencies({output.op()});
  }
  Scope WithNoControlDependencies() const;
  Scope ColocateWith(const Operation& operation) const;
  Scope ColocateWith(const Output& output) const { return ColocateWith(output.op()); }
  Scope ClearColocation() const;

  // Adds a node of any op, or of one of the graph's functions.
  Operation AddOp(std::string_view op, std::span<const Argument> inputs, const Attrs& attrs = {},
                  std::string_view default_name = {}) const;
  Operation AddOp(std::string_view op, std::initializer_list<Argument> inputs,
                  const Attrs& attrs = {}, std::string_view default_name = {}) const {
    return AddOp(op, std::span(inputs), attrs, default_name);
  }
  // The input itself, or a constant of its value.
  Output AsOutput(const Input& input) const;
  // As far as it is known before anything is fed.
  PartialTensorShape ShapeOf(const Output& output) const;

  std::string GetUniqueNameForOp(std::string_view default_name) const;
  void UpdateBuilder(NodeBuilder* builder) const;
  void UpdateStatus(const Status& status) const;
  bool ok() const { return status().ok(); }
  const Status& status() const;

  Graph* graph() const { return graph_as_shared_ptr().get(); }
  const std::shared_ptr<Graph>& graph_as_shared_ptr() const;
  Status ToGraphDef(GraphDef* def) const;

 private:
  struct Shared;

  Scope() = default;

  std::shared_ptr<Shared> shared_;
  std::string prefix_, op_name_, device_;
  std::vector<Operation> controls_, colocations_;
};

namespace ops {

// The base of each op's `Attrs`: the optional attributes that have been set.
class OptionalAttrs {
 public:
  // These and the required ones.
  ::runnel::Attrs With(Map<AttrValue> required) const;

  template <class T>
  static MapEntry<AttrValue> Entry(std::string_view name, const T& value) {
    MapEntry<AttrValue> entry = {{}, std::string(name), {}};
    SetAttrValue(value, &entry.value);
    return entry;
  }

 protected:
  template <class Derived, class T>
  static Derived Set(Derived attrs, std::string_view name, const T& value) {
    SetAttr(attrs.map_, name, Entry(name, value).value);
    return attrs;
  }

 private:
  Map<AttrValue> map_;
};

Output Const(const Scope& scope, const Input::Initializer& value);

// The value, converted to T.
template <class T>
Output Const(const Scope& scope, const Input::Initializer& value) {
  if (value.tensor.dtype() == kDTypeOf<T>) return Const(scope, value);
  if (value.status.ok() && value.tensor.count() == 0)
    return Const(scope, Tensor(kDTypeOf<T>, value.tensor.shape()));
  return scope.AddOp("Cast", {Input(value)}, {{"DstT", kDTypeOf<T>}}, "Const").output(0);
}
template <class T>
Output Const(const Scope& scope, const T& value, const ::runnel::TensorShape& shape) {
  return Const(scope, Input::Initializer(value, shape));
}
template <class T>
Output Const(const Scope& scope, std::initializer_list<T> values,
             const ::runnel::TensorShape& shape) {
  return Const(scope, Input::Initializer(values, shape));
}

}  // namespace ops
}  // namespace runnel
