// Products of one matrix with evenly spaced slices of a tensor become one product. In a recurrent
// network, unrolled by its author or by the compiler, that takes the inputs' product out of the
// recurrence.
#include <map>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "ops/view.h"

namespace runnel {
namespace {

constexpr size_t kLeastProducts = 3;

// The slices of one tensor that meet the same rows of one matrix.
struct Group {
  std::map<int64_t, int64_t> positions;  // By offset.
  Value* batched = nullptr;

  // The distance between the slices, if they are enough and evenly spaced.
  std::optional<int64_t> Spacing() const {
    if (positions.size() < kLeastProducts) return std::nullopt;
    const int64_t first = positions.begin()->first;
    const int64_t spacing = std::next(positions.begin())->first - first;
    for (int64_t i = 0; const auto& [offset, position] : positions) {
      if (offset != first + i++ * spacing) return std::nullopt;
    }
    return spacing;
  }
};

class Batcher {
 public:
  explicit Batcher(const Block& block) {
    for (const Call* call : block.calls) {
      for (const Term& term : TermsOf(*call)) {
        if (Group* group = GroupOf(*call, term)) group->positions[ViewOf(term.left)->offset] = 0;
      }
    }
    std::erase_if(groups_, [](const auto& entry) { return !entry.second.Spacing(); });
    for (auto& [key, group] : groups_) {
      for (int64_t i = 0; auto& [offset, position] : group.positions) position = i++;
    }
    planned_ = true;
  }

  bool empty() const { return groups_.empty(); }

  Lowered Rewrite(Rewriter& b, const Call& call) {
    const std::vector<Term> terms = TermsOf(call);
    if (std::ranges::none_of(terms,
                             [&](const Term& term) { return GroupOf(call, term) != nullptr; }))
      return {};
    Value* sum = nullptr;
    for (const Term& term : terms) {
      Value* weights = b.Narrow(call.inputs[1], 0, term.first_row, term.left->shape[1]);
      Group* group = GroupOf(call, term);
      Value* product =
          group ? Slice(b, *group, term.left, weights) : b("_MatMul", {term.left, weights});
      sum = sum ? b("AddV2", {sum, product}) : product;
    }
    return sum;
  }

 private:
  // A product is a sum of terms if its left operand is joined from parts, as [input, state] is.
  struct Term {
    Value* left;
    int64_t first_row;
  };

  static std::vector<Term> TermsOf(const Call& call) {
    if (!call.Is("_MatMul") || !call.IsStatic() || call.payload.has_value() ||
        call.shape(0).rank() != 2 || call.shape(1).rank() != 2 || call.Bool("transpose_a") ||
        call.Bool("transpose_b")) {
      return {};
    }
    const Call* concat = call.inputs[0]->From("ConcatV2");
    if (concat == nullptr || concat->arity() > 4 || concat->shape(0)[0] != call.shape(0)[0])
      return {{call.inputs[0], 0}};
    std::vector<Term> terms;
    for (int64_t i = 0, row = 0; i < concat->arity() - 1; row += concat->inputs[i++]->shape[1])
      terms.push_back({concat->inputs[i], row});
    return terms;
  }

  Group* GroupOf(const Call& call, const Term& term) {
    const StridedView* view = ViewOf(term.left);
    if (view == nullptr || view->count() == 0) return nullptr;
    const Key key = {term.left->producer->inputs[0],
                     call.inputs[1],
                     call.guard,
                     term.first_row,
                     view->dims,
                     view->strides};
    if (!planned_) return &groups_[key];
    const auto found = groups_.find(key);
    return found != groups_.end() && found->second.positions.contains(view->offset) ? &found->second
                                                                                    : nullptr;
  }

  static Value* Slice(Rewriter& b, Group& group, Value* left, Value* weights) {
    const StridedView& view = *ViewOf(left);
    if (group.batched == nullptr) {
      // The batch comes first, so that a thread computes the rows that it will need in every step.
      const StridedView all = {group.positions.begin()->first,
                               {view.dims[0], std::ssize(group.positions), view.dims[1]},
                               {view.strides[0], group.Spacing().value_or(0), view.strides[1]}};
      group.batched = b("_MatMul", {b.View(left->producer->inputs[0], all), weights});
    }
    return b.Reshape(b.Narrow(group.batched, 1, group.positions[view.offset], 1),
                     group.batched->shape.Removing(1));
  }

  using Key = std::tuple<const Value*, const Value*, const Value*, int64_t, Ints, Ints>;
  std::map<Key, Group> groups_;
  bool planned_ = false;
};

}  // namespace

void BatchProducts(Compilation& compilation, Block& block) {
  Batcher batcher(block);
  if (batcher.empty()) return;
  Rewriter::Sweep(compilation, block,
                  [&](Rewriter& b, const Call& call) { return batcher.Rewrite(b, call); });
}

}  // namespace runnel
