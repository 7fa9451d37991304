#pragma once

#include "cli/output/json.h"
#include "cli/sample.h"
#include "plan/plan.h"

namespace runnel::cli {

// A step of a plan, in the words of the user's graph.
struct StepSummary {
  explicit StepSummary(const Call& call);

  // The first node, and how many more there are.
  std::string Title() const;
  Json::Object ToJson() const;

  std::vector<std::string> nodes;  // Those that it is named after, in order.
  std::string op;
  std::string description;  // The op, what is fused into it, and the shapes.
  int64_t operations;       // 0 if they are not counted.
};

// The plan that a run of the sample would use. The calls are printed after each of
// `printed_passes`.
class CompiledSample {
 public:
  explicit CompiledSample(const Invocation& invocation,
                          const std::vector<std::string>& printed_passes = {});

  // "lowering", and the compiler's passes.
  static std::vector<std::string> PassNames();

  const Sample& sample() const { return sample_; }
  const Plan& plan() const { return plan_; }
  int threads() const;

 private:
  Sample sample_;
  std::unique_ptr<Session> session_;  // It has the variables and the packed weights.
  Plan plan_;
};

}  // namespace runnel::cli
