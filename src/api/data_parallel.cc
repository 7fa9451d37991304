#include <algorithm>
#include <numeric>

#include "core/devices.h"
#include "format/crc32c.h"
#include "graph/node_set.h"
#include "runnel/distributed.h"
#include "runnel/variables.h"
#include "runtime/graph_variables.h"

namespace runnel {
namespace {

// Apart from the small keys that programs choose.
constexpr int32_t kGroupKey = 0x52756e6e;

Shape ShapeOfVariable(const Output& variable) {
  const Node& node = Required(variable.node(), "a variable");
  Require(DeclaresVariable(node), "'{}' is not a variable", node.name());
  const Shape shape = ToShape(*node.attr("shape").shape);
  Require(shape.known(), "the shape of the variable '{}' is not known", node.name());
  return shape;
}

// Adds collectives among all ranks.
class Group {
 public:
  explicit Group(const Scope& scope) : scope_(scope) { ThrowIfError(World::Join(&world_)); }

  int rank() const { return world_.rank; }

  Output Emit(std::string_view op, std::initializer_list<Scope::Argument> inputs,
              const Attrs& attrs = {}) const {
    return scope_.AddOp(op, inputs, attrs).output(0);
  }

  Output Mean(const Output& x) const {
    return Emit("CollectiveReduceV2",
                {Input(x), Input(world_.size), Input(kGroupKey), NewKey(), InputList(OutputList())},
                {{"merge_op", "Add"}, {"final_op", "Div"}});
  }

  // The assignment of rank 0's value to the variable, once `after` has run.
  Operation Synchronize(const Output& variable, const Operation& after, const Attrs& attrs) const {
    const Node& node = *variable.node();
    const DType dtype = DTypeOfVariable(node);
    const DType sent = dtype == DType::kBfloat16 ? DType::kFloat : dtype;
    const bool by_handle = variable.type() == DT_RESOURCE;
    const Scope later = scope_.WithControlDependencies({after});
    const Input size = world_.size;
    const Input key = NewKey();
    Output value;
    if (world_.rank == 0) {
      value = (by_handle ? later.AddOp("ReadVariableOp", {Input(variable)}, {{"dtype", dtype}})
                         : later.AddOp("Identity", {Input(variable)}))
                  .output(0);
      value =
          Emit("CollectiveBcastSendV2", {Input(Cast(value, sent)), size, Input(kGroupKey), key});
    } else {
      const Input dims = Tensor::OfInts(ShapeOfVariable(variable).sizes());
      value = Emit("CollectiveBcastRecvV2", {size, Input(kGroupKey), key, dims}, {{"T", sent}});
    }
    return later.AddOp(by_handle ? "AssignVariableOp" : "Assign",
                       {Input(variable), Input(Cast(value, dtype))}, attrs);
  }

 private:
  Output Cast(const Output& x, DType dtype) const {
    return RemoveRef(x.type()) == dtype ? x : Emit("Cast", {Input(x)}, {{"DstT", dtype}});
  }

  // A node's name is its own in the graph, and the same on every rank.
  Input NewKey() const {
    const Operation named = scope_.AddOp("NoOp", {}, {}, "instance");
    return static_cast<int32_t>(Crc32c(named.node() ? named.node()->name() : "") >> 1);
  }

