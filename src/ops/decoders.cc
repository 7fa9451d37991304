// From scores to labels: connectionist temporal classification, and nearest neighbours.
#include <cmath>

#include "kernels/beam_search.h"
#include "kernels/normalize.h"
#include "ops/family.h"
#include "ops/term_axes.h"

namespace runnel {
namespace {

int Paths(const Call& c) { return static_cast<int>(c.outputs.size() / 3); }

void DecodedShape(Call& c) {
  const Shape logits = c.ShapeOfRank(0, 3);
  const Shape lengths = c.ShapeOfRank(1, 1);
  Require(logits[0] != 0 && logits[2] != 0, "expected steps and classes, got the shape {}", logits);
  if (!lengths.CompatibleWith({logits[1]})) {
    Fail(Code::kFailedPrecondition, "expected a length for each of {} sequences, got {}", logits[1],
         lengths[0]);
  }
  const int paths = Paths(c);
  for (int i = 0; i < paths; ++i) {
    c.out(i) = {kUnknownDim, 2};
    c.out(paths + i) = {kUnknownDim};
    c.out(2 * paths + i) = {2};
  }
  c.out(3 * paths) = {std::max(logits[1], lengths[0]), paths};
}

// Calls decode.operator()<T>(logits, steps) for each sequence, and writes the labelings that it
// returns as sparse tensors. `nanoseconds` is for each logit.
void Decode(Context& x, double nanoseconds, const auto& decode) {
  const int paths = Paths(x.call());
  const int64_t batch = x.in(0).dim(1);
  for (const int32_t steps : x.in(1).flat<int32_t>()) {
    if (steps > x.in(0).dim(0)) {
      Fail(Code::kFailedPrecondition, "a sequence has the length {}, but there are {} steps", steps,
           x.in(0).dim(0));
    }
  }
  std::vector<std::vector<Labeling>> found(batch);
  const Tensor& odds = x.Allocate(3 * paths, {batch, paths});
  Dispatch(Floats{}, odds.dtype(), [&]<class T> {
    ParallelFor(
        batch, nanoseconds * static_cast<double>(x.in(0).count()), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            found[i] = decode(x.in<T>(0) + i * x.in(0).dim(2), std::max(0, x.in<int32_t>(1)[i]));
            Require(std::ssize(found[i]) == paths, "{} paths were asked for, but the beam holds {}",
                    paths, found[i].size());
            for (int path = 0; path < paths; ++path)
              odds.data<T>()[i * paths + path] = static_cast<T>(found[i][path].log_probability);
          }
        });
  });
  for (int path = 0; path < paths; ++path) {
    Ints indices;
    Ints labels;
    int64_t longest = 0;
    for (int64_t i = 0; i < batch; ++i) {
      const Ints& own = found[i][path].labels;
      for (int64_t t = 0; t < std::ssize(own); ++t) indices.insert(indices.end(), {i, t});
      labels.insert(labels.end(), own.begin(), own.end());
      longest = std::max(longest, std::ssize(own));
    }
    x.out(path) = Tensor::OfInts(indices).View({std::ssize(labels), 2});
    x.out(paths + path) = Tensor::OfInts(labels);
    x.out(2 * paths + path) = Tensor::OfInts(Ints{batch, longest});
  }
}

void MergeRepeats(Ints& labels) { labels.erase(std::ranges::unique(labels).begin(), labels.end()); }

Kernel PrepareGreedy(const Call& c) {
  const int64_t classes = c.shape(0)[2];
  const int64_t given = c.Int("blank_index");
  Require(given >= -classes && given < classes, "'blank_index' is {}, but there are {} classes",
          given, classes);
  return [classes, blank = given < 0 ? given + classes : given, stride = c.shape(0).Count(1, 3),
          merge = c.Bool("merge_repeated")](Context& x) {
    const Tensor peaks(x.in(0).dtype(), x.in(0).shape().Slice(0, 2));
    Dispatch(Floats{}, peaks.dtype(), [&]<class T> {
      if (peaks.count() > 0)
        Reduce(Reduction::kMax, {peaks.count(), classes, 1}, x.in<T>(0), peaks.data<T>(),
               x.scratch());
    });
    Decode(x, 0.3, [&]<class T>(const T* logits, int64_t steps) {
      std::vector<Labeling> best(1);
      const T* peak = peaks.data<T>() + (logits - x.in<T>(0)) / classes;
      for (int64_t t = 0; t < steps; ++t, logits += stride, peak += peaks.dim(1)) {
        const T* found = std::isnan(*peak) ? std::max_element(logits, logits + classes)
                                           : std::find(logits, logits + classes - 1, *peak);
        best[0].labels.push_back(found - logits);
        best[0].log_probability -= *found;
      }
      if (merge) MergeRepeats(best[0].labels);
      std::erase(best[0].labels, blank);
      return best;
    });
  };
}

