#include "core/logical_gpus.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <ranges>

namespace runnel {
namespace {

constexpr int kMostOnOneCard = 64;

std::atomic<bool> tensor_float_32 = true;

std::vector<int> VisibleCards(const std::string& list, const std::vector<int64_t>& memory) {
  std::vector<int> cards;
  for (int card = 0; list.empty() && card < std::ssize(memory); ++card) {
    if (memory[card] > 0) cards.push_back(card);
  }
  for (const auto item : std::views::split(list, ',')) {
    std::string text(item.begin(), item.end());
    std::erase(text, ' ');
    int card = -1;
    const char* end = text.data() + text.size();
    Require(std::from_chars(text.data(), end, card).ptr == end && card >= 0,
            "expected visible_device_list to hold numbers and commas, got '{}'", list);
    Require(card < std::ssize(memory), "there is no GPU {}, as this machine has {}", card,
            memory.size());
    Require(memory[card] > 0, "GPU {} is older than compute capability 8.0", card);
    Require(std::ranges::count(cards, card) == 0, "visible_device_list has GPU {} twice", card);
    cards.push_back(card);
  }
  return cards;
}

// The memory of each device on the `position`th visible card.
std::vector<int64_t> Shares(const GPUOptions& options, size_t position, int64_t memory) {
  const GPUOptions::Experimental& split = options.experimental;
  std::vector<int64_t> shares;
  if (!split.virtual_devices.empty()) {
    for (const float megabytes : split.virtual_devices[position].memory_limit_mb) {
      const double bytes = static_cast<double>(megabytes) * (1 << 20);
      Require(bytes > 0, "expected a positive memory_limit_mb, got {}", megabytes);
      shares.push_back(static_cast<int64_t>(std::min(bytes, static_cast<double>(memory))));
    }
  }
  const int64_t count =
      shares.empty() ? std::max(split.num_virtual_devices_per_gpu, 1) : std::ssize(shares);
  Require(count <= kMostOnOneCard, "a GPU can be {} devices at most, not {}", kMostOnOneCard,
          count);
  if (const double part = options.per_process_gpu_memory_fraction; part > 0 && part < 1)
    memory = static_cast<int64_t>(part * static_cast<double>(memory));
  shares.resize(count, memory / count);
  return shares;
}

}  // namespace

void enable_tensor_float_32_execution(bool enabled) { tensor_float_32 = enabled; }

bool tensor_float_32_execution_enabled() {
  const char* setting = std::getenv("NVIDIA_TF32_OVERRIDE");
  return tensor_float_32 && (setting == nullptr || std::string_view(setting) != "0");
}

std::vector<gpu::DeviceOptions> LogicalGpus(const ConfigProto& config) {
  const GPUOptions& options = config.gpu_options;
  const int32_t* most = Find(config.device_count, "GPU");
  const gpu::Backend* backend = gpu::FindBackend();
  if (backend == nullptr || backend->cards().empty()) return {};
  std::vector<int> cards = VisibleCards(options.visible_device_list, backend->cards());
  if (most && *most > 0 && *most < std::ssize(cards)) cards.resize(*most);
  const size_t described = options.experimental.virtual_devices.size();
  Require(described == 0 || described == cards.size(),
          "expected virtual_devices to have an entry for each of {} GPUs, got {}", cards.size(),
          described);
  std::vector<gpu::DeviceOptions> devices;
  for (size_t i = 0; i < cards.size(); ++i) {
    for (const int64_t share : Shares(options, i, backend->cards()[cards[i]]))
      devices.push_back({cards[i], share, tensor_float_32_execution_enabled()});
  }
  return devices;
}

}  // namespace runnel
