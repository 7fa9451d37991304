// Datasets that pick, repeat or pair the elements of others.

#include "ops/dataset.h"

namespace runnel {
namespace {

// Drops `first` elements, then takes every `step`th, up to `most` unless that is negative.
Dataset& MakeStrided(const Context& x, int64_t first, int64_t step, int64_t most) {
  const DatasetPtr input = DatasetOf(x.in(0));
  int64_t count = input->count;
  if (count >= 0) count = count > first ? (count - first - 1) / step + 1 : 0;
  if (most >= 0 && count != kUnknownCount) count = count == kEndless ? most : std::min(count, most);
  return MakeDataset(x, most == 0 ? 0 : count, [=]() -> Cursor {
    if (most == 0) return {};
    return [step, from = input->open(), drop = first, left = most](Element& element) mutable {
      if (left == 0) return false;
      for (; drop > 0; --drop) {
        if (!from.Next(element)) return false;
      }
      if (!from.Next(element)) return false;
      drop = step - 1;
      left -= left > 0;
      return true;
    };
  });
}

void RunSkip(Context& x) {
  const int64_t count = CountArgument(x, 1);
  MakeStrided(x, std::max<int64_t>(count, 0), 1, count < 0 ? 0 : -1);
}

void RunShard(Context& x) {
  const int64_t shards = CountArgument(x, 1, 1), index = CountArgument(x, 2, 0);
  Require(index < shards, "there is no shard {} among {}", index, shards);
  Dataset& shard = MakeStrided(x, index, shards, -1);
  if (!x.call().Bool("require_non_empty")) return;
  shard.open = [=, open = std::move(shard.open)]() -> Cursor {
    return [=, from = open(), any = false](Element& element) mutable {
      const bool found = from.Next(element);
      Require(any |= found, "the dataset has too few elements for {} shards", shards);
      return found;
    };
  };
}

void RunRepeat(Context& x) {
  const DatasetPtr input = DatasetOf(x.in(0));
  const int64_t times = CountArgument(x, 1);
  int64_t count = input->count;
  if (times == 0 || count == 0) {
    count = 0;
  } else if (times < 0 || (count > 0 && __builtin_mul_overflow(count, times, &count))) {
    count = kEndless;
  }
  MakeDataset(x, count, [=]() -> Cursor {
    if (times == 0) return {};
    return [input, from = input->open(), left = times, fresh = true](Element& element) mutable {
      while (!from.Next(element)) {
        if (left < 0 && fresh) return false;
        left -= left > 0;
        // Opening a shuffle uses up a seed, so this follows TensorFlow, which opens its input once
        // more at the end unless that is the shuffle itself.
        if (left != 0 || !input->is_shuffle) from = input->open();
        if (left == 0) return false;
        fresh = true;
      }
      fresh = false;
      return true;
    };
  });
}

void RunConcatenate(Context& x) {
  const DatasetPtr first = DatasetOf(x.in(0)), second = DatasetOf(x.in(1));
  int64_t count = kUnknownCount;
  if (first->count == kEndless || second->count == kEndless ||
      (first->count >= 0 && second->count >= 0 &&
       __builtin_add_overflow(first->count, second->count, &count)))
    count = kEndless;
  MakeDataset(x, count, [=]() -> Cursor {
    return [from = first->open(), later = second](Element& element) mutable {
      if (from.Next(element)) return true;
      if (later) from = std::exchange(later, nullptr)->open();
      return from.Next(element);
    };
  });
}

void RunZip(Context& x) {
  std::vector<DatasetPtr> inputs;
  int64_t count = kEndless;
  for (int i = 0; i < x.call().arity(); ++i) {
    const int64_t own = inputs.emplace_back(DatasetOf(x.in(i)))->count;
    if (own != kEndless) count = count == kEndless ? own : std::min(count, own);
  }
  MakeDataset(x, count, [inputs]() -> Cursor {
    std::vector<Cursor> cursors;
    for (const DatasetPtr& input : inputs) cursors.push_back(input->open());
    return [cursors = std::move(cursors), part = Element()](Element& element) mutable {
      element.clear();
      // All move on even if one fails, so that they stay in step.
      std::exception_ptr failure;
      bool ended = false;
      for (Cursor& cursor : cursors) {
        try {
          ended |= !cursor.Next(part);
          std::ranges::move(part, std::back_inserter(element));
        } catch (const Error&) {
          if (!failure) failure = std::current_exception();
        }
      }
      if (failure) std::rethrow_exception(failure);
      return !ended;
    };
  });
}

void RunPrefetch(Context& x) {
  CountArgument(x, 1, -1);
  x.out() = x.in(0);
}

constexpr Op Hint(Op op) {
  op.shape = ScalarShapes;
  op.lower = PassThrough;
  op.traits = kAnyRank;
  return op;
}

constexpr Op kOps[] = {
    DatasetOp({.signature = "TakeDataset(input_dataset: variant, count: int64) -> (handle: "
                            "variant) {output_types: list(type) >= 1, output_shapes: list(shape) "
                            ">= 1, metadata: string = ''}",
               .summary = "The first `count` elements of a dataset, or all if that is negative.",
               .run = [](Context& x) { MakeStrided(x, 0, 1, CountArgument(x, 1)); }}),
    DatasetOp(
        {.signature = "SkipDataset(input_dataset: variant, count: int64) -> (handle: variant) "
                      "{output_types: list(type) >= 1, output_shapes: list(shape) >= 1, metadata: "
                      "string = ''}",
         .summary =
             "A dataset without its first `count` elements, or without any if that is negative.",
         .run = RunSkip}),
    DatasetOp({.signature =
                   "ShardDataset(input_dataset: variant, num_shards: int64, index: int64) -> "
                   "(handle: variant) {require_non_empty: bool = false, output_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "Every `num_shards`th element of a dataset, from `index` on.",
               .run = RunShard}),
    DatasetOp({.signature = "RepeatDataset(input_dataset: variant, count: int64) -> (handle: "
                            "variant) {output_types: list(type) >= 1, output_shapes: list(shape) "
                            ">= 1, metadata: string = ''}",
               .summary = "A dataset `count` times over, or without end if that is negative.",
               .run = RunRepeat}),
    DatasetOp({.signature = "ConcatenateDataset(input_dataset: variant, another_dataset: variant) "
                            "-> (handle: variant) {output_types: list(type) >= 1, output_shapes: "
                            "list(shape) >= 1, metadata: string = ''}",
               .summary = "One dataset, and then another.",
               .run = RunConcatenate}),
    DatasetOp({.signature =
                   "ZipDataset(input_datasets: N*variant) -> (handle: variant) {output_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "The elements of some datasets side by side, until one ends.",
               .run = RunZip}),
    DatasetOp(
        {.signature =
             "PrefetchDataset(input_dataset: variant, buffer_size: int64) -> (handle: variant) "
             "{output_types: list(type) >= 1, output_shapes: list(shape) >= 1, slack_period: int = "
             "0, legacy_autotune: bool = true, buffer_size_min: int = 0, metadata: string = ''}",
         .summary = "The same dataset: elements are computed when they are asked for.",
         .run = RunPrefetch}),
    Hint({.signature = "OptionsDataset(input_dataset: variant) -> (handle: variant) "
                       "{serialized_options: string, output_types: list(type) >= 1, output_shapes: "
                       "list(shape) >= 1, metadata: string = ''}",
          .summary = "The same dataset: the options tune TensorFlow's threads and rewrites."}),
    Hint({.signature = "OptimizeDataset(input_dataset: variant, optimizations: string) -> (handle: "
                       "variant) {output_types: list(type) >= 1, output_shapes: list(shape) >= 1, "
                       "optimization_configs: list(string) = []}",
          .summary = "The same dataset: the rewrites that it names would keep its elements."}),
    Hint({.signature = "RewriteDataset(input_dataset: variant, rewrite_name: string) -> (handle: "
                       "variant) {output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
          .summary = "The same dataset: the rewrite that it names would keep its elements."}),
    Hint({.signature = "ModelDataset(input_dataset: variant) -> (handle: variant) {algorithm: int "
                       "= 0, cpu_budget: int = 0, ram_budget: int = 0, output_types: list(type) >= "
                       "1, output_shapes: list(shape) >= 1}",
          .summary = "The same dataset: there are no threads or buffers to tune."}),
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
