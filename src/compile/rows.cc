#include "compile/rows.h"

#include <algorithm>

#include "kernels/convolution.h"
#include "ops/fused_epilogue.h"
#include "ops/sliding.h"
#include "ops/view.h"

namespace runnel {
namespace {

bool IsOneOf(const Call& call, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, call.op->name()) > 0;
}

IntSpan WindowSize(const Call& call) {
  return call.Is("_Conv") ? call.shape(1).sizes() : call.IntList("size");
}

// Whether index i of the view's `axis` stays within row i of `base`.
bool FollowsRows(StridedView view, int axis, const Value* base) {
  const int64_t row = base->shape.count() / Rows(base);
  return std::exchange(view.dims[axis], 1) == Rows(base) && view.strides[axis] == row &&
         view.StaysWithin(row);
}

// The input of a call that holds the chain's input k.
int ChainInput(int k, int first_input, int skipped) {
  return first_input + k - (skipped >= 0 && k > skipped);
}

}  // namespace

int RowAxis(const Shape& shape) {
  const auto* found = std::ranges::find_if(shape, [](int64_t dim) { return dim != 1; });
  return found == shape.end() ? -1 : static_cast<int>(found - shape.begin());
}

int64_t Rows(const Value* value) {
  const int axis = RowAxis(value->shape);
  return axis < 0 ? 1 : value->shape[axis];
}

std::optional<RowRule> RowRule::Of(const Call& call) {
  const auto plain = [](const Value* value) {
    return IsPlain(value->dtype) && value->shape.count() > 0;
  };
  if (call.outputs.empty() || call.op->Has(kStateful) || !call.IsStatic() ||
      !std::ranges::all_of(call.inputs, plain) || !std::ranges::all_of(call.outputs, plain)) {
    return std::nullopt;
  }
  RowRule rule(call);
  return rule.axis_ >= 0 && rule.Analyze() ? std::optional(std::move(rule)) : std::nullopt;
}

bool RowRule::Analyze() {
  const Call& c = *call_;
  const int last = c.out().rank() - 1;
  if (c.Is("_Map")) return SplitChain(c.Payload<MapChain>(), 0, -1);
  if (c.Is("_MatMul")) return axis_ < last && SplitMatMul() && SplitEpilogue();
  if (c.Is("_Conv")) return axis_ < last && SplitWindow() && SplitEpilogue();
  if (IsOneOf(c, {"_MaxPool", "_AvgPool"})) return axis_ < last && SplitWindow();
  if (c.Is("_MaxPoolGradient")) return axis_ == 0 && SplitOperand(0) && SplitOperand(1);
  if (IsOneOf(c, {"Softmax", "LogSoftmax", "_LayerNorm"})) return axis_ < last && SplitOperand(0);
  if (ReshapeSource(c.outputs[0])) {
    reshapes_ = true;
    regroups_ = Rows(c.inputs[0]) != Rows(c.outputs[0]);
    return split_[0] = true;
  }
  if (c.Is("_View")) return SplitOperand(0, &c.Payload<StridedView>());
  if (IsOneOf(c, {"Sum", "Mean", "Max", "Min", "Prod"})) {
    const auto beyond_rows = [&](int64_t axis) {
      return NormalizeAxis(axis, c.shape(0).rank()) > RowAxis(c.shape(0));
    };
    return split_[0] = std::ranges::all_of(c.constant(1)->ToInts(), beyond_rows);
  }
  if (c.Is("ConcatV2")) {
    std::fill(split_.begin(), split_.end() - 1, true);
    return NormalizeAxis(c.constant(c.arity() - 1)->ToInt(), last + 1) > axis_;
  }
  if (c.Is("GatherV2"))
    return split_[1] =
               c.Int("batch_dims") == 0 && c.constant(2)->ToInt() == 0 && axis_ < c.shape(1).rank();
  return false;
}

// An operand that broadcasts to the output, perhaps through a view.
bool RowRule::SplitOperand(int input, const StridedView* view) {
  const Value* value = call_->inputs[input];
  const int axis = axis_ - call_->out().rank() + (view ? view->rank() : value->shape.rank());
  split_[input] = axis >= 0 && (view ? view->dims[axis] > 1 && FollowsRows(*view, axis, value)
                                     : value->shape[axis] > 1);
  return true;
}

