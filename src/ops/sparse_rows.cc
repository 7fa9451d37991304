// Ops that combine the rows of several tensors, taken as lists or sets.
#include <farmhash.h>
#include <fmt/format.h>

#include <numeric>

#include "ops/gradient.h"
#include "ops/sparse.h"

namespace runnel {
namespace {

// Some consecutive elements of a tensor.
struct Run {
  int64_t first = 0, count = 0;
};

// The entries in each row of a sparse tensor: its last axis, with the others within `rows`.
std::vector<Run> RunsOfRows(const Tensor& indices, const Shape& rows) {
  const Positions positions(indices);
  Shape shape = rows;
  shape.Append(INT64_MAX);
  Ints strides = StridedView::Dense(rows).strides;
  strides.push_back(0);
  std::vector<Run> runs(rows.count());
  for (int64_t i = 0; i < positions.count; ++i) {
    Run& run = runs[positions.Offset(i, shape, strides)];
    if (run.count == 0) run.first = i;
    Require(run.first + run.count++ == i, "a row's entries must be together, but entry {} is apart",
            i);
  }
  return runs;
}

// Makes outputs 0 and 2 the positions and shape of rows that are filled from the left, and
// allocates their values.
void LayOutRows(const Context& x, const Shape& rows, IntSpan sizes) {
  const int64_t total = std::accumulate(sizes.begin(), sizes.end(), int64_t{0}, AddDims);
  auto* out = x.Allocate(0, {total, rows.rank() + 1}).data<int64_t>();
  x.Allocate(1, {total});
  Ints position(rows.rank());
  for (const int64_t size : sizes) {
    for (int64_t i = 0; i < size; ++i) {
      for (const int64_t index : position) *out++ = index;
      *out++ = i;
    }
    for (int axis = rows.rank() - 1; axis >= 0 && ++position[axis] == rows[axis]; --axis)
      position[axis] = 0;
  }
  x.out(2) =
      Tensor::OfInts(Shape(rows).Append(sizes.empty() ? 0 : std::ranges::max(sizes)).sizes());
}

// The inputs are each sparse column's indices, then values, then shapes; then the dense columns. In
// V2 a separator comes last.
int SparseColumns(const Call& c) { return static_cast<int>(c.Int("N")); }
int EndOfColumns(const Call& c) { return c.arity() - c.Is("SparseCrossV2"); }

void CrossShape(Call& c) {
  const int sparse = SparseColumns(c);
  Require(ListLength(c.Attr("sparse_types")) == sparse,
          "expected values for each of {} sparse inputs", sparse);
  Require(c.Is("SparseCrossV2") || c.Bool("hashed_output") == (c.out_dtype(1) == DType::kInt64),
          "hashes are int64, and joined features are strings");
  for (int i = 0; i < sparse; ++i) Unify(SparseShape(c, i, sparse), {kUnknownDim, 2});
  for (int i = 3 * sparse; i < c.arity(); ++i) c.ShapeOfRank(i, i < EndOfColumns(c) ? 2 : 0);
  SetSparseOutputs(c, kUnknownDim, 2);
}

struct Column {
  const Tensor* values;
  std::vector<Run> runs;
};

std::vector<Column> ColumnsOf(const Context& x) {
  const int sparse = SparseColumns(x.call());
  std::vector<Column> columns;
  for (int i = 0; i < sparse; ++i) {
    const int64_t rows = *x.in<int64_t>(2 * sparse + i);
    Require(rows >= 0, "a sparse input cannot have {} rows", rows);
    columns.push_back({&x.in(sparse + i), RunsOfRows(x.in(i), {rows})});
  }
  for (int i = 3 * sparse; i < EndOfColumns(x.call()); ++i) {
    Column& column = columns.emplace_back(Column{&x.in(i), std::vector<Run>(x.in(i).dim(0))});
    for (int64_t row = 0; row < x.in(i).dim(0); ++row)
      column.runs[row] = {row * x.in(i).dim(1), x.in(i).dim(1)};
  }
  for (const Column& column : columns)
    Require(column.runs.size() == columns[0].runs.size(), "cannot cross batches of {} and {}",
            columns[0].runs.size(), column.runs.size());
  return columns;
}

// Calls emit() on what each choice of one feature from every column adds up to; the last column
// changes fastest. extend(sum, values, i) adds a feature.
template <class Sum>
void Cross(std::span<const Column> columns, int64_t row, Sum sum, const auto& extend,
           const auto& emit) {
  const auto [first, count] = columns[0].runs[row];
  for (int64_t i = first; i < first + count; ++i) {
    const Sum next = extend(sum, *columns[0].values, i);
    columns.size() == 1 ? emit(next) : Cross(columns.subspan(1), row, next, extend, emit);
  }
}

// TensorFlow's way to join two fingerprints.
uint64_t HashWith(uint64_t hash, const Tensor& values, int64_t i) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto mix = [](uint64_t bits) { return bits ^ bits >> 47; };
  const uint64_t feature = values.dtype() == DType::kString
                               ? util::Fingerprint64(values.data<TString>()[i].view())
                               : values.data<uint64_t>()[i];
  return mix(mix((hash ^ kFactor ^ mix(feature * kFactor) * kFactor) * kFactor) * kFactor);
}

void RunCross(Context& x) {
  constexpr size_t kMostColumns = 1000;  // Cross() recurses.
  const std::vector<Column> columns = ColumnsOf(x);
  Require(columns.size() <= kMostColumns, "cannot cross more than {} inputs", kMostColumns);
  Ints sizes(columns.empty() ? 0 : columns[0].runs.size(), 1);
  for (const Column& column : columns) {
    for (size_t row = 0; row < sizes.size(); ++row)
      sizes[row] = MultiplyDims(sizes[row], column.runs[row].count);
  }
  LayOutRows(x, {std::ssize(sizes)}, sizes);
  const Call& c = x.call();
  const bool hashes = x.out(1).dtype() == DType::kInt64;
  const uint64_t key = hashes ? c.Int("hash_key") : 0;
  const uint64_t buckets = hashes && c.Int("num_buckets") > 0 ? c.Int("num_buckets") : INT64_MAX;
  const std::string_view separator =
      c.Is("SparseCrossV2") ? x.in<TString>(c.arity() - 1)->view() : "_X_";
  ParallelFor(std::ssize(sizes), 20 * static_cast<double>(x.out(1).count()),
              [&](int64_t begin, int64_t end) {
                int64_t next = std::reduce(sizes.begin(), sizes.begin() + begin);
                std::string text;
                const auto join = [&](size_t length, const Tensor& values, int64_t i) {
                  text.resize(length);
                  text += separator;
                  values.dtype() == DType::kString
                      ? text += values.data<TString>()[i].view()
                      : text += fmt::format_int(values.data<int64_t>()[i]).c_str();
                  return text.size();
                };
                for (int64_t row = begin; row < end; ++row) {
                  if (sizes[row] == 0) continue;
                  if (hashes) {
                    Cross(columns, row, key, HashWith,
                          [&](uint64_t hash) { x.out<uint64_t>(1)[next++] = hash % buckets; });
                  } else {
                    Cross(columns, row, size_t{0}, join, [&](size_t) {
                      x.out<TString>(1)[next++] = std::string_view(text).substr(separator.size());
                    });
                  }
                }
              });
}

void SetShape(Call& c) {
  const std::string& name = c.String("set_operation");
  Require(name == "a-b" || name == "b-a" || name == "intersection" || name == "union",
          "'{}' is not a set_operation", name);
  const auto rows = [&](int i) {
    return c.ShapeOfLeastRank(i, 2).has_rank() ? c.shape(i).Slice(0, c.shape(i).rank() - 1)
                                               : Shape::Unknown();
  };
  const Shape both = Unify(rows(0), rows(1));
  SetSparseOutputs(c, kUnknownDim, both.has_rank() ? both.rank() + 1 : kUnknownDim);
}

Lowered LowerSet(Builder& b, const Call& c) {
  if (c.dtype(0) == DType::kInt64 || c.dtype(0) == DType::kString) return {};
  Values result =
      b.Emit(c.op->name(), {b.Cast(c.inputs[0], DType::kInt64), b.Cast(c.inputs[1], DType::kInt64)},
             c.attrs);
  result[1] = b.Cast(result[1], c.dtype(0));
  return result;
}

template <class T, class Key>
void CombineSets(const Context& x, Key key(const T&)) {
  const std::string& name = x.call().String("set_operation");
  const Shape rows = x.in(0).shape().Slice(0, x.in(0).rank() - 1);
  Ints sizes(rows.count());
  std::vector<Key> sets[2];
  std::vector<Key> all;
  for (int64_t row = 0; row < rows.count(); ++row) {
    for (const int i : {0, 1}) {
      const int64_t width = x.in(i).shape().back();
      sets[i].resize(width);
      std::ranges::transform(x.in(i).flat<T>().subspan(row * width, width), sets[i].begin(), key);
      std::ranges::sort(sets[i]);
      sets[i].erase(std::ranges::unique(sets[i]).begin(), sets[i].end());
    }
    const int64_t before = std::ssize(all);
    if (name == "union") {
      std::ranges::set_union(sets[0], sets[1], std::back_inserter(all));
    } else if (name == "intersection") {
      std::ranges::set_intersection(sets[0], sets[1], std::back_inserter(all));
    } else {
      std::ranges::set_difference(sets[name == "b-a"], sets[name == "a-b"],
                                  std::back_inserter(all));
    }
    sizes[row] = std::ssize(all) - before;
  }
  LayOutRows(x, rows, sizes);
  std::ranges::copy(all, x.out<T>(1));
}

void RunSet(Context& x) {
  if (x.in(0).dtype() == DType::kString)
    return CombineSets(x, +[](const TString& text) { return text.view(); });
  CombineSets(x, +[](const int64_t& number) { return number; });
}

void EditShape(Call& c) {
  const int64_t rank = Unify({SparseShape(c)[1]}, {SparseShape(c, 3)[1]})[0];
  Require(rank >= 2 || rank == kUnknownDim, "expected a rank of 2 or more, got {}", rank);
  const Shape hypothesis = c.ValueAsShape(2);
  const Shape truth = c.ValueAsShape(5);
  if (!hypothesis.has_rank() || !truth.has_rank()) return;
  c.out() = Shape::OfRank(rank - 1);
  for (int axis = 0; axis < rank - 1 && hypothesis.known() && truth.known(); ++axis)
    c.out()[axis] = std::max(hypothesis[axis], truth[axis]);
}

template <class T>
int64_t Levenshtein(std::span<const T> a, std::span<const T> b) {
  auto* above =
      Scratch::OfThread().Get<int64_t>(std::ssize(b));  // From the a so far to each start of b.
  std::iota(above, above + b.size(), 1);
  int64_t left = std::ssize(b);
  for (int64_t i = 0; i < std::ssize(a); ++i) {
    int64_t diagonal = i;
    left = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      const int64_t replaced = std::exchange(diagonal, above[j]) + (a[i] == b[j] ? 0 : 1);
      left = above[j] = std::min(std::min(replaced, diagonal + 1), left + 1);
    }
  }
  return left;
}

