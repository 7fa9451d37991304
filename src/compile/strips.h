#pragma once

#include <vector>

#include "compile/block_builder.h"
#include "compile/rows.h"

namespace runnel {

// A run of neighbouring calls, cut into strips of rows that can be computed apart. Where a window
// slides, strips overlap, and the rows in common are computed twice.
class Strips {
 public:
  // Adds the next call, unless it needs all of an earlier one's result or cannot be cut in the same
  // way.
  bool Append(const RowRule& rule);

  size_t size() const { return members_.size(); }
  // The most strips that there can be.
  int64_t units() const { return units_; }
  // Whether something else needs a result of call k.
  bool Delivers(size_t k) const {
    return members_[k].uses_outside > 0 && !members_[k].rule->reshapes();
  }
  // Those results.
  Values Outputs() const;

  // The fraction of each call that the last `taken` of `count` strips compute between them.
  std::vector<double> Shares(int64_t count, int64_t taken) const;

  // One call, which gives Outputs(). Each of `threads` takes `per_thread` strips, one after
  // another, and keeps what lies between the calls in its own cache.
  Values Emit(Compilation& compilation, Builder& b, int64_t threads, int64_t per_thread) const;

 private:
  struct Member {
    const RowRule* rule;
    // A reshape that is needed elsewhere stays where it is, so its uses count as its source's.
    int uses_outside;
    size_t source;  // The member that it reshapes, or itself.
  };

  // The member that gives `value`, or -1.
  int IndexOf(const Value* value) const;
  // Of a result with `rows`, those that are strip `index`'s to deliver.
  RowRange Share(int64_t rows, int64_t index, int64_t count) const;
  // The rows that each call computes in that strip.
  std::vector<RowRange> Ranges(int64_t index, int64_t count) const;
  void EmitStrip(BlockBuilder& b, const Values& outputs, int64_t index, int64_t count) const;

  std::vector<Member> members_;
  std::vector<std::pair<int, int>>
      edges_;  // Each use of a member by a later one: the user and its input.
  int64_t units_ = 0;
  int64_t common_divisor_ = 0;  // Of all row counts.
  bool slides_ = false, regroups_ = false;
};

}  // namespace runnel
