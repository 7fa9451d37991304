#include "ops/indices.h"

#include "core/thread_pool.h"
#include "kernels/strided_copy.h"

namespace runnel {
namespace {

using AnyIndices = Indices::With<int16_t, uint16_t>;

}  // namespace

IntSpan CheckedRows(const Context& x, const Tensor& indices, int64_t size, bool may_be_negative) {
  const int64_t count = indices.count();
  return Dispatch(AnyIndices{}, indices.dtype(), [&]<class T> {
    const T* from = indices.data<T>();
    T least = std::numeric_limits<T>::max();
    T most = std::numeric_limits<T>::min();
    for (int64_t i = 0; i < count; ++i) {
      least = std::min(least, from[i]);
      most = std::max(most, from[i]);
    }
    Require(count == 0 || (most < size && (least >= 0 || may_be_negative)),
            "the index {} is outside [0, {})", most < size ? least : most, size);
    if constexpr (std::is_same_v<T, int64_t>) {
      return IntSpan(from, count);
    } else {
      auto* rows = x.scratch().Get<int64_t>(count);
      std::copy_n(from, count, rows);
      return IntSpan(rows, count);
    }
  });
}

IntSpan RowsAtPositions(const Context& x, const Tensor& positions, const Shape& shape) {
  const int64_t depth = positions.shape().back();
  const int64_t count = positions.shape().Count(0, positions.rank() - 1);
  auto* rows = x.scratch().Get<int64_t>(count);
  const int64_t* dims = shape.begin();
  Dispatch(AnyIndices{}, positions.dtype(), [&]<class T> {
    ParallelFor(count, static_cast<double>(count * depth), [&](int64_t begin, int64_t end) {
      bool ignore = false;
      const T* position = positions.data<T>() + begin * depth;
      for (int64_t i = begin; i < end; ++i, position += depth) {
        int64_t row = 0;
        bool outside = false;
        for (int64_t axis = 0; axis < depth; ++axis) {
          outside |= static_cast<uint64_t>(position[axis]) >= static_cast<uint64_t>(dims[axis]);
          row = row * dims[axis] + position[axis];
        }
        if (outside && !ignore) {
          ignore = x.call().String("bad_indices_policy") == "IGNORE";
          if (!ignore) {
            Fail(Code::kInvalidArgument, "the index {} is outside the shape {}",
                 ListToString(Ints(position, position + depth)), shape);
          }
        }
        rows[i] = outside ? -1 : row;
      }
    });
  });
  return {rows, static_cast<size_t>(count)};
}

Shape SlicesAt(const Shape& positions, const Shape& shape) {
  Require(positions.rank() != 0, "expected a vector or more of indices, got a scalar");
  if (!positions.has_rank() || !shape.has_rank() || positions.back() < 0) return Shape::Unknown();
  Require(positions.back() <= shape.rank(), "cannot apply {} indices to the shape {}",
          positions.back(), shape);
  return positions.Slice(0, positions.rank() - 1).Append(shape.sizes().subspan(positions.back()));
}

void ScatterAtPositions(const Context& x, Combine how, int first, const Tensor& target) {
  const Tensor& given = x.in(first);
  const Tensor& updates = x.in(first + 1);
  if (given.count() == 0 && updates.count() == 0) return;
  // A vector is one position, unless there is a whole row of updates for each of its elements.
  const bool lists_rows = given.rank() == 1 && updates.rank() == target.rank();
  const Tensor positions = lists_rows ? given.View({given.count(), 1}) : given;
  const Shape slices = SlicesAt(positions.shape(), target.shape());
  Require(slices == updates.shape(),
          "expected updates of the shape {} for {} at indices of {}, got {}", slices,
          target.shape(), given.shape(), updates.shape());
  ScatterRows(how, updates, RowsAtPositions(x, positions, target.shape()),
              slices.Count(positions.rank() - 1, slices.rank()), target);
}

const Tensor& TakeForUpdate(const Context& x) {
  Tensor input = x.Take(0);
  if (input.buffer().unique()) return x.out() = std::move(input);
  CopyInParallel(input, x.Allocate(0, input.shape()));
  return x.out();
}

IndexWriter::IndexWriter(const Tensor& to, int64_t most)
    : data_(to.data()), size_(ElementSize(to.dtype())) {
  Dispatch(AnyIndices{}, to.dtype(), [&]<class T> {
    Require(most <= std::numeric_limits<T>::max(), "{} does not fit in {}", most, to.dtype());
  });
}

}  // namespace runnel
