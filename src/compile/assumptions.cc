#include "compile/assumptions.h"

#include <algorithm>

namespace runnel {

Assumptions::Record& Assumptions::RecordOf(Variable& variable) {
  const auto [entry, fresh] = records_.try_emplace(&variable);
  if (fresh) entry->second = {variable.Peek(), most_};
  return entry->second;
}

Builder::Knowledge Assumptions::Assume(Variable& variable) {
  Record& record = RecordOf(variable);
  const Tensor& value = record.snapshot.value;
  record.allowed = variable.Speculate(record.snapshot, record.allowed);
  record.used = std::max(record.used, record.allowed);
  if (!value || record.allowed == Trust::kNothing) return {};
  return {record.allowed == Trust::kValue ? value : Tensor(), value.shape()};
}

void Assumptions::NoteWrite(Variable& variable, const Shape& shape) {
  Record& record = RecordOf(variable);
  const bool keeps_shape = record.snapshot.value && record.snapshot.value.shape() == shape;
  record.allowed = std::min(record.allowed, keeps_shape ? Trust::kShape : Trust::kNothing);
}

void Assumptions::NoteWriteInPlace(Variable& variable) {
  Record& record = RecordOf(variable);
  record.allowed = std::min(record.allowed, Trust::kShape);
}

bool Assumptions::MustRetry() {
  bool wrong = false;
  for (auto& [variable, record] : records_) wrong |= record.used > record.allowed;
  if (!wrong) return false;
  for (auto& [variable, record] : records_) record.used = Trust::kNothing;
  return true;
}

std::vector<Assumption> Assumptions::List() const {
  std::vector<Assumption> list;
  for (const auto& [variable, record] : records_) {
    if (record.used == Trust::kValue)
      list.push_back({&variable->version(), record.snapshot.version});
    if (record.used == Trust::kShape)
      list.push_back({&variable->shape_version(), record.snapshot.shape_version});
  }
  return list;
}

}  // namespace runnel
