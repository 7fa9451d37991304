#include "compile/strips.h"

#include <algorithm>
#include <numeric>

#include "compile/rewriter.h"
#include "compile/schedule.h"
#include "core/thread_pool.h"
#include "graph/context.h"
#include "ops/view.h"
#include "plan/operations.h"
#include "plan/workspace.h"
#include "runnel/node.h"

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
    {.signature = "_Room() -> (room: T) {T: type}",
     .summary = "Memory for _Store to fill. The compiler sets its shape.",
     .run = [](Context&) {},
     .traits = kStateful},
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
  for (auto k = static_cast<int>(size()) - 1; k >= 0 && value->producer; --k) {
    if (&members_[k].rule->call() == value->producer) return k;
  }
  return -1;
}

bool Strips::Append(const RowRule& rule) {
  const Call& call = rule.call();
  const bool slides = slides_ || rule.slides();
  const bool regroups = regroups_ || rule.regroups();
  if ((slides && regroups) || (size() > 0 && call.guard != members_[0].rule->call().guard))
    return false;
  for (int i = 0; i < call.arity(); ++i) {
    if (rule.IsShared(i) && IndexOf(call.inputs[i]) >= 0) return false;
  }
  Member member = {&rule, 0, size()};
  for (int i = 0; i < call.arity(); ++i) {
    const int producer = rule.IsShared(i) ? -1 : IndexOf(call.inputs[i]);
    if (producer < 0) continue;
    edges_.emplace_back(size(), i);
    if (i == 0) carried_bytes_ += rule.overlap() * (call.inputs[0]->bytes() / Rows(call.inputs[0]));
    --members_[members_[producer].source].uses_outside;
    if (rule.reshapes()) member.source = members_[producer].source;
  }
  members_.push_back(member);
  for (const Value* output : call.outputs) members_[member.source].uses_outside += output->uses;
  common_divisor_ =
      std::gcd(std::gcd(common_divisor_, rule.rows()), rule.regroups() ? Rows(call.inputs[0]) : 0);
  units_ = regroups ? common_divisor_ : std::min(size() == 1 ? rule.rows() : units_, rule.rows());
  slides_ = slides;
  regroups_ = regroups;
  return true;
}

Values Strips::Outputs() const {
  std::unordered_map<const Value*, int> inside;
  for (const auto& [user, input] : edges_) ++inside[members_[user].rule->call().inputs[input]];
  Values outputs;
  for (const Member& member : members_) {
    for (Value* value : member.rule->call().outputs) {
      Value* source = value;
      while (ReshapeSource(source) && IndexOf(source) >= 0) source = ReshapeSource(source);
      if (inside[value] < value->uses && IndexOf(source) >= 0 &&
          std::ranges::count(outputs, source) == 0)
        outputs.push_back(source);
    }
  }
  return outputs;
}

RowRange Strips::Share(int64_t rows, int64_t index, int64_t count) const {
  const int64_t units = regroups_ ? units_ : rows;
  return {units * index / count * (rows / units), units * (index + 1) / count * (rows / units)};
}

std::vector<Strips::Held> Strips::Ranges(int64_t index, int64_t count,
                                         const std::vector<Held>& before) const {
  std::vector<Held> held(size());
  for (size_t k = 0; k < size(); ++k) {
    if (Delivers(k)) held[k].rows = Share(members_[k].rule->rows(), index, count);
  }
  auto edge = edges_.rbegin();
  for (size_t k = size(); k-- > 0;) {
    const RowRule& rule = *members_[k].rule;
    const RowRange rows = held[k].rows;
    const bool carries = !before.empty() && !rule.reshapes() && before[k].rows.first <= rows.first;
    held[k].fresh = carries ? std::clamp(before[k].rows.last, rows.first, rows.last) : rows.first;
    for (; edge != edges_.rend() && std::cmp_equal(edge->first, k); ++edge) {
      if (held[k].computed().size() == 0) continue;
      const RowRange needed = rule.Needs(edge->second, held[k].computed());
      RowRange& range = held[IndexOf(rule.call().inputs[edge->second])].rows;
      range = range.size() == 0 ? needed
                                : RowRange{std::min(range.first, needed.first),
                                           std::max(range.last, needed.last)};
    }
  }
  return held;
}

