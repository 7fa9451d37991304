#include "cli/drawing.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "cli/flat_graph.h"
#include "cli/output/readable.h"

namespace runnel::cli {
namespace {

constexpr size_t kMostLegibleBoxes = 100, kLeastTellingBoxes = 4;
// A flag such as "training" reaches every layer. With more arrows, it gets a note instead.
constexpr int64_t kMostArrowsFromFlag = 3;
constexpr size_t kMostListed = 3;

Box EndpointBox(Box::Kind kind, const Endpoint& endpoint, const Shape& shape) {
  return {kind, endpoint.name, {FormatType(endpoint.dtype, shape)}};
}

std::string Listed(const std::vector<std::string>& words) {
  if (words.size() <= kMostListed + 1) return fmt::to_string(fmt::join(words, ", "));
  return fmt::format("{} and {} more", fmt::join(std::span(words).first(kMostListed), ", "),
                     words.size() - kMostListed);
}

bool IsProduct(std::string_view op) {
  const auto has = [&](std::string_view part) { return op.find(part) != std::string_view::npos; };
  return has("Conv") || has("MatMul") || has("Einsum") || has("LSTM") || has("GRU");
}

// For each box, its items, nearest to the outputs first. `whole` says whether no name was cut.
using Groups = std::vector<std::pair<std::string, std::vector<int>>>;
Groups Group(const FlatGraph& flat, int depth, bool& whole) {
  Groups groups;
  std::unordered_map<std::string_view, size_t> by_scope;
  whole = true;
  for (int i = 0; i < std::ssize(flat.items()); ++i) {
    const FlatGraph::Item& item = flat.items()[i];
    if (!item.varies) continue;
    const std::string_view name = item.node->name();
    size_t end = name.find('/');
    for (int part = 1; part < depth && end != std::string_view::npos; ++part)
      end = name.find('/', end + 1);
    const bool alone = item.endpoint || end == std::string_view::npos;
    whole &= alone;
    const size_t group =
        alone ? groups.size()
              : by_scope.try_emplace(name.substr(0, end), groups.size()).first->second;
    if (group == groups.size()) groups.push_back({std::string(name.substr(0, end)), {}});
    groups[group].second.push_back(i);
  }
  return groups;
}

Groups GroupLegibly(const FlatGraph& flat) {
  bool whole = false;
  Groups groups = Group(flat, 1, whole);
  for (int depth = 2; !whole; ++depth) {
    Groups finer = Group(flat, depth, whole);
    const auto nodes = std::ranges::count_if(
        groups, [&](const auto& group) { return !flat.items()[group.second[0]].endpoint; });
    if (finer.size() > kMostLegibleBoxes && std::cmp_greater_equal(nodes, kLeastTellingBoxes))
      break;
    groups = std::move(finer);
  }
  return groups;
}

Box BoxOf(const FlatGraph& flat, const std::string& scope, const std::vector<int>& members) {
  const FlatGraph::Item& last = flat.items()[members[0]];
  if (last.endpoint) return EndpointBox(Box::Kind::kInput, *last.endpoint, last.endpoint->shape);
  Box box = {members.size() > 1 ? Box::Kind::kGroup : Box::Kind::kNode,
             members.size() > 1 ? scope : last.node->name()};
  std::vector<std::string> ops, weights;
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    const FlatGraph::Item& item = flat.items()[*member];
    const std::string& op = item.node->def.op;
    if (std::ranges::count(ops, op) == 0) ops.push_back(op);
    if (item.node->signature == nullptr) box.kind = Box::Kind::kMissing;
    if (IsProduct(op) && box.kind != Box::Kind::kMissing) box.kind = Box::Kind::kProduct;
    for (const int input : IsProduct(op) || op.find("Gather") != std::string::npos
                               ? item.inputs
                               : std::vector<int>()) {
      const FlatGraph::Item& operand = flat.items()[input];
      if (!operand.varies && operand.shape.rank() > 1) weights.push_back(ToString(operand.shape));
    }
  }
  std::ranges::stable_partition(ops, IsProduct);
  box.details = {Listed(ops)};
  if (!weights.empty()) box.details.push_back("weights " + Listed(weights));
  if (last.shape.has_rank()) box.details.push_back(ToString(last.shape));
  return box;
}

}  // namespace

