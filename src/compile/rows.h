// Which calls can be computed a few rows at a time. A value's rows are its first axis that is
// longer than one, so any range of them is contiguous.
#pragma once

#include <optional>
#include <vector>

#include "graph/builder.h"
#include "kernels/window.h"
#include "ops/map_chain.h"

namespace runnel {

// -1 if the value has a single element.
int RowAxis(const Shape& shape);
int64_t Rows(const Value* value);

struct RowRange {
  int64_t first = 0, last = 0;

  int64_t size() const { return last - first; }
};

// How a call's rows depend on its inputs.
class RowRule {
 public:
  // Nothing if the call cannot be cut.
  static std::optional<RowRule> Of(const Call& call);

  const Call& call() const { return *call_; }
  int64_t rows() const { return call_->out()[axis_]; }
  bool reshapes() const { return reshapes_; }

  // Whether every row needs all of the input.
  bool IsShared(int input) const { return !split_[input]; }
  // Whether rows overlap in what they need, or an input has another number of them.
  bool slides() const { return window_.has_value(); }
  bool regroups() const { return regroups_; }
  // How many rows of the first input two neighbouring ranges both need.
  int64_t overlap() const {
    return window_
               ? std::max<int64_t>(0, (window_->size - 1) * window_->dilation + 1 - window_->stride)
               : 0;
  }

  // The rows of a split input that `rows` of the outputs need.
  RowRange Needs(int input, RowRange rows) const;
  // The call for those rows alone. Each split input holds just what is needed.
  Values Emit(Builder& b, RowRange rows, Values inputs) const;

 private:
  explicit RowRule(const Call& call)
      : call_(&call), axis_(RowAxis(call.out())), split_(call.arity()) {}

  bool Analyze();
  bool SplitMatMul();
  bool SplitWindow();
  bool SplitOperand(int input, const StridedView* view = nullptr);
  bool SplitChain(const MapChain& chain, int first_input, int skipped);
  bool SplitEpilogue();
  StridedView NarrowView(StridedView view, int input, RowRange rows) const;
  void NarrowChain(MapChain& chain, int first_input, int skipped, RowRange rows) const;

  const Call* call_;
  int axis_;
  std::vector<bool> split_;
  std::optional<WindowAxis> window_;  // For the first input.
  bool reshapes_ = false, regroups_ = false;
};

}  // namespace runnel
