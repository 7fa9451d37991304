#include "ops/fused_epilogue.h"

namespace runnel {

const FusedEpilogue& FusedEpilogue::Of(const Call& call) {
  static const FusedEpilogue none;
  return call.payload.has_value() ? call.Payload<FusedEpilogue>() : none;
}

BoundEpilogue::BoundEpilogue(const Call& call) : fused_(FusedEpilogue::Of(call)) {
  const std::optional<MapChain>& chain = fused_.chain;
  if (!chain) return;
  std::vector<Shape> shapes;
  for (int i = fused_.first_chain_input; i < call.arity(); ++i) shapes.push_back(call.shape(i));
  shapes.insert(shapes.begin() + fused_.chain_result, call.out());
  mapper_ = chain->Bind(shapes, call.out(), true);
}

void BoundEpilogue::ListArrays(const Context& x, void** arrays) const {
  const int count = x.call().arity() - fused_.first_chain_input;
  for (int i = 0; i < count; ++i)
    arrays[i + (i >= fused_.chain_result)] = x.in<void>(fused_.first_chain_input + i);
  arrays[fused_.chain_result] = arrays[count + 1] = x.out<void>();
}

}  // namespace runnel
