// Datasets that call a function on each element of another.

#include "core/cpu.h"
#include "ops/dataset.h"

namespace runnel {
namespace {

// In place of a length or a number of threads.
constexpr int64_t kAutotune = -1;

// A function, with the last arguments that it captured.
struct Closure {
  // Replaces the first arguments with the results.
  void Apply(Element& arguments) const {
    arguments.insert(arguments.end(), captured.begin(), captured.end());
    arguments = callee(arguments);
    for (Tensor& result : arguments) {
      if (!result.buffer()) result = result.Copy();
    }
  }
  Tensor ApplyForOne(Element arguments, DType dtype) const {
    Apply(arguments);
    Require(arguments.size() == 1 && arguments[0].dtype() == dtype && arguments[0].rank() == 0,
            "the function must return one {} scalar", dtype);
    return arguments[0];
  }
  bool Holds(const Element& element) const {
    return ApplyForOne(element, DType::kBool).item<bool>();
  }

  Callee callee;
  Element captured;
};

int StateSize(const Call& c) {
  return c.Is("ReduceDataset") || c.Is("ScanDataset")
             ? static_cast<int>(ListLength(c.Attr("Tstate")))
             : 0;
}
// The position after the captured inputs.
int AfterCaptured(const Call& c) {
  return 1 + StateSize(c) + static_cast<int>(ListLength(c.Attr("Targuments")));
}

template <void (*kRun)(Context&, const DatasetPtr&, const Closure&)>
Kernel WithFunction(const Call& c) {
  const std::string& attr = std::ranges::find(c.op->def.attr, "func", &OpDef::Attr::type)->name;
  return [callee = c.environment->instantiate(*c.Attr(attr).func)](Context& x) {
    kRun(x, DatasetOf(x.in(0)),
         {callee, KeptInputs(x, 1 + StateSize(x.call()), AfterCaptured(x.call()))});
  };
}

int64_t PositiveOrAutotune(const Context& x, int i) {
  return CountArgument(x, i) == kAutotune ? UsableCores() : CountArgument(x, i, 1);
}

// A scan is a map whose function also takes a state, and returns the next, before all else.
void RunMap(Context& x, const DatasetPtr& input, const Closure& f) {
  if (const int threads = AfterCaptured(x.call()); threads < x.call().arity())
    PositiveOrAutotune(x, threads);
  const bool keeps_count = x.call().Bool("preserve_cardinality");
  const Element start = KeptInputs(x, 1, 1 + StateSize(x.call()));
  MakeDataset(x, keeps_count ? input->count : kUnknownCount, [=]() -> Cursor {
    return [f, keeps_count, from = input->open(), state = start](Element& element) mutable {
      if (!from.Next(element)) return false;
      try {
        element.insert(element.begin(), state.begin(), state.end());
        f.Apply(element);
        Require(element.size() >= state.size(), "the function must return the next state");
        const auto results = element.begin() + std::ssize(state);
        std::move(element.begin(), results, state.begin());
        element.erase(element.begin(), results);
        return true;
      } catch (const Error& error) {
        // That code means the end to whoever reads the dataset.
        if (error.code() != Code::kOutOfRange) throw;
        if (keeps_count) throw Error(Code::kInvalidArgument, error.what());
        return false;
      }
    };
  });
}

void RunFilter(Context& x, const DatasetPtr& input, const Closure& f) {
  MakeDataset(x, kUnknownCount, [=]() -> Cursor {
    return [f, from = input->open()](Element& element) mutable {
      while (from.Next(element)) {
        if (f.Holds(element)) return true;
      }
      return false;
    };
  });
}

void RunTakeWhile(Context& x, const DatasetPtr& input, const Closure& f) {
  MakeDataset(x, kUnknownCount, [=]() -> Cursor {
    return [f, from = input->open()](Element& element) mutable {
      return from.Next(element) && f.Holds(element);
    };
  });
}

// Takes `block` elements in turn from each of `cycle` datasets. One that ends loses the rest of its
// turn, and is replaced at its next.
class Interleaver {
 public:
  Interleaver(Cursor from, Closure f, int64_t cycle, int64_t block)
      : from_(std::move(from)), f_(std::move(f)), cycle_(cycle), block_(block) {}

  bool operator()(Element& element) {
    for (; !ended_ || open_ > 0; PassTurn()) {
      if (turn_ == std::ssize(places_)) places_.emplace_back();
      std::optional<Cursor>& place = places_[turn_];
      if (!place) place = OpenNext(element);
      if (!place) continue;
      if (place->Next(element)) {
        if (++taken_ == block_) PassTurn();
        return true;
      }
      place.reset();
      --open_;
    }
    return false;
  }

 private:
  std::optional<Cursor> OpenNext(Element& element) {
    if (!from_.Next(element)) {
      ended_ = true;
      cycle_ = std::ssize(places_);
      return std::nullopt;
    }
    Cursor cursor = DatasetOf(f_.ApplyForOne(std::move(element), DType::kVariant))->open();
    ++open_;
    return cursor;
  }

  void PassTurn() {
    taken_ = 0;
    turn_ = (turn_ + 1) % cycle_;
  }

