// Parsing tf.Example and tf.SequenceExample. One pass over each example finds the features that are
// asked for; then each feature's outputs are sized, and its values decoded straight into them.
#include <unordered_map>

#include "ops/feature_column.h"
#include "ops/gradient.h"
#include "ops/strings.h"

namespace runnel {
namespace {

// The inputs of both ops: examples, their names, and a vector of keys for each group of requests.
constexpr int kFirstKeys = 2, kMayBeMissing = 8;

enum class Layout : uint8_t { kSparse, kDense, kRagged };

// A feature that is asked for.
struct Request {
  Layout layout;
  bool is_list;
  int keys, index;  // Its key is this element of this input.
  int first, step;  // Its outputs: the first, and the distance from each to the next.
  Shape shape;      // If it is dense.

  int output(int part) const { return first + part * step; }
};

// Checks the attributes of a group of requests against each other and against the keys.
void AddGroup(const Call& c, Layout layout, bool is_list, std::string_view types,
              std::string_view partner, int& keys, int& output, std::vector<Request>& requests) {
  const int count = static_cast<int>(ListLength(c.Attr(types)));
  const AttrValue& other = c.Attr(partner);
  Require(other.i.value_or(ListLength(other)) == count, "{} and {} must describe as many features",
          types, partner);
  Require(c.shape(keys).count() < 0 || c.shape(keys).count() == count,
          "expected {} keys for {}, got the shape {}", count, types, c.shape(keys));
  c.value(keys);
  for (int i = 0; i < count; ++i) {
    const Shape shape = layout == Layout::kDense ? ToShape(ListOf(other).shape[i]) : Shape();
    Require(shape.known() || (!is_list && shape.rank() > 0 && shape.Slice(1).known()),
            "a dense feature cannot have the shape {}", shape);
    requests.push_back({layout, is_list, keys, i, output + i, count, shape});
  }
  output += count * (layout == Layout::kSparse ? 3 : (layout == Layout::kDense ? 1 : 2) + is_list);
  ++keys;
}

bool IsSequence(const Call& c) { return c.Is("ParseSequenceExampleV2"); }

std::vector<Request> RequestsOf(const Call& c) {
  using enum Layout;
  std::vector<Request> requests;
  int keys = kFirstKeys, output = 0;
  const auto add = [&](Layout layout, bool is_list, std::string_view types,
                       std::string_view partner) {
    AddGroup(c, layout, is_list, types, partner, keys, output, requests);
  };
  if (IsSequence(c)) {
    add(kSparse, false, "context_sparse_types", "Ncontext_sparse");
    add(kDense, false, "Tcontext_dense", "context_dense_shapes");
    add(kRagged, false, "context_ragged_value_types", "context_ragged_split_types");
    add(kSparse, true, "feature_list_sparse_types", "Nfeature_list_sparse");
    add(kDense, true, "feature_list_dense_types", "feature_list_dense_shapes");
    add(kRagged, true, "feature_list_ragged_value_types", "feature_list_ragged_split_types");
    const int64_t dense = ListLength(c.Attr("feature_list_dense_types")),
                  flags = c.shape(kMayBeMissing).count();
    Require(c.Int("Nfeature_list_dense") == dense && (flags < 0 || flags == dense),
            "expected a length and a flag for each of {} dense feature lists", dense);
  } else {
    add(kSparse, false, "sparse_types", "num_sparse");
    add(kDense, false, "Tdense", "dense_shapes");
    add(kRagged, false, "ragged_value_types", "ragged_split_types");
  }
  return requests;
}

// One example alone has no splits over examples. TensorFlow leaves those outputs in these shapes.
Shape UnusedSplits(const Call& c) { return IsSequence(c) ? Shape() : Shape{0}; }

void ExampleShapes(Call& c) {
  const Shape& batch = c.shape(0);
  const int64_t names = c.shape(1).count();
  Require(batch.rank() <= 1, "expected one example or a vector of them, got the shape {}", batch);
  Require(names <= 0 || !batch.known() || names == batch.count(), "expected no names or {}, got {}",
          batch.count(), names);
  for (const Request& r : RequestsOf(c)) {
    const auto out = [&](int part) -> Shape& { return c.out(r.output(part)); };
    if (r.layout == Layout::kSparse) {
      const int64_t rank = batch.has_rank() ? batch.rank() + r.is_list + 1 : kUnknownDim;
      out(0) = {kUnknownDim, rank};
      out(1) = {kUnknownDim};
      out(2) = {rank};
    } else if (r.layout == Layout::kRagged) {
      out(0) = {kUnknownDim};
      if (batch.has_rank())
        out(1) = batch.rank() == 0 ? UnusedSplits(c) : Shape{AddDims(batch[0], 1)};
      if (r.is_list) out(2) = {kUnknownDim};
    } else if (batch.has_rank()) {
      out(0) =
          Shape(batch).Append((r.is_list ? r.shape.Inserting(0, kUnknownDim) : r.shape).sizes());
      if (r.is_list) out(1) = batch;
    }
  }
}

class ExampleParser {
 public:
  explicit ExampleParser(const Call& c)
      : requests_(RequestsOf(c)),
        first_default_(IsSequence(c) ? kMayBeMissing + 1 : kFirstKeys + 3) {
    for (const Request& r : requests_) {
      const std::string_view key =
          *keys_.insert(keys_.end(), std::string(c.value(r.keys)->data<TString>()[r.index].view()));
      auto& slots = slots_[r.is_list];
      slot_of_.push_back(slots.try_emplace(key, slot_count_).first->second);
      slot_count_ = std::max(slot_count_, slot_of_.back() + 1);
    }
  }

