// An op is one entry in one table. The tables are in src/ops, one file for each family.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "format/tensor_proto.h"
#include "kernels/map.h"
#include "kernels/strided_view.h"
#include "runnel/graph_def.h"

namespace runnel {

class Builder;
class Context;
struct Call;
struct Value;

using Values = std::vector<Value*>;
using Kernel = std::function<void(Context&)>;

// The values that replace a call's outputs; or nothing, to leave the call as it is.
struct Lowered {
  Lowered() = default;
  Lowered(Value* value) : applies(true), values{value} {}
  Lowered(Values values) : applies(true), values(std::move(values)) {}

  bool applies = false;
  Values values;
};

enum OpTrait : uint32_t {
  // Depends on or changes state, so it is never folded, merged, moved or dropped.
  kStateful = 1 << 0,
  // With kStateful: changes nothing, so it may be dropped if its outputs are unused.
  kReadOnly = 1 << 1,
  // With kStateful: the variables that it writes keep their shapes.
  kInPlace = 1 << 2,
  // The kernel makes its own outputs. Otherwise they are allocated from the shape rule.
  kAllocates = 1 << 3,
  // An output or a resource may come to share an input's memory, so inputs stay out of the arena.
  kKeepsInputs = 1 << 4,
  // The shape rule copes with inputs of unknown rank. Otherwise it is skipped for them.
  kAnyRank = 1 << 5,
  // The kernel is made once, whatever the shapes. It is never folded, and its inputs may be dead.
  kAnyShape = 1 << 6,
  // The kernel applies a FusedEpilogue.
  kTakesEpilogue = 1 << 7,
  // `expand` waits until the plan is scheduled, so that later ops can still recognise the call.
  kExpandsLast = 1 << 8,
  // With float16 or bfloat16 operands, it is computed in float32. Every `map` is, unless it has
  // kTakesHalves.
  kWidensHalves = 1 << 9,
  kTakesHalves = 1 << 10,
  // The other members of a group wait for it.
  kCollective = 1 << 11,
};

// Ops that the compiler interprets itself.
enum class Role : uint8_t {
  kNone,
  kPlaceholder,
  kIdentity,
  kCall,
  kIf,
  kCase,
  kWhile,
  kSwitch,
  kMerge,
  kEnter,
  kExit,
  kNextIteration,
  kLoopCond,
  kTrigger,
  kSend,
  kRecv,
};

// An entry has a signature and a summary, and says how the op is computed in one of these ways:
// `role`, `lower`, `expand`, `view`, `map`, `prepare` or `run`. `lower` may also accompany a later
// one.
struct Op {
  // In the notation of signature.h. Names that start with "_" are the compiler's own, and cannot
  // appear in a graph.
  std::string_view signature;
  std::string_view summary;

  // Checks the inputs, and sets the output shapes as far as they follow. A kernel runs only after
  // this has accepted the actual shapes, and the actual values of the inputs that it asks for.
  void (*shape)(Call&) = nullptr;

  // Rewrites the call as other ops, whatever is known of its shapes.
  Lowered (*lower)(Builder&, const Call&) = nullptr;
  // The same, but needs all shapes. If they depend on data, it is applied at run time.
  Lowered (*expand)(Builder&, const Call&) = nullptr;
  // The output is these elements of the first input.
  StridedView (*view)(const Call&) = nullptr;
  // The output is this function of the broadcast inputs. It needs no shape rule.
  MapFunction (*map)(const Call&) = nullptr;
  // Makes a kernel for the call's shapes. The kernel may run on many threads at once.
  Kernel (*prepare)(const Call&) = nullptr;
  // A kernel that needs no preparation.
  void (*run)(Context&) = nullptr;

  // Builds the gradients of the inputs from those of the outputs; null for an input that has none.
  // What it emits becomes nodes of the user's graph, so it uses only TensorFlow's ops and copes
  // with unknown shapes. An op whose `lower` always applies, on the same terms, needs none.
  Values (*gradient)(Builder&, const Call&, const Values& output_gradients) = nullptr;

  uint32_t traits = 0;
  Role role = Role::kNone;

  bool Has(uint32_t trait) const { return (traits & trait) != 0; }
};

// Registers a table when the library loads. It does no work until an op is first looked up.
class OpFamily {
 public:
  explicit OpFamily(std::span<const Op> ops) noexcept;

 private:
  friend class OpIndex;

  std::span<const Op> ops_;
  const OpFamily* next_;
};

// An entry with its signature parsed.
struct OpType : Op {
  OpDef def;

  std::string_view name() const { return def.name; }
};

// Null if there is no such op.
const OpType* FindOp(std::string_view name);
// The same, among those that graphs may use.
inline const OpType* FindPublicOp(std::string_view name) {
  return name.starts_with('_') ? nullptr : FindOp(name);
}
// Throws NOT_FOUND, with the nearest name.
[[noreturn]] void FailUnknownOp(std::string_view name);
// The ops that graphs may use, sorted.
std::vector<std::string_view> OpNames();

}  // namespace runnel
