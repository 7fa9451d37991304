#include "core/variable.h"

namespace runnel {

void Variable::SetRemedy(std::string remedy) {
  const std::lock_guard lock(mutex_);
  remedy_ = std::move(remedy);
}

Variable::Snapshot Variable::Peek() const {
  const std::lock_guard lock(mutex_);
  return {Either(), version_, shape_version_};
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
  if (!Either()) {
    Fail(Code::kFailedPrecondition, "the variable '{}' is uninitialized; {} first", name_,
         remedy_.empty() ? "assign to it or restore a checkpoint" : remedy_);
  }
  Require(Either().dtype() == dtype, "the variable '{}' holds {}, not {}", name_, Either().dtype(),
          dtype);
}

void Variable::Fetch() const {
  if (!value_) value_ = on_gpu_.Copy();
}

Tensor Variable::Read(DType dtype) const {
  const std::lock_guard lock(mutex_);
  Check(dtype);
  Fetch();
  return value_;
}

void Variable::Assign(const Tensor& value) {
  Tensor kept = value ? value.Retained() : Tensor();
  const std::lock_guard lock(mutex_);
  if (kept.dtype() != Either().dtype() || kept.shape() != Either().shape()) ++shape_version_;
  on_gpu_.Reset();
  std::swap(value_, kept);
  ++version_;
}

void Variable::Update(DType dtype, FunctionRef<void(const Tensor&)> change) {
  const std::lock_guard lock(mutex_);
  Check(dtype);
  Fetch();
  if (!value_.buffer().unique()) value_ = value_.Copy();
  on_gpu_.Reset();
  ++version_;
  change(value_);
}

void* Variable::OnGpu(gpu::Device& device, DType dtype, const Shape& shape, bool writes) {
  Check(dtype);
  Require(Either().shape() == shape, "cannot use the variable '{}', of shape {}, with the shape {}",
          name_, Either().shape(), shape);
  if (!on_gpu_ || card_ != device.card()) on_gpu_ = gpu::CopyTo(device, Either());
  card_ = device.card();
  if (writes) {
    value_.Reset();
    ++version_;
  }
  return on_gpu_.data();
}

}  // namespace runnel
