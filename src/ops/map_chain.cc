#include "ops/map_chain.h"

#include <unordered_map>

#include "core/representation.h"
#include "ops/family.h"
#include "ops/view.h"

namespace runnel {
namespace {

// A transpose needs square tiles to be fast, which a chain does not use.
bool ReadsWellByRows(StridedView view) {
  CollapseAxes({&view, 1}, 1);
  return std::abs(view.strides.back()) <= 1 || std::ranges::count(view.strides, 1) == 0;
}

void MapShape(Call& c) {
  const auto& chain = c.Payload<MapChain>();
  Shape shape;
  for (int i = 0; i < c.arity(); ++i) {
    const std::optional<StridedView>& view = chain.views[i];
    shape = Broadcast(shape, view ? Shape(view->dims) : c.shape(i));
  }
  for (Value* output : c.outputs) output->shape = shape;
}

Kernel MapKernel(Mapper mapper, std::vector<int> inputs) {
  return [mapper = std::move(mapper), inputs = std::move(inputs)](Context& x) {
    void* arrays[MapProgram::kMaxValues * 2];
    void** next = arrays;
    for (const int input : inputs) *next++ = x.in<void>(input);
    for (int i = 0; i < std::ssize(x.call().outputs); ++i) *next++ = x.out<void>(i);
    mapper.Run(arrays);
  };
}

constexpr Op kOps[] = {
    {.signature = "_Map(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type)}",
     .summary = "Runs the MapChain in its payload.",
     .shape = MapShape,
     .prepare = PrepareMap},
};
const OpFamily kFamily(kOps);

}  // namespace

MapChain::MapChain(std::span<const Call* const> calls, const Values& outputs, bool absorb_views,
                   Values& inputs) {
  std::unordered_map<const Value*, int> numbers;
  for (const Call* call : calls) numbers[call->outputs[0]] = -1;
  for (const Call* call : calls) {
    for (Value* input : call->inputs) {
      if (!numbers.try_emplace(input, static_cast<int>(views.size())).second) continue;
      const StridedView* view = absorb_views ? ViewOf(input) : nullptr;
      const bool absorbed = view && !ReshapeSource(input) && ReadsWellByRows(*view);
      inputs.push_back(absorbed ? input->producer->inputs[0] : input);
      views.push_back(absorbed ? std::optional(*view) : std::nullopt);
      program.input_sizes.push_back(ElementSize(input->dtype));
    }
  }
  for (const Call* call : calls) {
    numbers[call->outputs[0]] = static_cast<int>(views.size() + program.instructions.size());
    MapProgram::Instruction instruction = {.function = call->op->map(*call),
                                           .element_size = ElementSize(call->out_dtype())};
    for (int i = 0; i < call->arity(); ++i) instruction.operands[i] = numbers[call->inputs[i]];
    program.instructions.push_back(instruction);
    members.push_back({call->op->name(), call->dtype(0), call->out_dtype()});
    description += description.empty() ? "" : " ";
    description += call->op->name();
  }
  for (const Value* output : outputs) program.outputs.push_back(numbers[output]);
}

Mapper MapChain::Bind(std::span<const Shape> shapes, const Shape& out, bool keep_last) const {
  std::vector<StridedView> layouts;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const std::optional<StridedView>& view = views[i];
    const StridedView read = view ? *view : StridedView::Dense(shapes[i]);
    // A chain may have joined a call whose shape rule knows nothing of its operands.
    const Shape shape(read.dims);
    Require(Broadcast(out, shape) == out, "cannot broadcast {} to {}", shape, out);
    layouts.push_back(read.BroadcastTo(out));
  }
  return {program, std::move(layouts), keep_last};
}

bool HasLoop(const Call& call) {
  try {
    return call.op->map(call).loop != nullptr;
  } catch (const Error&) {
    return false;
  }
}

bool CanFail(const Call& call) {
  return (call.Is("RealDiv") || call.Is("FloorDiv") || call.Is("Pow")) &&
         !IsInexact(call.dtype(0)) && call.inputs[1]->AsNumber().value_or(0) <= 0;
}

Kernel PrepareMap(const Call& call) {
  Values inputs;
  std::optional<MapChain> single;
  if (call.op->map) {
    single.emplace(std::array{&call}, call.outputs, false, inputs);
  } else {
    inputs = call.inputs;
  }
  std::vector<Shape> shapes;
  std::vector<int> positions;
  for (const Value* input : inputs) {
    shapes.push_back(input->shape);
    positions.push_back(
        static_cast<int>(std::ranges::find(call.inputs, input) - call.inputs.begin()));
  }
  return MapKernel((single ? *single : call.Payload<MapChain>()).Bind(shapes, call.out(), false),
                   std::move(positions));
}

}  // namespace runnel