  void Run(Context& x) const {
    const int64_t examples = x.in(0).count();
    // The entry of each key in each example; null where there is none.
    std::vector<std::string_view> entries(slot_count_ * examples);
    ParallelFor(examples, StringNanoseconds(x.in(0), 30), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        FindEntries(x.in<TString>(0)[i].view(), entries.data() + i, examples);
    });
    const int64_t count = std::ssize(requests_);
    ParallelFor(count, (100 + 30.0 * examples) * count, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        Write(x, requests_[i],
              Gather(x, i, std::span(entries).subspan(slot_of_[i] * examples, examples)));
    });
  }

 private:
  void FindEntries(std::string_view example, std::string_view* entries, int64_t stride) const {
    for (const bool is_list : {false, true}) {
      const auto& slots = slots_[is_list];
      if (is_list && slots.empty()) return;
      ForEachEntry(example, is_list ? ExamplePart::kFeatureLists : ExamplePart::kFeatures,
                   [&](std::string_view key, std::string_view value) {
                     if (const auto slot = slots.find(key); slot != slots.end())
                       entries[slot->second * stride] = value.empty() ? "" : value;
                   });
    }
  }

  FeatureColumn Gather(const Context& x, int64_t i,
                       std::span<const std::string_view> entries) const {
    const Request& r = requests_[i];
    FeatureColumn column = {.key = keys_[i],
                            .dtype = x.call().out_dtype(r.output(r.layout == Layout::kSparse)),
                            .batched = x.in(0).rank() > 0};
    column.rows.reserve(entries.size());
    if (r.is_list) column.first_steps = {0};
    for (const std::string_view entry : entries) {
      if (!r.is_list) {
        column.rows.push_back(ReadFeature(entry));
        continue;
      }
      Require(entry.data() || r.layout != Layout::kDense || x.in<bool>(kMayBeMissing)[r.index],
              "the feature list '{}' is missing from example {}", column.key,
              column.first_steps.size() - 1);
      ReadFeatureList(entry, column.rows);
      column.first_steps.push_back(std::ssize(column.rows));
    }
    column.CheckTypes();
    return column;
  }

