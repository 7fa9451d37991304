#pragma once

#include <unordered_map>
#include <vector>

#include "compile/block_builder.h"
#include "compile/rows.h"

namespace runnel {

// A run of neighbouring calls, cut into strips of rows that can be computed apart. Where a window
// slides, strips overlap. A thread carries the rows in common from one of its strips to the next;
// two threads both compute them.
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

  // The fraction of each call that the last of `threads` computes.
  std::vector<double> Shares(int64_t threads) const;
  // What one strip hands to the next.
  int64_t carried_bytes() const { return carried_bytes_; }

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

  // What a strip holds of one member's results. The rows before `fresh` come from the last strip.
  struct Held {
    RowRange rows;
    int64_t fresh = 0;
    std::unordered_map<const Value*, Value*> parts;

    RowRange computed() const { return {fresh, rows.last}; }
  };

  // The member that gives `value`, or -1.
  int IndexOf(const Value* value) const;
  // Of a result with `rows`, those that are strip `index`'s to deliver.
  RowRange Share(int64_t rows, int64_t index, int64_t count) const;
  // The rows of each call in that strip, after a strip that held `before`.
  std::vector<Held> Ranges(int64_t index, int64_t count, const std::vector<Held>& before) const;
  std::vector<Held> EmitStrip(BlockBuilder& b, const Values& outputs, int64_t index, int64_t count,
                              const std::vector<Held>& before) const;

  std::vector<Member> members_;
  std::vector<std::pair<int, int>>
      edges_;  // Each use of a member by a later one: the user and its input.
  int64_t units_ = 0, carried_bytes_ = 0;
  int64_t common_divisor_ = 0;  // Of all row counts.
  bool slides_ = false, regroups_ = false;
};

}  // namespace runnel
