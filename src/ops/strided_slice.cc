// Python's slicing, to read and to write.
#include <bit>

#include "kernels/strided_copy.h"
#include "ops/dimensions.h"
#include "ops/family.h"
#include "ops/gradient.h"
#include "ops/indices.h"

namespace runnel {
namespace {

// What a slice takes from one axis.
struct Range {
  int64_t start, length;
};

Range Resolve(int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step) {
  if (dim < 0) return {0, kUnknownDim};
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = step > 0 ? dim : dim - 1;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + dim : index, low, high);
  };
  const int64_t first = begin ? place(*begin) : step > 0 ? low : high;
  const int64_t span = (end ? place(*end) : step > 0 ? high : low) - first;
  const bool empty = span == 0 || (span < 0) != (step < 0);
  return {first, empty ? 0 : 1 + (span - (step > 0 ? 1 : -1)) / step};
}

// The indices between the brackets: inputs 1 to 3 of a call, as far as known, and its masks.
class Subscript {
 public:
  explicit Subscript(const Call& c)
      : count_(Unify(Unify(c.ShapeOfRank(1, 1), c.shape(2)), c.shape(3))[0]),
        begin_(c.ValueAsInts(1)),
        end_(c.ValueAsInts(2)),
        strides_(c.ValueAsInts(3)) {
    Require(count_ < 32, "a slice may have at most 31 indices, not {}", count_);
    const auto mask = [&](std::string_view name) {
      return static_cast<uint32_t>(c.Int(name)) & ((1U << std::max<int64_t>(count_, 0)) - 1);
    };
    ellipsis_ = mask("ellipsis_mask");
    new_axis_ = mask("new_axis_mask") & ~ellipsis_;
    shrink_ = mask("shrink_axis_mask");
    no_begin_ = mask("begin_mask");
    no_end_ = mask("end_mask");
    Require(std::popcount(ellipsis_) <= 1, "a slice may have only one ellipsis");
  }

  Shape ShapeIn(const Shape& in) const {
    return count_ < 0 || !in.has_rank() ? Shape::Unknown() : Shape(ViewOf(in).dims);
  }

  // Only its dims mean anything until the shape and the indices are known.
  StridedView ViewOf(const Shape& in) const {
    const int64_t indexed = count_ - std::popcount(ellipsis_ | new_axis_);
    Require(indexed <= in.rank(), "cannot apply {} indices to the shape {}", indexed, in);
    StridedView view = StridedView::Dense(in);
    for (int i = 0, axis = 0; i < count_; ++i) {
      const auto has = [&](uint32_t bits) { return (bits >> i & 1) != 0; };
      if (has(ellipsis_)) {
        axis += static_cast<int>(in.rank() - indexed);
        continue;
      }
      if (has(new_axis_)) {
        view.dims.insert(view.dims.begin() + axis, 1);
        view.strides.insert(view.strides.begin() + axis++, 0);
        continue;
      }
      const int64_t dim = view.dims[axis];
      const int64_t step = strides_ ? (*strides_)[i] : 1;
      Require(step != 0 && (step > 0 || !has(shrink_)),
              "index {} of the slice cannot have the stride {}", i, step);
      if (has(shrink_)) {
        const int64_t index = begin_ ? (*begin_)[i] : 0;
        Require(!begin_ || dim < 0 || (index >= -dim && index < dim),
                "the index {} is outside an axis of length {} in the shape {}", index, dim, in);
        view.Narrow(axis, index < 0 ? index + dim : index, 1);
        view.dims.erase(view.dims.begin() + axis);
        view.strides.erase(view.strides.begin() + axis);
        continue;
      }
      const bool known = strides_ && (begin_ || has(no_begin_)) && (end_ || has(no_end_));
      const auto bound = [&](const std::optional<Ints>& values, uint32_t absent) {
        return !values || has(absent) ? std::nullopt : std::optional((*values)[i]);
      };
      const Range range =
          Resolve(known ? dim : kUnknownDim, bound(begin_, no_begin_), bound(end_, no_end_), step);
      view.Narrow(axis++, range.start, range.length, step);
    }
    return view;
  }

 private:
  int64_t count_;
  std::optional<Ints> begin_, end_, strides_;
  uint32_t ellipsis_, new_axis_, shrink_, no_begin_, no_end_;
};

// As in NumPy, a value that is assigned may have leading axes of one to spare.
Shape CheckAssignable(Shape value, const Shape& slice) {
  if (!value.has_rank() || !slice.has_rank()) return value;
  if (std::ranges::count(slice, 0) > 0) return slice;  // TensorFlow does not look at the value.
  while (value.rank() > slice.rank() && std::abs(value[0]) == 1) value = value.Slice(1);
  Require(Broadcast(value, slice).CompatibleWith(slice),
          "cannot assign the shape {} to a slice of {}", value, slice);
  return value;
}

