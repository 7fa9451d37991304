// Ops that change slices of a variable in place. Each is atomic, and changes nothing if it fails.
#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/indices.h"

namespace runnel {
namespace {

void Update(const Context& x, FunctionRef<void(const Tensor&)> change) {
  x.in(0).object<Variable>("variable").Update(x.in(2).dtype(), [&](const Tensor& value) {
    Require(value.rank() > 0, "cannot scatter into a scalar");
    change(value);
  });
}

template <Combine kHow>
void RunRows(Context& x) {
  Update(x, [&](const Tensor& value) {
    const Shape row = value.shape().Slice(1);
    const Shape rows = Shape(x.in(1).shape()).Append(row.sizes());
    Require(x.in(2).rank() == 0 || x.in(2).shape() == rows,
            "expected updates of the shape {} or a scalar, got {}", rows, x.in(2).shape());
    ScatterRows(kHow, x.in(2), CheckedRows(x, x.in(1), value.dim(0)), row.count(), value);
  });
}

template <Combine kHow>
void RunPositions(Context& x) {
  Update(x, [&](const Tensor& value) { ScatterAtPositions(x, kHow, 1, value); });
}

constexpr uint32_t kUpdates = kStateful | kInPlace | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "ResourceScatterUpdate(resource: resource, indices: Tindices, updates: dtype) "
                  "{Tindices: indices}",
     .summary = "Replaces the given rows of a variable.",
     .run = RunRows<Combine::kReplace>,
     .traits = kUpdates},
    {.signature = "ResourceScatterAdd(resource: resource, indices: Tindices, updates: dtype) "
                  "{dtype: numbers, Tindices: indices}",
     .summary = "Adds to the given rows of a variable.",
     .run = RunRows<Combine::kAdd>,
     .traits = kUpdates},
    {.signature = "ResourceScatterSub(resource: resource, indices: Tindices, updates: dtype) "
                  "{dtype: numbers, Tindices: indices}",
     .summary = "Subtracts from the given rows of a variable.",
     .run = RunRows<Combine::kSub>,
     .traits = kUpdates},
    {.signature = "ResourceScatterMul(resource: resource, indices: Tindices, updates: dtype) "
                  "{dtype: numbers, Tindices: indices}",
     .summary = "Multiplies the given rows of a variable.",
     .run = RunRows<Combine::kMul>,
     .traits = kUpdates},
    {.signature = "ResourceScatterDiv(resource: resource, indices: Tindices, updates: dtype) "
                  "{dtype: numbers, Tindices: indices}",
     .summary = "Divides the given rows of a variable.",
     .run = RunRows<Combine::kDiv>,
     .traits = kUpdates},
    {.signature = "ResourceScatterMax(resource: resource, indices: Tindices, updates: dtype) "
                  "{dtype: numbers, Tindices: indices}",
     .summary = "Raises the given rows of a variable to at least the updates.",
     .run = RunRows<Combine::kMax>,
     .traits = kUpdates},
    {.signature = "ResourceScatterMin(resource: resource, indices: Tindices, updates: dtype) "
                  "{dtype: numbers, Tindices: indices}",
     .summary = "Lowers the given rows of a variable to at most the updates.",
     .run = RunRows<Combine::kMin>,
     .traits = kUpdates},
    {.signature = "ResourceScatterNdUpdate(ref: resource, indices: Tindices, updates: T) "
                  "{Tindices: indices, use_locking: bool = true, bad_indices_policy: string = ''}",
     .summary = "Replaces the slices of a variable at the given positions.",
     .run = RunPositions<Combine::kReplace>,
     .traits = kUpdates},
    {.signature = "ResourceScatterNdAdd(ref: resource, indices: Tindices, updates: T) {Tindices: "
                  "indices, use_locking: bool = true, bad_indices_policy: string = ''}",
     .summary = "Adds to the slices of a variable at the given positions.",
     .run = RunPositions<Combine::kAdd>,
     .traits = kUpdates},
    {.signature = "ResourceScatterNdSub(ref: resource, indices: Tindices, updates: T) {Tindices: "
                  "indices, use_locking: bool = true, bad_indices_policy: string = ''}",
     .summary = "Subtracts from the slices of a variable at the given positions.",
     .run = RunPositions<Combine::kSub>,
     .traits = kUpdates},

    {.signature = "ScatterUpdate(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) "
                  "{Tindices: indices, use_locking: bool = true}",
     .summary = "ResourceScatterUpdate through a reference.",
     .lower = LowerToResource,
     .traits = kStateful},
    {.signature = "ScatterAdd(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: "
                  "numbers, Tindices: indices, use_locking: bool = false}",
     .summary = "ResourceScatterAdd through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature = "ScatterSub(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: "
                  "numbers, Tindices: indices, use_locking: bool = false}",
     .summary = "ResourceScatterSub through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature = "ScatterMul(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: "
                  "numbers, Tindices: indices, use_locking: bool = false}",
     .summary = "ResourceScatterMul through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature = "ScatterDiv(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: "
                  "numbers, Tindices: indices, use_locking: bool = false}",
     .summary = "ResourceScatterDiv through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature = "ScatterMax(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: "
                  "floats|indices, Tindices: indices, use_locking: bool = false}",
     .summary = "ResourceScatterMax through a reference.",
     .lower = LowerToResource,
     .traits = kStateful},
    {.signature = "ScatterMin(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: "
                  "floats|indices, Tindices: indices, use_locking: bool = false}",
     .summary = "ResourceScatterMin through a reference.",
     .lower = LowerToResource,
     .traits = kStateful},
    {.signature = "ScatterNdUpdate(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) "
                  "{Tindices: indices, use_locking: bool = true, bad_indices_policy: string = ''}",
     .summary = "ResourceScatterNdUpdate through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature =
         "ScatterNdAdd(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: numbers, "
         "Tindices: indices, use_locking: bool = false, bad_indices_policy: string = ''}",
     .summary = "ResourceScatterNdAdd through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
    {.signature =
         "ScatterNdSub(ref: &T, indices: Tindices, updates: T) -> (output_ref: &T) {T: numbers, "
         "Tindices: indices, use_locking: bool = false, bad_indices_policy: string = ''}",
     .summary = "ResourceScatterNdSub through a reference.",
     .lower = LowerToResource,
     .gradient = NoGradient,
     .traits = kStateful},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
