#pragma once

#include <limits>
#include <optional>

#include "graph/context.h"
#include "kernels/epilogue.h"
#include "ops/map_chain.h"

namespace runnel {

// The payload of a call whose op has the trait kTakesEpilogue, if anything has been fused into it.
// Its operands follow the op's own inputs; the numbers are their positions, or -1.
struct FusedEpilogue {
  int scale = -1, bias = -1, residual = -1;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  // Runs last, in place. The inputs from `first_chain_input` on are all of the chain's but the one
  // at `chain_result`, which is the result so far.
  std::optional<MapChain> chain;
  int first_chain_input = 0, chain_result = 0;

  bool clamps() const { return low != FusedEpilogue().low || high != FusedEpilogue().high; }

  static const FusedEpilogue& Of(const Call& call);
};

// A call's epilogue, prepared for its shapes.
class BoundEpilogue {
 public:
  explicit BoundEpilogue(const Call& call);

  // Calls body(epilogue) with the epilogue of this run.
  template <class T, class Body>
  void With(const Context& x, const Body& body) const {
    const auto operand = [&](int i) { return i < 0 ? nullptr : x.in<T>(i); };
    Epilogue<T> epilogue = {operand(fused_.scale), operand(fused_.bias), operand(fused_.residual),
                            static_cast<T>(fused_.low), static_cast<T>(fused_.high)};
    if (!mapper_) return body(epilogue);
    void* arrays[MapProgram::kMaxValues + 1];
    ListArrays(x, arrays);
    const auto then = [&](const Region& region) { mapper_->RunRegion(arrays, region); };
    epilogue.then = then;
    epilogue.then_nanoseconds = mapper_->nanoseconds();
    body(epilogue);
  }

 private:
  void ListArrays(const Context& x, void** arrays) const;

  const FusedEpilogue& fused_;
  std::optional<Mapper> mapper_;
};

}  // namespace runnel
