#include "ops/turns.h"

#include "core/team.h"
#include "ops/family.h"
#include "ops/fused_epilogue.h"
#include "ops/matmul.h"

namespace runnel {
namespace {

// With more, threads divide the rows, and need not meet at all.
constexpr int64_t kMostRows = 6;
// A thread's share of a product must outweigh a meeting, even of cores that share no cache.
constexpr double kLeastShareNanoseconds = 700;
constexpr int64_t kLineFloats = kAlignment / sizeof(float);

int64_t RowCount(const Call& call) { return call.out().count() / call.out().back(); }

PanelLayout<float> LayoutOf(const Call& product) {
  return {product.shape(1)[0], product.shape(1)[1], RowCount(product)};
}

int64_t MostParts(const PanelLayout<float>& layout, int64_t rows, int64_t units) {
  const double nanoseconds = ProductNanoseconds<float>(rows, layout.depth, layout.columns);
  return std::min(units / layout.width, static_cast<int64_t>(nanoseconds / kLeastShareNanoseconds));
}

Mapper BindChain(const Call& chain) {
  std::vector<Shape> shapes;
  for (const Value* input : chain.inputs) shapes.push_back(input->shape);
  return chain.Payload<MapChain>().Bind(shapes, chain.out(), true);
}

Kernel PrepareTurns(const Call& c) {
  const auto& payload = c.Payload<std::shared_ptr<const Turns>>();
  int64_t most_parts = INT64_MAX, most_gates = 0;
  double nanoseconds = 0;
  for (const Turn& turn : payload->turns) {
    most_parts = std::min(most_parts, turn.most_parts());
    most_gates = std::max(most_gates, turn.gate_count());
    nanoseconds += turn.nanoseconds();
  }
  return [=](Context& x) {
    RunAsTeam(most_parts, nanoseconds, [&](TeamMember& member) {
      float* gates = Scratch::OfThread().Get<float>(most_gates);
      for (const Turn& turn : payload->turns) {
        turn.Fetch(x, member.index(), member.team_size());
        member.AwaitOthers();
        turn.Run(x, member.index(), member.team_size(), gates);
        member.Arrive();
      }
    });
  };
}

constexpr Op kOps[] = {
    {.signature = "_Turns(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type), "
                  "fused: string, operations: int}",
     .summary = "Runs the Turns in its payload.",
     .shape =
         [](Call& c) {
           for (int i = 0; const Shape& shape : c.Payload<std::shared_ptr<const Turns>>()->outputs)
             c.out(i++) = shape;
         },
     .prepare = PrepareTurns},
};
const OpFamily kFamily(kOps);

}  // namespace

bool Turn::Matches(const Call& product, const Call& chain) {
  if (!product.Is("_MatMul") || !chain.Is("_Map") || !product.IsStatic() || !chain.IsStatic() ||
      product.dtype(0) != DType::kFloat || !product.constant(1) || product.shape(1).rank() != 2 ||
      product.Bool("transpose_a") || product.Bool("transpose_b") ||
      FusedEpilogue::Of(product).chain || chain.out().rank() == 0 || RowCount(product) > kMostRows)
    return false;
  const int64_t units = chain.out().back();
  const PanelLayout<float> layout = LayoutOf(product);
  if (layout.columns % units != 0 || units % layout.width != 0 ||
      MostParts(layout, RowCount(product), units) < 2)
    return false;
  const auto whole_gates = [&](int64_t step) { return step % units == 0; };
  int uses = 0;
  for (int i = 0; const std::optional<StridedView>& view : chain.Payload<MapChain>().views) {
    if (chain.inputs[i++] != product.outputs[0]) continue;
    if (!view || view->rank() == 0 || view->dims.back() != units || view->strides.back() != 1 ||
        !whole_gates(view->offset) ||
        !std::all_of(view->strides.begin(), view->strides.end() - 1, whole_gates))
      return false;
    ++uses;
  }
  return uses == product.outputs[0]->uses;
}

Turn::Turn(const Call& product, const Call& chain, FunctionRef<int(Value*)> position)
    : rows_(RowCount(product)),
      units_(chain.out().back()),
      state_rows_(RowCount(chain)),
      layout_(LayoutOf(product)),
      packed_(PackWeights(product, layout_)),
      mapper_(BindChain(chain)),
      left_(position(product.inputs[0])) {
  const FusedEpilogue& fused = FusedEpilogue::Of(product);
  const auto optional = [&](int i) { return i < 0 ? -1 : position(product.inputs[i]); };
  scale_ = optional(fused.scale);
  bias_ = optional(fused.bias);
  residual_ = optional(fused.residual);
  low_ = static_cast<float>(fused.low);
  high_ = static_cast<float>(fused.high);
  for (Value* input : chain.inputs)
    arrays_.push_back(input == product.outputs[0] ? -1 : position(input));

  for (Value* output : chain.outputs) arrays_.push_back(position(output));
}

double Turn::nanoseconds() const {
  return ProductNanoseconds<float>(rows_, layout_.depth, layout_.columns) + mapper_.nanoseconds();
}

int64_t Turn::most_parts() const { return MostParts(layout_, rows_, units_); }

std::pair<int64_t, int64_t> Turn::UnitsOf(int part, int parts) const {
  const int64_t panels = units_ / layout_.width;
  return {panels * part / parts * layout_.width, panels * (part + 1) / parts * layout_.width};
}

void Turn::Fetch(const Context& x, int part, int parts) const {
  if (residual_ < 0) return;
  asm volatile("");  // GCC drops calls of a function that only prefetches.
  const auto [first, last] = UnitsOf(part, parts);
  const float* residual = x.operand(residual_).data<float>();
  for (int64_t gate = 0; gate < gate_count(); gate += units_) {
    for (int64_t i = first; i < last; i += kLineFloats) __builtin_prefetch(residual + gate + i);
  }
}

void Turn::Run(const Context& x, int part, int parts, float* gates) const {
  const auto floats = [&](int i) { return i < 0 ? nullptr : x.operand(i).data<float>(); };
  const Product<float> product = {
      .rows = rows_,
      .columns = layout_.columns,
      .left = {floats(left_), layout_.depth, layout_.depth},
      .right = layout_.Of(packed_->data<float>()),
      .out = gates,
      .out_stride = layout_.columns,
      .epilogue = {floats(scale_), floats(bias_), floats(residual_), low_, high_}};
  const auto [first, last] = UnitsOf(part, parts);
  if (parts == 1) {
    MultiplyRegion(product, {0, rows_, 0, layout_.columns});
  } else {
    // The others have just written most of it.
    for (int64_t i = 0; i < rows_ * layout_.depth; i += kLineFloats)
      __builtin_prefetch(product.left.data + i);
    for (int64_t gate = 0; gate < layout_.columns; gate += units_)
      MultiplyRegion(product, {0, rows_, gate + first, gate + last});
  }
  void* arrays[MapProgram::kMaxValues * 2];
  std::ranges::transform(arrays_, arrays,
                         [&](int i) { return i < 0 ? gates : x.operand(i).data(); });
  mapper_.RunRegion(arrays, {0, state_rows_, first, last});
}

}  // namespace runnel
