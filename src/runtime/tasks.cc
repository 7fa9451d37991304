#include "runtime/tasks.h"

#include <unordered_set>

#include "compile/recipe.h"
#include "format/wire.h"
#include "runnel/distributed.h"
#include "runtime/run_scope.h"

namespace runnel {
namespace {

// It lasts as long as the job, since a dataset that a step leaves behind calls its functions.
std::shared_ptr<ProcessFunctionLibraryRuntime> RuntimeFor(Job& job, const Recipe& recipe) {
  const auto make = [&]() -> std::shared_ptr<void> {
    const auto library = std::make_shared<Graph>();
    library->Import(recipe.library.Unpack());
    // The client has refused whatever its own settings forbid.
    const ConfigProto config = {.device_count = {{.key = "CPU", .value = recipe.devices_per_task}},
                                .allow_soft_placement = true};
    return std::make_shared<ProcessFunctionLibraryRuntime>(library, config, job.shared_from_this());
  };
  return std::static_pointer_cast<ProcessFunctionLibraryRuntime>(job.Keep(
      fmt::format("{} {}", recipe.devices_per_task, wire::WriteMessage(recipe.library)), make));
}

Job::Service CompileService(Job& job, std::string_view bytes) {
  const Recipe recipe = Recipe::Read(bytes);
  const std::shared_ptr<ProcessFunctionLibraryRuntime> runtime = RuntimeFor(job, recipe);
  const RunScope compiling({}, runtime->threads());
  return [runtime, share = CompileShare(recipe, runtime->library(), runtime->environment())](
             TaskRendezvous& step, const Tensor& fed) {
    const Tensor* const feeds[] = {&fed};
    const RunScope scope({.rendezvous = runtime->rendezvous()}, runtime->threads(), feeds);
    RunParts(share.parts, step);
  };
}

// Whether the program has a collective or a Send, in its nodes or the functions that they call.
bool IsAwaited(const Program& program) {
  const auto lock = program.graph->Lock();
  std::vector<const Node*> pending = program.signature.targets;
  for (const Port& fetch : program.signature.fetches) pending.push_back(fetch.node);
  const auto enter = [&](const std::string& name, const Map<AttrValue>& attrs) {
    Catching([&] {
      const NodeSet& body = program.graph->functions().Instantiate(name, attrs).nodes;
      for (int id = 0; id < body.size(); ++id) pending.push_back(&body[id]);
    }).IgnoreError();
  };
  for (std::unordered_set<const Node*> seen; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    if (node->role() == Role::kSend || (node->op && node->op->Has(kCollective))) return true;
    for (const Port& input : node->inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node->controls.begin(), node->controls.end());
    if (node->op == nullptr) enter(node->def.op, node->def.attr);
    for (const auto& attr : node->def.attr) {
      if (attr.value.func) enter(attr.value.func->name, attr.value.func->attr);
      for (const NameAttrList& function : ListOf(attr.value).func)
        enter(function.name, function.attr);
    }
  }
  return false;
}

}  // namespace

void CheckTarget(std::string_view target) {
  if (target.empty() || target == kMpiTarget) return;
  Fail(Code::kUnimplemented,
       "Runnel runs in this process, or with the target \"mpi\" in several; not on the target '{}'",
       target);
}

Cluster& JoinCluster() { return Job::JoinCluster(CompileService); }

std::shared_ptr<Job> JobOf(std::string_view target) {
  CheckTarget(target);
  return target.empty() ? nullptr : Job::Open(CompileService);
}

void ReportFailure(Job& job, const Program& program, const Status& status) {
  if (IsAwaited(program)) job.rendezvous().StartAbort(status);
}

Status World::Join(World* world) {
  return Catching([&] {
    World& joined = Required(world, "world");
    const Cluster& cluster = JoinCluster();
    joined = {cluster.task(), cluster.tasks()};
  });
}

Status World::Barrier(int64_t timeout_ms) {
  return Catching([&] { JoinCluster().Barrier(timeout_ms); });
}

std::string World::Device(int rank) {
  return DeviceName{std::string(kWorkerJob), "CPU", 0, rank, 0}.ToString();
}

std::pair<int64_t, int64_t> World::ShardOf(int64_t count) const {
  Require(count >= 0 && rank >= 0 && rank < size, "rank {} of {} has no shard of {} rows", rank,
          size, count);
  const auto start = [&](int64_t i) { return count / size * i + std::min(i, count % size); };
  return {start(rank), start(rank + 1)};
}

Tensor World::Shard(const Tensor& rows) const {
  Require(rows && rows.rank() > 0, "only a tensor with rows can be sharded");
  const auto [start, limit] = ShardOf(rows.dim(0));
  return rows.Slice(start, limit);
}

}  // namespace runnel
