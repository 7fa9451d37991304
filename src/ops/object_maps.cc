// Element-wise ops that give strings or handles. A chain moves its results as bytes, so these
// cannot be part of one.
#include "ops/family.h"

namespace runnel {
namespace {

constexpr double kElementNanoseconds = 20;

void BroadcastShape(Call& c) {
  c.out() = Shape();
  for (const Value* input : c.inputs) c.out() = Broadcast(c.out(), input->shape);
}

// Calls body(i, at) for each element of the output; at(k) is its position in input k.
Kernel ForEachElement(const Call& c, auto body) {
  std::vector<StridedView> views;
  for (const Value* input : c.inputs)
    views.push_back(StridedView::Dense(input->shape).BroadcastTo(c.out()));
  CollapseAxes(views, 1);
  return [views = std::move(views), body](Context& x) {
    const int64_t count = x.out().count();
    ParallelFor(count, kElementNanoseconds * static_cast<double>(count),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    body(x, i, [&](int k) { return OffsetOf(views[k], views[k].rank(), i); });
                });
  };
}

Kernel PrepareAddStrings(const Call& c) {
  return ForEachElement(c, [](Context& x, int64_t i, auto at) {
    thread_local std::string joined;
    joined.assign(x.in<TString>(0)[at(0)].view()).append(x.in<TString>(1)[at(1)].view());
    x.out<TString>()[i] = joined;
  });
}

template <class T>
Kernel SelectKernel(const Call& c) {
  return ForEachElement(c, [](Context& x, int64_t i, auto at) {
    const int chosen = x.in<bool>(0)[at(0)] ? 1 : 2;
    x.out<T>()[i] = x.in<T>(chosen)[at(chosen)];
  });
}

constexpr Op kOps[] = {
    {.signature = "_AddStrings(x: string, y: string) -> (z: string)",
     .summary = "x followed by y.",
     .shape = BroadcastShape,
     .prepare = PrepareAddStrings},
    {.signature = "_SelectObjects(condition: bool, t: T, e: T) -> (output: T)",
     .summary = "SelectV2 of strings or handles.",
     .shape = BroadcastShape,
     .prepare =
         [](const Call& c) {
           return IsHandle(c.dtype(1)) ? SelectKernel<Handle>(c) : SelectKernel<TString>(c);
         }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