std::vector<double> Strips::Shares(int64_t threads) const {
  const int64_t units = units_ - units_ * (threads - 1) / threads;
  std::vector<double> shares(size(), static_cast<double>(units) / static_cast<double>(units_));
  if (!slides_) return shares;
  // Threads in the middle overlap on both sides.
  for (size_t k = 0; const Held& held : Ranges(threads / 2, threads, {})) {
    shares[k] =
        static_cast<double>(held.rows.size()) / static_cast<double>(members_[k].rule->rows());
    ++k;
  }
  return shares;
}

// The block's first parameters are the outputs.
std::vector<Strips::Held> Strips::EmitStrip(BlockBuilder& b, const Values& outputs, int64_t index,
                                            int64_t count, const std::vector<Held>& before) const {
  std::vector<Held> held = Ranges(index, count, before);
  const auto rows_in = [&](const std::vector<Held>& strip, Value* value, RowRange rows) {
    const int producer = IndexOf(value);
    if (producer < 0) return NarrowRows(b, Rewriter::Current(value), value, 0, rows);
    return NarrowRows(b, strip[producer].parts.at(value), value, strip[producer].rows.first, rows);
  };
  Values destinations;
  for (size_t i = 0; i < outputs.size(); ++i) {
    destinations.push_back(NarrowRows(b, b.block().parameters[i], outputs[i], 0,
                                      Share(Rows(outputs[i]), index, count)));
  }
  for (size_t k = 0; k < size(); ++k) {
    const RowRule& rule = *members_[k].rule;
    const Call& call = rule.call();
    const RowRange computed = held[k].computed();
    const RowRange carried = {held[k].rows.first, computed.first};
    b.origin = call.origin;
    Values homes;
    for (Value* output : carried.size() > 0 ? call.outputs : Values()) {
      Value* part = rows_in(before, output, carried);
      if (computed.size() > 0) {
        Value* room = b("_Room", {}, {{"T", output->dtype}});
        room->shape = output->shape;
        room->shape[RowAxis(output->shape)] = held[k].rows.size();
        b.Emit("_Store",
               {std::exchange(part, room), NarrowRows(b, room, output, carried.first, carried)});
        homes.push_back(NarrowRows(b, room, output, carried.first, computed));
      }
      held[k].parts[output] = part;
    }
    if (computed.size() == 0) continue;
    Values inputs;
    for (int i = 0; Value * input : call.inputs) {
      inputs.push_back(rule.IsShared(i) ? Rewriter::Current(input)
                                        : rows_in(held, input, rule.Needs(i, computed)));
      ++i;
    }
    const Values parts = rule.Emit(b, computed, std::move(inputs));
    for (size_t i = 0; i < parts.size(); ++i) {
      if (homes.empty()) {
        held[k].parts[call.outputs[i]] = parts[i];
      } else {
        b.Emit("_Store", {parts[i], homes[i]});
      }
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    b.Emit("_Store",
           {rows_in(held, outputs[i], Share(Rows(outputs[i]), index, count)), destinations[i]});
  return held;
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
    std::vector<Held> held;
    for (int64_t k = 0; k < per_thread; ++k)
      held = EmitStrip(inner, outputs, thread * per_thread + k, threads * per_thread, held);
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
  std::string nodes;
  int64_t operations = 0;
  for (const Member& member : members_) {
    const Call& call = member.rule->call();
    if (member.rule->reshapes()) continue;
    fused += fmt::format(" {}", call.op->name());
    if (call.origin) nodes += call.origin->name() + '\n';
    operations += CountOperations(call);
  }
  Values results =
      b.Emit("_Strips", inputs,
             {{"Tout", dtypes}, {"fused", fused}, {"nodes", nodes}, {"operations", operations}},
             std::move(parts));
  for (size_t i = 0; i < results.size(); ++i) results[i]->shape = outputs[i]->shape;
  return results;
}

}  // namespace runnel
