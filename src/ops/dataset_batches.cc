// Datasets that stack elements into batches, or take batches apart.
#include "ops/dataset.h"

namespace runnel {
namespace {

// One component of each element of a batch.
using Parts = std::vector<Tensor>;

// stack(component's number, parts) makes each component of a batch.
void MakeBatches(const Context& x, int64_t size, bool whole_only, const auto& stack) {
  const DatasetPtr input = DatasetOf(x.in(0));
  const int64_t count = input->count < 0
                            ? input->count
                            : input->count / size + (!whole_only && input->count % size != 0);
  MakeDataset(x, count, [=]() -> Cursor {
    return [=, from = input->open(), parts = std::vector<Parts>()](Element& element) mutable {
      for (Parts& component : parts) component.clear();
      int64_t rows = 0;
      for (; rows < size && from.Next(element); ++rows) {
        if (rows == 0) parts.resize(element.size());
        Require(element.size() == parts.size(), "cannot batch elements of {} and {} components",
                parts.size(), element.size());
        for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(std::move(element[i]));
      }
      if (rows == 0 || (whole_only && rows < size)) return false;
      element.resize(parts.size());
      for (size_t i = 0; i < parts.size(); ++i) element[i] = stack(i, parts[i]);
      return true;
    };
  });
}

Tensor Stack(size_t component, const Parts& parts) {
  const Tensor& first = parts[0];
  for (const Tensor& part : parts) {
    Require(part.dtype() == first.dtype() && part.shape() == first.shape(),
            "cannot batch {} {} with {} {} in component {}", first.dtype(), first.shape(),
            part.dtype(), part.shape(), component);
  }
  Tensor batch(first.dtype(), first.shape().Inserting(0, std::ssize(parts)));
  ParallelFor(std::ssize(parts), MemoryNanoseconds(2 * batch.bytes()),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i)
                  CopyElements(parts[i], 0, batch, i * first.count(), first.count());
              });
  return batch;
}

// Whether a last, short batch is dropped. The ops that can have that as their last input.
bool WholeOnly(const Context& x) {
  const bool given = x.call().op->def.input_arg.back().name == "drop_remainder";
  return given && x.in(x.call().arity() - 1).item<bool>();
}

void RunBatch(Context& x) { MakeBatches(x, CountArgument(x, 1, 1), WholeOnly(x), &Stack); }

// Copies the block of `part` at `from` into the corner of the block of `batch` at `to`.
void CopyIntoCorner(const Tensor& part, int64_t from, const Tensor& batch, int64_t to, int axis) {
  if (axis + 1 >= part.rank())
    return CopyElements(part, from, batch, to, part.rank() == 0 ? 1 : part.dim(axis));
  const int64_t from_step = SplitAround(part.shape(), axis).inner,
                to_step = SplitAround(batch.shape(), axis + 1).inner;
  for (int64_t i = 0; i < part.dim(axis); ++i)
    CopyIntoCorner(part, from + i * from_step, batch, to + i * to_step, axis + 1);
}

// An unknown dimension of `wanted` becomes the largest in the batch.
Tensor StackPadded(const Parts& parts, const Shape& wanted, const Tensor& padding) {
  Shape shape = wanted;
  for (const Tensor& part : parts) {
    bool fits = part.dtype() == padding.dtype() && part.rank() == shape.rank();
    for (int axis = 0; fits && axis < shape.rank(); ++axis) {
      if (wanted[axis] >= 0 && part.dim(axis) > wanted[axis])
        Fail(Code::kDataLoss, "cannot pad the shape {} to the smaller {}", part.shape(), wanted);
      shape[axis] = std::max(shape[axis], part.dim(axis));
    }
    Require(fits, "cannot pad {} {} to {} {}", part.dtype(), part.shape(), padding.dtype(), wanted);
  }
  Tensor batch(padding.dtype(), shape.Inserting(0, std::ssize(parts)));
  DispatchStorage(batch.dtype(),
                  [&]<class T> { std::ranges::fill(batch.flat<T>(), T(padding.item<T>())); });
  for (int64_t i = 0, size = shape.count(); i < std::ssize(parts); ++i) {
    if (parts[i].count() > 0) CopyIntoCorner(parts[i], 0, batch, i * size, 0);
  }
  return batch;
}

