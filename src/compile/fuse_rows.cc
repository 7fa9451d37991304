// Runs of calls are computed strip by strip, so that what lies between them stays in one core's
// cache and the threads meet once rather than after every call: a pointwise convolution with the
// depthwise one after it, the layers of a perceptron, attention head by head. A cost model picks
// the runs.
#include <algorithm>

#include "compile/passes.h"
#include "compile/rewriter.h"
#include "compile/strips.h"
#include "core/thread_pool.h"
#include "kernels/product.h"
#include "ops/view.h"

namespace runnel {
namespace {

constexpr size_t kLongestRun = 32;
constexpr int64_t kMostStripsPerThread = 16;
// What a strip's values may take of a second-level cache.
constexpr double kCacheBytes = 512 << 10;

// In nanoseconds.
constexpr double kBarrier = 600;
constexpr double kStep = 120;
// Writing a value and reading it back: in a cache that may be another core's, and beyond it.
constexpr double kNearByte = 1.0 / 100;
constexpr double kFarByte = 1.0 / 35;

double Bytes(const Value* value) {
  return static_cast<double>(value->shape.count() * ElementSize(value->dtype));
}

// On one core.
double Nanoseconds(const Call& call) {
  if (ReshapeSource(call.outputs[0])) return 0;
  if (!call.op->Has(kTakesEpilogue))
    return 3 * MemoryNanoseconds(static_cast<int64_t>(
                   std::max(Bytes(call.outputs[0]), Bytes(call.inputs[0]) / 2)));
  const int64_t columns = call.out().back();
  const int64_t depth = call.Is("_Conv") ? call.shape(1).count() / columns
                                         : call.shape(0).end()[call.Bool("transpose_a") ? -2 : -1];
  return ProductNanoseconds<float>(call.out().count() / columns, depth + 8,
                                   columns * ElementSize(call.dtype(0)) / 4);
}

struct Cut {
  double gain = 0;  // Nanoseconds.
  int64_t threads = 0, per_thread = 0;
};

// The time of the slowest of some typical threads.
double StripNanoseconds(const Strips& strips, const Values& outputs, int64_t threads,
                        int64_t per_thread) {
  const int64_t count = threads * per_thread;
  double weights = 0;
  for (const Call* call : strips.calls())
    weights += call->op->Has(kTakesEpilogue) && call->constant(1) ? Bytes(call->inputs[1]) : 0;
  double slowest = 0;
  for (const int64_t thread : {threads / 2, threads - 1}) {
    double time = 0;
    for (int64_t index = thread * per_thread; index < (thread + 1) * per_thread; ++index) {
      for (size_t k = 0; const RowRange& rows : strips.Ranges(outputs, index, count)) {
        const Call& call = *strips.calls()[k++];
        const double share =
            static_cast<double>(rows.size()) / static_cast<double>(Rows(call.outputs[0]));
        time += share * Nanoseconds(call) + kStep;
        if (!call.op->Has(kTakesEpilogue) || (call.Is("_MatMul") && call.shape(1).rank() > 2))
          continue;
        // Each strip reads all the weights, and packs them if they are not constant. Enough rows
        // hide that.
        const bool few_rows =
            share * static_cast<double>(call.out().count() / call.out().back()) < 48;
        if (!call.constant(1)) {
          time += Bytes(call.inputs[1]) * kFarByte;
        } else if (weights > kCacheBytes / 2) {
          time += Bytes(call.inputs[1]) * (few_rows                      ? kFarByte
                                           : index > thread * per_thread ? kNearByte / 2
                                                                         : 0);
        }
      }
    }
    slowest = std::max(slowest, time);
  }
  return slowest;
}

Cut BestCut(const Strips& strips) {
  const Values outputs = strips.Outputs();
  double work = 0;
  for (const Call* call : strips.calls()) work += Nanoseconds(*call);
  const int64_t threads = ThreadsFor(work / 2);
  if (strips.units() < threads || outputs.empty()) return {};
  const auto share = [&](double amount) { return amount / static_cast<double>(threads); };

  double apart = share(work);
  double widest = 0;
  for (const Call* call : strips.calls()) {
    if (ReshapeSource(call->outputs[0])) continue;
    apart += threads > 1 && Nanoseconds(*call) > kLeastParallelNanoseconds ? kBarrier : 0;
    for (const Value* value : call->outputs) widest = std::max(widest, share(Bytes(value)));
  }
  // What keeping values in cache saves, when they are cut this finely.
  const auto saved = [&](int64_t per_thread) {
    double time = 0;
    for (const Call* call : strips.calls()) {
      for (const Value* value : call->outputs) {
        if (ReshapeSource(value)) continue;
        const double bytes = share(Bytes(value));
        const bool brought_near =
            bytes > kCacheBytes / 2 && bytes / static_cast<double>(per_thread) <= kCacheBytes / 2;
        const double rate =
            (threads > 1 ? kNearByte : 0) + (brought_near ? kFarByte - kNearByte : 0);
        time += std::ranges::count(outputs, value) > 0 ? 0 : bytes * rate;
      }
    }
    return time;
  };
  Cut best;
  const int64_t most = std::min({kMostStripsPerThread, strips.units() / threads,
                                 static_cast<int64_t>(2 * widest / kCacheBytes) + 1});
  for (const int64_t per_thread : {int64_t{1}, (most + 1) / 2, most}) {
    const double gain = apart + saved(per_thread) -
                        StripNanoseconds(strips, outputs, threads, per_thread) - kBarrier;
    if (gain > best.gain) best = {gain, threads, per_thread};
  }
  return best;
}

struct Choice {
  double total = 0;  // The best gain from here to the end of the block.
  Strips strips = {};
  Cut cut = {};
};

}  // namespace

void FuseRows(Compilation& compilation, Block& block) {
  const std::vector<Call*> calls = block.calls;
  std::vector<std::optional<RowRule>> rules;
  for (const Call* call : calls) {
    const bool worthwhile =
        !call->outputs.empty() && call->IsStatic() && Bytes(call->outputs[0]) >= 256;
    rules.push_back(worthwhile ? RowRule::Of(*call) : std::nullopt);
  }
  std::vector<Choice> choices(calls.size() + 1);
  for (size_t first = calls.size(); first-- > 0;) {
    Choice& choice = choices[first] = {choices[first + 1].total};
    Strips strips;
    double work = 0;
    for (size_t last = first; last < std::min(calls.size(), first + kLongestRun); ++last) {
      const std::optional<RowRule>& rule = rules[last];
      if (!rule || !strips.Append(*calls[last], *rule) || ReshapeSource(calls[first]->outputs[0]))
        break;
      work += Nanoseconds(*calls[last]);
      if (last == first || work < 2 * kLeastParallelNanoseconds ||
          ReshapeSource(calls[last]->outputs[0]))
        continue;
      const Cut cut = BestCut(strips);
      if (cut.gain > 0 && cut.gain + choices[last + 1].total > choice.total)
        choice = {cut.gain + choices[last + 1].total, strips, cut};
    }
  }

  std::unordered_map<const Call*, const Choice*> starts;
  for (size_t i = 0; i < calls.size(); i += std::max<size_t>(1, choices[i].strips.calls().size())) {
    if (choices[i].cut.threads > 0) starts[calls[i]] = &choices[i];
  }
  if (starts.empty()) return;
  Rewriter::Sweep(compilation, block, [&](Rewriter& b, const Call& call) -> Lowered {
    const auto start = starts.find(&call);
    if (start == starts.end()) return {};
    const auto& [total, strips, cut] = *start->second;
    const Values outputs = strips.Outputs();
    const Values results = strips.Emit(compilation, b, cut.threads, cut.per_thread);
    for (size_t i = 0; i < outputs.size(); ++i) b.Replace(outputs[i], results[i]);
    return {};
  });
}

}  // namespace runnel