Kernel PrepareBeamSearch(const Call& c) {
  return [classes = c.shape(0)[2], stride = c.shape(0).Count(1, 3), width = c.Int("beam_width"),
          paths = Paths(c), merge = c.Bool("merge_repeated")](Context& x) {
    Decode(x, 2 * static_cast<double>(width), [&]<class T>(const T* logits, int64_t steps) {
      T* scores = Scratch::OfThread().Get<T>(steps * classes);
      for (int64_t t = 0; t < steps; ++t)
        SoftmaxRows(logits + t * stride, scores + t * classes, 1, classes, true);
      std::vector<Labeling> best = SearchBeam(scores, steps, classes, classes, width, paths);
      for (size_t i = 0; merge && i < best.size(); ++i) MergeRepeats(best[i].labels);
      return best;
    });
  };
}

void NeighborsShape(Call& c) {
  const Shape points = c.ShapeOfRank(0, 2);
  const Shape centers = c.ShapeOfRank(1, 2);
  Require(Shape{points[1]}.CompatibleWith({centers[1]}),
          "expected points and centers of one dimension, got the shapes {} and {}", points,
          centers);
  c.ShapeOfRank(2, 0);
  const std::optional<int64_t> k = c.ValueAsInt(2);
  Require(k.value_or(0) >= 0, "k must not be negative, but is {}", k.value_or(0));
  c.out(0) = c.out(1) = {points[0], std::min(k.value_or(kUnknownDim), centers[0])};
}

// |p - c|^2 is |p|^2 - (2 p.c - |c|^2), and only the second part depends on the center.
Lowered ExpandNeighbors(Builder& b, const Call& c) {
  const auto [points, centers] = Terms<2>(b, c.inputs);
  const Term nearness =
      points.With({{"transpose_b", true}}, "MatMul", centers) * 2 - SumAlong(centers * centers, 1);
  const auto [best, which] = Terms<2>(b, b.Emit("TopKV2", {nearness, b.Int32(c.out(0)[1])}));
  return Values{which.As(DType::kInt64), SumAlong(points * points, 1, true) - best};
}

constexpr Op kOps[] = {
    {.signature =
         "CTCGreedyDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: int64, "
         "decoded_values: int64, decoded_shape: int64, log_probability: T) {merge_repeated: bool = "
         "false, blank_index: int = -1, T: float32|float64 = float32}",
     .summary = "The likeliest class at each step of each sequence, without the blanks.",
     .shape = DecodedShape,
     .prepare = PrepareGreedy,
     .gradient = NoGradient,
     .traits = kAnyRank | kAllocates},
    {.signature = "CTCBeamSearchDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: "
                  "top_paths*int64, decoded_values: top_paths*int64, decoded_shape: "
                  "top_paths*int64, log_probability: T) {beam_width: int >= 1, top_paths: int >= "
                  "1, merge_repeated: bool = true, T: float32|float64 = float32}",
     .summary =
         "The likeliest labelings of each sequence, by beam search; the last class is blank.",
     .shape = DecodedShape,
     .prepare = PrepareBeamSearch,
     .gradient = NoGradient,
     .traits = kAnyRank | kAllocates},
    {.signature = "NearestNeighbors(points: float32, centers: float32, k: int64) -> "
                  "(nearest_center_indices: int64, nearest_center_distances: float32)",
     .summary = "The k centers nearest to each point, and their squared distances.",
     .shape = NeighborsShape,
     .expand = ExpandNeighbors,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
