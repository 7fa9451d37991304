#include "compile/loops.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "compile/passes.h"
#include "compile/schedule.h"
#include "core/cancellation.h"
#include "graph/context.h"
#include "plan/workspace.h"

namespace runnel {
namespace {

// Unrolling stops at the first of these. They bound a plan's compile time to some tenths of a
// second.
constexpr int kMostUnrolledTurns = 4096;
constexpr int64_t kMostUnrolledCalls = 200'000;
constexpr int64_t kMostFoldedBytes = 64 << 20;
// By this turn it shows how a loop counts. One that would pass the limit is then left rolled.
constexpr int kTrialTurns = 8;

// The payload of "_Loop". Both blocks take the carried values and then their own captures; the
// call's inputs are the initial values, the condition's captures and the body's.
struct Loop {
  std::shared_ptr<Block> condition, body;
  std::vector<Shape> shapes;
};

Kernel PrepareLoop(const Call& c) {
  const auto& loop = c.Payload<Loop>();
  return [condition = std::make_shared<Runner>(Schedule(loop.condition, {.optional = true})),
          body = std::make_shared<Runner>(Schedule(loop.body, {.optional = true}))](Context& x) {
    const auto carried = static_cast<int>(x.call().outputs.size());
    const auto split = static_cast<int>(condition->plan().block->parameters.size());
    std::unique_ptr<Workspace> test = condition->Take();
    std::unique_ptr<Workspace> turn = body->Take();
    for (int i = 0; i < carried; ++i) x.out(i) = x.Take(i);
    while (true) {
      ThrowIfStopped();
      for (int i = 0; i < split; ++i) test->parameter(i).Borrow(i < carried ? x.out(i) : x.in(i));
      test->Run();
      if (!test->TakeResult(0).item<bool>()) break;
      for (int i = 0; i < carried; ++i) turn->parameter(i) = std::move(x.out(i));
      for (int i = split; i < x.call().arity(); ++i) turn->parameter(carried + i - split) = x.in(i);
      turn->Run();
      for (int i = 0; i < carried; ++i) x.out(i) = turn->TakeResult(i);
    }
    condition->Return(std::move(test));
    body->Return(std::move(turn));
  };
}

constexpr Op kOps[] = {
    {.signature = "_Loop(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type)}",
     .summary = "Runs the Loop in its payload.",
     .shape =
         [](Call& c) {
           for (int i = 0; const Shape& shape : c.Payload<Loop>().shapes) c.out(i++) = shape;
         },
     .prepare = PrepareLoop,
     .traits = kStateful | kAllocates | kKeepsInputs | kAnyRank | kAnyShape},
};
const OpFamily kFamily(kOps);

bool AllAlive(const Values& values) { return std::ranges::count(values, nullptr) == 0; }

// Finds what stays the same from turn to turn. At first every value is taken to be invariant; the
// body is compiled again, knowing less, until it bears out what was assumed.
class RolledLoop {
 public:
  RolledLoop(GuardedBlock& outer, const Guard* guard, Values initial)
      : outer_(outer), guard_(guard), initial_(std::move(initial)), varies_(initial_.size()) {
    for (const Value* value : initial_) shapes_.push_back(value->shape);
  }

  Values Compile(const LoopParts& parts) {
    const Node* origin = outer_.builder().origin;
    std::unique_ptr<GuardedBlock> body;
    while (!TryBody(body, parts)) {
    }
    std::unique_ptr<GuardedBlock> condition;
    const Values carried = Enter(condition);
    Value* go_on = parts.condition(*condition, carried);
    BlockBuilder& b = condition->Under(guard_);
    condition->block()->results = {go_on ? b.Import(go_on)
                                         : b.Constant(Tensor::Scalar(DType::kBool, 0))};

    Compilation& compilation = outer_.compilation();
    const int asked = compilation.device;
    const int device = compilation.homes ? compilation.homes->DeviceForLoop(*condition->block(),
                                                                            *body->block(), asked)
                                         : asked;
    Loop loop = {condition->block(), body->block()};
    Values inputs;
    std::vector<DType> dtypes;
    for (size_t i = 0; i < initial_.size(); ++i) {
      if (!varies_[i]) continue;
      inputs.push_back(initial_[i]);
      dtypes.push_back(initial_[i]->dtype);
      loop.shapes.push_back(shapes_[i]);
    }
    for (GuardedBlock* part : {&*condition, &*body}) {
      inputs.insert(inputs.end(), part->builder().captures().begin(),
                    part->builder().captures().end());
      Optimize(compilation, *part->block(), device);
    }
    outer_.builder().origin = origin;
    compilation.device = device;
    const Values outputs = outer_.Under(guard_).Emit("_Loop", inputs, {{"Tout", dtypes}}, loop);
    compilation.device = asked;
    Values after = initial_;
    for (size_t i = 0, next = 0; i < after.size(); ++i) {
      if (varies_[i]) after[i] = outputs[next++];
    }
    return after;
  }

