#include "compile/strips.h"

#include <algorithm>
#include <numeric>

#include "compile/rewriter.h"
#include "compile/schedule.h"
#include "core/thread_pool.h"
#include "graph/context.h"
#include "ops/view.h"
#include "plan/workspace.h"

namespace runnel {
namespace {

// One thread's strips. Its block's parameters are these operands of the call, inputs or outputs.
struct Part {
  std::shared_ptr<Block> block;
  std::vector<int> operands;
};

void RunPart(const Context& x, const Part& part, Runner& runner) {
  // All strips on a thread share these, so they are always in its cache.
  thread_local Scratch arena;
  thread_local Scratch scratch;
  std::unique_ptr<Workspace> workspace = runner.Take();
  for (size_t i = 0; const int operand : part.operands)
    workspace->parameter(i++).Borrow(x.operand(operand));
  workspace->RunIn(arena, scratch);
  runner.Return(std::move(workspace));
}

Kernel PrepareStrips(const Call& c) {
  std::vector<std::shared_ptr<Runner>> runners;
  for (const Part& part : c.Payload<std::vector<Part>>())
    runners.push_back(std::make_shared<Runner>(Schedule(part.block, {.serial = true})));
  return [runners, &parts = c.Payload<std::vector<Part>>()](Context& x) {
    ParallelFor(std::ssize(parts), kLeastParallelNanoseconds * static_cast<double>(parts.size()),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i) RunPart(x, parts[i], *runners[i]);
                });
  };
}

constexpr Op kOps[] = {
    {.signature = "_Strips(inputs: Tin) -> (outputs: Tout) {Tin: list(type), Tout: list(type)}",
     .summary = "Runs the Parts in its payload side by side. The compiler sets its shapes.",
     .prepare = PrepareStrips},
    {.signature = "_Store(value: T, destination: T)",
     .summary = "Copies a value into memory that the block was given; or has it computed there.",
     .run = [](Context& x) { CopyElements(x.in(0), 0, x.in(1), 0, x.in(0).count()); },
     .traits = kStateful},
};
const OpFamily kFamily(kOps);

// `part` holds the rows from `held` on of a value shaped like `whole`.
Value* NarrowRows(Builder& b, Value* part, const Value* whole, int64_t held, RowRange rows) {
  return b.Narrow(part, RowAxis(whole->shape), rows.first - held, rows.size());
}

}  // namespace

int Strips::IndexOf(const Value* value) const {
  const auto found = std::ranges::find(calls_, value->producer);
  return found == calls_.end() ? -1 : static_cast<int>(found - calls_.begin());
}

bool Strips::Append(const Call& call, const RowRule& rule) {
  const bool slides = slides_ || rule.slides();
  const bool regroups = regroups_ || rule.regroups();
  if ((slides && regroups) || (!calls_.empty() && call.guard != calls_[0]->guard)) return false;
  for (int i = 0; i < call.arity(); ++i) {
    if (rule.IsShared(i) && IndexOf(call.inputs[i]) >= 0) return false;
  }
  const int64_t rows = Rows(call.outputs[0]);
  common_divisor_ =
      std::gcd(std::gcd(common_divisor_, rows), rule.regroups() ? Rows(call.inputs[0]) : 0);
  units_ = regroups ? common_divisor_ : std::min(calls_.empty() ? rows : units_, rows);
  slides_ = slides;
  regroups_ = regroups;
  calls_.push_back(&call);
  rules_.push_back(&rule);
  return true;
}

// A reshape that is needed elsewhere stays where it is, and its source is delivered.
Values Strips::Outputs() const {
  Values outputs;
  for (const Call* call : calls_) {
    for (Value* value : call->outputs) {
      int64_t inside = 0;
      for (const Call* user : calls_) inside += std::ranges::count(user->inputs, value);
      Value* source = SkipReshape(value);
      if (inside < value->uses && IndexOf(source) >= 0 && std::ranges::count(outputs, source) == 0)
        outputs.push_back(source);
    }
  }
  return outputs;
}

RowRange Strips::Share(const Value* value, int64_t index, int64_t count) const {
  const int64_t units = regroups_ ? units_ : Rows(value);
  const int64_t unit = Rows(value) / units;
  return {units * index / count * unit, units * (index + 1) / count * unit};
}

