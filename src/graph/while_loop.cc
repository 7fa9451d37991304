#include "graph/while_loop.h"

#include <set>

#include "graph/graph.h"
#include "graph/import.h"

namespace runnel {
namespace {

// Appends the part's nodes to `def`, with `sources` for its arguments, and returns its results. Its
// constants follow `pivot`, which brings them into the loop.
std::vector<std::string> Embed(const LoopPart& part, const std::string& prefix,
                               const std::vector<std::string>& sources, const std::string& pivot,
                               GraphDef& def) {
  Rewiring rewiring = {.prefix = prefix, .control_dependencies = {pivot}};
  std::set<std::string> arguments;
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::string& name = *arguments.insert(part.arguments[i].node->name()).first;
    rewiring.input_map[{name, 0}] = sources[i];
    rewiring.input_map[{name, Port::kControl}] = '^' + pivot;
  }
  GraphDef own = part.graph.ToDef();
  std::erase_if(own.node, [&](const NodeDef& node) { return arguments.contains(node.name); });
  rewiring.Apply(own);
  std::ranges::move(own.node, std::back_inserter(def.node));
  std::ranges::move(own.library.function, std::back_inserter(def.library.function));
  std::vector<std::string> results;
  for (const Port& port : part.results) {
    part.graph.Check(port);
    const auto mapped = rewiring.input_map.find({port.node->name(), port.index});
    results.push_back(mapped == rewiring.input_map.end() ? prefix + port.name() : mapped->second);
  }
  return results;
}

}  // namespace

std::vector<Port> AddWhileLoop(Graph& graph, const std::string& name,
                               const std::vector<Port>& initial, const LoopPart& condition,
                               const LoopPart& body) {
  const std::string scope = graph.UniqueName(name);
  const auto named = [&](std::string_view op, size_t i) {
    return i == 0 ? fmt::format("{}/{}", scope, op) : fmt::format("{}/{}_{}", scope, op, i);
  };
  GraphDef def = {.versions = {.producer = kGraphDefVersion}};
  const auto add = [&](const char* op, size_t i, std::vector<std::string> inputs,
                       Map<AttrValue> attrs = {}) {
    attrs.push_back(NamedAttr("T", RemoveRef(initial[i].dtype())));
    return def.node
        .emplace_back(NodeDef{
            .name = named(op, i), .op = op, .input = std::move(inputs), .attr = std::move(attrs)})
        .name;
  };
  std::vector<std::string> merged;
  for (size_t i = 0; i < initial.size(); ++i) {
    const std::string entered =
        add("Enter", i, {initial[i].name()}, {NamedAttr("frame_name", scope)});
    merged.push_back(add("Merge", i, {entered, named("NextIteration", i)}, {NamedAttr("N", 2)}));
  }
  const std::string go_on = named("LoopCond", 0);
  std::vector<std::string> test = Embed(condition, scope + "/cond/", merged, merged[0], def);
  def.node.push_back({.name = go_on, .op = "LoopCond", .input = std::move(test)});
  std::vector<std::string> inside;
  for (size_t i = 0; i < initial.size(); ++i) {
    const std::string forked = add("Switch", i, {merged[i], go_on});
    inside.push_back(add("Identity", i, {forked + ":1"}));
    add("Exit", i, {forked});
  }
  const std::vector<std::string> next = Embed(body, scope + "/body/", inside, inside[0], def);
  for (size_t i = 0; i < initial.size(); ++i) add("NextIteration", i, {next[i]});
  graph.Import(std::move(def));

  std::vector<Port> exits;
  for (size_t i = 0; i < initial.size(); ++i)
    exits.push_back({graph.FindNode(named("Exit", i)), 0});
  return exits;
}

}  // namespace runnel
