#include "compile/recipe.h"

#include "format/codec.h"
#include "format/wire.h"

namespace runnel {
namespace {

Ints IdsOf(std::span<const Port> ports) {
  Ints numbers;
  for (const Port& port : ports) numbers.insert(numbers.end(), {port.node->id, port.index});
  return numbers;
}

Ints IdsOf(std::span<const Node* const> nodes) {
  Ints numbers;
  for (const Node* node : nodes) numbers.push_back(node->id);
  return numbers;
}

}  // namespace

Recipe::PackedGraph Recipe::PackedGraph::Of(const GraphDef& def) {
  PackedGraph packed = {.bytes = Encode(def)};
  const auto note = [&](const Source& source) {
    std::vector<std::string>& folders = packed.folders;
    const int64_t position = source ? std::ranges::find(folders, *source) - folders.begin() : -1;
    if (position == std::ssize(folders)) folders.push_back(*source);
    packed.sources.push_back(position);
  };
  for (const NodeDef& node : def.node) note(node.source);
  for (const LazyFunctionDef& function : def.library.function) note(function.source);
  return packed;
}

GraphDef Recipe::PackedGraph::Unpack() const {
  auto def = Decode<GraphDef>(bytes, Code::kInternal, "another task's graph");
  std::map<int64_t, Source> known = {{-1, nullptr}};
  for (int64_t i = 0; i < std::ssize(folders); ++i)
    known[i] = std::make_shared<const std::string>(folders[i]);
  size_t next = 0;
  for (NodeDef& node : def.node) node.source = known.at(sources.at(next++));
  for (LazyFunctionDef& function : def.library.function)
    function.source = known.at(sources.at(next++));
  return def;
}

std::string Recipe::Write(const Program& program, const Devices& devices,
                          std::span<const FeedFact> facts, uint64_t fingerprint) {
  const auto lock = program.graph->Lock();
  GraphDef graph;
  for (int id = 0; id < program.nodes->size(); ++id) graph.node.push_back((*program.nodes)[id].def);
  Recipe recipe = {.library = PackedGraph::Of({.library = program.graph->functions().ToDef()}),
                   .nodes = PackedGraph::Of(graph),
                   .devices_per_task = devices.per_task(),
                   .caller = devices.own(),
                   .device = program.device.value_or(devices.own()),
                   .feeds = IdsOf(program.signature.feeds),
                   .fetches = IdsOf(program.signature.fetches),
                   .targets = IdsOf(program.signature.targets),
                   .done = IdsOf(program.done),
                   .allow_dead = program.allow_dead,
                   .fingerprint = fingerprint};
  for (const auto& [dtype, shape, value, on_gpu] : facts) {
    if (on_gpu) Fail(Code::kUnimplemented, "a step on several tasks cannot be fed from a GPU");
    recipe.facts.push_back(
        {{}, dtype, ToProto(shape), value ? std::optional(value.item<bool>()) : std::nullopt});
  }
  return wire::WriteMessage(recipe);
}

Recipe Recipe::Read(std::string_view bytes) {
  return ParseWire<Recipe>(bytes, Code::kInternal, "another task's plan");
}

Program Recipe::ToProgram(std::shared_ptr<const Graph> functions) const {
  const auto set = std::make_shared<NodeSet>();
  set->Add(nodes.Unpack().node, functions->functions());
  const auto node = [&](int64_t id) { return &(*set)[static_cast<int>(id)]; };
  const auto ports = [&](const Ints& pairs) {
    std::vector<Port> list;
    for (size_t i = 0; i < pairs.size(); i += 2)
      list.push_back({node(pairs[i]), static_cast<int>(pairs[i + 1])});
    return list;
  };
  Program program = {
      std::move(functions), set, {ports(feeds), ports(fetches)}, device, {}, allow_dead};
  for (const int64_t id : targets) program.signature.targets.push_back(node(id));
  for (const int64_t id : done) program.done.push_back(node(id));
  return program;
}

std::vector<FeedFact> Recipe::ToFacts() const {
  std::vector<FeedFact> list;
  for (const Feed& feed : facts)
    list.push_back({feed.dtype, ToShape(feed.shape), feed.value ? Tensor(*feed.value) : Tensor()});
  return list;
}

}  // namespace runnel
