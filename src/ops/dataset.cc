#include "ops/dataset.h"

#include "core/cancellation.h"
#include "ops/file_access.h"

namespace runnel {
namespace {

// Reading and freeing a pipeline recurse through it.
constexpr int kMostDepth = 1000;

const std::vector<TensorShapeProto>& DeclaredShapes(const Call& c) {
  const auto& shapes = ListOf(c.Attr("output_shapes")).shape;
  Require(std::ssize(shapes) == ListLength(c.Attr("output_types")),
          "output_types and output_shapes must be as long");
  return shapes;
}

bool Fits(const Shape& shape, const TensorShapeProto& declared) {
  return declared.unknown_rank ||
         std::ranges::equal(shape, declared.dim, [](int64_t size, const auto& dim) {
           return dim.size < 0 || dim.size == size;
         });
}

// Opens and reads through within(step), which calls step().
std::function<Cursor()> Wrapped(std::function<Cursor()> open, const auto& within) {
  return [open = std::move(open), within]() -> Cursor {
    return [cursor = within(open), within](Element& element) mutable {
      return within([&] { return cursor.Next(element); });
    };
  };
}

}  // namespace

bool Cursor::Next(Element& element) {
  if (!next_) return false;
  ThrowIfStopped();
  if (next_(element)) return true;
  next_ = nullptr;
  return false;
}

DatasetPtr DatasetOf(const Tensor& handle) {
  const Dataset& dataset = handle.object<Dataset>("dataset");
  return {handle.item<Handle>(), &dataset};
}

Dataset& MakeDataset(const Context& x, int64_t count, std::function<Cursor()> open) {
  const auto dataset = std::make_shared<Dataset>();
  if (const FedPaths* fed = RunContext::Current().fed) fed->AddTo(dataset->fed);
  dataset->count = count;
  for (int i = 0; i < x.call().arity(); ++i) {
    if (x.in(i).dtype() != DType::kVariant) continue;
    for (const Handle& handle : x.in(i).flat<Handle>()) {
      const auto* part = dynamic_cast<const Dataset*>(handle.get());
      if (part == nullptr) continue;
      dataset->depth = std::max(dataset->depth, part->depth + 1);
      FedPaths(part->fed).AddTo(dataset->fed);
    }
  }
  const auto with_fed = [fed = dataset->fed](const auto& step) {
    RunContext run = RunContext::Current();
    const FedPaths both(fed, run.fed);
    run.fed = &both;
    const RunContext::Use use(run);
    return step();
  };
  dataset->open = dataset->fed.empty() ? std::move(open) : Wrapped(std::move(open), with_fed);
  if (dataset->depth > kMostDepth)
    Fail(Code::kResourceExhausted, "a pipeline cannot be more than {} datasets deep", kMostDepth);
  x.out() = Tensor::OfObject(DType::kVariant, dataset);
  return *dataset;
}

void MakeDatasetWithFiles(const Context& x, int64_t count, std::function<Cursor()> open) {
  MakeDataset(x, count, Wrapped(std::move(open), [source = SourceOf(x)](const auto& step) {
                const FilePermit permit(source);
                return step();
              }));
}

Element KeptInputs(const Context& x, int first, int last) {
  Element kept;
  for (int i = first; i < last; ++i) kept.push_back(x.in(i).Retained());
  return kept;
}

int64_t CountRows(const Element& whole) {
  Require(!whole.empty(), "an element with no components has no rows");
  for (const Tensor& component : whole) {
    Require(component.rank() > 0, "a scalar has no rows");
    Require(component.dim(0) == whole[0].dim(0),
            "the components must have as many rows, but have {} and {}", whole[0].dim(0),
            component.dim(0));
  }
  return whole[0].dim(0);
}

void TakeRow(const Element& whole, int64_t row, Element& element) {
  element.resize(whole.size());
  for (size_t i = 0; i < whole.size(); ++i) {
    const Shape shape = whole[i].shape().Slice(1);
    element[i] = whole[i].View(shape, row * shape.count());
  }
}

int64_t CountArgument(const Context& x, int i, int64_t least) {
  const auto& args = x.call().op->def.input_arg;
  // After a list, arguments are counted from the end.
  const auto plain = [](const OpDef::Arg& arg) {
    return arg.type_list_attr.empty() && arg.number_attr.empty();
  };
  const bool after_list = std::ranges::find_if_not(args, plain) - args.begin() <= i;
  const std::string& name = args[after_list ? i + args.size() - x.call().arity() : i].name;
  Require(x.in(i).rank() == 0, "expected '{}' to be a scalar, got the shape {}", name,
          x.in(i).shape());
  const int64_t count = x.in(i).ToInt();
  Require(count >= least, "'{}' must be {} or more, not {}", name, least, count);
  return count;
}

void CheckElement(const Call& c, const Element& element) {
  const std::vector<DType>& dtypes = ListOf(c.Attr("output_types")).type;
  const auto& shapes = DeclaredShapes(c);
  Require(element.size() == dtypes.size(), "expected an element of {} components, got {}",
          dtypes.size(), element.size());
  for (size_t i = 0; i < element.size(); ++i) {
    if (element[i].dtype() == dtypes[i] && Fits(element[i].shape(), shapes[i])) continue;
    Fail(Code::kInvalidArgument, "expected component {} to be {} {}, got {} {}", i, dtypes[i],
         ToShape(shapes[i]), element[i].dtype(), element[i].shape());
  }
}

void ElementShapes(Call& c) {
  const auto& shapes = DeclaredShapes(c);
  for (size_t i = 0; i < shapes.size(); ++i) c.outputs[i]->shape = ToShape(shapes[i]);
}

void OutputElement(const Context& x, Element&& element) {
  CheckElement(x.call(), element);
  for (int i = 0; i < std::ssize(element); ++i) x.out(i) = std::move(element[i]);
}

}  // namespace runnel
