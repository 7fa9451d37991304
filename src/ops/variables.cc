// Variables. To the compiler a reference is a handle too, so the ops on references lower to the ops
// on resources.
#include "graph/node_set.h"
#include "ops/chain_update.h"
#include "ops/family.h"
#include "ops/gradient.h"
#include "runnel/saved_model_def.h"

namespace runnel {
namespace {

Variable& VariableOf(const Tensor& handle) { return handle.object<Variable>("variable"); }

// What gives the variable of this node its first value.
std::string RemedyFor(const Node& node) {
  std::string remedy;
  for (const Port& consumer : node.consumers) {
    const Node& assign = *consumer.node;
    if (consumer.index != 0 || (assign.def.op != "Assign" && assign.def.op != "AssignVariableOp"))
      continue;
    const AttrValue* collection = assign.attrs().Find(kInitializes);
    if (collection && collection->s == kLocalVariables)
      return fmt::format(
          "it is a local variable, so run LocalVariablesInitializer or its initializer '{}'",
          assign.name());
    if (collection)
      return fmt::format(
          "run GlobalVariablesInitializer or its initializer '{}', or restore a checkpoint",
          assign.name());
    if (remedy.empty())
      remedy = fmt::format("run its initializer '{}', or restore a checkpoint", assign.name());
  }
  return remedy;
}

Lowered LowerHandle(Builder& b, const Call& c) {
  const std::string name = ResourceName(c);
  if (name == kAnonymousName) return b("_NewVariable", {});
  const auto variable = c.environment->resources.Get<Variable>(c.String("container"), name, name);
  if (!variable->Peek().value) variable->SetRemedy(RemedyFor(*c.origin));
  return b.Constant(Tensor::OfObject(DType::kResource, variable));
}

// It is taken out of its reference by DestroyTemporaryVariable.
Lowered LowerTemporary(Builder& b, const Call& c) {
  const Shape shape = c.ShapeAttr("shape");
  Require(shape.known(), "expected a whole shape, got {}", shape);
  Value* handle = b("_NewVariable", {});
  b.Emit("AssignVariableOp", {handle, b("Fill", {b.Vector(shape.ToInts()),
                                                 b.Constant(Tensor::Zeros(c.Type("dtype"), {}))})});
  return handle;
}

void RunCountUpTo(Context& x) {
  Variable& variable = VariableOf(x.in(0));
  const int64_t limit = x.call().Int("limit");
  variable.Update(x.call().out_dtype(), [&](const Tensor& value) {
    Require(value.rank() == 0, "expected the variable '{}' to be a scalar, got the shape {}",
            variable.name(), value.shape());
    if (value.ToInt() >= limit)
      Fail(Code::kOutOfRange, "the variable '{}' has reached the limit of {}", variable.name(),
           limit);
    Dispatch(Indices{}, value.dtype(), [&]<class T> { *x.out<T>() = value.item<T>()++; });
  });
}

Lowered LowerRead(Builder& b, const Call& c) {
  Builder::Knowledge known;
  if (const Tensor* handle = c.constant(0)) known = b.Assume(VariableOf(*handle));
  if (known.value && known.value.dtype() == c.out_dtype()) return b.Constant(known.value);
  const std::span<Call* const> history = b.History(c.inputs[0]);
  const Call* last = history.empty() || !c.constant(0) ? nullptr : history.back();
  if (last && last->Is("_Read") && last->out_dtype() == c.out_dtype() &&
      (!last->guard || last->guard == c.guard))
    return last->outputs;
  return b.Emit("_Read", c.inputs, {{"dtype", c.out_dtype()}}, known.shape);
}

Lowered LowerShape(Builder& b, const Call& c) {
  const Shape shape = c.constant(0) ? b.Assume(VariableOf(*c.constant(0))).shape : Shape::Unknown();
  return shape.known() ? b.Constant(Tensor::OfInts(shape.sizes(), c.out_dtype())) : Lowered();
}

void RunShape(Context& x) {
  Variable& variable = VariableOf(x.in(0));
  Tensor value = variable.Peek().value;
  if (!value) value = variable.Read(value.dtype());  // It says what to do.
  x.out() = Tensor::OfInts(value.shape().sizes(), x.call().out_dtype());
}

void RunAssign(Context& x) {
  Variable& variable = VariableOf(x.in(0));
  if (const Tensor old = variable.Peek().value) {
    const Tensor& value = x.in(1);
    Require(old.dtype() == value.dtype() &&
                (old.shape() == value.shape() || !x.call().Bool("validate_shape")),
            "cannot assign {} {} to the variable '{}', which holds {} {}", value.dtype(),
            value.shape(), variable.name(), old.dtype(), old.shape());
  }
  variable.Assign(x.in(1));
}

// `operands` says which input each of the mapper's inputs is, or -1 for the variable.
Kernel UpdateKernel(Mapper mapper, int handle, std::vector<int> operands, DType dtype,
                    const Shape& shape) {
  return [=, mapper = std::move(mapper), operands = std::move(operands)](Context& x) {
    Variable& variable = VariableOf(x.in(handle));
    variable.Update(dtype, [&](const Tensor& value) {
      Require(value.shape() == shape,
              "cannot update the variable '{}', of shape {}, with the shape {}", variable.name(),
              value.shape(), shape);
      void* arrays[MapProgram::kMaxValues + 1];
      *std::ranges::transform(operands, arrays, [&](int i) {
         return i < 0 ? value.data() : x.in<void>(i);
       }).out = value.data();
      mapper.Run(arrays);
    });
  };
}

Kernel PrepareUpdate(const Call& c) {
  const int size = ElementSize(c.dtype(0));
  const MapProgram program = {
      {size, size}, {{FindOp(c.String("op"))->map(c), {0, 1, -1}, size}}, {2}};
  const StridedView dense = StridedView::Dense(c.shape(0));
  return UpdateKernel(Mapper(program, {dense, dense}), 1, {-1, 0}, c.dtype(0), c.shape(0));
}

Kernel PrepareChainUpdate(const Call& c) {
  const auto& update = c.Payload<ChainUpdate>();
  std::vector<int> operands;
  std::vector<Shape> shapes;
  for (int next = 1; const bool is_variable : update.is_variable) {
    shapes.push_back(is_variable ? update.shape : c.shape(next));
    operands.push_back(is_variable ? -1 : next++);
  }
  return UpdateKernel(update.chain.Bind(shapes, update.shape, false), 0, std::move(operands),
                      update.dtype, update.shape);
}

// Returns the reference again, for the ops that have it as their output.
Lowered LowerUpdate(Builder& b, const Call& c, const char* op) {
  if (IsHalf(c.dtype(1))) {
    Value* old = b("ReadVariableOp", {c.inputs[0]}, {{"dtype", c.dtype(1)}});
    b.Emit("AssignVariableOp", {c.inputs[0], b(op, {old, b("_ShapedLike", {c.inputs[1], old})})});
  } else {
    b.Emit("_Update", {c.inputs[1], c.inputs[0]}, {{"op", op}});
  }
  return Values(c.outputs.size(), c.inputs[0]);
}
Lowered LowerAdd(Builder& b, const Call& c) { return LowerUpdate(b, c, "AddV2"); }
Lowered LowerSub(Builder& b, const Call& c) { return LowerUpdate(b, c, "Sub"); }

Lowered LowerResourceGather(Builder& b, const Call& c) {
  Value* params = b("ReadVariableOp", {c.inputs[0]}, {{"dtype", c.out_dtype()}});
  return b("GatherV2", {params, c.inputs[1], b.Int32(0)}, {{"batch_dims", c.Int("batch_dims")}});
}

// Any other resource goes with its last handle, or with its session.
void RunDestroy(Context& x) {
  if (Object& object = x.in(0).object<Object>("resource");
      dynamic_cast<Variable*>(&object) == nullptr)
    return;
  Variable& variable = VariableOf(x.in(0));
  if (!x.call().Bool("ignore_lookup_error") && !variable.Peek().value) {
    Fail(Code::kNotFound, "the variable '{}' does not exist", variable.name());
  }
  variable.Assign(Tensor());
}

constexpr Op kOps[] = {
    {.signature =
         "VarHandleOp() -> (resource: resource) {container: string = '', shared_name: string = '', "
         "debug_name: string = '', dtype: type, shape: shape, allowed_devices: list(string) = []}",
     .summary = "A handle to the variable of this `container` and `shared_name`.",
     .lower = LowerHandle},
    {.signature = "_NewVariable() -> (resource: resource)",
     .summary = "A handle to a variable that is new in each run, and has no name.",
     .shape = ScalarShapes,
     .run = [](Context& x) { *x.out<Handle>() = std::make_shared<Variable>("(anonymous)"); },
     .traits = kStateful | kReadOnly},
    {.signature = "ResourceCountUpTo(resource: resource) -> (output: T) {limit: int, T: indices}",
     .summary = "Adds 1 to a variable and gives its old value, until that is `limit`.",
     .shape = ScalarShapes,
     .run = RunCountUpTo,
     .traits = kStateful | kInPlace},
    {.signature = "ReadVariableOp(resource: resource) -> (value: dtype) {dtype: type}",
     .summary = "A variable's value now, which later writes do not change.",
     .lower = LowerRead,
     .gradient = PassGradient,
     .traits = kStateful | kReadOnly},
    {.signature = "_Read(resource: resource) -> (value: dtype)",
     .summary = "A read at run time, of the Shape in its payload.",
     .shape = [](Call& c) { c.out() = c.Payload<Shape>(); },
     .run = [](Context& x) { x.out() = VariableOf(x.in(0)).Read(x.call().out_dtype()); },
     .traits = kStateful | kReadOnly | kAllocates | kAnyRank},
    {.signature =
         "AssignVariableOp(resource: resource, value: dtype) {validate_shape: bool = false}",
     .summary = "Replaces a variable's value.",
     .run = RunAssign,
     .traits = kStateful | kKeepsInputs | kAnyShape},
    {.signature = "AssignAddVariableOp(resource: resource, value: dtype)",
     .summary = "Adds to a variable, atomically.",
     .lower = LowerAdd,
     .traits = kStateful},
    {.signature = "AssignSubVariableOp(resource: resource, value: dtype)",
     .summary = "Subtracts from a variable, atomically.",
     .lower = LowerSub,
     .traits = kStateful},
    {.signature = "_Update(change: T, resource: resource) {op: string}",
     .summary = "Applies an element-wise op to a variable and `change`, in place.",
     .prepare = PrepareUpdate,
     .traits = kStateful | kInPlace},
    {.signature = "_UpdateByChain(resource: resource, inputs: Tin) {Tin: list(type)}",
     .summary = "Runs the ChainUpdate in its payload.",
     .prepare = PrepareChainUpdate,
     .traits = kStateful | kInPlace},
    {.signature =
         "ResourceGather(resource: resource, indices: Tindices) -> (output: dtype) {batch_dims: "
         "int = 0, validate_indices: bool = true, dtype: type, Tindices: indices}",
     .summary = "The slices of a variable at the given indices.",
     .lower = LowerResourceGather,
     .traits = kStateful | kReadOnly},
    {.signature =
         "VariableShape(input: resource) -> (output: out_type) {out_type: indices = int32}",
     .summary = "The dimensions of a variable.",
     .shape = [](Call& c) { c.out() = Shape::OfRank(1); },
     .lower = LowerShape,
     .run = RunShape,
     .traits = kStateful | kReadOnly | kAllocates},
    {.signature = "VarIsInitializedOp(resource: resource) -> (is_initialized: bool)",
     .summary = "Whether a variable has a value.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) { *x.out<bool>() = static_cast<bool>(VariableOf(x.in(0)).Peek().value); },
     .traits = kStateful | kReadOnly},
    {.signature = "DestroyResourceOp(resource: resource) {ignore_lookup_error: bool = true}",
     .summary = "Makes a variable uninitialized again.",
     .run = RunDestroy,
     .traits = kStateful},
    {.signature = "DisableCopyOnRead(resource: resource)",
     .summary = "Does nothing: reads never copy.",
     .lower = [](Builder&, const Call&) -> Lowered { return Values(); }},

    {.signature = "VariableV2() -> (ref: &dtype) {shape: shape, dtype: type, container: string = "
                  "'', shared_name: string = ''}",
     .summary = "A reference to the variable of this `container` and `shared_name`. New graphs "
                "should use VarHandleOp.",
     .lower = LowerHandle},
    {.signature = "Variable() -> (ref: &dtype) {shape: shape, dtype: type, container: string = '', "
                  "shared_name: string = ''}",
     .summary = "An older spelling of VariableV2.",
     .lower = LowerHandle},
    {.signature = "Assign(ref: &T, value: T) -> (output_ref: &T) {validate_shape: bool = true, "
                  "use_locking: bool = true}",
     .summary = "Replaces the value of a variable, by reference.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       b.Emit("AssignVariableOp", c.inputs, {{"validate_shape", c.Bool("validate_shape")}});
       return c.inputs[0];
     },
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature =
         "AssignAdd(ref: &T, value: T) -> (output_ref: &T) {T: numbers, use_locking: bool = false}",
     .summary = "Adds to a variable, by reference.",
     .lower = LowerAdd,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature =
         "AssignSub(ref: &T, value: T) -> (output_ref: &T) {T: numbers, use_locking: bool = false}",
     .summary = "Subtracts from a variable, by reference.",
     .lower = LowerSub,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature = "CountUpTo(ref: &T) -> (output: T) {limit: int, T: indices}",
     .summary = "ResourceCountUpTo, for a reference.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("ResourceCountUpTo", c.inputs, {{"limit", c.Int("limit")}, {"T", c.out_dtype()}});
     },
     .traits = kStateful},
    {.signature =
         "TemporaryVariable() -> (ref: &dtype) {shape: shape, dtype: type, var_name: string = ''}",
     .summary = "A reference to a variable that lasts for one run.",
     .lower = LowerTemporary,
     .traits = kStateful | kReadOnly},
    {.signature = "DestroyTemporaryVariable(ref: &T) -> (value: T) {var_name: string}",
     .summary = "The last value of a temporary variable.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("ReadVariableOp", c.inputs, {{"dtype", c.out_dtype()}});
     },
     .traits = kStateful | kReadOnly},
    {.signature = "IsVariableInitialized(ref: &dtype) -> (is_initialized: bool)",
     .summary = "Whether a variable has a value, by reference.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       return b("VarIsInitializedOp", c.inputs);
     },
     .traits = kStateful | kReadOnly},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
