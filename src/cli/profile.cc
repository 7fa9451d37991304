#include "cli/profile.h"

#include <chrono>
#include <map>

#include "cli/compiled.h"
#include "cli/failure.h"
#include "cli/output/destination.h"
#include "cli/print.h"
#include "plan/step_recorder.h"
#include "plan/workspace.h"
#include "runnel/rendezvous.h"
#include "runtime/plan_cache.h"
#include "runtime/run_scope.h"

namespace runnel::cli {
namespace {

struct TimedStep : StepSummary {
  using StepSummary::StepSummary;

  double microseconds = 0;  // The mean.
};

struct Timing {
  std::vector<TimedStep> steps;
  int runs = 0;
  double microseconds = 0;
  int64_t operations = 0;
};

void RunOnce(const CompiledSample& compiled, Workspace& workspace, StepRecorder* recorder) {
  const TensorVector& feeds = compiled.sample().feeds();
  const std::vector<const Tensor*> pointers = PointersTo(feeds);
  LocalRendezvous rendezvous;
  const RunScope scope({.rendezvous = &rendezvous, .recorder = recorder}, compiled.threads(),
                       pointers);
  for (size_t i = 0; i < feeds.size(); ++i) workspace.parameter(i).Borrow(feeds[i]);
  workspace.RunWatched();
  for (size_t i = 0; i < compiled.plan().results.size(); ++i) workspace.TakeResult(i);
}

Timing Measure(const CompiledSample& compiled, double seconds) {
  using Clock = std::chrono::steady_clock;
  Timing timing;
  for (const Step& step : compiled.plan().steps) timing.steps.emplace_back(*step.call);
  Workspace workspace(compiled.plan());
  compiled.sample().Explaining([&] { RunOnce(compiled, workspace, nullptr); });
  for (const auto end = Clock::now() + std::chrono::duration<double>(seconds);
       timing.runs == 0 || Clock::now() < end; ++timing.runs) {
    // Writing up a run's steps cools the caches and lets the workers sleep, so another comes first.
    RunOnce(compiled, workspace, nullptr);
    if (timing.steps.empty()) continue;
    StepStats stats;
    StepRecorder recorder(compiled.plan().steps[0].call->environment->devices, stats);
    RunOnce(compiled, workspace, &recorder);
    // Any before these are the steps of functions that a step called.
    const auto recorded = std::span(stats.dev_stats.at(0).node_stats).last(timing.steps.size());
    for (size_t i = 0; i < recorded.size(); ++i)
      timing.steps[i].microseconds += static_cast<double>(recorded[i].all_end_rel_nanos) / 1000;
  }
  for (TimedStep& step : timing.steps) {
    timing.microseconds += step.microseconds /= timing.runs;
    timing.operations += step.operations;
  }
  return timing;
}

// NaN if nothing was counted.
double Gigaflops(int64_t operations, double microseconds) {
  return operations == 0 ? NAN : static_cast<double>(operations) / microseconds / 1000;
}

Json::Object ToJson(const TimedStep& step) {
  Json::Object object = step.ToJson();
  object.emplace_back("seconds", step.microseconds / 1e6);
  object.emplace_back("gflops", Gigaflops(step.operations, step.microseconds));
  return object;
}

// The mean run, in the Trace Event Format.
Json TraceOf(const Timing& timing, const std::string& model) {
  Json::Array events = {Json::Object{
      {"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", Json::Object{{"name", model}}}}};
  // Whole nanoseconds add up exactly, so that no step seems to lie within the one before.
  for (double nanoseconds = 0; const TimedStep& step : timing.steps) {
    const double duration = std::round(step.microseconds * 1000);
    events.emplace_back(Json::Object{{"name", step.nodes.empty() ? step.op : step.Title()},
                                     {"cat", step.op},
                                     {"ph", "X"},
                                     {"pid", 1},
                                     {"tid", 1},
                                     {"ts", nanoseconds / 1000},
                                     {"dur", duration / 1000},
                                     {"args", ToJson(step)}});
    nanoseconds += duration;
  }
  return Json::Object{{"traceEvents", events}, {"displayTimeUnit", "ns"}};
}

void PrintText(const Timing& timing, const std::vector<TimedStep>& listed) {
  const auto row = [&](double microseconds, int64_t operations, std::string name,
                       std::string more) {
    return TableRow{
        fmt::format("{:.2f}", microseconds),
        fmt::format("{:.1f}", microseconds > 0 ? 100 * microseconds / timing.microseconds : 0),
        operations == 0 ? "" : fmt::format("{:.1f}", Gigaflops(operations, microseconds)),
        std::move(name), std::move(more)};
  };
  std::vector<TableRow> rows = {{"microseconds", "%", "GFLOP/s", "node", "step"}};
  for (const TimedStep& step : listed)
    rows.push_back(row(step.microseconds, step.operations, step.Title(), step.description));
  rows.push_back(row(timing.microseconds, timing.operations, "in all",
                     fmt::format("{} steps, the mean of {} runs", Grouped(std::ssize(timing.steps)),
                                 Grouped(timing.runs))));
  fmt::print("\n");
  PrintTable(">>><<", rows);

  struct Total {
    double microseconds = 0;
    int64_t operations = 0, steps = 0;
  };
  std::map<std::string, Total> by_op;
  for (const TimedStep& step : timing.steps) {
    Total& total = by_op[step.op];
    total = {total.microseconds + step.microseconds, total.operations + step.operations,
             total.steps + 1};
  }
  if (by_op.size() == timing.steps.size()) return;
  std::vector<std::pair<std::string, Total>> totals(by_op.begin(), by_op.end());
  std::ranges::sort(totals, {}, [](const auto& entry) { return -entry.second.microseconds; });
  rows = {{"microseconds", "%", "GFLOP/s", "op", "steps"}};
  for (const auto& [op, total] : totals)
    rows.push_back(row(total.microseconds, total.operations, op, Grouped(total.steps)));
  fmt::print("\n");
  PrintTable(">>><>", rows);
}

}  // namespace

void Profile(const Invocation& invocation, const ProfileArguments& arguments, bool json) {
  const CompiledSample compiled(invocation, arguments.printed_passes);
  const Timing timing = Measure(compiled, arguments.seconds);
  const Model& model = invocation.model();
  if (!arguments.trace.empty()) {
    Blaming(Exit::kOutput, [&] {
      Destination destination(arguments.trace);
      destination.Write(TraceOf(timing, model.path()).text());
      destination.Commit();
    });
  }
  std::vector<TimedStep> listed = timing.steps;
  if (arguments.top > 0) {
    std::ranges::sort(listed, std::greater(), &TimedStep::microseconds);
    listed.erase(listed.begin() + std::min(arguments.top, listed.size()), listed.end());
  }
  if (!json) {
    fmt::print("{} {}\n", model.kind(), Printable(model.path()));
    PrintTable("<<<", compiled.sample().ToRows());
    return PrintText(timing, listed);
  }
  Json::Array steps;
  for (const TimedStep& step : listed) steps.emplace_back(ToJson(step));
  Json(Json::Object{{"inputs", compiled.sample().ToJson()},
                    {"runs", timing.runs},
                    {"seconds", timing.microseconds / 1e6},
                    {"gflops", Gigaflops(timing.operations, timing.microseconds)},
                    {"steps", steps}})
      .Print();
}

}  // namespace runnel::cli
