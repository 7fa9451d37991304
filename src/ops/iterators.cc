// Reading datasets. An iterator holds a cursor from one run to the next.
#include <mutex>

#include "core/callers.h"
#include "ops/dataset.h"
#include "ops/sequence.h"

namespace runnel {
namespace {

// Thread-safe.
class Iterator : public Object {
 public:
  void Start(const Dataset& dataset) {
    Cursor cursor = dataset.open();
    const Turn turn(*this);
    cursor_ = std::move(cursor);
  }

  void StartOnce(const Callee& factory) {
    const Turn turn(*this);
    if (cursor_) return;
    const Element results = factory({});
    Require(results.size() == 1, "the function must return one dataset");
    cursor_ = DatasetOf(results[0])->open();
  }

  void Stop() {
    const Turn turn(*this);
    cursor_.reset();
  }

  bool Next(Element& element) {
    const Turn turn(*this);
    if (!cursor_)
      Fail(Code::kFailedPrecondition, "the iterator is uninitialized; run its initializer first");
    return cursor_->Next(element);
  }

 private:
  // Other threads wait. The pipeline's own functions would wait for ever, so they fail.
  class Turn {
   public:
    explicit Turn(Iterator& iterator) : lock_(iterator.mutex_), busy_(iterator.busy_) {
      if (std::exchange(busy_, true))
        Fail(Code::kFailedPrecondition, "a dataset cannot use the iterator that reads it");
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { busy_ = false; }

   private:
    CallerScope holds_lock_;
    std::lock_guard<std::recursive_mutex> lock_;
    bool& busy_;
  };

  std::recursive_mutex mutex_;
  bool busy_ = false;
  std::optional<Cursor> cursor_;
};

Iterator& IteratorOf(const Tensor& handle) { return handle.object<Iterator>("iterator"); }

// The handle is not a constant, so the compiler allows for a pipeline's writes to variables.
Kernel PrepareNamed(const Call& c) {
  const Tensor handle = Tensor::OfObject(
      DType::kResource,
      c.environment->resources.Get<Iterator>(c.String("container"), ResourceName(c)));
  const Callee factory = c.Is("OneShotIterator")
                             ? c.environment->instantiate(*c.Attr("dataset_factory").func)
                             : nullptr;
  return [handle, factory](Context& x) {
    if (factory) IteratorOf(handle).StartOnce(factory);
    x.out() = handle;
  };
}

// The iterator goes when its last handle does, so the deleter has nothing to hold.
void RunAnonymous(Context& x) {
  x.out(0) = Tensor::OfObject(DType::kResource, std::make_shared<Iterator>());
  if (x.call().outputs.size() > 1)
    x.out(1) = Tensor::OfObject(DType::kVariant, std::make_shared<Object>());
}

void RunNext(Context& x) {
  Element element;
  if (!IteratorOf(x.in(0)).Next(element)) Fail(Code::kOutOfRange, "End of sequence");
  OutputElement(x, std::move(element));
}

void RunNextAsOptional(Context& x) {
  Element element;
  if (IteratorOf(x.in(0)).Next(element)) {
    CheckElement(x.call(), element);
  } else {
    element.clear();
  }
  x.out() = MakeOptional(std::move(element));
}

void RunSingleElement(Context& x) {
  Cursor cursor = DatasetOf(x.in(0))->open();
  Element element, another;
  Require(cursor.Next(element), "the dataset is empty");
  Require(!cursor.Next(another), "the dataset has more than one element");
  OutputElement(x, std::move(element));
}

constexpr uint32_t kTraits = kStateful | kAllocates | kAnyRank | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "IteratorV2() -> (handle: resource) {shared_name: string, container: string, "
                  "output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "A handle to a named iterator.",
     .shape = ScalarShapes,
     .prepare = PrepareNamed,
     .traits = kTraits},
    {.signature = "Iterator() -> (handle: resource) {shared_name: string, container: string, "
                  "output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "An older spelling of IteratorV2.",
     .shape = ScalarShapes,
     .prepare = PrepareNamed,
     .traits = kTraits},
    {.signature =
         "OneShotIterator() -> (handle: resource) {dataset_factory: func, output_types: list(type) "
         ">= 1, output_shapes: list(shape) >= 1, container: string = '', shared_name: string = ''}",
     .summary = "A handle to an iterator over the dataset that a function makes, once.",
     .shape = ScalarShapes,
     .prepare = PrepareNamed,
     .traits = kTraits},
    {.signature = "AnonymousIteratorV3() -> (handle: resource) {output_types: list(type) >= 1, "
                  "output_shapes: list(shape) >= 1}",
     .summary = "A handle to a new iterator.",
     .shape = ScalarShapes,
     .run = RunAnonymous,
     .traits = kTraits},
    {.signature = "AnonymousIteratorV2() -> (handle: resource, deleter: variant) {output_types: "
                  "list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "AnonymousIteratorV3, and a token for DeleteIterator.",
     .shape = ScalarShapes,
     .run = RunAnonymous,
     .traits = kTraits},
    {.signature = "MakeIterator(dataset: variant, iterator: resource)",
     .summary = "Sets an iterator to the start of a dataset.",
     .run = [](Context& x) { IteratorOf(x.in(1)).Start(*DatasetOf(x.in(0))); },
     .traits = kTraits},
    {.signature = "DeleteIterator(handle: resource, deleter: variant)",
     .summary = "Frees what an iterator holds.",
     .run = [](Context& x) { IteratorOf(x.in(0)).Stop(); },
     .traits = kTraits},
    {.signature = "IteratorGetNext(iterator: resource) -> (components: output_types) "
                  "{output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "An iterator's next element; OUT_OF_RANGE at its end.",
     .shape = ElementShapes,
     .run = RunNext,
     .traits = kTraits},
    {.signature = "IteratorGetNextSync(iterator: resource) -> (components: output_types) "
                  "{output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "Another spelling of IteratorGetNext.",
     .shape = ElementShapes,
     .run = RunNext,
     .traits = kTraits},
    {.signature = "IteratorGetNextAsOptional(iterator: resource) -> (optional: variant) "
                  "{output_types: list(type) >= 1, output_shapes: list(shape) >= 1}",
     .summary = "An iterator's next element as an optional, which is empty at its end.",
     .shape = ScalarShapes,
     .run = RunNextAsOptional,
     .traits = kTraits},
    {.signature =
         "DatasetToSingleElement(dataset: variant) -> (components: output_types) {output_types: "
         "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
     .summary = "The only element of a dataset.",
     .shape = ElementShapes,
     .run = RunSingleElement,
     .traits = kTraits},
    {.signature = "DatasetCardinality(input_dataset: variant) -> (cardinality: int64) "
                  "{cardinality_options: string = ''}",
     .summary = "The number of elements in a dataset: -1 if it has no end, and -2 if only reading "
                "would tell.",
     .shape = ScalarShapes,
     .run = [](Context& x) { *x.out<int64_t>() = DatasetOf(x.in(0))->count; },
     .traits = kAnyRank | kAnyShape},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
