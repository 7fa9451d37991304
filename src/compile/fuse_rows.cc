// Runs of calls are computed strip by strip, so that what lies between them stays in one core's
// cache and the threads meet once rather than after every call: a pointwise convolution with the
// depthwise one after it, the layers of a perceptron, attention head by head. A cost model picks
// the runs.
#include <algorithm>
#include <ranges>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "compile/strips.h"
#include "core/thread_pool.h"
#include "kernels/product.h"
#include "ops/view.h"

namespace runnel {
namespace {

constexpr size_t kLongestRun = 40;
// Each call is compiled once for each strip. This bounds their product on one thread.
constexpr int64_t kMostCallsPerThread = 640;
// What one value of a strip, or all its weights, may take of a second-level cache.
constexpr double kCacheBytes = 256 << 10;
// With this many rows, a product's arithmetic hides the fetching of its weights.
constexpr double kEnoughRows = 30;

// In nanoseconds.
constexpr double kBarrier = 800;
constexpr double kStep = 100;
// Writing a value and reading it back: in a cache that may be another core's, and beyond it.
constexpr double kNearByte = 1.0 / 100;
constexpr double kFarByte = 1.0 / 35;
// Copying a row from one strip to the next, and sliding over it again.
constexpr double kCarriedByte = 1.0 / 45;

double Bytes(const Value* value) { return static_cast<double>(value->bytes()); }

// What the model needs to know of one call.
struct Cost {
  Cost() = default;
  explicit Cost(const Call& call) : bytes(Bytes(call.outputs[0])) {
    nanoseconds =
        3 * MemoryNanoseconds(std::max(call.outputs[0]->bytes(), call.inputs[0]->bytes() / 2));
    if (!call.op->Has(kTakesEpilogue)) return;
    const int64_t columns = call.out().back();
    const int64_t depth = call.Is("_Conv")
                              ? call.shape(1).count() / columns
                              : call.shape(0).end()[call.Bool("transpose_a") ? -2 : -1];
    product_rows = call.out().count() / columns;
    nanoseconds = ProductNanoseconds<float>(product_rows, depth + 8,
                                            columns * ElementSize(call.dtype(0)) / 4);
    if (call.Is("_MatMul") && call.shape(1).rank() > 2) return;
    weights = call.inputs[1];
    weight_bytes = Bytes(weights);
  }

  double nanoseconds = 0;          // On one core.
  double bytes = 0;                // Of each output.
  const Value* weights = nullptr;  // What every strip reads all of.
  double weight_bytes = 0;
  int64_t product_rows = 0;
};

struct Cut {
  double gain = 0;  // Nanoseconds.
  int64_t threads = 0, per_thread = 0;
};

// A run that grows one call at a time, and what cutting it would gain.
class Candidate {
 public:
  explicit Candidate(const Cost* costs) : costs_(costs) {}

  bool Append(const RowRule& rule) {
    if (!strips_.Append(rule)) return false;
    const Cost& cost = costs_[strips_.size() - 1];
    work_ += cost.nanoseconds;
    // Whatever strips carry rows of stays in the cache throughout.
    if (rule.overlap() > 0) carrying_ += Bytes(rule.call().inputs[0]);
    widest_ = std::max({widest_, cost.bytes, carrying_});
    barriers_ += cost.nanoseconds > kLeastParallelNanoseconds;
    const auto same_weights = [&](const Cost& other) { return other.weights == cost.weights; };
    if (cost.weights && std::none_of(costs_, &cost, same_weights))
      weight_bytes_ += cost.weight_bytes;
    return true;
  }

  Cut BestCut() const {
    const int64_t threads = ThreadsFor(work_);
    const auto most =
        std::min({kMostCallsPerThread / std::ssize(strips_), strips_.units() / threads,
                  static_cast<int64_t>(widest_ / static_cast<double>(threads) / kCacheBytes) + 1});
    Cut best;
    if (most == 0 || (threads == 1 && most == 1)) return best;
    for (int64_t per_thread = most; true; per_thread /= 2) {
      const double gain = TimeApart(threads, per_thread) - TimeInStrips(threads, per_thread);
      if (gain > best.gain) best = {gain, threads, per_thread};
      if (per_thread == 1) return best;
    }
  }

 private:
  // Counts only the traffic that strips of this size would avoid.
  double TimeApart(int64_t threads, int64_t per_thread) const {
    double time = 0;
    for (size_t k = 0; k < strips_.size(); ++k) {
      const double bytes = costs_[k].bytes / static_cast<double>(threads);
      const bool brought_near =
          bytes > kCacheBytes && std::max(bytes, carrying_ / static_cast<double>(threads)) <=
                                     1.5 * kCacheBytes * static_cast<double>(per_thread);
      if (!strips_.Delivers(k))
        time += bytes * ((threads > 1 ? kNearByte : 0) + (brought_near ? kFarByte - kNearByte : 0));
      // Steps too small for the threads would run on one.
      time += costs_[k].nanoseconds /
              static_cast<double>(costs_[k].nanoseconds > kLeastParallelNanoseconds ? threads : 1);
    }
    return time + (threads > 1 ? kBarrier * barriers_ : 0);
  }

