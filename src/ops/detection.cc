// Ops on the boxes that object detectors propose.
#include <limits>

#include "ops/family.h"

namespace runnel {
namespace {

struct Rectangle {
  // Two opposite corners, either way round.
  explicit Rectangle(const float* box)
      : top(std::min(box[0], box[2])),
        left(std::min(box[1], box[3])),
        bottom(std::max(box[0], box[2])),
        right(std::max(box[1], box[3])) {}

  float area() const { return (bottom - top) * (right - left); }

  float top, left, bottom, right;
};

float IntersectionOverUnion(const Rectangle& a, const Rectangle& b) {
  const float shared = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
                       std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

void SuppressionShape(Call& c) {
  Unify(c.shape(0), {c.ShapeOfRank(1, 1)[0], 4});
  for (int i = 2; i < 5; ++i) c.ShapeOfRank(i, 0);
  c.out() = Shape::OfRank(1);
}

void RunSuppression(Context& x) {
  if (x.in(0).dtype() != DType::kFloat) FailUnsupported(x.in(0).dtype());
  const double most_overlap = x.in(3).ToDouble();
  const double least_score = x.in(4).ToDouble();
  Require(most_overlap >= 0 && most_overlap <= 1, "iou_threshold must be within [0, 1], not {}",
          most_overlap);
  const float* scores = x.in<float>(1);
  Ints candidates;
  for (int64_t i = 0; i < x.in(1).count(); ++i) {
    if (scores[i] > least_score) candidates.push_back(i);
  }
  std::ranges::stable_sort(candidates, std::greater(), [&](int64_t i) { return scores[i]; });
  Ints chosen;
  std::vector<Rectangle> boxes;
  for (const int64_t i : candidates) {
    if (std::ssize(chosen) >= *x.in<int32_t>(2)) break;
    const Rectangle box(x.in<float>(0) + 4 * i);
    if (std::ranges::any_of(boxes, [&](const Rectangle& kept) {
          return IntersectionOverUnion(box, kept) > most_overlap;
        }))
      continue;
    chosen.push_back(i);
    boxes.push_back(box);
  }
  x.out() = Tensor::OfInts(chosen, DType::kInt32);
}

constexpr Op kOps[] = {
    {.signature = "NonMaxSuppressionV3(boxes: T, scores: T, max_output_size: int32, iou_threshold: "
                  "T_threshold, score_threshold: T_threshold) -> (selected_indices: int32) {T: "
                  "float32|float16 = float32, T_threshold: float32|float16 = float32}",
     .summary =
         "Picks boxes by falling score, skipping those that overlap an earlier pick too much.",
     .shape = SuppressionShape,
     .run = RunSuppression,
     .traits = kAllocates | kAnyRank},
    {.signature = "NonMaxSuppressionV2(boxes: T, scores: T, max_output_size: int32, iou_threshold: "
                  "T_threshold) -> (selected_indices: int32) {T: float32|float16 = float32, "
                  "T_threshold: float32|float16 = float32}",
     .summary = "NonMaxSuppressionV3 with no threshold on scores.",
     .lower = [](Builder& b, const Call& c) -> Lowered {
       Values inputs = c.inputs;
       inputs.push_back(b.Scalar(inputs[3], std::numeric_limits<float>::lowest()));
       return b("NonMaxSuppressionV3", std::move(inputs));
     }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
