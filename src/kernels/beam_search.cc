#include "kernels/beam_search.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

namespace runnel {
namespace {

// Which prefixes survive depends on the order in which they are tried, and that is TensorFlow's:
// best parent first, and then by label.
template <class T>
class Beam {
 public:
  Beam(int64_t classes, int64_t width) : width_(width), children_(classes - 1) {
    Keep(&prefixes_.emplace_back(Prefix{.now = {0, 0, kNever}}));
  }

  void Step(const T* scores) {
    std::ranges::sort_heap(kept_, IsBetter);
    parents_.swap(kept_);
    kept_.clear();
    for (const Entry& entry : parents_) entry.prefix->before = entry.prefix->now;
    for (const Entry& entry : parents_) {
      Prefix& p = *entry.prefix;
      if (p.parent && p.parent->now.total != kNever)
        p.now.label = AddLogs(p.now.label, p.parent->Before(p.label));
      if (p.parent) p.now.label += scores[p.label];
      p.now.blank = p.before.total + scores[children_.size()];
      p.now.total = AddLogs(p.now.blank, p.now.label);
      Keep(&p);
    }
    for (const Entry& entry : parents_) {
      if (entry.prefix->before.total > Bar()) Extend(*entry.prefix, scores);
    }
  }

  std::vector<Labeling> Finish(int64_t count) {
    std::ranges::sort_heap(kept_, IsBetter);
    std::vector<Labeling> best(std::min(count, std::ssize(kept_)));
    for (size_t i = 0; i < best.size(); ++i) {
      best[i].log_probability = kept_[i].total;
      for (const Prefix* p = kept_[i].prefix; p->parent; p = p->parent)
        best[i].labels.push_back(p->label);
      std::ranges::reverse(best[i].labels);
    }
    return best;
  }

 private:
  static constexpr T kNever = -std::numeric_limits<T>::infinity();

  // The log probability of a prefix: in all, ending in a blank, and ending in its last label.
  struct Odds {
    T total = kNever, blank = kNever, label = kNever;
  };
  struct Prefix {
    // The odds of going on to `next`, which needs a blank first if it is a repeat.
    T Before(int64_t next) const { return next == label ? before.blank : before.total; }

    Prefix* parent = nullptr;
    int64_t label = -1;
    Odds before, now;
    Prefix *child = nullptr, *sibling = nullptr;  // Those that were ever kept.
  };
  struct Entry {
    T total;
    Prefix* prefix;
  };

  static bool IsBetter(const Entry& a, const Entry& b) { return a.total > b.total; }

  static T AddLogs(T a, T b) {
    if (a == kNever || b == kNever) return std::max(a, b);
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }

  // What a newcomer must beat.
  T Bar() const { return std::ssize(kept_) < width_ ? kNever : kept_.front().total; }

  void Keep(Prefix* prefix) {
    if (std::ssize(kept_) == width_) {
      std::ranges::pop_heap(kept_, IsBetter);
      kept_.back().prefix->now = {};
      kept_.pop_back();
    }
    kept_.push_back({prefix->now.total, prefix});
    std::ranges::push_heap(kept_, IsBetter);
  }

  void Extend(Prefix& parent, const T* scores) {
    for (Prefix* p = parent.child; p; p = p->sibling) children_[p->label] = p;
    for (int64_t label = 0; label < std::ssize(children_); ++label) {
      Prefix* child = std::exchange(children_[label], nullptr);
      if (child && child->now.total != kNever) continue;
      const T total = scores[label] + parent.Before(label);
      if (total > Bar()) {
        if (!child) {
          child = &prefixes_.emplace_back(Prefix{&parent, label});
          child->sibling = std::exchange(parent.child, child);
        }
        child->now = {total, kNever, total};
        Keep(child);
      } else if (child) {
        child->before = {};
      }
    }
  }

  int64_t width_;
  std::deque<Prefix> prefixes_;
  std::vector<Entry> kept_;  // A heap, worst first.
  std::vector<Entry> parents_;
  std::vector<Prefix*> children_;  // By label, while one parent is extended.
};

}  // namespace

template <class T>
std::vector<Labeling> SearchBeam(const T* scores, int64_t steps, int64_t stride, int64_t classes,
                                 int64_t width, int64_t count) {
  Beam<T> beam(classes, width);
  for (int64_t t = 0; t < steps; ++t) beam.Step(scores + t * stride);
  return beam.Finish(count);
}

template std::vector<Labeling> SearchBeam(const float*, int64_t, int64_t, int64_t, int64_t,
                                          int64_t);
template std::vector<Labeling> SearchBeam(const double*, int64_t, int64_t, int64_t, int64_t,
                                          int64_t);

}  // namespace runnel
