// Applies an optimizer's rule to several variables at once, row after row.
#include "ops/row_update.h"

#include "kernels/convert.h"
#include "ops/family.h"

namespace runnel {
namespace {

constexpr int kMostInputs = 10, kMostVariables = 4;
// Threads divide rows that are longer than this, and halves are widened this many at a time.
constexpr int64_t kPiece = 1024;

using Variables = std::span<const Tensor* const>;

// Updates `count` elements, from these offsets in the variables and the gradient.
void UpdateRange(const Context& x, const RowUpdate& update, Variables values, int64_t offset,
                 int64_t gradient_offset, int64_t count) {
  const auto at = [](const Tensor& tensor, int64_t i) {
    return tensor.data<char>() + i * ElementSize(tensor.dtype());
  };
  void* arrays[kMostInputs];
  for (int i = 0; i < x.call().arity(); ++i)
    arrays[i] = i < update.variables ? at(*values[i], offset)
                                     : at(x.in(i), i == update.gradient ? gradient_offset : 0);
  if (!IsHalf(update.dtype))
    return update.loop(static_cast<void*>(arrays), &update.option, nullptr, nullptr, count);

  const MapLoop widen = Conversion(update.dtype, DType::kFloat).loop;
  const MapLoop narrow = Conversion(DType::kFloat, update.dtype).loop;
  float wide[kMostVariables][kPiece];
  for (int64_t done = 0; done < count; done += kPiece) {
    const int64_t some = std::min(kPiece, count - done);
    for (int i = 0; i < update.variables; ++i)
      widen(at(*values[i], offset + done), nullptr, nullptr, arrays[i] = wide[i], some);
    arrays[update.gradient] = at(x.in(update.gradient), gradient_offset + done);
    update.loop(static_cast<void*>(arrays), &update.option, nullptr, nullptr, some);
    for (int i = 0; i < update.variables; ++i)
      narrow(wide[i], nullptr, nullptr, at(*values[i], offset + done), some);
  }
}

// The rows to update. A dense update has one, which is all of the variable.
Ints CheckedIndices(const Context& x, const RowUpdate& update, Variables values) {
  const Shape& shape = values[0]->shape();
  for (const Tensor* value : values)
    Require(value->shape() == shape, "a slot has the shape {}, not {}", value->shape(), shape);
  Shape expected = shape;
  Ints indices = {0};
  if (update.sparse) {
    const Tensor& given = x.in(x.call().arity() - 1);
    Require(shape.rank() > 0 && given.rank() == 1,
            "expected a variable with rows and a vector of indices, got the shapes {} and {}",
            shape, given.shape());
    indices = given.ToInts();
    for (const int64_t index : indices)
      Require(index >= 0 && index < shape[0], "the index {} is not in [0, {})", index, shape[0]);
    expected[0] = given.count();
  }
  const Shape& got = x.in(update.gradient).shape();
  Require(got == expected, "expected a gradient of shape {}, got {}", expected, got);
  return indices;
}

// An index may repeat, so each element belongs to one thread, which takes the indices in order.
void UpdateRows(const Context& x, const RowUpdate& update, Variables values) {
  const Ints indices = CheckedIndices(x, update, values);
  const Tensor& gradient = x.in(update.gradient);
  if (gradient.count() == 0) return;
  const int64_t width = gradient.count() / std::ssize(indices);
  const bool by_columns = width > kPiece;
  ParallelFor(by_columns ? CeilDiv(width, kPiece) : values[0]->count() / width,
              MemoryNanoseconds(gradient.bytes() * (2 * update.variables + 1)),
              [&](int64_t begin, int64_t end) {
                const int64_t first = by_columns ? begin * kPiece : 0;
                const int64_t last = by_columns ? std::min(width, end * kPiece) : width;
                for (int64_t k = 0; k < std::ssize(indices); ++k) {
                  if (by_columns || (indices[k] >= begin && indices[k] < end))
                    UpdateRange(x, update, values, indices[k] * width + first, k * width + first,
                                last - first);
                }
              });
}

void Run(Context& x) {
  const auto& update = x.call().Payload<RowUpdate>();
  std::vector<std::pair<Variable*, int>> order;
  for (int i = 0; i < update.variables; ++i)
    order.emplace_back(&x.in(i).object<Variable>("variable"), i);
  std::ranges::sort(order);  // All threads lock them in the same order.
  std::vector<const Tensor*> values(order.size());
  const auto lock_from = [&](const auto& self, size_t next) -> void {
    if (next == order.size()) return UpdateRows(x, update, values);
    Variable& variable = *order[next].first;
    Require(next == 0 || order[next - 1].first != &variable, "the variable '{}' is given twice",
            variable.name());
    variable.Update(update.dtype, [&](const Tensor& value) {
      values[order[next].second] = &value;
      self(self, next + 1);
    });
  };
  lock_from(lock_from, 0);
}

constexpr Op kOps[] = {
    {.signature = "_UpdateRows(inputs: Tin) {Tin: list(type)}",
     .summary = "Runs the RowUpdate in its payload.",
     .run = Run,
     .traits = kStateful | kInPlace | kAnyShape},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