  void Write(const Context& x, const Request& r, const FeatureColumn& column) const {
    const auto out = [&](int part) -> Tensor& { return x.out(r.output(part)); };
    if (r.layout == Layout::kSparse) {
      auto [indices, values, shape] = column.ToSparse();
      out(0) = std::move(indices), out(1) = std::move(values), out(2) = std::move(shape);
    } else if (r.layout == Layout::kRagged) {
      const Ints splits = column.Splits();
      const DType dtype = x.call().out_dtype(r.output(1));
      out(0) = column.Values(splits);
      out(1) = column.batched ? Tensor::OfInts(r.is_list ? column.first_steps : splits, dtype)
                              : Tensor::Zeros(dtype, UnusedSplits(x.call()));
      if (r.is_list) out(2) = Tensor::OfInts(splits, dtype);
    } else if (r.is_list) {
      out(0) = column.ToSteps(r.shape);
      out(1) = column.CountSteps();
    } else {
      const Tensor& fallback = x.in(first_default_ + r.index);
      out(0) = r.shape.known() ? column.ToDense(r.shape, fallback)
                               : column.ToPadded(r.shape.Slice(1), fallback);
    }
  }

  std::vector<Request> requests_;
  int first_default_;
  std::deque<std::string> keys_;  // Of the requests. Those with one key share a slot.
  std::unordered_map<std::string_view, int64_t> slots_[2];  // Of features, and of feature lists.
  Ints slot_of_;
  int64_t slot_count_ = 0;
};

Kernel PrepareParser(const Call& c) {
  return [parser = std::make_shared<const ExampleParser>(c)](Context& x) { parser->Run(x); };
}

Value* Strings(Builder& b, std::span<const std::string> texts = {}) {
  const Tensor vector(DType::kString, {std::ssize(texts)});
  std::ranges::copy(texts, vector.data<TString>());
  return b.Constant(vector);
}

// `inputs` stop before the ragged keys. The call's last inputs are its defaults.
Lowered ParseWithoutRagged(Builder& b, const Call& c, Values inputs, int64_t sparse) {
  inputs.push_back(Strings(b));
  inputs.insert(inputs.end(), c.inputs.end() - ListLength(c.Attr("Tdense")), c.inputs.end());
  const std::vector<DType> none;
  return b.Emit(
      "ParseExampleV2", std::move(inputs),
      c.attrs.With(
          {{"num_sparse", sparse}, {"ragged_value_types", none}, {"ragged_split_types", none}}));
}

Lowered LowerParseExample(Builder& b, const Call& c) {
  const auto keys = [&](int64_t first, int64_t count) {
    const auto begin = c.inputs.begin() + kFirstKeys + first;
    return count == 0 ? Strings(b) : b("Pack", Values(begin, begin + count));
  };
  const int64_t sparse = c.Int("Nsparse");
  Value* examples = b("EnsureShape", {c.inputs[0]}, {{"shape", Shape::OfRank(1)}});
  return ParseWithoutRagged(
      b, c, {examples, c.inputs[1], keys(0, sparse), keys(sparse, c.Int("Ndense"))}, sparse);
}

Lowered LowerParseSingleExample(Builder& b, const Call& c) {
  const auto keys = [&](std::string_view attr) { return Strings(b, ListOf(c.Attr(attr)).s); };
  Value* example = b("EnsureShape", {c.inputs[0]}, {{"shape", Shape()}});
  return ParseWithoutRagged(b, c, {example, Strings(b), keys("sparse_keys"), keys("dense_keys")},
                            c.Int("num_sparse"));
}