// Copies input 4 to its slice of a tensor.
StridedCopy Assignment(const Call& c, StridedView slice) {
  const Shape shape = slice.dims;
  return {c.dtype(4), StridedView::Dense(CheckAssignable(c.shape(4), shape)).BroadcastTo(shape),
          std::move(slice)};
}

Kernel PrepareSliceGradient(const Call& c) {
  return [copy = Assignment(c, Subscript(c).ViewOf(c.out()))](Context& x) {
    FillWithZeros(x.out());
    copy.Run(x.in<void>(4), x.out<void>());
  };
}

Kernel PrepareUpdate(const Call& c) {
  return [copy = Assignment(c, Subscript(c).ViewOf(c.out()))](Context& x) {
    copy.Run(x.in<void>(4), TakeForUpdate(x).data());
  };
}

Kernel PrepareAssign(const Call& c) {
  return [subscript = Subscript(c)](Context& x) {
    x.in(0).object<Variable>("variable").Update(x.in(4).dtype(), [&](const Tensor& value) {
      Assignment(x.call(), subscript.ViewOf(value.shape())).Run(x.in<void>(4), value.data());
    });
  };
}

// Calls `op` with the subscript of `c`, between `first` and `last` if there is one.
Value* WithSubscript(Builder& b, const Call& c, const char* op, Value* first,
                     Value* last = nullptr) {
  Values inputs = {first, c.inputs[1], c.inputs[2], c.inputs[3]};
  if (last) inputs.push_back(last);
  return b(op, std::move(inputs), c.attrs);
}

Values SliceGradient(Builder& b, const Call& c, const Values& dy) {
  Values inputs = {DimsOf(b, c.inputs[0])};
  for (int i = 1; i < 4; ++i) inputs.push_back(AsInt64(b, c.inputs[i]));
  inputs.push_back(dy[0]);
  return {b("StridedSliceGrad", std::move(inputs), c.attrs.With({{"Index", DType::kInt64}})),
          nullptr, nullptr, nullptr};
}

Values UpdateGradient(Builder& b, const Call& c, const Values& dy) {
  return {WithSubscript(b, c, "TensorStridedSliceUpdate", dy[0], b.Scalar(dy[0], 0)), nullptr,
          nullptr, nullptr,
          SumToShapeOf(b, WithSubscript(b, c, "StridedSlice", dy[0]), c.inputs[4])};
}

constexpr Op kOps[] = {
    {.signature = "StridedSlice(input: T, begin: Index, end: Index, strides: Index) -> (output: T) "
                  "{Index: indices|int16, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: "
                  "int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "Python's x[begin:end:strides]. Bit i of a mask marks index i as open-ended, an "
                "ellipsis, a new axis or a single index.",
     .shape = [](Call& c) { c.out() = Subscript(c).ShapeIn(c.shape(0)); },
     .view = [](const Call& c) { return Subscript(c).ViewOf(c.shape(0)); },
     .gradient = SliceGradient},
    {.signature = "StridedSliceGrad(shape: Index, begin: Index, end: Index, strides: Index, dy: T) "
                  "-> (output: T) {Index: indices, begin_mask: int = 0, end_mask: int = 0, "
                  "ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "The gradient of StridedSlice: zeros, with `dy` in the place of the slice.",
     .shape =
         [](Call& c) {
           c.out() = c.ValueAsShape(0);
           Unify(Subscript(c).ShapeIn(c.out()), c.shape(4));
         },
     .prepare = PrepareSliceGradient,
     .gradient = [](Builder& b, const Call& c, const Values& dy) -> Values {
       return {nullptr, nullptr, nullptr, nullptr, WithSubscript(b, c, "StridedSlice", dy[0])};
     },
     .traits = kAnyRank},
    {.signature = "TensorStridedSliceUpdate(input: T, begin: Index, end: Index, strides: Index, "
                  "value: T) -> (output: T) {Index: indices, begin_mask: int = 0, end_mask: int = "
                  "0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "A tensor with a value broadcast to a slice of it.",
     .shape =
         [](Call& c) {
           SameShape(c);
           CheckAssignable(c.shape(4), Subscript(c).ShapeIn(c.out()));
         },
     .prepare = PrepareUpdate,
     .gradient = UpdateGradient,
     .traits = kAllocates | kAnyRank},
    {.signature = "ResourceStridedSliceAssign(ref: resource, begin: Index, end: Index, strides: "
                  "Index, value: T) {Index: indices, begin_mask: int = 0, end_mask: int = 0, "
                  "ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "Broadcasts a value to a slice of a variable.",
     .shape = [](Call& c) { Subscript{c}; },
     .prepare = PrepareAssign,
     .traits = kStateful | kInPlace},
    {.signature = "StridedSliceAssign(ref: &T, begin: Index, end: Index, strides: Index, value: T) "
                  "-> (output_ref: &T) {Index: indices, begin_mask: int = 0, end_mask: int = 0, "
                  "ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}",
     .summary = "ResourceStridedSliceAssign through a reference.",
     .lower = LowerToResource,
     .traits = kStateful},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
