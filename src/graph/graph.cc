#include "graph/graph.h"

namespace runnel {
namespace {

// Up to this version, a placeholder's empty shape meant an unknown one.
constexpr int kLastVersionWithoutUnknownShapes = 21;

void UpgradeShapes(GraphDef& def) {
  for (NodeDef& node : def.node) {
    if (node.op != "Placeholder") continue;
    const AttrValue* given = Find(node.attr, "shape");
    if (given && given->shape && given->shape->dim.empty())
      SetAttr(node.attr, "shape", NamedAttr("", Shape::Unknown()).value);
  }
}

}  // namespace

const OpDef& SignatureNamed(const std::string& name, const Graph* library) {
  if (const OpType* op = FindPublicOp(name)) return op->def;
  if (library) {
    const auto lock = library->Lock();
    if (const OpDef* signature = library->functions().FindSignature(name)) return *signature;
  }
  FailUnknownOp(name);
}

Graph::Graph()
    : nodes_(std::make_unique<NodeSet>()),
      functions_(std::make_unique<FunctionLibrary>()),
      versions_{.producer = kGraphDefVersion} {}

Graph::~Graph() = default;

void Graph::Import(GraphDef def) {
  const std::unique_lock lock(mutex_);
  AddAll(std::move(def));
}

void Graph::AddAll(GraphDef def) {
  Require(def.versions.min_consumer <= kGraphDefVersion,
          "the graph needs a runtime of GraphDef version {}, but this one has version {}",
          def.versions.min_consumer, kGraphDefVersion);
  if (def.versions.producer <= kLastVersionWithoutUnknownShapes) UpgradeShapes(def);
  const std::vector<std::string> added = functions_->Add(std::move(def.library));
  try {
    nodes_->Add(std::move(def.node), *functions_);
  } catch (...) {
    functions_->Remove(added);
    throw;
  }
  versions_.min_consumer = std::max(versions_.min_consumer, def.versions.min_consumer);
}

const Node& Graph::Add(NodeDef def, FunctionRef<void(const Node&)> check) {
  const std::unique_lock lock(mutex_);
  const Node& node = nodes_->AddOne(std::move(def), *functions_);
  try {
    if (check) check(node);
  } catch (...) {
    nodes_->Truncate(node.id);
    throw;
  }
  return node;
}

void Graph::AddFunctions(FunctionDefLibrary library) {
  const std::unique_lock lock(mutex_);
  functions_->Add(std::move(library));
}

void Graph::Edit(const Node* node, FunctionRef<void(NodeDef&)> edit) {
  Check(node);
  const std::unique_lock lock(mutex_);
  NodeDef def = node->def;
  edit(def);
  nodes_->Replace(node->id, std::move(def), *functions_);
  ++revision_;
}

GraphDef Graph::ToDef() const {
  const auto lock = Lock();
  GraphDef def = {.library = functions_->ToDef(), .versions = versions_};
  def.node.reserve(nodes().size());
  for (int id = 0; id < nodes().size(); ++id) def.node.push_back(nodes()[id].FullDef());
  return def;
}

VersionDef Graph::versions() const {
  const auto lock = Lock();
  return versions_;
}

int Graph::num_nodes() const {
  const auto lock = Lock();
  return nodes().size();
}

const Node* Graph::FindNodeId(int id) const {
  const auto lock = Lock();
  return id >= 0 && id < nodes().size() ? &nodes()[id] : nullptr;
}

const Node* Graph::FindNode(std::string_view name) const {
  const auto lock = Lock();
  return nodes().Find(name);
}

bool Graph::IsTaken(const std::string& name) {
  for (; indexed_ < nodes().size(); ++indexed_) {
    const std::string_view own = nodes()[indexed_].name();
    for (size_t slash = own.find('/'); slash != std::string::npos; slash = own.find('/', slash + 1))
      prefixes_.insert(own.substr(0, slash));
  }
  return nodes().Find(name) != nullptr || prefixes_.contains(name);
}

std::string Graph::Untaken(const std::string& name, FunctionRef<bool(const std::string&)> avoid) {
  if (!IsTaken(name)) return name;
  for (int& suffix = last_suffixes_.try_emplace(name, 1).first->second;; ++suffix) {
    std::string numbered = fmt::format("{}_{}", name, suffix);
    if (!IsTaken(numbered) && !(avoid && avoid(numbered))) return numbered;
  }
}

std::string Graph::UniqueName(const std::string& name) {
  const std::unique_lock lock(mutex_);
  return Untaken(name, {});
}

void Graph::Check(const Node* node) const {
  Require(node != nullptr, "an operation is null; was its name not found in the graph?");
  Require(FindNodeId(node->id) == node, "the node '{}' is of another graph", node->name());
}

void Graph::Check(const Port& port) const {
  const auto& [node, index] = port;
  Check(node);
  if (index < 0 || (node->signature && index >= std::ssize(node->output_types))) {
    Fail(Code::kOutOfRange, "there is no output {} of '{}', which has {}", index, node->name(),
         node->output_types.size());
  }
}

}  // namespace runnel
