// Graphs, from their bytes to their results.
#include "format/codec.h"
#include "graph/node_set.h"
#include "mutations.h"
#include "runtime/request.h"
#include "targets.h"

namespace runnel::fuzz {
namespace {

constexpr int64_t kTimeoutMilliseconds = 100;

// Turns the constants that ask for it into feeds.
NamedTensorList TakeFeeds(GraphDef& def) {
  NamedTensorList feeds;
  for (size_t i = def.node.size(); i-- > 0;) {
    const std::string name = def.node[i].name;
    const AttrValue* how = Find(def.node[i].attr, kPassing);
    const TensorProto* stored = ValueOf(def.node[i]);
    if (how == nullptr || stored == nullptr || how->i == kFolded) continue;
    const Tensor value = ToTensor(*stored);
    if (how->i != kHidden) {
      feeds.emplace_back(name, value);
      continue;
    }
    for (const Tensor& part : {value, Tensor::OfInts(value.shape().ToInts())}) {
      feeds.emplace_back(fmt::format("{}/{}", name, feeds.size()), part);
      def.node.push_back(ConstNode(feeds.back().first, part, kFed));
    }
    def.node[i] = {.name = name,
                   .op = "Reshape",
                   .input = {feeds.end()[-2].first, feeds.back().first},
                   .attr = {NamedAttr("T", value.dtype()), NamedAttr("Tshape", DType::kInt64)}};
  }
  return feeds;
}

// Fetches or runs each node that nothing uses.
void Run(GraphDef def) {
  const NamedTensorList feeds = TakeFeeds(def);
  const Source no_folder = std::make_shared<std::string>();
  for (NodeDef& node : def.node) node.source = no_folder;
  Session session({.config = {.intra_op_parallelism_threads = 1,
                              .operation_timeout_in_ms = kTimeoutMilliseconds}});
  ThrowIfError(session.Create(std::move(def)));
  const Graph& graph = *session.graph();
  Session::Names fetches, targets;
  for (int id = 0; id < graph.num_nodes(); ++id) {
    const Node& node = graph.nodes()[id];
    if (!node.consumers.empty()) continue;
    targets.push_back(node.name());
    for (int i = 0; i < node.num_outputs(); ++i) fetches.push_back(InputName(node.name(), i));
  }
  const NamedRequest named(session.CreatedGraph(), feeds, fetches, targets);
  Session::Request request = named.request();
  request.feeds_allow_paths = false;
  ThrowIfError(session.Run(request, [](size_t /*index*/, Tensor&& result) { result.Copy(); }));
}

void RunWire(std::string_view input) { Run(Decode<GraphDef>(input, Code::kDataLoss, "the input")); }

void ParseWire(std::string_view input) {
  Catching([&] {
    Encode(Decode<SavedModelDef>(input, Code::kDataLoss, "the input"));
  }).IgnoreError();
  RunWire(input);
}

void ParseText(std::string_view input) {
  Graph graph;
  graph.Import(DecodeText<GraphDef>(input, Code::kDataLoss, "the input"));
  Encode(graph.ToDef());
}

constexpr Target kTargets[] = {
    {"op", RunWire, nullptr, MutateGraph},
    {"text", ParseText},
    {"wire", ParseWire},
};

}  // namespace

std::span<const Target> GraphTargets() { return kTargets; }

}  // namespace runnel::fuzz
