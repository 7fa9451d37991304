// Operations that repeat with the same weights, on a few rows, become one kernel:
// kernels/turns.cuh.
#include <algorithm>
#include <bit>

#include "cuda/source.h"

namespace runnel::cuda {
namespace {

constexpr size_t kLongestTurn = 6, kLeastTurns = 4;
// A cluster's blocks, and their threads.
constexpr int kBlocks = 8, kThreads = 512;
// The registers that a thread can spare for weights.
constexpr int64_t kMostWeightBytes = 80L * 4;
// A kernel's arguments can have 32 KB.
constexpr size_t kMostAddresses = 4000;

using Operations = std::span<const Operation>;

int64_t Columns(const Operation& operation) { return operation.outputs[0].view.dims.back(); }

// Whether one kernel serves both, given their addresses.
bool AreAlike(const Operation& a, const Operation& b) {
  const auto same_layout = [](const Operand& x, const Operand& y) {
    return x.dtype == y.dtype && x.view.dims == y.view.dims && x.view.strides == y.view.strides;
  };
  return a.kind == b.kind && a.formula == b.formula &&
         std::ranges::equal(a.inputs, b.inputs, same_layout) &&
         std::ranges::equal(a.outputs, b.outputs, same_layout) &&
         (a.kind == Kind::kMap || a.inputs[1] == b.inputs[1]);
}

class Recurrence {
 public:
  Recurrence(Lowering& lowering, Operations turn) : lowering_(lowering), turn_(turn) {
    for (const Operation& stage : turn) {
      const StridedView& out = stage.outputs[0].view;
      if (out.rank() != 2 || (stage.kind != Kind::kMap && stage.kind != Kind::kMatMul)) return;
      units_ = std::min(units_, Columns(stage));
      addresses_ += stage.inputs.size() + stage.outputs.size();
    }
    rows_ = turn[0].outputs[0].view.dims[0];
    // Not every processor is in reach of a cluster, so half of them are counted on.
    rows_each_ = CeilDiv(rows_, std::max(1, lowering.context.card.processors / kBlocks / 2));
    int64_t weight_bytes = 0;
    for (const Operation& stage : turn) {
      if (stage.outputs[0].view.dims[0] != rows_ || Columns(stage) % units_ != 0 || MayFault(stage))
        return;
      if (stage.kind == Kind::kMap) continue;
      const Operand& left = stage.inputs[0];
      if (Slices(stage) < rows_each_ || left.view.strides[1] != 1 ||
          (weight_bytes > 0 && left.dtype != dtype_))
        return;
      weight_bytes +=
          RoundUp(CeilDiv(left.view.dims[1], Slices(stage)), 4) * ElementSize(dtype_ = left.dtype);
    }
    fits_ = weight_bytes > 0 && weight_bytes <= kMostWeightBytes;
  }

  // How many whole turns at the start of `operations` can be one kernel.
  size_t CountTurns(Operations operations) const {
    std::map<int, int64_t> widths;  // Of the arrays that the turns write.
    size_t i = 0;
    for (; fits_ && i < operations.size() && (i / turn_.size() + 1) * addresses_ <= kMostAddresses;
         ++i) {
      const Operation& stage = operations[i];
      if (!AreAlike(stage, turn_[i % turn_.size()])) break;
      bool local = true;
      for (size_t k = 0; k < stage.inputs.size(); ++k) {
        const bool is_factor = stage.kind == Kind::kMatMul && k < 2;
        if (const auto found = widths.find(stage.inputs[k].array); found != widths.end())
          local &=
              !(is_factor && k == 1) && IsLocal(stage.inputs[k].view, found->second, !is_factor);
      }
      for (const Operand& output : stage.outputs) {
        const Array& array = lowering_.program.arrays[output.array];
        local &= array.place != Array::Place::kVariable && output.view.contiguous() &&
                 array.bytes == output.view.count() * ElementSize(output.dtype);
        widths[output.array] = Columns(stage);
      }
      if (!local) break;
    }
    return i / turn_.size();
  }

