#include "core/variable.h"

namespace runnel {

void Variable::SetRemedy(std::string remedy) {
  const std::lock_guard lock(mutex_);
  remedy_ = std::move(remedy);
}

Variable::Snapshot Variable::Peek() const {
  const std::lock_guard lock(mutex_);
  return {value_, version_, shape_version_};
}

bool Variable::Bets::Place(uint64_t version) {
  // Enough for a run before initialization, one after it, and one after a restore.
  constexpr int kMostBets = 3;
  if (count == 0 || version != last) count = std::min(count + 1, kMostBets + 1);
  last = version;
  return count <= kMostBets;
}

Variable::Trust Variable::Speculate(const Snapshot& snapshot, Trust most) {
  const std::lock_guard lock(mutex_);
  if (most == Trust::kValue && value_bets_.Place(snapshot.version)) return most;
  return most >= Trust::kShape && shape_bets_.Place(snapshot.shape_version) ? Trust::kShape
                                                                            : Trust::kNothing;
}

void Variable::Check(DType dtype) const {
  if (!value_) {
    Fail(Code::kFailedPrecondition, "the variable '{}' is uninitialized; {} first", name_,
         remedy_.empty() ? "assign to it or restore a checkpoint" : remedy_);
  }
  Require(value_.dtype() == dtype, "the variable '{}' holds {}, not {}", name_, value_.dtype(),
          dtype);
}

Tensor Variable::Read(DType dtype) const {
  const std::lock_guard lock(mutex_);
  Check(dtype);
  return value_;
}

void Variable::Assign(const Tensor& value) {
  Tensor kept = value ? value.Retained() : Tensor();
  const std::lock_guard lock(mutex_);
  if (kept.dtype() != value_.dtype() || kept.shape() != value_.shape()) ++shape_version_;
  std::swap(value_, kept);
  ++version_;
}

void Variable::Update(DType dtype, FunctionRef<void(const Tensor&)> change) {
  const std::lock_guard lock(mutex_);
  Check(dtype);
  if (!value_.buffer().unique()) value_ = value_.Copy();
  ++version_;
  change(value_);
}

}  // namespace runnel