std::vector<RowRange> Strips::Ranges(const Values& outputs, int64_t index, int64_t count) const {
  std::vector<RowRange> ranges(calls_.size());
  const auto need = [&](const Value* value, RowRange rows) {
    const int producer = IndexOf(value);
    if (producer < 0) return;
    RowRange& range = ranges[producer];
    range = range.size() == 0
                ? rows
                : RowRange{std::min(range.first, rows.first), std::max(range.last, rows.last)};
  };
  for (const Value* output : outputs) need(output, Share(output, index, count));
  for (size_t k = calls_.size(); k-- > 0;) {
    for (int i = 0; i < calls_[k]->arity() && ranges[k].size() > 0; ++i) {
      if (!rules_[k]->IsShared(i)) need(calls_[k]->inputs[i], rules_[k]->Needs(i, ranges[k]));
    }
  }
  return ranges;
}

// The block's first parameters are the outputs.
void Strips::EmitStrip(BlockBuilder& b, const Values& outputs, int64_t index, int64_t count) const {
  const std::vector<RowRange> ranges = Ranges(outputs, index, count);
  std::unordered_map<const Value*, Value*> parts;
  const auto rows_of = [&](Value* value, RowRange rows) {
    const int producer = IndexOf(value);
    if (producer < 0) return NarrowRows(b, Rewriter::Current(value), value, 0, rows);
    return NarrowRows(b, parts[value], value, ranges[producer].first, rows);
  };
  Values destinations;
  for (size_t i = 0; i < outputs.size(); ++i) {
    destinations.push_back(
        NarrowRows(b, b.block().parameters[i], outputs[i], 0, Share(outputs[i], index, count)));
  }
  for (size_t k = 0; k < calls_.size(); ++k) {
    const Call& call = *calls_[k];
    if (ranges[k].size() == 0) continue;
    b.origin = call.origin;
    Values inputs;
    for (int i = 0; Value * input : call.inputs) {
      inputs.push_back(rules_[k]->IsShared(i) ? Rewriter::Current(input)
                                              : rows_of(input, rules_[k]->Needs(i, ranges[k])));
      ++i;
    }
    for (size_t i = 0; Value * part : rules_[k]->Emit(b, ranges[k], std::move(inputs)))
      parts[call.outputs[i++]] = part;
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    b.Emit("_Store", {rows_of(outputs[i], Share(outputs[i], index, count)), destinations[i]});
}

Values Strips::Emit(Compilation& compilation, Builder& b, int64_t threads,
                    int64_t per_thread) const {
  const Values outputs = Outputs();
  Values inputs;
  std::vector<Part> parts(threads);
  for (int64_t thread = 0; thread < threads; ++thread) {
    Part& part = parts[thread] = {std::make_shared<Block>()};
    BlockBuilder inner(compilation, *part.block);
    for (const Value* output : outputs) inner.Parameter(output->dtype, output->shape);
    for (int64_t k = 0; k < per_thread; ++k)
      EmitStrip(inner, outputs, thread * per_thread + k, threads * per_thread);
    RemoveDeadCode(*part.block);
    for (Value* capture : inner.captures()) {
      const auto position = std::ranges::find(inputs, capture) - inputs.begin();
      if (position == std::ssize(inputs)) inputs.push_back(capture);
      part.operands.push_back(static_cast<int>(position));
    }
  }
  std::vector<DType> dtypes;
  for (const Value* output : outputs) {
    for (Part& part : parts)
      part.operands.insert(part.operands.begin() + std::ssize(dtypes),
                           static_cast<int>(inputs.size() + dtypes.size()));
    dtypes.push_back(output->dtype);
  }
  std::string fused = fmt::format("{} x {}:", threads, per_thread);
  for (const Call* call : calls_)
    fused += ReshapeSource(call->outputs[0]) ? "" : fmt::format(" {}", call->op->name());
  Values results =
      b.Emit("_Strips", inputs, {{"Tout", dtypes}, {"fused", fused}}, std::move(parts));
  for (size_t i = 0; i < results.size(); ++i) results[i]->shape = outputs[i]->shape;
  return results;
}

}  // namespace runnel
