// Conversion between dtypes.
#include "ops/family.h"

namespace runnel {
namespace {

template <class From, class To>
void CastLoop(const void* from, const void* /*b*/, const void* /*c*/, void* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<To*>(to)[i] = static_cast<To>(static_cast<const From*>(from)[i]);
}

MapFunction CastFunction(const Call& c) {
  if (c.Bool("Truncate") && c.dtype(0) == DType::kDouble && c.out_dtype() == DType::kFloat) {
    Fail(Code::kUnimplemented, "Runnel does not support Truncate");
  }
  return Dispatch(Reals::With<bool>{}, c.dtype(0), [&]<class From> {
    return Dispatch(Reals::With<bool>{}, c.out_dtype(), []<class To> {
      return MapFunction{.loop = CastLoop<From, To>, .nanoseconds = 0.2F};
    });
  });
}

constexpr Op kOps[] = {
    {.signature = "Cast(x: SrcT) -> (y: DstT) {DstT: type, Truncate: bool = false}",
     .summary = "Converts each element to another dtype.",
     .lower =
         [](Builder&, const Call& c) {
           return c.dtype(0) == c.out_dtype() ? Lowered(c.inputs[0]) : Lowered();
         },
     .map = CastFunction},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