void RunPaddedBatch(Context& x) {
  const int count = static_cast<int>(ListLength(x.call().Attr("Toutput_types")));
  Require(x.call().Int("N") == count, "expected a shape for each of {} padding values", count);
  const Element paddings = KeptInputs(x, 2 + count, 2 + 2 * count);
  std::vector<Shape> shapes;
  for (int i = 0; i < count; ++i) {
    const Ints dims = x.in(2 + i).ToInts();
    Require(x.in(2 + i).rank() == 1 && paddings[i].rank() == 0 &&
                std::ranges::all_of(dims, [](int64_t dim) { return dim >= kUnknownDim; }),
            "expected a shape and a scalar to pad component {} with", i);
    shapes.emplace_back(dims);
  }
  MakeBatches(x, CountArgument(x, 1, 1), WholeOnly(x), [=](size_t component, const Parts& parts) {
    Require(component < shapes.size(), "there is nothing to pad component {} with", component);
    return StackPadded(parts, shapes[component], paddings[component]);
  });
}

void RunUnbatch(Context& x) {
  const DatasetPtr input = DatasetOf(x.in(0));
  MakeDataset(x, input->count == kEndless ? kEndless : kUnknownCount, [input]() -> Cursor {
    return [from = input->open(), batch = Element(), row = int64_t{0},
            rows = int64_t{0}](Element& element) mutable {
      while (row == rows) {
        if (!from.Next(batch)) return false;
        rows = CountRows(batch);
        row = 0;
      }
      TakeRow(batch, row++, element);
      return true;
    };
  });
}

constexpr Op kOps[] = {
    DatasetOp({.signature = "BatchDataset(input_dataset: variant, batch_size: int64) -> (handle: "
                            "variant) {output_types: list(type) >= 1, output_shapes: list(shape) "
                            ">= 1, metadata: string = ''}",
               .summary = "Stacks each `batch_size` elements of a dataset into one.",
               .run = RunBatch}),
    DatasetOp({.signature =
                   "BatchDatasetV2(input_dataset: variant, batch_size: int64, drop_remainder: "
                   "bool) -> (handle: variant) {parallel_copy: bool = false, output_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "BatchDataset, which may drop a last batch that is short.",
               .run = RunBatch}),
    DatasetOp({.signature =
                   "ParallelBatchDataset(input_dataset: variant, batch_size: int64, "
                   "num_parallel_calls: int64, drop_remainder: bool) -> (handle: variant) "
                   "{parallel_copy: bool = false, output_types: list(type) >= 1, output_shapes: "
                   "list(shape) >= 1, deterministic: string = 'default', metadata: string = ''}",
               .summary = "BatchDatasetV2, with a hint at how many threads to use.",
               .run = RunBatch}),
    DatasetOp(
        {.signature =
             "PaddedBatchDataset(input_dataset: variant, batch_size: int64, padded_shapes: "
             "N*int64, padding_values: Toutput_types) -> (handle: variant) {Toutput_types: "
             "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
         .summary =
             "BatchDataset, after elements are padded to a shape or to the largest among them.",
         .run = RunPaddedBatch}),
    DatasetOp({.signature =
                   "PaddedBatchDatasetV2(input_dataset: variant, batch_size: int64, "
                   "padded_shapes: N*int64, padding_values: Toutput_types, drop_remainder: "
                   "bool) -> (handle: variant) {parallel_copy: bool = false, Toutput_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "PaddedBatchDataset, which may drop a last batch that is short.",
               .run = RunPaddedBatch}),
    DatasetOp({.signature =
                   "UnbatchDataset(input_dataset: variant) -> (handle: variant) {output_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "The rows of each element of a dataset.",
               .run = RunUnbatch}),
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
