#include "gradients/draft_writer.h"

#include <farmhash.h>

#include <algorithm>
#include <unordered_set>

#include "format/codec.h"

namespace runnel {
namespace {

bool AnyControl(const DraftCall* /*control*/) { return true; }

int IndexOf(const Value* value) {
  const Values& outputs = value->producer->outputs;
  return static_cast<int>(std::ranges::find(outputs, value) - outputs.begin());
}

// A call keeps its node's name, and a new one is named after its op.
class Names {
 public:
  Names(std::span<DraftCall* const> calls, const std::string& prefix) {
    for (const DraftCall* call : calls) {
      if (call->origin) taken_.insert(call->origin->name());
    }
    for (const DraftCall* call : calls) {
      if (!call->origin) names_[call] = Fresh(prefix + call->op->def.name);
    }
  }

  std::string Fresh(const std::string& stem) {
    for (int& count = counts_[stem];;) {
      std::string name = count++ == 0 ? stem : fmt::format("{}_{}", stem, count - 1);
      if (taken_.insert(name).second) return name;
    }
  }

  const std::string& operator[](const Call* call) const {
    return call->origin ? call->origin->name() : names_.at(call);
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> counts_;
  std::unordered_map<const Call*, std::string> names_;
};

// Leaves out the attributes that are only hints, since they may name other nodes or list outputs.
NodeDef ToNode(const DraftCall& call, const Names& names,
               FunctionRef<std::string(const Value*)> name_of, ControlFilter keeps) {
  if (call.op == &MissingOp()) {
    Fail(Code::kNotFound, "Runnel does not have the op '{}' of the node '{}'", call.origin->def.op,
         call.origin->name());
  }
  NodeDef def = {.name = names[&call], .op = call.op->def.name, .attr = call.attrs.map()};
  std::erase_if(def.attr, [](const auto& entry) {
    return entry.key.starts_with('_') && entry.key != "_gradient_op_type";
  });
  if (call.origin) {
    def.device = call.origin->def.device;
    def.source = call.origin->def.source;
  }
  for (const Value* input : call.inputs) def.input.push_back(name_of(input));
  for (const DraftCall* control : call.controls) {
    if (keeps(control)) def.input.push_back("^" + names[control]);
  }
  return def;
}

// "argument:index", as a function's body names an output.
std::string OutputName(const Value* value) {
  const Call& call = *value->producer;
  const auto index = static_cast<size_t>(IndexOf(value));
  std::vector<DType> dtypes;
  for (const OpDef::Arg& arg : call.op->def.output_arg) {
    const size_t first = dtypes.size();
    AppendDTypes(call.op->def, arg, call.attrs, dtypes);
    if (index < dtypes.size()) return fmt::format("{}:{}", arg.name, index - first);
  }
  return "";  // Of an op that Runnel lacks, which ToNode() refuses.
}

}  // namespace

bool IsPivot(const DraftCall* control) { return control->branch_depth > 0 && !control->stateful(); }

std::vector<DraftCall*> NeededCalls(const Values& results, std::span<DraftCall* const> effects,
                                    FunctionRef<bool(Value*)> is_given, ControlFilter keeps) {
  std::vector<DraftCall*> needed;
  std::unordered_set<const DraftCall*> seen;
  const auto need_call = [&](DraftCall* call) {
    if (seen.insert(call).second) needed.push_back(call);
  };
  const auto need = [&](Value* value) {
    if (value && !is_given(value) && value->producer) need_call(ProducerOf(value));
  };
  std::ranges::for_each(results, need);
  std::ranges::for_each(effects, need_call);
  for (size_t done = 0; done < needed.size();) {
    const DraftCall& call = *needed[done++];
    std::ranges::for_each(call.inputs, need);
    for (DraftCall* control : call.controls) {
      if (keeps(control)) need_call(control);
    }
  }
  std::ranges::sort(needed, {}, &Call::position);
  return needed;
}

WrittenFunction WriteFunction(Draft& draft, std::string_view stem, const FunctionCut& cut) {
  std::unordered_map<const Value*, std::string> given;
  for (const Value* parameter : cut.parameters) given[parameter];
  const ControlFilter keeps = cut.repeats ? IsPivot : AnyControl;
  const std::vector<DraftCall*> calls = NeededCalls(
      cut.results, cut.effects, [&](Value* value) { return given.contains(value); }, keeps);
  for (DraftCall* call : calls) {
    if (call->frame) ConvertFrame(draft, *call);
  }
  Names names(calls, "");
  FunctionDef def;
  OpDef& signature = def.signature;
  for (const Value* parameter : cut.parameters) {
    const size_t i = signature.input_arg.size();
    const std::string old = i < cut.namesakes.size() ? cut.namesakes[i]->name() : "argument";
    given[parameter] = names.Fresh(old.substr(0, old.find('#')));
    signature.input_arg.push_back({.name = given[parameter], .type = parameter->dtype});
  }
  const auto name_of = [&](const Value* value) {
    const auto found = given.find(value);
    return found != given.end() ? found->second
                                : fmt::format("{}:{}", names[value->producer], OutputName(value));
  };
  for (const DraftCall* call : calls) {
    def.node_def.push_back(ToNode(*call, names, name_of, keeps));
    signature.is_stateful |= call->stateful();
  }
  for (const Value* result : cut.results) {
    const std::string name = names.Fresh("result");
    signature.output_arg.push_back({.name = name, .type = result->dtype});
    def.ret.push_back({.key = name, .value = name_of(result)});
  }
  for (const DraftCall* effect : cut.effects) {
    const std::string name = names.Fresh("effect");
    signature.control_output.push_back(name);
    def.control_ret.push_back({.key = name, .value = names[effect]});
  }
  // Named for its contents, it can share a library with those of any other graph.
  signature.name = fmt::format("{}_{:016x}", stem, util::Fingerprint64(Encode(def)));
  draft.shared().new_functions.Add({.function = {ToLazy(def)}});
  return {{.name = signature.name}, signature.is_stateful};
}

GraphChanges WriteNodes(Draft& draft, const Values& results) {
  std::vector<DraftCall*> changed;
  for (DraftCall& call : draft.calls()) {
    if (call.changed && call.origin) changed.push_back(&call);
  }
  const std::vector<DraftCall*> calls = NeededCalls(
      results, changed, [](Value* value) { return value->producer->origin != nullptr; },
      [](const DraftCall*) { return false; });
  const Names names(calls, draft.shared().prefix + "/");
  const auto name_of = [&](const Value* value) {
    const int index = IndexOf(value);
    return index == 0 ? names[value->producer]
                      : fmt::format("{}:{}", names[value->producer], index);
  };
  GraphChanges changes;
  // The calls are in order, but for the few that were made for an earlier one that changed.
  std::unordered_set<const DraftCall*> unwritten(calls.begin(), calls.end());
  const auto write = [&](const auto& self, const DraftCall* call) -> void {
    if (unwritten.erase(call) == 0) return;
    for (const Value* input : call->inputs) self(self, ProducerOf(input));
    changes.nodes.push_back(ToNode(*call, names, name_of, AnyControl));
  };
  for (const DraftCall* call : calls) write(write, call);
  for (const Value* result : results) changes.results.push_back(result ? name_of(result) : "");
  return changes;
}

}  // namespace runnel