  // For the last thread, which has the largest share.
  double TimeInStrips(int64_t threads, int64_t per_thread) const {
    const std::vector<double> shares = strips_.Shares(threads);
    const auto strips = static_cast<double>(per_thread);
    double time =
        kBarrier + (strips - 1) * kCarriedByte * static_cast<double>(strips_.carried_bytes());
    for (size_t k = 0; k < shares.size(); ++k) {
      const Cost& cost = costs_[k];
      time += shares[k] * cost.nanoseconds + strips * kStep;
      if (cost.weights == nullptr) continue;
      const bool hidden =
          shares[k] / strips * static_cast<double>(cost.product_rows) >= kEnoughRows;
      if (!cost.weights->constant) {
        time += strips * cost.weight_bytes * kFarByte;  // Each strip packs them.
      } else if (weight_bytes_ > 2 * kCacheBytes) {
        time += cost.weight_bytes * (hidden ? (strips - 1) * kNearByte / 2 : strips * kFarByte);
      }
    }
    return time;
  }

  const Cost* costs_;
  Strips strips_;
  double work_ = 0, widest_ = 0, carrying_ = 0, weight_bytes_ = 0;
  int barriers_ = 0;
};

// The best that can be done from one call to the end of the block.
struct Choice {
  double total = 0;
  size_t length = 0;  // Of the run that starts here, if any.
  Cut cut = {};
};

// Puts each reshape that keeps its rows just after its source. Among calls that have other rows it
// would end a run, as that of attention's values does between the softmax and the second product.
void HoistReshapes(Block& block) {
  std::unordered_map<const Call*, size_t> places;
  std::vector<std::vector<Call*>> groups(block.calls.size());
  for (size_t i = 0; Call * call : block.calls) {
    size_t place = i++;
    const Value* source = call->outputs.size() == 1 ? ReshapeSource(call->outputs[0]) : nullptr;
    if (source && places.contains(source->producer) && source->producer->guard == call->guard &&
        call->IsStatic() && Rows(source) == Rows(call->outputs[0]))
      place = places[source->producer];
    groups[places[call] = place].push_back(call);
  }
  block.calls.clear();
  std::ranges::copy(std::views::join(groups), std::back_inserter(block.calls));
}

}  // namespace

void FuseRows(Compilation& compilation, Block& block) {
  HoistReshapes(block);
  const std::vector<Call*> calls = block.calls;
  std::vector<std::optional<RowRule>> rules;
  std::vector<Cost> costs;
  for (const Call* call : calls) {
    const std::optional<RowRule>& rule = rules.emplace_back(RowRule::Of(*call));
    costs.push_back(rule && !rule->reshapes() ? Cost(*call) : Cost());
  }
  std::vector<Choice> choices(calls.size() + 1);
  for (size_t first = calls.size(); first-- > 0;) {
    Choice& choice = choices[first] = {choices[first + 1].total};
    if (costs[first].nanoseconds == 0) continue;
    Candidate candidate(&costs[first]);
    for (size_t last = first; last < std::min(calls.size(), first + kLongestRun); ++last) {
      const std::optional<RowRule>& rule = rules[last];
      if (!rule || !candidate.Append(*rule)) break;
      if (last == first || rule->reshapes()) continue;
      const Cut cut = candidate.BestCut();
      const double total = cut.gain + choices[last + 1].total;
      if (cut.gain > 0 && total > choice.total) choice = {total, last + 1 - first, cut};
    }
  }

  std::unordered_map<const Call*, std::pair<Strips, Cut>> runs;
  for (size_t i = 0; i < calls.size(); i += std::max<size_t>(1, choices[i].length)) {
    if (choices[i].length == 0) continue;
    auto& [strips, cut] = runs[calls[i]] = {Strips(), choices[i].cut};
    for (const std::optional<RowRule>& rule : std::span(rules).subspan(i, choices[i].length)) {
      if (rule) strips.Append(*rule);
    }
  }
  if (runs.empty()) return;
  Rewriter::Sweep(compilation, block, [&](Rewriter& b, const Call& call) -> Lowered {
    const auto run = runs.find(&call);
    if (run == runs.end()) return {};
    const auto& [strips, cut] = run->second;
    const Values outputs = strips.Outputs();
    const Values results = strips.Emit(compilation, b, cut.threads, cut.per_thread);
    for (size_t i = 0; i < outputs.size(); ++i) b.Replace(outputs[i], results[i]);
    return {};
  });
}

}  // namespace runnel
