#include "cli/compiled.h"

#include "cli/print.h"
#include "compile/compile.h"
#include "compile/passes.h"
#include "plan/operations.h"
#include "runnel/function_runtime.h"
#include "runtime/plan_cache.h"
#include "runtime/request.h"
#include "runtime/run_scope.h"

namespace runnel::cli {

StepSummary::StepSummary(const Call& call)
    : op(call.op->name()),
      description(Describe(call)),
      operations(call.guard ? 0 : CountOperations(call)) {
  const std::string origin = call.origin ? call.origin->name() : "";
  description.erase(description.size() - origin.size() - 2);
  if (!call.Is("_Strips")) nodes.assign(call.origin != nullptr, origin);
  const std::string members = call.Is("_Strips") ? call.String("nodes") : "";
  for (size_t at = 0, end = 0; (end = members.find('\n', at)) != std::string::npos; at = end + 1)
    nodes.push_back(members.substr(at, end - at));
}

std::string StepSummary::Title() const {
  if (nodes.size() < 2) return nodes.empty() ? "" : nodes[0];
  return fmt::format("{} and {} more", nodes[0], nodes.size() - 1);
}

Json::Object StepSummary::ToJson() const {
  return {{"nodes", nodes},
          {"op", op},
          {"description", description},
          {"operations", operations == 0 ? Json() : operations}};
}

CompiledSample::CompiledSample(const Invocation& invocation,
                               const std::vector<std::string>& printed_passes)
    : sample_(invocation), session_(invocation.model().Start(invocation.arguments().options)) {
  Environment& environment = session_->functions().environment();
  environment.trace = [&](std::string_view pass, const Block& block) {
    if (std::ranges::count(printed_passes, pass) == 0) return;
    fmt::print("after {}:\n", pass);
    for (const Call* call : block.calls) fmt::print("  {}\n", Printable(Describe(*call)));
  };
  Caller caller(sample_.inputs(), invocation.outputs());
  const Session::Request request = caller.RequestFor(sample_.feeds());
  const RunScope scope({}, threads(), request.feeds);
  std::vector<FeedFact> facts;
  for (const Tensor& feed : sample_.feeds()) facts.push_back(FactOf(feed));
  sample_.Explaining([&] {
    plan_ = Compile(ProgramOf(session_->graph(), SignatureOf(request)), environment, facts).plan;
  });
  environment.trace = nullptr;
}

std::vector<std::string> CompiledSample::PassNames() {
  std::vector<std::string> names = {"lowering"};
  for (const std::string_view name : runnel::PassNames()) names.emplace_back(name);
  return names;
}

int CompiledSample::threads() const { return session_->functions().threads(); }

}  // namespace runnel::cli
