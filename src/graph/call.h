// The compiler's form of a graph, which shape rules, lowerings and kernels see: calls of ops on
// values.
#pragma once

#include <any>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/devices.h"
#include "core/resource_store.h"
#include "core/weight_cache.h"
#include "graph/attrs.h"
#include "graph/op.h"

namespace runnel {

struct Block;
class Job;
struct Node;

// A function, ready to be called by a kernel. Thread-safe.
using Callee = std::function<std::vector<Tensor>(std::span<const Tensor> arguments)>;

// What a session shares with all its plans.
struct Environment {
  Devices devices;
  // Null outside a cluster. A job's store also serves the steps that other tasks start.
  std::shared_ptr<Job> job;
  std::shared_ptr<ResourceStore> store = std::make_shared<ResourceStore>();
  ResourceStore& resources = *store;
  WeightCache weights;
  // Looks a function up, for the ops that call one at run time.
  std::function<Callee(const NameAttrList& function)> instantiate;
  // The same, for a call on a device of any task.
  std::function<Callee(const NameAttrList& function, int device)> instantiate_on;
  std::set<std::string, std::less<>> disabled_passes;
  // Whether a result that a GPU makes is left there.
  bool results_stay = false;
  // If set, sees each block after each pass.
  std::function<void(std::string_view pass, const Block&)> trace;
};

// A constant, a block's parameter, or a call's output.
struct Value {
  DType dtype = DType::kInvalid;
  Shape shape = Shape::Unknown();
  Tensor constant;
  Call* producer = nullptr;
  // For a parameter: the value of an enclosing block that it stands for.
  const Value* captured = nullptr;
  const Block* block = nullptr;
  int id = 0;  // Its position among the block's values.

  // While a pass runs.
  int uses = 0;
  Value* replacement = nullptr;

  // While a step of data-dependent shape is prepared: the tensor, and whether a rule has looked at
  // it.
  const Tensor* actual = nullptr;
  bool consulted = false;

  // Negative if the shape is not known.
  int64_t bytes() const { return MultiplyDims(shape.count(), ElementSize(dtype)); }
  // The producer, if it is a call of `op`.
  Call* From(std::string_view op) const;
  // The number, if this is a real constant of one element.
  std::optional<double> AsNumber() const;
};

struct Call {
  const OpType* op = nullptr;
  Attrs attrs;
  std::any payload;  // For the compiler's own ops: what does not fit in attributes.
  Values inputs, outputs;
  Value* guard = nullptr;        // If not null, a bool: the call runs only when it is true.
  const Node* origin = nullptr;  // For messages.
  Environment* environment = nullptr;
  int device = 0;                     // Until the block is divided among the devices.
  mutable bool lacks_values = false;  // The shape rule asked for a value that is not a constant.
  bool dead = false;
  size_t position = 0;  // In its block; kept up by passes.

  bool Is(std::string_view name) const { return op->name() == name; }
  int arity() const { return static_cast<int>(inputs.size()); }
  // Whether everything that the kernel is made from is known.
  bool IsStatic() const;

  // Of the inputs.
  DType dtype(int i) const { return inputs[i]->dtype; }
  const Shape& shape(int i) const { return inputs[i]->shape; }
  const Tensor* constant(int i) const {
    return inputs[i]->constant ? &inputs[i]->constant : nullptr;
  }
  // The input's shape, which must have this rank.
  Shape ShapeOfRank(int i, int rank) const;
  const Shape& ShapeOfLeastRank(int i, int rank) const;

  // An input's value, where that is known. If the shape rule asks for it, it is known to all that
  // runs later: `expand`, `view`, `prepare`.
  const Tensor* value(int i) const;
  std::optional<Ints> ValueAsInts(int i) const;
  std::optional<int64_t> ValueAsInt(int i) const;
  // A vector of dimensions, as far as it is known.
  Shape ValueAsShape(int i) const;

  // Of the outputs.
  Shape& out(int i = 0) { return outputs[i]->shape; }
  const Shape& out(int i = 0) const { return outputs[i]->shape; }
  DType out_dtype(int i = 0) const { return outputs[i]->dtype; }

  // Attributes of the kinds that the signature declares.
  const AttrValue& Attr(std::string_view name) const { return attrs.Get(op->def, name); }
  int64_t Int(std::string_view name) const { return Attr(name).i.value_or(0); }
  float Float(std::string_view name) const { return Attr(name).f.value_or(0); }
  bool Bool(std::string_view name) const { return Attr(name).b.value_or(false); }
  DType Type(std::string_view name) const { return Attr(name).type.value_or(DType::kInvalid); }
  const std::string& String(std::string_view name) const;
  const Ints& IntList(std::string_view name) const { return ListOf(Attr(name)).i; }
  Shape ShapeAttr(std::string_view name) const { return ToShape(*Attr(name).shape); }

  template <class T>
  const T& Payload() const {
    return std::any_cast<const T&>(payload);
  }

  // Applies the op's shape rule.
  void InferShapes();
  // Adds the origin's name to the error being handled, and throws that.
  [[noreturn]] void Rethrow() const;
};

// Calls in the order in which they run. Stateful calls keep that order through every pass, so there
// are no control edges.
struct Block {
  Values parameters, results;
  std::vector<Call*> calls;

  std::deque<Value> value_storage;
  std::deque<Call> call_storage;

  Value* NewValue(DType dtype, const Shape& shape);
};

}  // namespace runnel