Drawing DrawGraph(const Invocation& invocation, int depth) {
  const Graph& graph = invocation.model().graph();
  const FlatGraph flat(graph, invocation.interface().inputs, invocation.outputs());
  bool whole = false;
  const Groups groups = depth > 0 ? Group(flat, depth, whole) : GroupLegibly(flat);
  Drawing drawing;
  std::vector<int> box_of(flat.items().size(), -1);
  for (const auto& [scope, members] : groups) {
    for (const int member : members) box_of[member] = static_cast<int>(drawing.size());
    drawing.push_back(BoxOf(flat, scope, members));
  }
  for (size_t i = 0; i < box_of.size(); ++i) {
    for (const int input : flat.items()[i].inputs) {
      if (box_of[input] >= 0 && box_of[input] != box_of[i])
        drawing[box_of[i]].sources.insert(box_of[input]);
    }
  }
  for (int i = 0; i < std::ssize(groups); ++i) {
    const Endpoint* input = flat.items()[groups[i].second[0]].endpoint;
    if (input == nullptr || (input->dtype != DType::kBool && input->shape.rank() != 0)) continue;
    const auto arrows =
        std::ranges::count_if(drawing, [&](const Box& box) { return box.sources.contains(i); });
    if (arrows <= kMostArrowsFromFlag || input->dtype == DType::kString) continue;
    for (Box& box : drawing) box.sources.erase(i);
    drawing[i].details.push_back(fmt::format("feeds {} boxes", arrows));
  }
  for (size_t i = 0; const Endpoint& output : invocation.outputs()) {
    const int item = flat.results()[i++];
    drawing.push_back(
        EndpointBox(Box::Kind::kOutput, output,
                    output.shape.has_rank() ? output.shape : flat.items()[item].shape));
    if (box_of[item] >= 0) drawing.back().sources = {box_of[item]};
  }
  return drawing;
}

Drawing DrawPlan(const CompiledSample& compiled, const Endpoints& outputs) {
  const Block& block = *compiled.plan().block;
  Drawing drawing;
  std::unordered_map<const Value*, int> box_of;
  // The turns of an unrolled loop share their boxes.
  std::map<std::pair<const Node*, std::vector<std::string>>, int> box_of_step;
  std::map<int, int> turns;
  const auto add = [&](Box box, const Values& inputs, const Values& results,
                       const Node* origin = nullptr) {
    auto index = static_cast<int>(drawing.size());
    if (origin) index = box_of_step.try_emplace({origin, box.details}, index).first->second;
    if (++turns[index] == 1) drawing.push_back(std::move(box));
    for (const Value* value : inputs) {
      // A view that is only an address has no step.
      while (!box_of.contains(value) && value->producer && value->producer->arity() > 0)
        value = value->producer->inputs[0];
      if (box_of.contains(value)) drawing[index].sources.insert(box_of[value]);
    }
    for (const Value* value : results) box_of[value] = index;
  };
  for (size_t i = 0; const Endpoint& input : compiled.sample().inputs()) {
    Value* parameter = block.parameters[i++];
    add(EndpointBox(Box::Kind::kInput, input, parameter->shape), {}, {parameter});
  }
  for (const Step& step : compiled.plan().steps) {
    const Call& call = *step.call;
    const StepSummary summary(call);
    // Of the description, what comes before the shapes.
    const std::string& text = summary.description;
    const size_t close = text.rfind(')');
    Box box = {summary.operations > 0 ? Box::Kind::kProduct : Box::Kind::kNode,
               summary.Title(),
               {text.substr(0, text.find(' ', close == std::string::npos ? 0 : close))}};
    if (!call.outputs.empty()) box.details.push_back(ToString(call.out()));
    Values inputs = call.inputs;
    if (call.guard) inputs.push_back(call.guard);
    add(std::move(box), inputs, call.outputs, call.origin);
  }
  for (const auto& [index, count] : turns) {
    if (count > 1) drawing[index].details.push_back(fmt::format("{} times", Grouped(count)));
  }
  for (size_t i = 0; const Endpoint& output : outputs) {
    Value* result = block.results[i++];
    add(EndpointBox(Box::Kind::kOutput, output, result->shape), {result}, {});
  }
  return drawing;
}

}  // namespace runnel::cli
