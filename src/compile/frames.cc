#include "compile/frames.h"

#include <map>
#include <unordered_map>
#include <unordered_set>

namespace runnel {
namespace {

constexpr int kMaxLoopNesting = 32;

// Visits each node after those that it depends on. It keeps its own stack, since chains can be
// long.
class Search {
 public:
  using Dependencies = FunctionRef<void(const Node&, std::vector<const Node*>&)>;

  void From(const Node* root, Dependencies dependencies, FunctionRef<void(const Node&)> visit) {
    std::vector<std::pair<const Node*, bool>> stack = {{root, false}};
    std::vector<const Node*> needed;
    while (!stack.empty()) {
      const auto [node, expanded] = stack.back();
      if (expanded) {
        finished_[node] = true;
        visit(*node);
      } else if (const auto [entry, fresh] = finished_.try_emplace(node, false); fresh) {
        stack.back().second = true;
        needed.clear();
        dependencies(*node, needed);
        for (auto next = needed.rbegin(); next != needed.rend(); ++next)
          stack.emplace_back(*next, false);
        continue;
      } else {
        Require(entry->second, "the node '{}' depends on its own result through a loop",
                node->name());
      }
      stack.pop_back();
    }
  }

 private:
  std::unordered_map<const Node*, bool> finished_;
};

bool IsBackEdge(const Node& node, const Port& input) {
  return node.role() == Role::kMerge && input.node->role() == Role::kNextIteration;
}

// Finds the reads of reference variables that a search would leave until after a write which they
// do not depend on. TensorFlow starts each node as soon as it can, so graphs count on such reads
// coming first.
class OvertakenReads {
 public:
  // Sees each node after those that it depends on.
  bool Note(const Node& node) {
    const auto late = [&](const Node* source) { return after_write_.contains(source); };
    const bool writes =
        node.TakesReference(0) && node.op && node.op->Has(kStateful) && !node.op->Has(kReadOnly);
    if (writes && !node.inputs.empty()) written_.insert(SourceOf(node.inputs[0]));
    if (written_.empty()) return false;
    if (writes || std::ranges::any_of(node.inputs, late, &Port::node) ||
        std::ranges::any_of(node.controls, late)) {
      after_write_.insert(&node);
      return false;
    }
    return node.role() != Role::kIdentity &&
           std::ranges::any_of(
               node.inputs, [&](const Port& input) { return written_.contains(SourceOf(input)); });
  }

 private:
  // Exporters put one Identity, "read", between a variable and its uses.
  static const Node* SourceOf(const Port& port) {
    const Node* node = port.node;
    return node->role() == Role::kIdentity && !node->inputs.empty() ? node->inputs[0].node : node;
  }

  std::unordered_set<const Node*> written_, after_write_;
};

class Orderer {
 public:
  explicit Orderer(FunctionRef<bool(const Port&)> is_fed) : is_fed_(is_fed) {}

  std::vector<Item> Order(std::span<const Node* const> roots) {
    std::vector<const Node*> pending(roots.begin(), roots.end());
    std::vector<const Node*> first;
    OvertakenReads overtaken;
    // They go before any receive can wait, oldest first. So do collectives, which then meet
    // whatever each member fetches.
    std::map<int, const Node*> sends;
    Search search;
    for (size_t i = 0; i < pending.size(); ++i) {
      search.From(
          pending[i], [&](const Node& node, auto& needed) { AddInputs(node, needed); },
          [&](const Node& node) {
            Place(node, pending);
            const bool awaited =
                node.role() == Role::kSend || (node.op && node.op->Has(kCollective));
            if (awaited && scope_of_[node.id] == &top_) sends[node.id] = &node;
            if (overtaken.Note(node) && scope_of_[node.id] == &top_ && node.role() == Role::kNone)
              first.push_back(&node);
            // TensorFlow starts these at once, so they see a variable before any unordered write.
            if (node.def.op == "ReadVariableOp" && node.controls.empty() &&
                scope_of_[node.id] == &top_ && node.inputs[0].node->inputs.empty()) {
              first.push_back(&node);
            }
          });
    }
    for (const auto& [id, send] : sends) first.push_back(send);
    for (const Node* root : roots) {
      Require(OutputScope(*root) == &top_,
              "the node '{}' is inside a loop, so it cannot be fetched or run", root->name());
      first.push_back(root);
    }
    return OrderWithin(top_, first);
  }

 private:
  // The top level, or one frame. An Enter belongs to the scope that it leaves, and so does an Exit.
  struct Scope {
    Scope* parent = nullptr;
    int depth = 0;
    std::map<std::string, Scope> children = {};
    std::vector<const Node*> enters = {}, merges = {}, exits = {}, conditions = {};
    std::shared_ptr<const Frame> frame = {};
  };

  void AddInputs(const Node& node, std::vector<const Node*>& needed) const {
    for (const Port& input : node.inputs) {
      if (!is_fed_(input) && !IsBackEdge(node, input)) needed.push_back(input.node);
    }
    for (const Node* control : node.controls) {
      if (!IsSettled(*control, is_fed_)) needed.push_back(control);
    }
  }

