// runnel/linalg.h on a GPU's memory, for gpu.py.
#include "runnel/linalg.h"

// Null on failure. The inverses last until the next call.
extern "C" void* InvertOnGpu(void* matrices, int64_t batch, int64_t n, bool positive) {
  using namespace runnel;
  thread_local Tensor inverses;
  inverses = {};
  const Tensor input = Tensor::OnGpu(DT_DOUBLE, {batch, n, n}, matrices);
  return (positive ? InvertPositiveDefinite : InvertMatrix)(input, &inverses).ok() ? inverses.data()
                                                                                   : nullptr;
}
