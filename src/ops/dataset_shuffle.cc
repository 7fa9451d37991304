// Shuffling a dataset, in the order that TensorFlow gives for the same seeds.
#include <deque>
#include <mutex>

#include "kernels/philox.h"
#include "ops/dataset.h"

namespace runnel {
namespace {

// The stream of each pass over a shuffled dataset. Thread-safe.
class PassSeeds {
 public:
  PassSeeds(const Philox& stream, bool reshuffle)
      : stream_(stream), seeds_(stream), reshuffle_(reshuffle) {}

  Philox Next() {
    if (!reshuffle_) return stream_;
    const std::lock_guard lock(mutex_);
    const uint32_t seed = seeds_();
    return Philox::Seeded(seed, seeds_());
  }

 private:
  std::mutex mutex_;
  Philox stream_;
  PhiloxWords seeds_;
  bool reshuffle_;
};

void RunShuffle(Context& x) {
  const DatasetPtr input = DatasetOf(x.in(0));
  // The count of a dataset may be given, and so may the mark for an unknown one.
  const int64_t size = CountArgument(x, 1) == kUnknownCount ? INT64_MAX : CountArgument(x, 1, 1);
  const auto seeds =
      std::make_shared<PassSeeds>(Philox::Seeded(CountArgument(x, 2), CountArgument(x, 3)),
                                  x.call().Bool("reshuffle_each_iteration"));
  MakeDataset(x, input->count, [=]() -> Cursor {
    return [size, from = input->open(), random = PhiloxWords(seeds->Next()),
            waiting = std::deque<Element>()](Element& element) mutable {
      while (std::ssize(waiting) < size && from.Next(element))
        waiting.push_back(std::move(element));
      if (waiting.empty()) return false;
      std::swap(waiting[random() % waiting.size()], waiting.front());
      element = std::move(waiting.front());
      waiting.pop_front();
      return true;
    };
  }).is_shuffle = true;
}

constexpr Op kOps[] = {
    DatasetOp(
        {.signature =
             "ShuffleDataset(input_dataset: variant, buffer_size: int64, seed: int64, seed2: "
             "int64) -> (handle: variant) {reshuffle_each_iteration: bool = true, output_types: "
             "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
         .summary = "Shuffles a dataset: each element is drawn from the next `buffer_size`.",
         .run = RunShuffle}),
    DatasetOp({.signature = "ShuffleDatasetV3(input_dataset: variant, buffer_size: int64, seed: "
                            "int64, seed2: int64, seed_generator: resource) -> (handle: variant) "
                            "{reshuffle_each_iteration: bool = true, output_types: list(type) >= "
                            "1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "ShuffleDataset, with a handle that Runnel ignores.",
               .run = RunShuffle}),
    {.signature = "DummySeedGenerator() -> (handle: resource)",
     .summary = "A handle to nothing, for ShuffleDatasetV3.",
     .lower = LowerUnusedHandle},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
