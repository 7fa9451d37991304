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
// They are a kernel's arguments, and twice in its shared memory.
constexpr int64_t kMostAddresses = 3000;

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

// As in the kernel.
struct Place {
  bool operator==(const Place&) const = default;

  int64_t age = -1, offset = 0, row_bytes = 0;
};

class Recurrence {
 public:
  // The first `length` operations are taken for a turn.
  Recurrence(Lowering& lowering, Operations operations, size_t length)
      : lowering_(lowering), operations_(operations), turn_(operations.first(length)) {
    if (!Divide()) return;
    for (; (turns_ + 1) * length <= operations.size() &&
           static_cast<int64_t>(turns_ + 1) * addresses_ <= kMostAddresses;
         ++turns_) {
      const std::optional<std::vector<Place>> places =
          PlacesOf(operations.subspan(turns_ * length, length));
      if (!places || (turns_ > 0 && !Continues(*places))) break;
      places_ = *places;
    }
    if (SharedBytes() > lowering.context.card.shared_bytes) turns_ = 0;
  }

  size_t turns() const { return turns_; }

  void Lower() const {
    Source source(lowering_, "turns");
    std::string members, prepare, run, places;
    bool constant = true;
    for (size_t i = 0; const Operation& stage : turn_) {
      const auto first = static_cast<int>(source.step().uses.size());
      const bool multiplies = stage.kind == Kind::kMatMul;
      if (multiplies) {
        const Operand &left = stage.inputs[0], &weights = stage.inputs[1];
        source.Read(left, true);
        source.Read(weights, true);
        constant &= lowering_.IsConstant(weights);
        source.Write(
            "struct Layout{} {{ static constexpr Index kSlices = {}, kDepth = {}, kFirstColumn = "
            "{}, kRowStride = {}, kDepthStride = {}, kColumnStride = {}; }};",
            i, Slices(stage), left.view.dims[1],
            operations_[turn_.size() + i].inputs[0].view.offset % units_, left.view.strides[0],
            weights.view.strides[0], weights.view.strides[1]);
      }
      source.DefineChain(fmt::format("Chain{}", i), stage, multiplies ? 2 : 0, 1, first);
      members += multiplies ? fmt::format("ProductStage<{1}, Chain{0}, Layout{0}> stage{0};\n", i,
                                          Columns(stage))
                            : fmt::format("MapStage<{1}, Chain{0}> stage{0};\n", i, Columns(stage));
      prepare += fmt::format("stage{}.Prepare(at + {}); ", i, first);
      run += fmt::format("stage{}.Run(a, first + {}); ", i++, first);
    }
    for (size_t i = 0; const auto& [age, offset, row_bytes] : places_)
      places += fmt::format("if (i == {}) return {{{}, {}, {}}}; ", i++, age, offset, row_bytes);
    source.DefineType("T", dtype_);
    source.Define({{"kRows", rows_},
                   {"kRowsEach", rows_each_},
                   {"kUnits", units_},
                   {"kShare", share()},
                   {"kBlocks", kBlocks},
                   {"kFrameBytes", frame_bytes_},
                   {"kDeepest", deepest_},
                   {"kWeightsAreConstant", constant}});
    source.Include("turns");
    source.Write(
        "struct Turn {{\n{}static Place PlaceOf(int i) {{ {}return {{}}; }}\nvoid Prepare(void* "
        "const* at) {{ {}}}\n"
        "void Run(const Arguments& a, int first) {{ {}}}\n}};",
        members, places, prepare, run);
    source.step().cluster = kBlocks;
    source.Finish(CeilDiv(rows_, rows_each_) * kBlocks, kThreads, SharedBytes(),
                  "RunTurns<Turn>(a)");
    std::vector<Use>& uses = lowering_.steps.back().uses;
    for (const Operation& stage : operations_.subspan(turn_.size(), (turns_ - 1) * turn_.size())) {
      for (const Operand& input : stage.inputs) uses.push_back(Use::Of(input, Use::Mode::kRead));
      for (const Operand& output : stage.outputs) uses.push_back(Use::Of(output, Use::Mode::kFill));
    }
  }

 private:
  struct Made {
    size_t turn;
    int64_t offset, width;  // In its frame, in bytes; and of its rows, in elements.
  };

