// The pipelines of tf.data. A dataset is a recipe, and a cursor is one pass over it. Whoever asks
// for an element computes it, so there are no threads, and the order is always the same.
#pragma once

#include <functional>
#include <vector>

#include "core/fed_paths.h"
#include "ops/family.h"

namespace runnel {

// A tensor for each component. They keep their memory alive, and nothing writes to them.
using Element = std::vector<Tensor>;

// For one thread at a time.
class Cursor {
 public:
  // At its end.
  Cursor() = default;
  // `next` replaces the element and returns true, or returns false and is never called again. If it
  // throws, it may be called again for the element after.
  template <std::invocable<Element&> F>
  Cursor(F next) : next_(std::move(next)) {}

  bool Next(Element& element);

 private:
  std::function<bool(Element&)> next_;
};

// In place of a number of elements.
inline constexpr int64_t kEndless = -1, kUnknownCount = -2;

struct Dataset : Object {
  std::function<Cursor()> open;
  int64_t count = kUnknownCount;
  int depth = 1;  // Of the datasets that it is made from, itself included.
  bool is_shuffle = false;
  FedPaths::Shares fed;  // To the runs that made it and its parts. They hold while it is read.
};
using DatasetPtr = std::shared_ptr<const Dataset>;

DatasetPtr DatasetOf(const Tensor& handle);

// Makes a dataset the call's output.
Dataset& MakeDataset(const Context& x, int64_t count, std::function<Cursor()> open);

// The same, for cursors that use files, as far as the call's node may.
void MakeDatasetWithFiles(const Context& x, int64_t count, std::function<Cursor()> open);

// The inputs from `first` up to `last`, kept.
Element KeptInputs(const Context& x, int first, int last);

// How many rows the components have, which must be the same for all; and one row of each.
int64_t CountRows(const Element& whole);
void TakeRow(const Element& whole, int64_t row, Element& element);

// Input i, which must be a scalar of `least` or more.
int64_t CountArgument(const Context& x, int i, int64_t least = INT64_MIN);

// Throws unless the element fits the attributes output_types and output_shapes.
void CheckElement(const Call& c, const Element& element);

// The shape rule and the last step of an op whose outputs are an element.
void ElementShapes(Call& c);
void OutputElement(const Context& x, Element&& element);

// The lowering of an op that makes a handle for a dataset's state, which here the dataset holds.
inline Lowered LowerUnusedHandle(Builder& b, const Call& /*c*/) {
  return b.Constant(Tensor::OfObject(DType::kResource, std::make_shared<Object>()));
}

// A dataset may have state of its own, such as a cache, so each run of its op makes another.
inline constexpr uint32_t kDatasetTraits =
    kStateful | kAllocates | kKeepsInputs | kAnyRank | kAnyShape;

// The entry of an op that makes a dataset.
constexpr Op DatasetOp(Op op) {
  op.shape = ScalarShapes;
  op.traits = kDatasetTraits;
  return op;
}

}  // namespace runnel
