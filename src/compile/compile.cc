#include "compile/compile.h"

#include "compile/inliner.h"
#include "compile/partition.h"

namespace runnel {
namespace {

std::shared_ptr<Block> Translate(const Program& program, Compilation& compilation,
                                 std::span<const FeedFact> facts) {
  const auto lock = program.graph->Lock();
  const Signature& signature = program.signature;
  GuardedBlock scope(compilation, nullptr);
  BlockBuilder& b = scope.builder();
  std::map<Port, Binding> feeds;
  for (size_t i = 0; i < facts.size(); ++i) {
    Value* parameter = b.Parameter(facts[i].dtype, facts[i].shape);
    Binding& feed = feeds[signature.feeds[i]];
    if (facts[i].dtype != DType::kInvalid)
      feed.value = facts[i].value ? b.Constant(facts[i].value) : parameter;
  }
  for (const Node* node : program.done) feeds[{node, Port::kControl}] = {};
  compilation.device = program.device;
  const Bindings fetched =
      Inliner(program.graph->functions(), compilation.environment.devices)
          .Compile(scope, *program.nodes, feeds, signature.fetches, signature.targets);
  Values& results = scope.block()->results;
  for (size_t i = 0; i < fetched.size(); ++i) {
    b.origin = signature.fetches[i].node;
    if (!program.allow_dead) {
      results.push_back(
          scope.ReadAlive(fetched[i], nullptr, fmt::format("'{}'", signature.fetches[i].name())));
      continue;
    }
    Value* alive = results.emplace_back(scope.IsAlive(fetched[i]));
    results.push_back(fetched[i].value ? scope.Read(fetched[i], fetched[i].guard) : alive);
  }
  return scope.block();
}

}  // namespace

Compiled Compile(const Program& program, Environment& environment,
                 std::span<const FeedFact> feeds) {
  Compilation compilation = {environment};
  // A handle that is fed may be that of any variable.
  if (std::ranges::count(feeds, DType::kResource, &FeedFact::dtype) > 0)
    compilation.assumptions.TrustNothing();
  const Assumption unedited = {&program.graph->revision(), program.graph->revision()};
  std::shared_ptr<Block> block;
  do {
    compilation.calls = 0;
    try {
      block = Translate(program, compilation, feeds);
    } catch (const Error&) {
      // The fault may follow from a variable's value that the plan itself would have replaced.
      block = nullptr;
      if (!compilation.assumptions.MustRetry()) throw;
    }
  } while (block == nullptr || compilation.assumptions.MustRetry());
  Compiled compiled = {PlanOnDevices(compilation, std::move(block)),
                       compilation.assumptions.List()};
  compiled.assumptions.push_back(unedited);
  return compiled;
}

}  // namespace runnel