  Scope* OutputScope(const Node& node) {
    Scope* scope = scope_of_[node.id];
    if (node.role() == Role::kExit) return scope->parent;
    if (node.role() != Role::kEnter) return scope;
    Require(scope->depth < kMaxLoopNesting, "loops are nested more than {} deep", kMaxLoopNesting);
    return &scope->children
                .try_emplace(node.attr("frame_name").s.value_or(""), Scope{scope, scope->depth + 1})
                .first->second;
  }

  void Place(const Node& node, std::vector<const Node*>& pending) {
    std::vector<const Node*> inputs;
    AddInputs(node, inputs);
    Scope* scope = scope_of_[node.id] = inputs.empty() ? &top_ : OutputScope(*inputs[0]);
    for (const Node* input : inputs)
      Require(OutputScope(*input) == scope, "the node '{}' has inputs from different loops",
              node.name());
    const Role role = node.role();
    Require(scope != &top_ || (role != Role::kExit && role != Role::kNextIteration),
            "the node '{}' is not inside a loop", node.name());
    if (role == Role::kEnter) OutputScope(node)->enters.push_back(&node);
    if (role == Role::kExit) scope->exits.push_back(&node);
    if (role == Role::kLoopCond) scope->conditions.push_back(&node);
    for (const Port& input : node.inputs) {
      if (!IsBackEdge(node, input)) continue;
      scope->merges.push_back(&node);
      pending.push_back(input.node);
    }
  }

  static bool IsLoopSwitch(const Node& node) {
    return node.role() == Role::kSwitch && node.inputs[1].node->role() == Role::kLoopCond;
  }

  std::vector<Item> OrderWithin(Scope& scope, std::span<const Node* const> roots) {
    std::vector<Item> items;
    const auto dependencies = [&](const Node& node, std::vector<const Node*>& needed) {
      if (scope_of_[node.id] != &scope) {
        // An Exit of an inner loop needs all that enters it. An Enter of this loop is given.
        if (node.role() == Role::kExit) needed = scope_of_[node.id]->enters;
      } else if (&scope != &top_ && IsLoopSwitch(node)) {
        needed.push_back(node.inputs[0].node);
      } else if (!IsCarried(node)) {
        AddInputs(node, needed);
      }
    };
    std::map<const Scope*, bool> listed;
    const auto visit = [&](const Node& node) {
      Scope* own = scope_of_[node.id];
      if (own == &scope && !IsCarried(node)) items.push_back({&node});
      if (own->parent == &scope && !std::exchange(listed[own], true))
        items.push_back({nullptr, FrameOf(*own)});
    };
    Search search;
    for (const Node* root : roots) search.From(root, dependencies, visit);
    return items;
  }

  static bool IsCarried(const Node& node) {
    return std::ranges::any_of(node.inputs,
                               [&](const Port& input) { return IsBackEdge(node, input); });
  }

  std::shared_ptr<const Frame> FrameOf(Scope& scope) {
    if (scope.frame) return scope.frame;
    const auto check = [&](bool usual) {
      if (!usual)
        Fail(Code::kUnimplemented,
             "the loop that '{}' enters is not built as tf.while_loop builds one",
             scope.enters[0]->name());
    };
    check(scope.conditions.size() == 1);
    Frame frame = {.enters = scope.enters, .loop_cond = scope.conditions[0]};
    std::vector<const Node*> nexts;
    size_t exits = 0;
    for (const Node* merge : scope.merges) {
      check(merge->inputs.size() == 2);
      const bool first_is_next = IsBackEdge(*merge, merge->inputs[0]);
      Frame::Carried& carried = frame.carried.emplace_back(
          Frame::Carried{merge, merge->inputs[first_is_next], merge->inputs[!first_is_next]});
      check(carried.initial.node->role() == Role::kEnter &&
            scope_of_[carried.next.node->id] == &scope);
      nexts.push_back(carried.next.node);
      for (const Node* exit : scope.exits) {
        // An optimizer's gated gradients leave through an Identity.
        Port source = exit->inputs[0];
        while (source.node->role() == Role::kIdentity) source = source.node->inputs[0];
        if (IsLoopSwitch(*source.node) && source.index == 0 &&
            source.node->inputs[0] == Port{merge, 0})
          carried.exits.push_back(exit);
      }
      exits += carried.exits.size();
    }
    check(exits == scope.exits.size());
    frame.condition = OrderWithin(scope, scope.conditions);
    frame.body = OrderWithin(scope, nexts);
    for (const Item& item : frame.condition) {
      const bool writes = item.node && item.node->op && item.node->op->Has(kStateful) &&
                          !item.node->op->Has(kReadOnly);
      check(!writes || std::ranges::count(frame.body, item.node, &Item::node) == 0);
    }
    return scope.frame = std::make_shared<const Frame>(std::move(frame));
  }

  FunctionRef<bool(const Port&)> is_fed_;
  Scope top_;
  std::unordered_map<int, Scope*> scope_of_;  // By node id.
};

}  // namespace

bool IsSettled(const Node& node, FunctionRef<bool(const Port&)> is_fed) {
  return is_fed({&node, node.role() == Role::kPlaceholder ? 0 : Port::kControl});
}

std::vector<Item> OrderNodes(std::span<const Node* const> roots,
                             FunctionRef<bool(const Port&)> is_fed) {
  return Orderer(is_fed).Order(roots);
}

}  // namespace runnel