  Scope scope_;
  World world_;
};

// The nodes that give a global variable its first value.
std::vector<Operation> InitializersOf(const Output& variable) {
  std::vector<Operation> initializers;
  for (const Port& consumer : variable.node()->consumers) {
    const AttrValue* mark = consumer.node->attrs().Find(kInitializes);
    if (consumer.index == 0 && mark && mark->s == kGlobalVariables)
      initializers.emplace_back(consumer.node);
  }
  return initializers;
}

// The trained variables, and the others that a random initializer could set apart.
OutputList Replicated(const Scope& scope, OutputList variables) {
  for (const Output& variable : GetCollection(*scope.graph(), kGlobalVariables)) {
    const Node& node = *variable.node();
    if (DeclaresVariable(node) &&
        (IsFloating(DTypeOfVariable(node)) || IsHalf(DTypeOfVariable(node))) &&
        ToShape(*node.attr("shape").shape).known() && !DeviceName::Parse(node.def.device).task &&
        std::ranges::count(variables, variable) == 0)
      variables.push_back(variable);
  }
  return variables;
}

void AverageBucket(const Group& group, std::span<const size_t> members, const OutputList& variables,
                   OutputList& gradients) {
  if (members.size() == 1) {
    gradients[members[0]] = group.Mean(gradients[members[0]]);
    return;
  }
  OutputList flat;
  for (const size_t i : members)
    flat.push_back(group.Emit("Reshape", {Input(gradients[i]), Input({-1})}));
  const Input mean = group.Mean(group.Emit("ConcatV2", {InputList(flat), Input(0)}));
  for (int64_t start = 0; const size_t i : members) {
    const Shape shape = ShapeOfVariable(variables[i]);
    const Input part = group.Emit("Slice", {mean, Input({start}), Input({shape.count()})});
    gradients[i] = group.Emit("Reshape", {part, Input(Tensor::OfInts(shape.sizes()))});
    start += shape.count();
  }
}

}  // namespace

OutputList AverageGradients(const Scope& scope, const OutputList& gradients,
                            const OutputList& variables, int64_t bucket_bytes) {
  OutputList means = gradients;
  if (!scope.ok()) return means;
  scope.UpdateStatus(Catching([&] {
    Require(gradients.size() == variables.size(), "expected {} gradients, got {}", variables.size(),
            gradients.size());
    std::vector<int64_t> bytes;
    for (size_t i = 0; i < variables.size(); ++i) {
      const int64_t count = ShapeOfVariable(variables[i]).count();
      Require(gradients[i].node() != nullptr, "the variable '{}' has no gradient",
              variables[i].node()->name());
      bytes.push_back(count * ElementSize(gradients[i].type()));
    }
    // The backward pass reaches the newest variables first.
    std::vector<size_t> order(variables.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](size_t i) { return variables[i].node()->id; });
    const Group group(scope.NewSubScope("average"));
    for (auto first = order.begin(); first != order.end();) {
      auto last = first;
      int64_t filled = 0;
      do {
        filled += bytes[*last++];
      } while (last != order.end() && filled < bucket_bytes &&
               gradients[*last].type() == gradients[*first].type());
      AverageBucket(group, {first, last}, variables, means);
      first = last;
    }
  }));
  return means;
}

Optimizer::Step DistributedOptimizer::ApplyGradients(const Scope& scope,
                                                     const OutputList& gradients,
                                                     const OutputList& variables) const {
  const OutputList means = AverageGradients(scope, gradients, variables, bucket_bytes_);
  Step step;
  if (!scope.ok()) return step;
  scope.UpdateStatus(Catching([&] {
    const OutputList replicated = Replicated(scope, variables);
    step = Optimizer::ApplyGradients(scope, means, variables);
    const Scope own = scope.NewSubScope("broadcast").WithNoControlDependencies();
    const auto after = [&](const std::vector<Operation>& nodes) {
      return own.WithControlDependencies(nodes).AddOp("NoOp", {});
    };
    const Group group(own);
    std::vector<Operation> initializers = {step.initializer};
    for (const Output& variable : replicated) {
      const std::optional<int> task = DeviceName::Parse(variable.node()->def.device).task;
      Require(!task || *task == group.rank() || variable.node()->imported,
              "each rank trains its own copy of '{}', so it cannot be on task {}",
              variable.node()->name(), task.value_or(0));
      if (const std::vector<Operation> first = InitializersOf(variable); !first.empty())
        group.Synchronize(variable, after(first), {{kInitializes, std::string(kGlobalVariables)}});
    }
    for (const Output& variable : replicated)
      initializers.push_back(group.Synchronize(variable, after({}), {}));
    step.initializer = after(initializers);
  }));
  return step;
}

}  // namespace runnel
