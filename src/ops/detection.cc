// Non-maximum suppression of the boxes that object detectors propose.
#include <cmath>
#include <limits>

#include "ops/family.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

struct Candidate {
  // The one to look at first is the greatest.
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && box > other.box);
  }

  float score;
  int32_t box;
  int32_t compared = 0;  // With this many of the picks.
};

// The boxes picked so far, in blocks that vector code compares a box with.
class Picks {
 public:
  static constexpr int kBlock = 8;

  // `box` has two opposite corners, either way round.
  void Add(const float* box) {
    if (size_ % kBlock == 0) blocks_.emplace_back();
    const Sides sides = SidesOf(box);
    for (int k = 0; k < 4; ++k) blocks_.back()[k][size_ % kBlock] = sides[k];
    ++size_;
  }

  // Intersection over union with each pick of a block; NaN if neither box has an area.
  std::array<float, kBlock> Overlaps(const float* box, int block) const {
    const auto [top, left, bottom, right] = SidesOf(box);
    const auto& [tops, lefts, bottoms, rights] = blocks_[block];
    std::array<float, kBlock> overlaps;
    for (int i = 0; i < kBlock; ++i) {
      const float height = Least(bottom, bottoms[i]) - Most(top, tops[i]);
      const float width = Least(right, rights[i]) - Most(left, lefts[i]);
      const float shared = (height + std::abs(height)) * (width + std::abs(width)) / 4;
      overlaps[i] = shared / ((bottom - top) * (right - left) +
                              (bottoms[i] - tops[i]) * (rights[i] - lefts[i]) - shared);
    }
    return overlaps;
  }

  bool AnyOverlaps(const float* box, float most) const {
    for (int block = static_cast<int>(blocks_.size()) - 1; block >= 0; --block) {
      int count = 0;
      for (const float overlap : Overlaps(box, block)) count += overlap > most;
      if (count > 0) return true;
    }
    return false;
  }

 private:
  using Sides = std::array<float, 4>;

  static float Least(float a, float b) { return a < b ? a : b; }
  static float Most(float a, float b) { return a > b ? a : b; }
  static Sides SidesOf(const float* box) {
    return {Least(box[0], box[2]), Least(box[1], box[3]), Most(box[0], box[2]),
            Most(box[1], box[3])};
  }

  std::vector<std::array<std::array<float, kBlock>, 4>> blocks_;
  int size_ = 0;
};

struct Suppression {
  // Box i is at boxes[i * box_step], and its score at scores[i * score_step].
  std::vector<Candidate> Pick(int64_t count, const float* boxes, int64_t box_step,
                              const float* scores, int64_t score_step) const {
    Require(most_overlap >= 0 && most_overlap <= 1, "iou_threshold must be within [0, 1], not {}",
            most_overlap);
    Require(sigma >= 0, "soft_nms_sigma must be 0 or more, not {}", sigma);
    Require(count <= INT32_MAX, "cannot number {} boxes", count);
    std::vector<Candidate> heap(count);
    size_t size = 0;
    for (int32_t i = 0; i < count; ++i) {
      heap[size] = {scores[i * score_step], i};
      size += heap[size].score > least_score;
    }
    heap.resize(size);
    std::make_heap(heap.begin(), heap.end());
    std::vector<Candidate> picked;
    for (Picks picks; !heap.empty() && std::ssize(picked) < most_picks;) {
      std::pop_heap(heap.begin(), heap.end());
      Candidate& next = heap.back();
      const float* box = boxes + next.box * box_step;
      const bool lowered = sigma > 0 ? Decay(next, box, picks, static_cast<int>(picked.size()))
                                     : picks.AnyOverlaps(box, most_overlap);
      if (!lowered) {
        picked.push_back(next);
        picks.Add(box);
      }
      if (lowered && sigma > 0 && next.score > least_score) {
        std::push_heap(heap.begin(), heap.end());
      } else {
        heap.pop_back();
      }
    }
    return picked;
  }

  // Soft suppression by the picks that are new to the candidate. Says whether its score changed.
  bool Decay(Candidate& next, const float* box, const Picks& picks, int count) const {
    const float before = next.score;
    const int first = std::exchange(next.compared, count);
    for (int i = count - 1; i >= first && next.score > least_score;) {
      const auto overlaps = picks.Overlaps(box, i / Picks::kBlock);
      for (int k = i % Picks::kBlock; k >= 0 && i >= first; --k, --i) {
        if (overlaps[k] > 0) next.score *= std::exp(-0.5F / sigma * overlaps[k] * overlaps[k]);
      }
    }
    return next.score != before;
  }

