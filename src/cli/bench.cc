#include "cli/bench.h"

#include <bit>
#include <chrono>
#include <fstream>
#include <map>

#include "cli/output/json.h"
#include "cli/print.h"
#include "cli/sample.h"
#include "runnel/function_runtime.h"

namespace runnel::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kLeastRuns = 3;
constexpr double kWarmUpShare = 0.1;

double SecondsOf(const auto& body) {
  const Clock::time_point start = Clock::now();
  body();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Counts times by their first digits, so that the measuring takes little memory of its own.
class Histogram {
 public:
  void Add(double seconds) {
    auto nanoseconds = static_cast<uint64_t>(seconds * 1e9);
    const int dropped = std::max(0, static_cast<int>(std::bit_width(nanoseconds)) - kBitsKept);
    nanoseconds = nanoseconds >> dropped << dropped;
    ++counts_[nanoseconds];
    ++runs_;
    total_ += seconds;
  }

  int64_t runs() const { return runs_; }
  double total() const { return total_; }
  // The least time that so many percent of the runs do not exceed.
  double Percentile(int percent) const {
    auto count = counts_.begin();
    for (int64_t seen = count->second; seen * 100 < percent * runs_; seen += count->second) ++count;
    return static_cast<double>(count->first) / 1e9;
  }

 private:
  static constexpr int kBitsKept = 11;

  std::map<uint64_t, int64_t> counts_;
  int64_t runs_ = 0;
  double total_ = 0;
};

// A line of the kernel's report on this process.
int64_t MemoryBytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  int64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kilobytes;
  }
  return kilobytes * 1024;
}

struct Measures {
  double load = 0, first_run = 0;
  Histogram times;
  int threads = 0;
  int64_t resident = 0, peak = 0;

  double runs_per_second() const { return static_cast<double>(times.runs()) / times.total(); }
};

constexpr std::pair<const char*, int> kPercentiles[] = {
    {"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}};

void PrintJson(const Sample& sample, const Measures& m) {
  Json::Object latency = {{"mean", 1 / m.runs_per_second()}};
  for (const auto& [name, percent] : kPercentiles)
    latency.emplace_back(name, m.times.Percentile(percent));
  Json(Json::Object{
           {"inputs", sample.ToJson()},
           {"threads", m.threads},
           {"load_seconds", m.load},
           {"first_run_seconds", m.first_run},
           {"runs", m.times.runs()},
           {"latency_seconds", latency},
           {"runs_per_second", m.runs_per_second()},
           {"rows_per_second",
            sample.rows() == 0 ? Json() : m.runs_per_second() * static_cast<double>(sample.rows())},
           {"resident_bytes", m.resident},
           {"peak_bytes", m.peak}})
      .Print();
}

std::string Rate(double per_second) {
  return per_second < 100 ? fmt::format("{:.3g}", per_second)
                          : Grouped(static_cast<int64_t>(per_second));
}

void PrintText(const Model& model, const Sample& sample, const Measures& m) {
  fmt::print("{} {}, at most {} {}\n", model.kind(), Printable(model.path()), m.threads,
             m.threads == 1 ? "thread" : "threads");
  PrintTable("<<<", sample.ToRows());
  std::string latency;
  for (const auto& [name, percent] : kPercentiles)
    latency += fmt::format("{} {}, ", name, FormatSeconds(m.times.Percentile(percent)));
  std::string throughput = Rate(m.runs_per_second()) + " runs/s";
  if (sample.rows() > 1)
    throughput += ", " + Rate(m.runs_per_second() * static_cast<double>(sample.rows())) + " rows/s";
  fmt::print("\n");
  PrintTable("<<", {{"load", FormatSeconds(m.load)},
                    {"first run", FormatSeconds(m.first_run) + ", with compiling"},
                    {"latency", latency + "of " + Grouped(m.times.runs()) + " runs"},
                    {"throughput", throughput},
                    {"memory", FormatBytes(m.resident) + " resident, " + FormatBytes(m.peak) +
                                   " at the peak"}});
}

}  // namespace

void Bench(const ModelArguments& model_arguments, const RunArguments& arguments, double seconds,
           bool json) {
  Measures m;
  std::unique_ptr<Model> model;
  std::unique_ptr<Session> session;
  m.load = SecondsOf([&] {
    model = std::make_unique<Model>(model_arguments);
    session = model->Start(arguments.options);
  });
  const Invocation invocation(*model, arguments);
  const Sample sample(invocation);
  Caller caller(sample.inputs(), invocation.outputs());
  const Session::Request request = caller.RequestFor(sample.feeds());
  const auto run = [&] {
    ThrowIfError(session->Run(request, [](size_t /*index*/, Tensor&& /*result*/) {}));
  };
  sample.Explaining([&] { m.first_run = SecondsOf(run); });
  for (double warm = m.first_run; warm < kWarmUpShare * seconds;) warm += SecondsOf(run);
  while (m.times.runs() < kLeastRuns || m.times.total() < seconds) m.times.Add(SecondsOf(run));
  m.threads = session->functions().threads();
  m.resident = MemoryBytes("VmRSS:");
  m.peak = MemoryBytes("VmHWM:");
  json ? PrintJson(sample, m) : PrintText(*model, sample, m);
}

}  // namespace runnel::cli