bool RowRule::SplitChain(const MapChain& chain, int first_input, int skipped) {
  for (int k = 0; k < std::ssize(chain.views); ++k) {
    const std::optional<StridedView>& view = chain.views[k];
    if (k != skipped) SplitOperand(ChainInput(k, first_input, skipped), view ? &*view : nullptr);
  }
  return true;
}

bool RowRule::SplitEpilogue() {
  const FusedEpilogue& fused = FusedEpilogue::Of(*call_);
  if (fused.residual >= 0) SplitOperand(fused.residual);
  return !fused.chain || SplitChain(*fused.chain, fused.first_chain_input, fused.chain_result);
}

bool RowRule::SplitMatMul() {
  if (axis_ < call_->out().rank() - 2) return SplitOperand(0) && SplitOperand(1);
  return split_[0] = !call_->Bool("transpose_a");
}

bool RowRule::SplitWindow() {
  const Call& c = *call_;
  const Sliding sliding = Sliding::OfCore(c);
  // Winograd's rounding depends on where its tiles fall, and so would come to depend on the thread
  // count.
  if (c.Is("_Conv") && c.shape(1).end()[-2] == c.shape(0).back() &&
      MayUseWinograd(sliding.Over(c.shape(0), WindowSize(c)), c.out().back()))
    return false;
  if (axis_ > 0) {
    const WindowAxis window = sliding.Axis(axis_ - 1, c.shape(0)[axis_], WindowSize(c)[axis_ - 1]);
    // Every output must see some of the input.
    if (window.Start(0) + (window.size - 1) * window.dilation < 0 ||
        window.Start(window.output - 1) >= window.input)
      return false;
    if (window.size > 1 || window.stride > 1) window_ = window;
  }
  return split_[0] = RowAxis(c.shape(0)) == axis_;
}

RowRange RowRule::Needs(int input, RowRange rows) const {
  if (input == 0 && window_) {
    const int64_t end = window_->Start(rows.last - 1) + (window_->size - 1) * window_->dilation + 1;
    return {std::max<int64_t>(0, window_->Start(rows.first)), std::min(window_->input, end)};
  }
  if (!regroups_) return rows;
  const int64_t in = Rows(call_->inputs[0]);
  const int64_t out = Rows(call_->outputs[0]);
  return {rows.first * in / out, rows.last * in / out};
}

StridedView RowRule::NarrowView(StridedView view, int input, RowRange rows) const {
  const int axis = axis_ - call_->out().rank() + view.rank();
  if (axis >= 0 && view.dims[axis] > 1)
    view.Narrow(axis, split_[input] ? 0 : rows.first, rows.size());
  return view;
}

void RowRule::NarrowChain(MapChain& chain, int first_input, int skipped, RowRange rows) const {
  for (int k = 0; k < std::ssize(chain.views); ++k) {
    if (std::optional<StridedView>& view = chain.views[k])
      view = NarrowView(*view, ChainInput(k, first_input, skipped), rows);
  }
}

Values RowRule::Emit(Builder& b, RowRange rows, Values inputs) const {
  const Call& c = *call_;
  if (reshapes_) {
    Shape shape = c.out();
    shape[axis_] = rows.size();
    return {b.Reshape(inputs[0], shape)};
  }
  std::any payload = c.payload;
  if (auto* view = std::any_cast<StridedView>(&payload)) *view = NarrowView(*view, 0, rows);
  if (auto* chain = std::any_cast<MapChain>(&payload)) NarrowChain(*chain, 0, -1, rows);
  if (auto* fused = std::any_cast<FusedEpilogue>(&payload); fused && fused->chain) {
    NarrowChain(*fused->chain, fused->first_chain_input, fused->chain_result, rows);
  }
  Attrs attrs = c.attrs;
  if (window_) {
    Sliding sliding = Sliding::OfCore(c).WithExplicitPads(c.shape(0), WindowSize(c));
    const RowRange needed = Needs(0, rows);
    WindowAxis part = *window_;
    part.output = rows.size();
    part.before = sliding.pads[2L * axis_ - 2] = needed.first - window_->Start(rows.first);
    sliding.pads[2L * axis_ - 1] = part.Reach() - part.before - needed.size();
    attrs = sliding.ToAttrs({WindowSize(c).begin(), WindowSize(c).end()});
  }
  return b.Emit(c.op->name(), std::move(inputs), std::move(attrs), std::move(payload));
}

}  // namespace runnel