 private:
  Values Enter(std::unique_ptr<GuardedBlock>& scope) const {
    scope = std::make_unique<GuardedBlock>(outer_.compilation(), guard_);
    scope->in_loop = true;
    Values carried = initial_;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (varies_[i]) carried[i] = scope->builder().Parameter(carried[i]->dtype, shapes_[i]);
    }
    return carried;
  }

  bool TryBody(std::unique_ptr<GuardedBlock>& scope, const LoopParts& parts) {
    const Values before = Enter(scope);
    Values after = parts.body(*scope, before);
    BlockBuilder& b = scope->builder();
    bool settled = true;
    for (size_t i = 0; i < before.size(); ++i) {
      if (after[i] == nullptr) after[i] = before[i];
      const bool same = after[i] == before[i] ||
                        (after[i]->constant && after[i]->constant == before[i]->constant);
      const Shape common = shapes_[i].CommonWith(after[i]->shape);
      settled &= varies_[i] ? common == shapes_[i] : same;
      if (varies_[i]) scope->block()->results.push_back(b.Import(after[i]));
      varies_[i] = varies_[i] || !same;
      shapes_[i] = common;
    }
    return settled;
  }

  GuardedBlock& outer_;
  const Guard* guard_;
  Values initial_;
  std::vector<bool> varies_;
  std::vector<Shape> shapes_;
};

// The condition, if it is a constant. It is tried in a scope of its own, because it may have
// effects that must happen only once.
std::optional<bool> KnownCondition(Compilation& compilation, const Guard* guard,
                                   const Values& carried, const LoopParts& parts) {
  GuardedBlock trial(compilation, guard);
  trial.in_loop = true;
  const Value* go_on = parts.condition(trial, carried);
  const auto has_effect = [](const Call* call) { return call->op->Has(kStateful); };
  if (go_on == nullptr || !go_on->constant || std::ranges::any_of(trial.block()->calls, has_effect))
    return std::nullopt;
  return go_on->constant.item<bool>();
}

// What would be carried into the first turn past the limit, if no shape changes, and the only
// constants that do are counters. `history` holds what was carried into each turn so far.
std::optional<Values> PastTheLimit(Builder& b, const std::vector<Values>& history) {
  Values far = history.back();
  for (size_t i = 0; i < far.size(); ++i) {
    const Value* before = history.end()[-2][i];
    if (far[i]->shape != before->shape) return std::nullopt;
    if (!far[i]->constant || far[i]->constant == before->constant) continue;
    if (IsFloating(far[i]->dtype) || far[i]->shape != Shape()) return std::nullopt;
    const auto at = [&](size_t turn) { return history[turn][i]->AsNumber().value_or(NAN); };
    const double step = at(1) - at(0);
    const double last = at(0) + step * kMostUnrolledTurns;
    if (at(kTrialTurns) != at(0) + step * kTrialTurns || std::abs(last) > INT32_MAX)
      return std::nullopt;
    far[i] = b.Scalar(far[i], last);
  }
  return far;
}

bool OutlastsTheLimit(GuardedBlock& scope, const Guard* guard, const std::vector<Values>& history,
                      const LoopParts& parts) {
  const std::optional<Values> far = PastTheLimit(scope.builder(), history);
  bool goes_on = false;
  // The loop may end long before such values, which its condition need not accept.
  Catching([&] {
    goes_on = far && KnownCondition(scope.compilation(), guard, *far, parts) == true;
  }).IgnoreError();
  return goes_on;
}

}  // namespace

Values CompileLoop(GuardedBlock& scope, const Guard* guard, Values carried,
                   const LoopParts& parts) {
  Compilation& compilation = scope.compilation();
  const int64_t most_bytes = compilation.folded_bytes + kMostFoldedBytes;
  const Node* origin = scope.builder().origin;
  std::vector<Values> history;
  for (int turn = 0; true; ++turn) {
    const std::optional<bool> go_on = KnownCondition(compilation, guard, carried, parts);
    if (go_on == false) return carried;
    if (!go_on || turn == kMostUnrolledTurns || compilation.calls >= kMostUnrolledCalls ||
        compilation.folded_bytes >= most_bytes)
      break;
    if (turn <= kTrialTurns) history.push_back(carried);
    if (turn == kTrialTurns && OutlastsTheLimit(scope, guard, history, parts)) break;
    carried = parts.body(scope, carried);
    if (!AllAlive(carried)) return Values(carried.size());
  }
  scope.builder().origin = origin;
  return RolledLoop(scope, guard, std::move(carried)).Compile(parts);
}

}  // namespace runnel
