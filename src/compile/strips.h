#pragma once

#include <span>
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
  bool Append(const Call& call, const RowRule& rule);

  std::span<const Call* const> calls() const { return calls_; }
  // The most strips that there can be.
  int64_t units() const { return units_; }
  // The results that something else needs.
  Values Outputs() const;

  // The rows of `value` that are strip `index`'s to deliver, of `count` strips.
  RowRange Share(const Value* value, int64_t index, int64_t count) const;
  // The rows that each call computes in that strip.
  std::vector<RowRange> Ranges(const Values& outputs, int64_t index, int64_t count) const;

  // One call, which gives Outputs(). Each of `threads` takes `per_thread` strips, one after
  // another, and keeps what lies between the calls in its own cache.
  Values Emit(Compilation& compilation, Builder& b, int64_t threads, int64_t per_thread) const;

 private:
  // The position of the call that gives `value`, or -1.
  int IndexOf(const Value* value) const;
  void EmitStrip(BlockBuilder& b, const Values& outputs, int64_t index, int64_t count) const;

  std::vector<const Call*> calls_;
  std::vector<const RowRule*> rules_;
  int64_t units_ = 0;
  int64_t common_divisor_ = 0;  // Of all row counts.
  bool slides_ = false, regroups_ = false;
};

}  // namespace runnel