  int64_t most_picks;
  float most_overlap;
  float least_score = std::numeric_limits<float>::lowest();
  float sigma = 0;
};

// Each version has one more input than the one before, except that V4 has V3's.
bool Pads(const Call& c) { return c.outputs.size() > 1 && c.Bool("pad_to_max_output_size"); }

void SuppressionShape(Call& c) {
  Unify(c.shape(0), {c.ShapeOfRank(1, 1)[0], 4});
  for (int i = 2; i < c.arity(); ++i) c.ShapeOfRank(i, 0);
  for (Value* output : c.outputs) output->shape = Pads(c) ? c.ValueAsShape(2) : Shape::OfRank(1);
  if (c.outputs.size() > 1) c.outputs.back()->shape = Shape();
}

void RunSuppression(Context& x) {
  const Call& c = x.call();
  Suppression rule = {*x.in<int32_t>(2),
                      c.arity() > 3 ? *x.in<float>(3) : c.Float("iou_threshold")};
  if (c.arity() > 4) rule.least_score = *x.in<float>(4);
  if (c.arity() > 5) rule.sigma = *x.in<float>(5);
  Require(rule.most_picks >= 0, "max_output_size must be 0 or more, not {}", rule.most_picks);
  const std::vector<Candidate> picked =
      rule.Pick(x.in(1).count(), x.in<float>(0), 4, x.in<float>(1), 1);
  const Shape shape = {Pads(c) ? rule.most_picks : std::ssize(picked)};
  x.out(0) = Tensor::Zeros(DType::kInt32, shape);
  std::ranges::transform(picked, x.out<int32_t>(0), &Candidate::box);
  if (c.outputs.size() > 2) {
    x.out(1) = Tensor::Zeros(DType::kFloat, shape);
    std::ranges::transform(picked, x.out<float>(1), &Candidate::score);
  }
  if (const auto last = static_cast<int>(c.outputs.size()) - 1; last > 0)
    x.out(last) = Tensor::Scalar(DType::kInt32, static_cast<double>(picked.size()));
}

void CombinedShape(Call& c) {
  const Shape scores = c.ShapeOfRank(1, 3);
  const Shape boxes = Unify(c.shape(0), {scores[0], scores[1], kUnknownDim, 4});
  if (boxes[2] != 1) Unify({boxes[2]}, {scores[2]});
  for (int i = 2; i < 6; ++i) c.ShapeOfRank(i, 0);
  const int64_t per_class = c.ValueAsShape(2).dim_size(0);
  int64_t total = c.ValueAsShape(3).dim_size(0);
  Require(per_class != 0 && total != 0,
          "max_output_size_per_class and max_total_size must be positive");
  if (c.Bool("pad_per_class")) total = std::min(total, MultiplyDims(per_class, scores[2]));
  c.out(0) = {boxes[0], total, 4};
  c.out(1) = c.out(2) = {boxes[0], total};
  c.out(3) = {boxes[0]};
}