void RunEdit(Context& x) {
  const std::vector<Run> hypotheses = RunsOfRows(x.in(0), x.out().shape());
  const std::vector<Run> truths = RunsOfRows(x.in(3), x.out().shape());
  const bool normalize = x.call().Bool("normalize");
  const int64_t rows = x.out().count();
  const double cells = static_cast<double>(x.in(1).count()) * static_cast<double>(x.in(4).count()) /
                       static_cast<double>(rows);
  ParallelFor(rows, cells, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const Run& guess = hypotheses[row];
      const Run& truth = truths[row];
      const auto edits = static_cast<float>(DispatchStorage(x.in(1).dtype(), [&]<class T> {
        return Levenshtein<T>(x.in(1).flat<T>().subspan(guess.first, guess.count),
                              x.in(4).flat<T>().subspan(truth.first, truth.count));
      }));
      x.out<float>()[row] =
          normalize && edits > 0 ? edits / static_cast<float>(truth.count) : edits;
    }
  });
}

constexpr Op kOps[] = {
    {.signature = "SparseCross(indices: N*int64, values: sparse_types, shapes: N*int64, "
                  "dense_inputs: dense_types) -> (output_indices: int64, output_values: out_type, "
                  "output_shape: int64) {N: int >= 0, hashed_output: bool, num_buckets: int >= 0, "
                  "hash_key: int, sparse_types: list(int64|string) >= 0, dense_types: "
                  "list(int64|string) >= 0, out_type: int64|string, internal_type: int64|string}",
     .summary = "For each row, every choice of one feature from each input, joined or hashed.",
     .shape = CrossShape,
     .run = RunCross,
     .traits = kAllocates | kAnyRank},
    {.signature = "SparseCrossV2(indices: N*int64, values: sparse_types, shapes: N*int64, "
                  "dense_inputs: dense_types, sep: string) -> (output_indices: int64, "
                  "output_values: string, output_shape: int64) {N: int >= 0, sparse_types: "
                  "list(int64|string) >= 0, dense_types: list(int64|string) >= 0}",
     .summary = "SparseCross into strings, with any separator.",
     .shape = CrossShape,
     .run = RunCross,
     .traits = kAllocates | kAnyRank},
    {.signature = "DenseToDenseSetOperation(set1: T, set2: T) -> (result_indices: int64, "
                  "result_values: T, result_shape: int64) {set_operation: string, "
                  "validate_indices: bool = true, T: signed|uint8|uint16|string}",
     .summary = "The sorted union, intersection or difference of each pair of rows.",
     .shape = SetShape,
     .lower = LowerSet,
     .run = RunSet,
     .gradient = NoGradient,
     .traits = kAllocates | kAnyRank},
    {.signature = "EditDistance(hypothesis_indices: int64, hypothesis_values: T, hypothesis_shape: "
                  "int64, truth_indices: int64, truth_values: T, truth_shape: int64) -> (output: "
                  "float32) {normalize: bool = true}",
     .summary = "The fewest edits that turn each row of one sparse tensor into that of another.",
     .shape = EditShape,
     .run = RunEdit,
     .gradient = NoGradient,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
