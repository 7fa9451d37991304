#include "compile/assumptions.h"

#include <algorithm>

namespace runnel {

Assumptions::Record& Assumptions::RecordOf(Variable& variable) {
  const auto [entry, fresh] = records_.try_emplace(&variable);
  Record& record = entry->second;
  if (!fresh) return record;
  if (only_declarations_) {
    const auto declared = declared_.find(&variable);
    const Shape shape = declared == declared_.end() ? Shape::Unknown() : declared->second;
    return record = {{}, shape, shape.known() ? std::min(most_, Trust::kShape) : Trust::kNothing};
  }
  const Variable::Snapshot snapshot = variable.Peek();
  return record = {snapshot, snapshot.value ? snapshot.value.shape() : Shape::Unknown(), most_};
}

void Assumptions::TrustOnlyDeclarations() { outdated_ |= !std::exchange(only_declarations_, true); }

Builder::Knowledge Assumptions::Assume(Variable& variable) {
  Record& record = RecordOf(variable);
  Tensor& value = record.snapshot.value;
  if (!only_declarations_) record.allowed = variable.Speculate(record.snapshot, record.allowed);
  record.used = std::max(record.used, record.allowed);
  if (record.allowed == Trust::kNothing) return {};
  if (record.allowed == Trust::kValue && value && value.on_gpu())
    value = variable.Read(value.dtype());
  return {record.allowed == Trust::kValue ? value : Tensor(), record.shape};
}

void Assumptions::NoteWrite(Variable& variable, const Shape& shape) {
  Record& record = RecordOf(variable);
  const bool keeps_shape = record.shape.known() && record.shape == shape;
  record.allowed = std::min(record.allowed, keeps_shape ? Trust::kShape : Trust::kNothing);
}

void Assumptions::NoteWriteInPlace(Variable& variable) {
  Record& record = RecordOf(variable);
  record.allowed = std::min(record.allowed, Trust::kShape);
}

bool Assumptions::MustRetry() {
  if (std::exchange(outdated_, false)) {
    records_.clear();
    return true;
  }
  bool wrong = false;
  for (auto& [variable, record] : records_) wrong |= record.used > record.allowed;
  if (!wrong) return false;
  for (auto& [variable, record] : records_) record.used = Trust::kNothing;
  return true;
}

std::vector<Assumption> Assumptions::List() const {
  std::vector<Assumption> list;
  if (only_declarations_) return list;
  for (const auto& [variable, record] : records_) {
    if (record.used == Trust::kValue)
      list.push_back({&variable->version(), record.snapshot.version});
    if (record.used == Trust::kShape)
      list.push_back({&variable->shape_version(), record.snapshot.shape_version});
  }
  return list;
}

}  // namespace runnel