void RunCombined(Context& x) {
  const Shape& shape = x.in(1).shape();
  const int64_t count = shape[1];
  const int64_t classes = shape[2];
  const int64_t kinds = x.in(0).dim(2);
  const int64_t total = x.out(1).dim(1);
  const auto boxes_of = [&](int64_t image, int64_t kind) {
    return x.in<float>(0) + 4 * (image * count * kinds + kind % kinds);
  };
  const Suppression rule = {std::min<int64_t>(*x.in<int32_t>(2), total), *x.in<float>(4),
                            *x.in<float>(5)};
  std::vector<std::vector<Candidate>> picked(count > 0 ? shape[0] * classes : 0);
  ParallelFor(
      std::ssize(picked), 10 * static_cast<double>(shape.count()), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          picked[i] =
              rule.Pick(count, boxes_of(i / classes, i % classes), 4 * kinds,
                        x.in<float>(1) + i / classes * count * classes + i % classes, classes);
        }
      });
  for (int i = 0; i < 3; ++i) std::ranges::fill(x.out(i).flat<float>(), 0);
  const bool clips = x.call().Bool("clip_boxes");
  for (int64_t image = 0; image < shape[0]; ++image) {
    std::vector<std::pair<Candidate, int64_t>> all;
    for (int64_t kind = 0; count > 0 && kind < classes; ++kind) {
      for (const Candidate& pick : picked[image * classes + kind]) all.emplace_back(pick, kind);
    }
    const int64_t kept = std::min(total, std::ssize(all));
    std::ranges::partial_sort(all, all.begin() + kept, std::less(), [](const auto& one) {
      return std::tuple(-one.first.score, one.second, one.first.box);
    });
    for (int64_t i = 0; i < kept; ++i) {
      const auto& [pick, kind] = all[i];
      const float* box = boxes_of(image, kind) + 4 * kinds * pick.box;
      const int64_t at = image * total + i;
      for (int k = 0; k < 4; ++k)
        x.out<float>(0)[4 * at + k] = clips ? std::clamp(box[k], 0.0F, 1.0F) : box[k];
      x.out<float>(1)[at] = pick.score;
      x.out<float>(2)[at] = static_cast<float>(kind);
    }
    x.out<int32_t>(3)[image] = static_cast<int32_t>(kept);
  }
}

constexpr uint32_t kTraits = kAllocates | kAnyRank | kWidensHalves;

constexpr Op kOps[] = {
    {.signature = "NonMaxSuppression(boxes: float32, scores: float32, max_output_size: int32) -> "
                  "(selected_indices: int32) {iou_threshold: float = 0.5}",
     .summary = "NonMaxSuppressionV2 with its threshold as an attribute.",
     .shape = SuppressionShape,
     .run = RunSuppression,
     .gradient = NoGradient,
     .traits = kTraits},
    {.signature = "NonMaxSuppressionV2(boxes: T, scores: T, max_output_size: int32, iou_threshold: "
                  "T_threshold) -> (selected_indices: int32) {T: float32|float16 = float32, "
                  "T_threshold: float32|float16 = float32}",
     .summary = "NonMaxSuppressionV3 with no threshold on scores.",
     .shape = SuppressionShape,
     .run = RunSuppression,
     .gradient = NoGradient,
     .traits = kTraits},
    {.signature = "NonMaxSuppressionV3(boxes: T, scores: T, max_output_size: int32, iou_threshold: "
                  "T_threshold, score_threshold: T_threshold) -> (selected_indices: int32) {T: "
                  "float32|float16 = float32, T_threshold: float32|float16 = float32}",
     .summary =
         "Picks boxes by falling score, skipping those that overlap an earlier pick too much.",
     .shape = SuppressionShape,
     .run = RunSuppression,
     .traits = kTraits},
    {.signature = "NonMaxSuppressionV4(boxes: T, scores: T, max_output_size: int32, iou_threshold: "
                  "T_threshold, score_threshold: T_threshold) -> (selected_indices: int32, "
                  "valid_outputs: int32) {T: float32|float16 = float32, T_threshold: "
                  "float32|float16 = float32, pad_to_max_output_size: bool = false}",
     .summary = "NonMaxSuppressionV3 that also counts its picks, and can pad them.",
     .shape = SuppressionShape,
     .run = RunSuppression,
     .traits = kTraits},
    {.signature = "NonMaxSuppressionV5(boxes: T, scores: T, max_output_size: int32, iou_threshold: "
                  "T, score_threshold: T, soft_nms_sigma: T) -> (selected_indices: int32, "
                  "selected_scores: T, valid_outputs: int32) {T: float32|float16 = float32, "
                  "pad_to_max_output_size: bool = false}",
     .summary = "NonMaxSuppressionV4 that also gives the scores. With a positive `soft_nms_sigma`, "
                "overlap lowers a box's score.",
     .shape = SuppressionShape,
     .run = RunSuppression,
     .traits = kTraits},
    {.signature =
         "CombinedNonMaxSuppression(boxes: float32, scores: float32, max_output_size_per_class: "
         "int32, max_total_size: int32, iou_threshold: float32, score_threshold: float32) -> "
         "(nmsed_boxes: float32, nmsed_scores: float32, nmsed_classes: float32, valid_detections: "
         "int32) {pad_per_class: bool = false, clip_boxes: bool = true}",
     .summary = "The best boxes of each image, after suppression within each class.",
     .shape = CombinedShape,
     .run = RunCombined,
     .traits = kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