  void Lower(Operations all) const {
    Source source(lowering_, "turns");
    std::string members, prepare, run;
    bool constant = true;
    for (size_t i = 0; const Operation& stage : turn_) {
      const auto first = static_cast<int>(source.step().uses.size());
      const bool multiplies = stage.kind == Kind::kMatMul;
      if (multiplies) {
        const Operand &left = stage.inputs[0], &weights = stage.inputs[1];
        source.Read(left);
        source.Read(weights, true);
        constant &= lowering_.IsConstant(weights);
        int width = WidthDividing(left.view.dims[1], 16 / ElementSize(dtype_));
        for (size_t k = i; k < all.size(); k += turn_.size())
          width = PackWidth(all[k].inputs[0].view, width);
        source.Write(
            "struct Layout{} {{ static constexpr Index kSlices = {}, kWidth = {}, kDepth = {}, "
            "kRowStride = {}, kDepthStride = {}, kColumnStride = {}; }};",
            i, Slices(stage), width, left.view.dims[1], left.view.strides[0],
            weights.view.strides[0], weights.view.strides[1]);
      }
      source.DefineChain(fmt::format("Chain{}", i), stage, multiplies ? 2 : 0, 1, first);
      members += fmt::format(
          multiplies ? fmt::runtime("ProductStage<{1}, Chain{0}, Layout{0}> stage{0};\n")
                     : fmt::runtime("MapStage<{1}, Chain{0}> stage{0};\n"),
          i, Columns(stage));
      prepare += fmt::format("stage{}.Prepare(at + {}); ", i, first);
      run += fmt::format("stage{}.Run(a, at + {}); ", i++, first);
    }
    source.DefineType("T", dtype_);
    source.Define({{"kRows", rows_},
                   {"kRowsEach", rows_each_},
                   {"kUnits", units_},
                   {"kShare", share()},
                   {"kBlocks", kBlocks},
                   {"kWeightsAreConstant", constant}});
    source.Include("turns");
    source.Write(
        "struct Turn {{\n{}void Prepare(void* const* at) {{ {}}}\nvoid Run(const Arguments& a, "
        "void* const* at) {{ {}}}\n}};",
        members, prepare, run);
    source.step().cluster = kBlocks;
    const auto table_bytes =
        static_cast<int64_t>(all.size() / turn_.size() * addresses_ * sizeof(void*));
    source.Finish(CeilDiv(rows_, rows_each_) * kBlocks, kThreads, table_bytes, "RunTurns<Turn>(a)");
    std::vector<Use>& uses = lowering_.steps.back().uses;
    for (const Operation& stage : all.subspan(turn_.size())) {
      for (const Operand& input : stage.inputs) uses.push_back(Use::Of(input, Use::Mode::kRead));
      for (const Operand& output : stage.outputs) uses.push_back(Use::Of(output, Use::Mode::kFill));
    }
  }

 private:
  int64_t share() const { return CeilDiv(units_, kBlocks); }

  // The threads for each column that a block owns; 0 if they are too few.
  int64_t Slices(const Operation& product) const {
    const int64_t threads = kThreads / (Columns(product) / units_ * share());
    return static_cast<int64_t>(
        std::bit_floor(static_cast<uint64_t>(std::min<int64_t>(threads, 32))));
  }

  // Whether each row reads only its own row of an array so wide; and, with `by_unit`, each column
  // only its own unit.
  bool IsLocal(const StridedView& view, int64_t width, bool by_unit) const {
    return view.strides[1] == 1 && (rows_ == 1 || view.strides[0] == width) &&
           view.offset + view.dims[1] <= width && (!by_unit || view.offset % units_ == 0);
  }

  Lowering& lowering_;
  Operations turn_;
  DType dtype_ = DType::kInvalid;
  int64_t units_ = INT64_MAX, rows_ = 0, rows_each_ = 0;
  size_t addresses_ = 0;  // Of one turn.
  bool fits_ = false;
};

}  // namespace

size_t LowerTurns(Lowering& lowering, Operations operations) {
  if (!lowering.context.card.has_clusters()) return 0;
  for (size_t length = 1; length <= kLongestTurn && length * kLeastTurns <= operations.size();
       ++length) {
    const Recurrence recurrence(lowering, operations.first(length));
    if (const size_t turns = recurrence.CountTurns(operations); turns >= kLeastTurns) {
      recurrence.Lower(operations.first(turns * length));
      return turns * length;
    }
  }
  return 0;
}

}  // namespace runnel::cuda
