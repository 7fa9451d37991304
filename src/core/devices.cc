#include "core/devices.h"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <ranges>

#include "core/error.h"
#include "core/logical_gpus.h"

namespace runnel {
namespace {

constexpr int kMaxDevices = 1024;
// What TensorFlow reports for a CPU. Neither library enforces it.
constexpr int64_t kNominalMemory = 256 << 20;

uint64_t NewIncarnation() {
  static std::atomic<uint64_t> next = std::chrono::system_clock::now().time_since_epoch().count();
  return next++;
}

}  // namespace

DeviceName DeviceName::Parse(std::string_view name) {
  const auto check = [&](bool right) { Require(right, "'{}' is not a device's name", name); };
  const auto number = [&](const std::string& text) -> std::optional<int> {
    if (text == "*") return std::nullopt;
    int value = -1;
    const char* end = text.data() + text.size();
    check(std::from_chars(text.data(), end, value).ptr == end && value >= 0);
    return value;
  };
  DeviceName parsed;
  for (const auto part : std::views::split(name, '/')) {
    std::vector<std::string> words;
    for (const auto word : std::views::split(part, ':'))
      words.emplace_back(word.begin(), word.end());
    if (words.empty()) continue;
    const std::string key = words[0];
    if (key == "device") words.erase(words.begin());
    if (key == "device" && words.size() == 1) words.emplace_back("*");
    check(words.size() == 2);
    if (key == "job") {
      if (words[1] != "*") parsed.job = words[1];
    } else if (key == "replica" || key == "task") {
      (key == "task" ? parsed.task : parsed.replica) = number(words[1]);
    } else {
      for (char& c : words[0]) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
      check(key == "device" || words[0] == "CPU" || words[0] == "GPU");
      if (words[0] != "*") parsed.type = words[0];
      parsed.id = number(words[1]);
    }
  }
  return parsed;
}

bool DeviceName::Admits(const DeviceName& device) const {
  const auto fits = [&](auto part) { return !(this->*part) || this->*part == device.*part; };
  return fits(&DeviceName::job) && fits(&DeviceName::replica) && fits(&DeviceName::task) &&
         fits(&DeviceName::type) && fits(&DeviceName::id);
}

std::string DeviceName::ToString() const {
  std::string name;
  if (job) name += "/job:" + *job;
  if (replica) name += fmt::format("/replica:{}", *replica);
  if (task) name += fmt::format("/task:{}", *task);
  if (type) name += fmt::format("/device:{}:{}", *type, id ? std::to_string(*id) : "*");
  return name;
}

Devices::Devices(const ConfigProto& config, int task, int tasks)
    : soft_(config.allow_soft_placement), in_cluster_(tasks > 0) {
  const int32_t* given = runnel::Find(config.device_count, "CPU");
  counted_ = given != nullptr;
  const int count = given ? *given : 1;
  if (count < 1) Fail(Code::kNotFound, "there must be a CPU device, but device_count is {}", count);
  Require(count <= kMaxDevices, "there can be {} devices at most, not {}", kMaxDevices, count);
  per_task_ = count;
  preferred_ = own_ = task * count;
  const std::string job(in_cluster_ ? kWorkerJob : "localhost");
  for (int device = 0; device < std::max(tasks, 1) * count; ++device) {
    names_.push_back({job, "CPU", 0, TaskOf(device), device % count});
    // Tasks must agree on the incarnations, and none of them restarts alone.
    list_.push_back(
        {names_.back().ToString(), "CPU", kNominalMemory, in_cluster_ ? 1 : NewIncarnation()});
  }
  gpus_.resize(list_.size());
  sought_gpus_ = !in_cluster_ && AllowsGpus(config);
  if (!sought_gpus_) return;
  for (const gpu::DeviceOptions& options : LogicalGpus(config)) {
    names_.push_back({job, "GPU", 0, 0, per_task_++ - count});
    list_.push_back({names_.back().ToString(), "GPU", options.memory_limit, NewIncarnation()});
    gpus_.push_back(gpu::GetBackend().Open(options));
    preferred_ = count;
  }
}

int Devices::Find(const DeviceName& name) const {
  for (int device = preferred_; device < own_ + per_task_; ++device) {
    if (Admits(name, device)) return device;
  }
  for (int device = 0; device < size(); ++device) {
    if (Admits(name, device)) return device;
  }
  return -1;
}

int Devices::Get(std::string_view name) const {
  const DeviceName parsed = DeviceName::Parse(name);
  if (const int device = Find(parsed); device >= 0) return device;
  const Status loaded = sought_gpus_ && parsed.type == "GPU" ? Catching(gpu::GetBackend) : Status();
  Fail(Code::kInvalidArgument, "there is no device '{}', only {}{}{}", name,
       fmt::join(list_ | std::views::transform(&DeviceAttributes::name), ", "),
       loaded.ok() ? "" : "; ", loaded.message());
}

}  // namespace runnel
