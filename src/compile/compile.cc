#include "compile/compile.h"

#include "compile/inliner.h"
#include "compile/passes.h"
#include "compile/schedule.h"

namespace runnel {
namespace {

std::shared_ptr<Block> Translate(const Graph& graph, Compilation& compilation,
                                 const Signature& signature, std::span<const FeedFact> facts) {
  const auto lock = graph.Lock();
  Scope scope(compilation, nullptr);
  BlockBuilder& b = scope.builder();
  std::map<Port, Binding> feeds;
  for (size_t i = 0; i < facts.size(); ++i) {
    Value* parameter = b.Parameter(facts[i].dtype, facts[i].shape);
    feeds[signature.feeds[i]] = {facts[i].value ? b.Constant(facts[i].value) : parameter};
  }
  const Bindings fetched =
      Inliner(graph.functions())
          .Compile(scope, graph.nodes(), feeds, signature.fetches, signature.targets);
  for (size_t i = 0; i < fetched.size(); ++i) {
    b.origin = signature.fetches[i].node;
    scope.block()->results.push_back(
        scope.ReadAlive(fetched[i], nullptr, fmt::format("'{}'", signature.fetches[i].name())));
  }
  return scope.block();
}

}  // namespace

Compiled Compile(const Graph& graph, Environment& environment, const Signature& signature,
                 std::span<const FeedFact> feeds) {
  Compilation compilation = {environment};
  std::shared_ptr<Block> block;
  do {
    compilation.calls = 0;
    try {
      block = Translate(graph, compilation, signature, feeds);
    } catch (const Error&) {
      // The fault may follow from a variable's value that the plan itself would have replaced.
      block = nullptr;
      if (!compilation.assumptions.MustRetry()) throw;
    }
  } while (block == nullptr || compilation.assumptions.MustRetry());
  Optimize(compilation, *block);
  return {Schedule(std::move(block)), compilation.assumptions.List()};
}

Shape InferShape(const Graph& graph, const Port& port) {
  if (const Shape declared = port.node->DeclaredShape(port.index); declared.has_rank())
    return declared;
  Signature signature = {.fetches = {port}};
  std::vector<FeedFact> facts;
  {
    const auto lock = graph.Lock();
    for (int id = 0; id < graph.nodes().size(); ++id) {
      const Node& node = graph.nodes()[id];
      const bool reference =
          node.inputs.empty() && node.output_types.size() == 1 && IsRef(node.output_types[0]);
      if (node.role() != Role::kPlaceholder && !reference) continue;
      signature.feeds.push_back({&node, 0});
      facts.push_back({RemoveRef(node.output_types[0]), node.DeclaredShape(0)});
    }
  }
  Environment environment;
  Compilation compilation = {environment};
  try {
    return Translate(graph, compilation, signature, facts)->results[0]->shape;
  } catch (const Error&) {
    return Shape::Unknown();  // The run that needs the port reports the fault.
  }
}

}  // namespace runnel