  // Finds how the clusters, blocks and threads divide a turn. False if they cannot.
  bool Divide() {
    for (const Operation& stage : turn_) {
      if (stage.outputs[0].view.rank() != 2 ||
          (stage.kind != Kind::kMap && stage.kind != Kind::kMatMul))
        return false;
      units_ = std::min(units_, Columns(stage));
      addresses_ += std::ssize(stage.inputs) + std::ssize(stage.outputs);
    }
    rows_ = turn_[0].outputs[0].view.dims[0];
    // Not every processor is in reach of a cluster, so half of them are counted on.
    rows_each_ = CeilDiv(rows_, std::max(1, lowering_.context.card.processors / kBlocks / 2));
    int64_t weight_bytes = 0;
    for (const Operation& stage : turn_) {
      if (stage.outputs[0].view.dims[0] != rows_ || Columns(stage) % units_ != 0 || MayFault(stage))
        return false;
      if (stage.kind == Kind::kMap) continue;
      const Operand& left = stage.inputs[0];
      if (Slices(stage) < rows_each_ || left.view.strides[1] != 1 ||
          (weight_bytes > 0 && left.dtype != dtype_))
        return false;
      const int64_t size = ElementSize(dtype_ = left.dtype),
                    padded = RoundUp(left.view.dims[1], Slices(stage) * 16 / size);
      deepest_ = std::max(deepest_, padded);
      weight_bytes += padded / Slices(stage) * size;
    }
    return weight_bytes > 0 && weight_bytes <= kMostWeightBytes;
  }

  // Those of the next turn's operands; nothing if the kernel cannot take it.
  std::optional<std::vector<Place>> PlacesOf(Operations turn) {
    std::vector<Place> places;
    int64_t bytes = 0;
    for (size_t i = 0; const Operation& stage : turn) {
      if (!AreAlike(stage, turn_[i++])) return {};
      for (size_t k = 0; k < stage.inputs.size(); ++k) {
        const auto& [array, dtype, view] = stage.inputs[k];
        Place& place = places.emplace_back();
        if (!made_.contains(array)) continue;
        const auto [made_in, offset, width] = made_[array];
        const bool is_factor = stage.kind == Kind::kMatMul && k < 2;
        if (turns_ - made_in > 1 || (is_factor && k == 1) || !IsLocal(view, width, !is_factor))
          return {};
        place = {static_cast<int64_t>(turns_ - made_in), offset + view.offset * ElementSize(dtype),
                 rows_ > 1 ? width * ElementSize(dtype) : 0};
      }
      for (const auto& [array, dtype, view] : stage.outputs) {
        const Array& whole = lowering_.program.arrays[array];
        const int64_t row_bytes = Columns(stage) * ElementSize(dtype);
        if (whole.place == Array::Place::kVariable || !view.contiguous() ||
            whole.bytes != rows_ * row_bytes)
          return {};
        made_[array] = {turns_, bytes, Columns(stage)};
        places.push_back({0, bytes, row_bytes});
        bytes += RoundUp(rows_each_ * row_bytes, 16);
      }
    }
    frame_bytes_ = bytes;
    return places;
  }

  // All turns are alike, but that the first finds none before it.
  bool Continues(const std::vector<Place>& places) const {
    return std::ranges::equal(places, places_, [&](const Place& now, const Place& before) {
      return now == before || (turns_ == 1 && now.age == 1 && before.age < 0);
    });
  }

  // Whether each row reads only its own row of an array so wide; and, with `by_unit`, each column
  // only its own unit.
  bool IsLocal(const StridedView& view, int64_t width, bool by_unit) const {
    return view.strides[1] == 1 && (rows_ == 1 || view.strides[0] == width) &&
           view.offset + view.dims[1] <= width && (!by_unit || view.offset % units_ == 0);
  }

  int64_t share() const { return CeilDiv(units_, kBlocks); }

  // The threads for each column that a block owns; 0 if they are too few.
  int64_t Slices(const Operation& product) const {
    const int64_t threads = kThreads / (Columns(product) / units_ * share());
    return static_cast<int64_t>(
        std::bit_floor(static_cast<uint64_t>(std::min<int64_t>(threads, 32))));
  }

  // The size of the kernel's Memory.
  int64_t SharedBytes() const {
    return 16 * static_cast<int64_t>(turns_) * addresses_ + 3 * frame_bytes_ +
           rows_each_ * deepest_ * ElementSize(dtype_);
  }

  Lowering& lowering_;
  Operations operations_, turn_;
  DType dtype_ = DType::kInvalid;
  int64_t units_ = INT64_MAX, rows_ = 0, rows_each_ = 0, deepest_ = 0, frame_bytes_ = 0;
  int64_t addresses_ = 0;  // Of one turn.
  size_t turns_ = 0;
  std::map<int, Made> made_;  // By array.
  std::vector<Place> places_;
};

}  // namespace

size_t LowerTurns(Lowering& lowering, Operations operations) {
  if (!lowering.context.card.has_clusters()) return 0;
  for (size_t length = 1; length <= kLongestTurn && length * kLeastTurns <= operations.size();
       ++length) {
    if (const Recurrence recurrence(lowering, operations, length);
        recurrence.turns() >= kLeastTurns) {
      recurrence.Lower();
      return recurrence.turns() * length;
    }
  }
  return 0;
}

}  // namespace runnel::cuda
