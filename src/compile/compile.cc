#include "compile/compile.h"

#include "compile/inliner.h"
#include "compile/partition.h"
#include "compile/recipe.h"

namespace runnel {
namespace {

// The `index`th fetch, in the memory where the caller wants it.
Value* Deliver(const Program& program, Compilation& compilation, BlockBuilder& b, size_t index,
               Value* value) {
  const Devices& devices = compilation.environment.devices;
  std::shared_ptr<gpu::Device> target;
  if (!program.fetch_devices.empty()) {
    target = devices.gpu(compilation.device = program.fetch_devices[index]);
    if (!target) return value;
    Require(IsPlain(value->dtype), "a GPU cannot hold {}", value->dtype);
  } else {
    if (!compilation.environment.results_stay || !value->producer) return value;
    compilation.device = value->producer->device;
    if (!IsPlain(value->dtype) || !devices.gpu(compilation.device)) return value;
  }
  b.guard = value->producer ? value->producer->guard : nullptr;
  return b.Emit("_ToGpu", {value}, {}, target)[0];
}

std::shared_ptr<Block> Translate(const Program& program, Compilation& compilation,
                                 std::span<const FeedFact> facts) {
  const auto lock = program.graph->Lock();
  const Signature& signature = program.signature;
  GuardedBlock scope(compilation, nullptr);
  BlockBuilder& b = scope.builder();
  compilation.device = program.device.value_or(compilation.environment.devices.preferred());
  std::map<Port, Binding> feeds;
  for (size_t i = 0; i < facts.size(); ++i) {
    Value* parameter = b.Parameter(facts[i].dtype, facts[i].shape);
    if (facts[i].on_gpu) parameter = b("_ToHost", {parameter});
    Binding& feed = feeds[signature.feeds[i]];
    if (facts[i].dtype != DType::kInvalid)
      feed.value = facts[i].value ? b.Constant(facts[i].value) : parameter;
  }
  for (const Node* node : program.done) feeds[{node, Port::kControl}] = {};

  const Bindings fetched =
      Inliner(program.graph->functions(), compilation.environment.devices)
          .Compile(scope, *program.nodes, feeds, signature.fetches, signature.targets);
  Values& results = scope.block()->results;
  for (size_t i = 0; i < fetched.size(); ++i) {
    b.origin = signature.fetches[i].node;
    if (!program.allow_dead) {
      results.push_back(
          scope.ReadAlive(fetched[i], nullptr, fmt::format("'{}'", signature.fetches[i].name())));
    } else {
      Value* alive = results.emplace_back(scope.IsAlive(fetched[i]));
      results.push_back(fetched[i].value ? scope.Read(fetched[i], fetched[i].guard) : alive);
    }
    const int device = compilation.device;
    if (results.back()) results.back() = Deliver(program, compilation, b, i, results.back());
    compilation.device = device;
  }
  return scope.block();
}

std::shared_ptr<Block> TranslateSoundly(const Program& program, Compilation& compilation,
                                        std::span<const FeedFact> feeds) {
  // A handle that is fed may be that of any variable.
  if (std::ranges::count(feeds, DType::kResource, &FeedFact::dtype) > 0)
    compilation.assumptions.TrustNothing();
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
  compilation.device = compilation.environment.devices.own();
  return block;
}

}  // namespace

Compiled Compile(const Program& program, Environment& environment,
                 std::span<const FeedFact> feeds) {
  const Devices& devices = environment.devices;
  Compilation compilation = {environment};
  if (environment.job) compilation.homes.emplace(devices, devices.own());
  const Assumption unedited = {&program.graph->revision(), program.graph->revision()};
  const auto recipe = [&](uint64_t fingerprint) {
    return Recipe::Write(program, devices, feeds, fingerprint);
  };
  Compiled compiled = {
      PlanOnDevices(compilation, TranslateSoundly(program, compilation, feeds), recipe),
      compilation.assumptions.List()};
  compiled.assumptions.push_back(unedited);
  return compiled;
}

Share CompileShare(const Recipe& recipe, std::shared_ptr<const Graph> library,
                   Environment& environment) {
  Share share = {recipe.ToProgram(std::move(library))};
  Compilation compilation = {.environment = environment,
                             .homes = Homes(environment.devices, recipe.caller)};
  compilation.assumptions.TrustOnlyDeclarations();
  compilation.assumptions.MustRetry();  // Nothing has been attempted yet.
  const std::shared_ptr<Block> block =
      TranslateSoundly(share.program, compilation, recipe.ToFacts());
  share.parts = OwnParts(compilation, *block, recipe.fingerprint);
  return share;
}

}  // namespace runnel
