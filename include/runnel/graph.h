#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <unordered_set>

#include "runnel/function_ref.h"
#include "runnel/node.h"

namespace runnel {

class FunctionLibrary;
class NodeSet;
class ShapeInference;

// A node of a GraphDef by name, and one of its outputs or Port::kControl.
using TensorId = std::pair<std::string, int>;

struct ImportGraphDefOptions {
  std::string prefix;  // Nodes are named "prefix/name".
  // Whether a name, or the prefix, gets a number if it is taken. Otherwise that is an error.
  bool uniquify_names = false, uniquify_prefix = false;
  std::string default_device;
  // Inputs of the imported nodes that come from the graph instead.
  std::map<TensorId, Port> input_map;
  std::vector<const Node*> control_dependencies;  // Of all the imported nodes.
  std::vector<TensorId> return_tensors;
  std::vector<std::string> return_nodes;
};

struct ImportGraphDefResults {
  std::vector<Port> return_tensors;
  std::vector<const Node*> return_nodes;
  // The keys of input_map that name nothing in the GraphDef.
  std::vector<TensorId> missing_unused_input_map_keys;
};

// Nodes and functions. Nodes are never removed, so a pointer to one is good for as long as the
// graph is. Thread-safe.
//
// The methods throw a std::exception and change nothing if they fail. The functions that follow,
// and the builders, return a Status.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // The nodes of `def` may have the graph's own as inputs.
  void Import(GraphDef def);
  // They may not, but through the options.
  ImportGraphDefResults Import(GraphDef def, const ImportGraphDefOptions& options);
  // `check` sees the node before anyone else can, with the graph locked, and may refuse it.
  const Node& Add(NodeDef def, FunctionRef<void(const Node&)> check = {});
  void AddFunctions(FunctionDefLibrary library);
  // Changes a node's inputs, attributes or device. No run may be in progress; the next one sees it.
  void Edit(const Node* node, FunctionRef<void(NodeDef&)> edit);

  GraphDef ToDef() const;
  VersionDef versions() const;
  int num_nodes() const;
  // Null if there is none.
  const Node* FindNodeId(int id) const;
  const Node* FindNode(std::string_view name) const;
  // `name`, with a number after it if a node has that name or a name under it.
  std::string UniqueName(const std::string& name);

  // Throw unless the node or port is one of this graph's.
  void Check(const Node* node) const;
  void Check(const Port& port) const;

  // For the runtime. Hold the lock while using the rest, if another thread may add to the graph.
  [[nodiscard]] std::shared_lock<std::shared_mutex> Lock() const {
    return std::shared_lock(mutex_);
  }
  const NodeSet& nodes() const { return *nodes_; }
  const FunctionLibrary& functions() const { return *functions_; }
  // Grows with each Edit().
  const std::atomic<uint64_t>& revision() const { return revision_; }

 private:
  friend class Importer;
  friend class ShapeInference;

  // These need the lock.
  void AddAll(GraphDef def);
  bool IsTaken(const std::string& name);
  std::string Untaken(const std::string& name, FunctionRef<bool(const std::string&)> avoid);

  mutable std::shared_mutex mutex_;
  const std::unique_ptr<NodeSet> nodes_;
  const std::unique_ptr<FunctionLibrary> functions_;
  VersionDef versions_;
  std::atomic<uint64_t> revision_ = 0;

  std::unordered_set<std::string_view> prefixes_;  // Of the names of the first `indexed_` nodes.
  int indexed_ = 0;
  std::map<std::string, int> last_suffixes_;

  mutable std::once_flag inference_made_;
  mutable std::shared_ptr<ShapeInference> inference_;
};

Status ImportGraphDef(const ImportGraphDefOptions& options, GraphDef def, Graph* graph,
                      ImportGraphDefResults* results = nullptr);

}  // namespace runnel
