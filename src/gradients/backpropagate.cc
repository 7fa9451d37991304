#include "gradients/backpropagate.h"

#include <algorithm>

#include "gradients/custom.h"
#include "ops/gradient.h"

namespace runnel {
namespace {

bool AnyIn(const Values& values, const ValueSet& set) {
  return std::ranges::any_of(values, [&](const Value* value) { return set.contains(value); });
}

void Spread(const Call& call, const Values& from, const Values& to, ValueSet& set,
            DType also = DType::kInvalid) {
  if (call.op->gradient == NoGradient || !AnyIn(from, set)) return;
  for (const Value* value : to) {
    if (IsDifferentiable(value->dtype) || value->dtype == also) set.insert(value);
  }
}

// Only the input that was alive gets the gradient. The others' are dead, as they were.
Values MergeGradients(Builder& b, const Call& c, Value* gradient) {
  Values gradients;
  for (int i = 0; i < c.arity(); ++i)
    gradients.push_back(b.Emit("Switch", {gradient, b("Equal", {c.outputs[1], b.Int32(i)})})[1]);
  return gradients;
}

class Backpropagation {
 public:
  Backpropagation(Draft& draft, const Values& xs) : draft_(draft) {
    for (const Value* x : xs) {
      if (x == nullptr) continue;
      active_.insert(x);
      if (!IsDifferentiable(x->dtype)) integer_ = x->dtype;
    }
  }

  // Hands the gradients of `values` back through the calls from `first` on.
  void Sweep(size_t first, const Values& values, const Values& gradients) {
    const size_t last = draft_.calls().size();
    for (size_t i = first; i < last; ++i) {
      const DraftCall& call = draft_.calls()[i];
      Spread(call, call.inputs, call.outputs, active_, integer_);
    }
    Add(values, gradients);
    for (size_t i = last; i-- > first;) {
      DraftCall& call = draft_.calls()[i];
      try {
        Visit(call);
      } catch (Error& error) {
        if (call.origin) error.AtNode(call.origin->name(), call.origin->def.op);
        throw;
      }
    }
  }

  Value* Total(const Value* value) {
    const auto found = terms_.find(value);
    if (found == terms_.end()) return nullptr;
    Values& terms = found->second;
    if (terms.size() > 1) terms = {draft_("AddN", terms)};
    return terms[0];
  }

 private:
  void Add(const Values& values, const Values& gradients) {
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i] == nullptr || !active_.contains(values[i])) continue;
      const DType dtype = values[i]->dtype;
      Require(gradients[i]->dtype == dtype || dtype == DType::kResource || dtype == DType::kInvalid,
              "expected gradient {} to be {}, got {}", i, dtype, gradients[i]->dtype);
      terms_[values[i]].push_back(gradients[i]);
    }
  }

  void Visit(DraftCall& call) {
    if (!AnyIn(call.inputs, active_)) return;
    Values gradients;
    for (const Value* output : call.outputs) gradients.push_back(Total(output));
    if (std::ranges::count(gradients, nullptr) == std::ssize(gradients)) return;
    const Values inputs = call.inputs;
    if (const std::optional<Values> custom = CustomGradients(draft_, call, gradients))
      return Add(inputs, *custom);
    std::vector<bool> wanted;
    for (const Value* input : inputs) wanted.push_back(active_.contains(input));
    switch (call.op->role) {
      case Role::kCall:
      case Role::kIf:
      case Role::kCase:
        return Add(inputs, BranchGradients(draft_, call, gradients, wanted));
      case Role::kWhile:
        return Add(inputs, LoopGradients(draft_, call, gradients, std::move(wanted)));
      case Role::kIdentity:
        return Add(inputs, gradients);
      case Role::kMerge:
        return Add(inputs, gradients[0] ? MergeGradients(draft_, call, gradients[0]) : Values());
      case Role::kSwitch: {
        const DType dtype = gradients[gradients[0] == nullptr]->dtype;
        for (int side = 0; side < 2; ++side) {
          if (!gradients[side]) gradients[side] = draft_.Zeros(call.outputs[side], dtype);
        }
        return Add(inputs, {draft_("Merge", gradients)});
      }
      default:
        return call.op->gradient ? ApplyRule(call, std::move(gradients))
                                 : ApplyLowering(call, gradients);
    }
  }

  void ApplyRule(const Call& call, Values gradients) {
    for (size_t i = 0; i < gradients.size(); ++i) {
      Value* output = call.outputs[i];
      if (!gradients[i] && IsDifferentiable(output->dtype) && output->dtype != DType::kResource)
        gradients[i] = draft_.Zeros(output, output->dtype);
    }
    const Values result = call.op->gradient(draft_, call, gradients);
    if (result.size() != call.inputs.size())
      Fail(Code::kInternal, "there are {} gradients for {} inputs", result.size(), call.arity());
    Add(call.inputs, result);
  }

  void ApplyLowering(const Call& call, const Values& gradients) {
    const size_t first = draft_.calls().size();
    // A draft has a reference's value, where the lowering would need its variable.
    const bool can_lower =
        call.op->lower && std::ranges::none_of(call.op->def.input_arg, &OpDef::Arg::is_ref);
    const Lowered lowered = can_lower ? call.op->lower(draft_, call) : Lowered();
    if (!lowered.applies) {
      Fail(Code::kNotFound, "no gradient is defined for the op '{}'",
           call.origin ? call.origin->def.op : call.op->def.name);
    }
    Sweep(first, lowered.values, gradients);
  }

  Draft& draft_;
  ValueSet active_;
  // libtensorflow differentiates by integers too, if it is asked to.
  DType integer_ = DType::kInvalid;
  std::unordered_map<const Value*, Values> terms_;
};

}  // namespace

bool IsDifferentiable(DType dtype) {
  // An op that Runnel lacks has outputs of no known type.
  return IsFloating(dtype) || IsHalf(dtype) || IsComplex(dtype) || IsHandle(dtype) ||
         dtype == DType::kInvalid;
}

ValueSet Dependents(Draft& draft, const Values& sources) {
  ValueSet set(sources.begin(), sources.end());
  for (const Call& call : draft.calls()) Spread(call, call.inputs, call.outputs, set);
  return set;
}

ValueSet Dependencies(Draft& draft, const Values& results) {
  ValueSet set(results.begin(), results.end());
  for (auto call = draft.calls().rbegin(); call != draft.calls().rend(); ++call)
    Spread(*call, call->outputs, call->inputs, set);
  return set;
}

Values Backpropagate(Draft& draft, const Values& ys, const Values& y_gradients, const Values& xs) {
  Backpropagation backpropagation(draft, xs);
  backpropagation.Sweep(0, ys, y_gradients);
  Values gradients;
  for (const Value* x : xs) gradients.push_back(backpropagation.Total(x));
  return gradients;
}

}  // namespace runnel
