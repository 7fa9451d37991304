// Run-time choice among the copies of a function that Highway compiled for each instruction set.
//
// Highway's own dispatcher lives in its shared library, which calibrates a timer for some
// milliseconds whenever it is loaded. So Runnel uses only Highway's headers.
#pragma once

#include <type_traits>

#include "core/cpu.h"

namespace runnel {

template <class F>
F* ChooseTarget(F* baseline, std::type_identity_t<F>* avx2, std::type_identity_t<F>* avx512) {
  static const InstructionSet active = ActiveInstructionSet();
  if (avx512 && active == InstructionSet::kAvx512) return avx512;
  return avx2 && active != InstructionSet::kBaseline ? avx2 : baseline;
}

}  // namespace runnel

#define RUNNEL_DISPATCH(function)                                                   \
  ::runnel::ChooseTarget(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                         HWY_CHOOSE_AVX3(function))
