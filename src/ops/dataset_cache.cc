// Keeping the first pass over a dataset that reaches its end, and replaying it.
#include <mutex>

#include "core/file.h"
#include "format/checkpoint.h"
#include "ops/dataset.h"
#include "ops/strings.h"

namespace runnel {
namespace {

// Thread-safe.
class MemoryCache {
 public:
  // Nothing until a pass has been kept.
  std::optional<Cursor> Replay() {
    const std::lock_guard lock(mutex_);
    if (!elements_) return std::nullopt;
    return [all = elements_, i = size_t{0}](Element& element) mutable {
      if (i == all->size()) return false;
      element = (*all)[i++];
      return true;
    };
  }

  void Keep(std::vector<Element> elements) {
    const std::lock_guard lock(mutex_);
    if (!elements_) elements_ = std::make_shared<const std::vector<Element>>(std::move(elements));
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const std::vector<Element>> elements_;
};

// As in TensorFlow, a checkpoint whose names are the numbers of an element and a component.
class FileCache {
 public:
  FileCache(std::string_view prefix, std::vector<DType> dtypes)
      : prefix_(prefix), dtypes_(std::move(dtypes)) {}

  std::optional<Cursor> Replay() const {
    if (!PathExists(prefix_ + ".index")) return std::nullopt;
    return [dtypes = dtypes_, file = std::shared_ptr(Checkpoint::OpenV2(prefix_)),
            i = size_t{0}](Element& element) mutable {
      if (i * dtypes.size() >= file->listings().size()) return false;
      const size_t item = i++;
      element.resize(dtypes.size());
      for (size_t k = 0; k < dtypes.size(); ++k)
        element[k] = file->Read(Name(item, k, dtypes.size()), dtypes[k]);
      return true;
    };
  }

  void Keep(const std::vector<Element>& elements) const {
    std::vector<SavedTensor> tensors;
    for (size_t i = 0; i < elements.size(); ++i) {
      for (size_t k = 0; k < elements[i].size(); ++k)
        tensors.push_back({Name(i, k, dtypes_.size()), elements[i][k]});
    }
    WriteCheckpoint(prefix_, tensors);
  }

 private:
  static std::string Name(size_t element, size_t component, size_t components) {
    return fmt::format("{:7}_{:{}}", element, component, std::to_string(components - 1).size());
  }

  std::string prefix_;
  std::vector<DType> dtypes_;
};

void MakeCached(const Context& x, const auto& cache) {
  const DatasetPtr input = DatasetOf(x.in(0));
  MakeDatasetWithFiles(x, input->count, [input, cache]() -> Cursor {
    if (std::optional<Cursor> replay = cache->Replay()) return std::move(*replay);
    return [cache, count = input->count, from = input->open(), seen = std::vector<Element>(),
            kept = false](Element& element) mutable {
      const bool found = from.Next(element);
      if (kept) return found;
      if (found) seen.push_back(element);
      kept = !found || std::ssize(seen) == count;
      if (kept) cache->Keep(std::exchange(seen, {}));
      return found;
    };
  });
}

void RunCache(Context& x) {
  const std::string_view prefix = TextOf(x.in(1));
  if (prefix.empty()) return MakeCached(x, std::make_shared<MemoryCache>());
  MakeCached(x, std::make_shared<FileCache>(prefix, ListOf(x.call().Attr("output_types")).type));
}

constexpr Op kOps[] = {
    DatasetOp({.signature = "CacheDataset(input_dataset: variant, filename: string) -> (handle: "
                            "variant) {output_types: list(type) >= 1, output_shapes: list(shape) "
                            ">= 1, metadata: string = ''}",
               .summary = "A dataset that keeps its first whole pass, in memory or under "
                          "`filename`, and replays it.",
               .run = RunCache}),
    DatasetOp({.signature = "CacheDatasetV2(input_dataset: variant, filename: string, cache: "
                            "resource) -> (handle: variant) {output_types: list(type) >= 1, "
                            "output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "CacheDataset, with a handle that Runnel ignores.",
               .run = RunCache}),
    {.signature = "DummyMemoryCache() -> (handle: resource)",
     .summary = "A handle to nothing, for CacheDatasetV2.",
     .lower = LowerUnusedHandle},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