constexpr Op kOps[] = {
    {.signature = "ParseExampleV2(serialized: string, names: string, sparse_keys: string, "
                  "dense_keys: string, ragged_keys: string, dense_defaults: Tdense) -> "
                  "(sparse_indices: num_sparse*int64, sparse_values: sparse_types, sparse_shapes: "
                  "num_sparse*int64, dense_values: Tdense, ragged_values: ragged_value_types, "
                  "ragged_row_splits: ragged_split_types) {Tdense: list(float32|int64|string) >= "
                  "0, num_sparse: int >= 0, sparse_types: list(float32|int64|string) >= 0, "
                  "ragged_value_types: list(float32|int64|string) >= 0, ragged_split_types: "
                  "list(indices) >= 0, dense_shapes: list(shape) >= 0}",
     .summary = "The named features of tf.Example messages, as sparse, dense and ragged tensors.",
     .shape = ExampleShapes,
     .prepare = PrepareParser,
     .gradient = NoGradient,
     .traits = kAllocates | kAnyRank},
    {.signature =
         "ParseSequenceExampleV2(serialized: string, debug_name: string, context_sparse_keys: "
         "string, context_dense_keys: string, context_ragged_keys: string, "
         "feature_list_sparse_keys: string, feature_list_dense_keys: string, "
         "feature_list_ragged_keys: string, feature_list_dense_missing_assumed_empty: bool, "
         "context_dense_defaults: Tcontext_dense) -> (context_sparse_indices: "
         "Ncontext_sparse*int64, context_sparse_values: context_sparse_types, "
         "context_sparse_shapes: Ncontext_sparse*int64, context_dense_values: Tcontext_dense, "
         "context_ragged_values: context_ragged_value_types, context_ragged_row_splits: "
         "context_ragged_split_types, feature_list_sparse_indices: Nfeature_list_sparse*int64, "
         "feature_list_sparse_values: feature_list_sparse_types, feature_list_sparse_shapes: "
         "Nfeature_list_sparse*int64, feature_list_dense_values: feature_list_dense_types, "
         "feature_list_dense_lengths: Nfeature_list_dense*int64, feature_list_ragged_values: "
         "feature_list_ragged_value_types, feature_list_ragged_outer_splits: "
         "feature_list_ragged_split_types, feature_list_ragged_inner_splits: "
         "feature_list_ragged_split_types) {Ncontext_sparse: int >= 0 = 0, Tcontext_dense: "
         "list(float32|int64|string) >= 0 = [], context_sparse_types: list(float32|int64|string) "
         ">= 0 = [], context_ragged_value_types: list(float32|int64|string) >= 0 = [], "
         "context_ragged_split_types: list(indices) >= 0 = [], context_dense_shapes: list(shape) "
         ">= 0 = [], Nfeature_list_sparse: int >= 0 = 0, Nfeature_list_dense: int >= 0 = 0, "
         "feature_list_dense_types: list(float32|int64|string) >= 0 = [], "
         "feature_list_sparse_types: list(float32|int64|string) >= 0 = [], "
         "feature_list_ragged_value_types: list(float32|int64|string) >= 0 = [], "
         "feature_list_ragged_split_types: list(indices) >= 0 = [], feature_list_dense_shapes: "
         "list(shape) >= 0 = []}",
     .summary = "The named features and feature lists of tf.SequenceExample messages.",
     .shape = ExampleShapes,
     .prepare = PrepareParser,
     .gradient = NoGradient,
     .traits = kAllocates | kAnyRank},
    {.signature =
         "ParseExample(serialized: string, names: string, sparse_keys: Nsparse*string, dense_keys: "
         "Ndense*string, dense_defaults: Tdense) -> (sparse_indices: Nsparse*int64, sparse_values: "
         "sparse_types, sparse_shapes: Nsparse*int64, dense_values: Tdense) {Nsparse: int >= 0, "
         "Ndense: int >= 0, sparse_types: list(float32|int64|string) >= 0, Tdense: "
         "list(float32|int64|string) >= 0, dense_shapes: list(shape) >= 0}",
     .summary = "ParseExampleV2 for a vector of examples, with an input for each key.",
     .lower = LowerParseExample,
     .gradient = NoGradient},
    {.signature =
         "ParseSingleExample(serialized: string, dense_defaults: Tdense) -> (sparse_indices: "
         "num_sparse*int64, sparse_values: sparse_types, sparse_shapes: num_sparse*int64, "
         "dense_values: Tdense) {num_sparse: int >= 0, sparse_keys: list(string) >= 0, dense_keys: "
         "list(string) >= 0, sparse_types: list(float32|int64|string) >= 0, Tdense: "
         "list(float32|int64|string) >= 0, dense_shapes: list(shape) >= 0}",
     .summary = "ParseExampleV2 for one example, with the keys as attributes.",
     .lower = LowerParseSingleExample,
     .gradient = NoGradient},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
