#include "cuda/schedule.h"

#include <algorithm>
#include <unordered_map>

#include "compile/arena_layout.h"

namespace runnel::cuda {
namespace {

// What the libraries and the widest loads want.
constexpr int64_t kArrayAlignment = 256;
constexpr size_t kMostStackedAddresses = 480;
// All that a wave writes is in memory at once.
constexpr int64_t kMostWaveBytes = 64 << 20;

class Wave {
 public:
  bool Admits(const Step& step) const {
    // A variable is not written after a Fault, so the write waits to know of one.
    if (closed_ || step.library || (step.writes_variable && may_fault_) ||
        (step.may_fault && writes_variable_))
      return false;
    return std::ranges::none_of(step.uses, [&](const Use& use) {
      const auto found = modes_.find(use.array);
      return found != modes_.end() && (found->second != use.mode || use.mode == Use::Mode::kUpdate);
    });
  }

  void Add(const Step& step, const std::vector<Array>& arrays) {
    for (const Use& use : step.uses) {
      const auto [entry, fresh] = modes_.try_emplace(use.array, use.mode);
      if (entry->second != use.mode) entry->second = Use::Mode::kUpdate;
      if (fresh && use.mode == Use::Mode::kFill) bytes_ += arrays[use.array].bytes;
    }
    may_fault_ |= step.may_fault;
    writes_variable_ |= step.writes_variable;
    closed_ = step.library || bytes_ > kMostWaveBytes;
  }

 private:
  std::unordered_map<int, Use::Mode> modes_;  // By array.
  int64_t bytes_ = 0;
  bool closed_ = true, may_fault_ = false, writes_variable_ = false;
};

}  // namespace

Schedule::Schedule(std::vector<Step> given, const std::vector<Array>& arrays,
                   const std::vector<bool>& in_arena)
    : offsets(arrays.size(), -1) {
  Wave wave;
  size_t wave_start = 0;
  std::vector<int> waves, last_wave(arrays.size(), -1);
  for (Step& step : given) {
    const bool joins = wave.Admits(step);
    if (!joins) std::tie(wave, wave_start) = std::pair(Wave(), steps.size());
    wave.Add(step, arrays);
    const int number = waves.empty() ? 0 : waves.back() + int{!joins};
    for (const Use& use : step.uses) last_wave[use.array] = number;
    const auto twin = std::find_if(
        steps.begin() + static_cast<int64_t>(wave_start), steps.end(), [&](const Step& other) {
          return step.stacks && other.uses.size() + step.uses.size() <= kMostStackedAddresses &&
                 other.source == step.source;
        });
    if (twin != steps.end()) {
      twin->uses.insert(twin->uses.end(), step.uses.begin(), step.uses.end());
      ++twin->rows;
      continue;
    }
    steps.push_back(std::move(step));
    joins_wave.push_back(joins);
    waves.push_back(number);
  }

  // What the host brings is there from the start, and what it takes stays to the end.
  ArenaLayout layout;
  std::multimap<int, int> dying;  // Arrays by their last wave.
  const auto size = [&](int array) { return RoundUp(arrays[array].bytes, kArrayAlignment); };
  const auto place = [&](int array) {
    if (!in_arena[array] || offsets[array] >= 0) return;
    offsets[array] = layout.Allocate(size(array));
    if (arrays[array].place != Array::Place::kHostOutput) dying.emplace(last_wave[array], array);
  };
  for (int array = 0; array < std::ssize(arrays); ++array) {
    if (arrays[array].place == Array::Place::kHostInput) place(array);
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    for (; !dying.empty() && dying.begin()->first < waves[i]; dying.erase(dying.begin()))
      layout.Free(offsets[dying.begin()->second], size(dying.begin()->second));
    for (const Use& use : steps[i].uses) place(use.array);
  }
  arena_bytes = layout.size();
}

}  // namespace runnel::cuda