  Cursor from_;
  Closure f_;
  int64_t cycle_, block_, turn_ = 0, taken_ = 0, open_ = 0;
  std::vector<std::optional<Cursor>> places_;
  bool ended_ = false;
};

void MakeInterleaved(const Context& x, const DatasetPtr& input, const Closure& f, int64_t cycle,
                     int64_t block) {
  MakeDataset(x, kUnknownCount,
              [=]() -> Cursor { return Interleaver(input->open(), f, cycle, block); });
}

void RunFlatMap(Context& x, const DatasetPtr& input, const Closure& f) {
  MakeInterleaved(x, input, f, 1, 1);
}

void RunInterleave(Context& x, const DatasetPtr& input, const Closure& f) {
  const int first = AfterCaptured(x.call());
  MakeInterleaved(x, input, f, PositiveOrAutotune(x, first), CountArgument(x, first + 1, 1));
}

void RunReduce(Context& x, const DatasetPtr& input, const Closure& f) {
  Element state = KeptInputs(x, 1, 1 + StateSize(x.call())), element;
  for (Cursor cursor = input->open(); cursor.Next(element);) {
    std::ranges::move(element, std::back_inserter(state));
    f.Apply(state);
  }
  OutputElement(x, std::move(state));
}

constexpr Op kOps[] = {
    DatasetOp(
        {.signature =
             "MapDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: variant) "
             "{f: func, Targuments: list(type) >= 0, output_types: list(type) >= 1, output_shapes: "
             "list(shape) >= 1, use_inter_op_parallelism: bool = true, preserve_cardinality: bool "
             "= false, force_synchronous: bool = false, metadata: string = ''}",
         .summary = "A function's results for each element of a dataset.",
         .prepare = WithFunction<RunMap>}),
    DatasetOp({.signature =
                   "ParallelMapDataset(input_dataset: variant, other_arguments: Targuments, "
                   "num_parallel_calls: int32) -> (handle: variant) {f: func, Targuments: "
                   "list(type) >= 0, output_types: list(type) >= 1, output_shapes: list(shape) "
                   ">= 1, use_inter_op_parallelism: bool = true, sloppy: bool = false, "
                   "preserve_cardinality: bool = false, metadata: string = ''}",
               .summary = "MapDataset, with a hint at how many threads to use.",
               .prepare = WithFunction<RunMap>}),
    DatasetOp({.signature = "ParallelMapDatasetV2(input_dataset: variant, other_arguments: "
                            "Targuments, num_parallel_calls: int64) -> (handle: variant) {f: func, "
                            "Targuments: list(type) >= 0, output_types: list(type) >= 1, "
                            "output_shapes: list(shape) >= 1, use_inter_op_parallelism: bool = "
                            "true, deterministic: string = 'default', preserve_cardinality: bool = "
                            "false, use_unbounded_threadpool: bool = false, metadata: string = ''}",
               .summary = "ParallelMapDataset, with the hint as an int64.",
               .prepare = WithFunction<RunMap>}),
    DatasetOp(
        {.signature = "ScanDataset(input_dataset: variant, initial_state: Tstate, other_arguments: "
                      "Targuments) -> (handle: variant) {f: func, Tstate: list(type) >= 1, "
                      "Targuments: list(type) >= 0, output_types: list(type) >= 1, output_shapes: "
                      "list(shape) >= 1, preserve_cardinality: bool = false, use_default_device: "
                      "bool = true, metadata: string = ''}",
         .summary =
             "MapDataset, with a state that the function carries from each element to the next.",
         .prepare = WithFunction<RunMap>}),
    DatasetOp({.signature =
                   "FilterDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: "
                   "variant) {predicate: func, Targuments: list(type) >= 0, output_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "The elements of a dataset for which a function is true.",
               .prepare = WithFunction<RunFilter>}),
    DatasetOp(
        {.signature =
             "TakeWhileDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: "
             "variant) {predicate: func, Targuments: list(type) >= 0, output_types: list(type) >= "
             "1, output_shapes: list(shape) >= 1, metadata: string = ''}",
         .summary = "The elements of a dataset before the first for which a function is false.",
         .prepare = WithFunction<RunTakeWhile>}),
    DatasetOp({.signature =
                   "FlatMapDataset(input_dataset: variant, other_arguments: Targuments) -> "
                   "(handle: variant) {f: func, Targuments: list(type) >= 0, output_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "The datasets that a function makes of each element, one after another.",
               .prepare = WithFunction<RunFlatMap>}),
    DatasetOp(
        {.signature = "InterleaveDataset(input_dataset: variant, other_arguments: Targuments, "
                      "cycle_length: int64, block_length: int64) -> (handle: variant) {f: func, "
                      "Targuments: list(type) >= 0, output_types: list(type) >= 1, output_shapes: "
                      "list(shape) >= 1, metadata: string = ''}",
         .summary =
             "FlatMapDataset, taking `block_length` elements in turn from `cycle_length` datasets.",
         .prepare = WithFunction<RunInterleave>}),
    DatasetOp(
        {.signature =
             "ParallelInterleaveDatasetV4(input_dataset: variant, other_arguments: Targuments, "
             "cycle_length: int64, block_length: int64, buffer_output_elements: int64, "
             "prefetch_input_elements: int64, num_parallel_calls: int64) -> (handle: variant) {f: "
             "func, deterministic: string = 'default', Targuments: list(type) >= 0, output_types: "
             "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
         .summary = "InterleaveDataset, with hints at threads and buffers.",
         .prepare = WithFunction<RunInterleave>}),
    {.signature = "ReduceDataset(input_dataset: variant, initial_state: Tstate, other_arguments: "
                  "Targuments) -> (components: output_types) {f: func, Tstate: list(type) >= 1, "
                  "Targuments: list(type) >= 0, output_types: list(type) >= 1, output_shapes: "
                  "list(shape) >= 1, use_inter_op_parallelism: bool = true, metadata: string = ''}",
     .summary = "The state after a function has updated it with each element of a dataset.",
     .shape = ElementShapes,
     .prepare = WithFunction<RunReduce>,
     .traits = kDatasetTraits},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
