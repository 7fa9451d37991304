#include "ops/cell.h"

#include <algorithm>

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

double Nanoseconds(const Call& product) {
  return ProductNanoseconds<float>(RowCount(product), product.shape(1)[0], product.shape(1)[1]);
}

// Among how many threads the units can be divided, in whole panels.
int64_t MostParts(const Call& product, const Call& chain) {
  const int64_t units = chain.out().back();
  const PanelLayout<float> layout = LayoutOf(product);
  if (layout.columns % units != 0 || units % layout.width != 0) return 1;
  const auto whole_gates = [&](int64_t step) { return step % units == 0; };
  for (int i = 0; const std::optional<StridedView>& view : chain.Payload<MapChain>().views) {
    if (chain.inputs[i++] != product.outputs[0]) continue;
    if (!view || view->rank() == 0 || view->dims.back() != units || view->strides.back() != 1 ||
        !whole_gates(view->offset) ||
        !std::all_of(view->strides.begin(), view->strides.end() - 1, whole_gates))
      return 1;
  }
  return std::clamp<int64_t>(static_cast<int64_t>(Nanoseconds(product) / kLeastShareNanoseconds), 1,
                             units / layout.width);
}

}  // namespace

bool Cell::Matches(const Call& product, const Call& chain) {
  if (!product.Is("_MatMul") || !chain.Is("_Map") || !product.IsStatic() || !chain.IsStatic() ||
      product.dtype(0) != DType::kFloat || !product.constant(1) || product.shape(1).rank() != 2 ||
      product.Bool("transpose_a") || product.Bool("transpose_b") ||
      FusedEpilogue::Of(product).chain || chain.out().rank() == 0 ||
      RowCount(product) > kMostRows ||
      std::ranges::count(chain.inputs, product.outputs[0]) != product.outputs[0]->uses)
    return false;
  return MostParts(product, chain) > 1 || (Nanoseconds(product) < kLeastParallelNanoseconds &&
                                           chain.out().count() <= product.out().count());
}

// A view of the gates keeps its offset, which says whether threads can divide it. The others' may
// change from turn to turn.
Cell::Form::Form(const Call& product, const Call& chain)
    : weights(product.constant(1)->data()),
      weights_shape(product.shape(1)),
      gates(product.out()),
      state(chain.out()),
      low(static_cast<float>(FusedEpilogue::Of(product).low)),
      high(static_cast<float>(FusedEpilogue::Of(product).high)),
      program(chain.Payload<MapChain>().program) {
  for (int i = 0; const std::optional<StridedView>& view : chain.Payload<MapChain>().views) {
    views.push_back((view ? *view : StridedView::Dense(chain.shape(i))).BroadcastTo(state));
    if (chain.inputs[i++] != product.outputs[0]) views.back().offset = 0;
  }
}

Cell::Cell(const Call& product, const Call& chain)
    : form_(product, chain),
      rows_(RowCount(product)),
      units_(chain.out().back()),
      state_rows_(RowCount(chain)),
      most_parts_(MostParts(product, chain)),
      layout_(LayoutOf(product)),
      packed_(PackWeights(product, layout_)),
      mapper_(form_.program, form_.views, most_parts_ > 1) {}

double Cell::nanoseconds() const {
  return ProductNanoseconds<float>(rows_, layout_.depth, layout_.columns) + mapper_.nanoseconds();
}

std::pair<int64_t, int64_t> Cell::UnitsOf(int part, int parts) const {
  const int64_t panels = units_ / layout_.width;
  return {panels * part / parts * layout_.width, panels * (part + 1) / parts * layout_.width};
}

void Cell::Fetch(const float* residual, int part, int parts) const {
  asm volatile("");  // GCC drops calls of a function that only prefetches.
  const auto [first, last] = UnitsOf(part, parts);
  for (int64_t gate = 0; gate < gate_count(); gate += units_) {
    for (int64_t i = first; i < last; i += kLineFloats) __builtin_prefetch(residual + gate + i);
  }
}

void Cell::Run(const float* state, const Epilogue<float>& epilogue, float* gates,
               void* const* arrays, int part, int parts) const {
  const Product<float> product = {
      .rows = rows_,
      .columns = layout_.columns,
      .left = {state, layout_.depth, layout_.depth},
      .right = layout_.Of(packed_->data<float>()),
      .out = gates,
      .out_stride = layout_.columns,
      .epilogue = {epilogue.scale, epilogue.bias, epilogue.residual, form_.low, form_.high}};
  if (parts == 1) {
    MultiplyRegion(product, {0, rows_, 0, layout_.columns});
    return mapper_.Run(arrays);
  }
  // The others have just written most of it.
  for (int64_t i = 0; i < rows_ * layout_.depth; i += kLineFloats) __builtin_prefetch(state + i);
  const auto [first, last] = UnitsOf(part, parts);
  for (int64_t gate = 0; gate < layout_.columns; gate += units_)
    MultiplyRegion(product, {0, rows_, gate + first, gate + last});
  mapper_.RunRegion(arrays, {0, state_rows_, first, last});
}

}  // namespace runnel
