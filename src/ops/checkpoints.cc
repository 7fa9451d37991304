// Ops on checkpoint files.
#include "format/checkpoint.h"
#include "ops/family.h"

namespace runnel {
namespace {

void RunRestore(Context& x) {
  const int64_t count = std::ssize(x.call().outputs);
  Require(x.in(1).count() == count && x.in(2).count() == count,
          "expected {} names and slices, got {} and {}", count, x.in(1).count(), x.in(2).count());
  const Checkpoint checkpoint{std::string(x.in(0).item<TString>().view())};
  // Old savers restore each variable with an op of its own.
  ParallelFor(count, MemoryNanoseconds(checkpoint.bytes()), [&](int64_t begin, int64_t end) {
    for (auto i = static_cast<int>(begin); i < end; ++i) {
      x.out(i) = checkpoint.Read(std::string(x.in<TString>(1)[i].view()), x.call().out_dtype(i),
                                 x.in<TString>(2)[i].view());
    }
  });
}

constexpr Op kOps[] = {
    {.signature = "RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) -> "
                  "(tensors: dtypes) {dtypes: list(type) >= 1}",
     .summary = "Reads tensors, or slices of them, from a checkpoint.",
     .run = RunRestore,
     .traits = kStateful | kReadOnly | kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
