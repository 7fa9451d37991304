// Products, convolutions and the gradients of filters. Large ones go to a library. For the others,
// latency counts more than arithmetic, and kernels/product.cuh is faster.
#include <algorithm>
#include <cmath>

#include "cuda/source.h"

namespace runnel::cuda {
namespace {

// From so many operations on, the libraries win; sooner where our kernel has no tensor cores.
constexpr double kLeastLibraryOperations = 1e9, kLeastExactLibraryOperations = 1e8;

// How the kernel finds an operand's elements.
struct Side {
  std::string find;  // The body of Find().
  bool depth_is_inner;
  int width;  // So many neighbours along the inner axis are copied at once.
};

struct Problem {
  int64_t batch, rows, columns, depth;
  Side left, right;
  int64_t batch_stride, row_stride;  // In the result.
};

int MostWidth(const Operand& operand) { return 16 / ElementSize(operand.dtype); }

Side SideOf(const Operand& operand, const StridedView& batch, const StridedView& lines,
            const StridedView& depth) {
  const auto width_along = [&](const StridedView& inner, const StridedView& outer) {
    int width = PackWidth(inner, MostWidth(operand));
    for (const StridedView* view : {&batch, &outer}) {
      for (int axis = 0; axis < view->rank(); ++axis) {
        if (view->dims[axis] > 1) width = WidthDividing(view->strides[axis], width);
      }
    }
    return width;
  };
  const bool depth_is_inner =
      lines.count() == 1 ||
      (depth.count() > 1 && std::abs(depth.strides.back()) <= std::abs(lines.strides.back()));
  return {fmt::format("offset = {} + {} + {}; return true;", OffsetOf(batch, "batch"),
                      OffsetOf(lines, "line"), OffsetOf(depth, "depth")),
          depth_is_inner, depth_is_inner ? width_along(depth, lines) : width_along(lines, depth)};
}

// Leading axes along which the right operand stays the same only add rows.
Problem OfMatMul(const Operation& operation) {
  const Operand &left = operation.inputs[0], &right = operation.inputs[1];
  const int rank = left.view.rank();
  int split = rank - 2;
  while (split > 0 && (right.view.strides[split - 1] == 0 || right.view.dims[split - 1] == 1))
    --split;
  StridedView rows = Axes(left.view, split, rank - 1);
  CollapseAxes({&rows, 1}, 1);
  const StridedView batch = Axes(left.view, 0, split);
  const int64_t columns = right.view.dims.back();
  return {batch.count(),
          rows.count(),
          columns,
          left.view.dims.back(),
          SideOf(left, batch, rows, Axes(left.view, rank - 1, rank)),
          SideOf(right, Axes(right.view, 0, split), Axes(right.view, rank - 1, rank),
                 Axes(right.view, rank - 2, rank - 1)),
          rows.count() * columns,
          columns};
}

// The patches of an image as a matrix, of pixels by the taps and channels of one group.
Side Patches(const Operand& image, int64_t channels, bool pixels_are_lines) {
  return {fmt::format("Index pixel; const bool inside = FindPixel({0}, {1} / Count({2}), pixel); "
                      "offset = pixel * kChannels + batch * {2} + {1} % Count({2}); return inside;",
                      pixels_are_lines ? "line" : "depth", pixels_are_lines ? "depth" : "line",
                      channels),
          pixels_are_lines,
          WidthDividing(image.view.offset, WidthDividing(channels, MostWidth(image)))};
}

// The groups are a batch.
Problem OfWindow(const Operation& operation) {
  const Window& window = operation.window;
  const bool forward = operation.kind == Kind::kConv;
  const Operand& right = operation.inputs[1];
  const Ints& filter = (forward ? right : operation.outputs[0]).view.dims;
  const int64_t channels = filter.end()[-2], groups = window.channels / channels,
                columns = filter.back() / groups;
  const int64_t patch = window.taps() * channels, pixels = window.output_pixels();
  const int64_t depth = forward ? patch : pixels, offset = right.view.offset;
  return {groups,
          forward ? pixels : patch,
          columns,
          depth,
          Patches(operation.inputs[0], channels, forward),
          SideOf(right, {offset, {groups}, {columns}}, {offset, {columns}, {1}},
                 {offset, {depth}, {filter.back()}}),
          columns,
          filter.back()};
}

// A convolution that takes each pixel alone is a plain product.
std::optional<Operation> AsMatMul(Operation operation) {
  const Window& w = operation.window;
  StridedView &image = operation.inputs[0].view, &filter = operation.inputs[1].view;
  if (operation.kind != Kind::kConv || w.taps() != 1 || w.Pads() ||
      filter.dims.end()[-2] != w.channels)
    return {};
  image = {image.offset,
           {w.batch, w.z.input, w.y.input, w.x.input, w.channels},
           StridedView::Dense({w.batch, w.z.input, w.y.input, w.x.input, w.channels}).strides};
  for (int axis = 1; const WindowAxis& a : {w.z, w.y, w.x})
    image.Narrow(axis++, -a.before, a.output, a.stride);
  filter = Axes(filter, filter.rank() - 2, filter.rank())
               .BroadcastTo({w.batch, w.z.output, w.y.output, w.channels, filter.dims.back()});
  operation.kind = Kind::kMatMul;
  return operation;
}

// How a block and its cluster divide the work.
struct Tiling {
  Tiling(const Problem& p, const Card& card, int element, int rows, int columns, int parts)
      : rows(rows),
        columns(columns),
        parts(parts),
        step(128 / element),
        steps(CeilDiv(p.depth, int64_t{step} * parts)),
        blocks(p.batch * CeilDiv(p.rows, rows) * CeilDiv(p.columns, columns) * parts) {
    layers = steps > 2 && rows * columns <= 64 * 64 ? 2 : 1;
    // Up to eight warps, with parts that are as square as can be.
    while (layers * warp_rows * warp_columns < 8) {
      const int high = rows / warp_rows, wide = columns / warp_columns;
      if (high == 16 && wide == 8) break;
      (high > 16 && high >= wide ? warp_rows : warp_columns) *= 2;
    }
    const auto size = [&](const Side& side, int lines) {
      return side.depth_is_inner ? lines * (step + 4) : step * (lines + 8);
    };
    const int stage = (size(p.left, rows) + size(p.right, columns)) * element;
    const int sums = layers * rows * (columns + 8) * element;
    // Half of the memory is left for the next kernel; and with many blocks, they hide each other's
    // waits.
    const int room =
        card.shared_bytes / (blocks > card.processors ? 4 : 2) - 2048 - (parts > 1 ? sums : 0);
    stages = static_cast<int>(std::min<int64_t>(steps, std::clamp(room / stage, 2, 12)));
    shared_bytes = parts > 1 ? stages * stage + sums : std::max(stages * stage, sums);
  }

  int threads() const { return 32 * layers * warp_rows * warp_columns; }

  // An estimate, in a processor's cycles.
  double Cycles(const Card& card, bool tensor_cores) const {
    constexpr double kBytesPerCycle = 40, kLeastStep = 120, kMeeting = 900;
    const double area = rows * columns, loading = (rows + columns) * 128 / kBytesPerCycle;
    const double arithmetic = area * step / (tensor_cores ? 400 : 40);
    const double work =
        static_cast<double>(steps) * std::max(loading, arithmetic) + area * layers / 8 + 100;
    const auto rounds = static_cast<double>(CeilDiv(blocks, card.processors));
    return rounds * work + static_cast<double>(steps) * kLeastStep + (parts > 1 ? kMeeting : 0);
  }

  int rows, columns, parts, step;
  int64_t steps, blocks;
  int layers, warp_rows = 1, warp_columns = 1, stages, shared_bytes;
};

Tiling ChooseTiling(const Problem& p, const Card& card, int element, bool tensor_cores) {
  Tiling best(p, card, element, 16, 16, 1);
  for (const int rows : {16, 32, 64, 128}) {
    for (const int columns : {16, 32, 64}) {
      for (int parts = 1; parts <= (card.has_clusters() ? 8 : 1); parts *= 2) {
        const Tiling tiling(p, card, element, rows, columns, parts);
        if (tiling.shared_bytes <= card.shared_bytes &&
            tiling.Cycles(card, tensor_cores) < best.Cycles(card, tensor_cores))
          best = tiling;
      }
    }
  }
  return best;
}

void LowerToKernel(Lowering& lowering, const Operation& operation, const Problem& p) {
  const DType dtype = operation.outputs[0].dtype;
  const Tiling t =
      ChooseTiling(p, lowering.context.card, ElementSize(dtype), lowering.Rounds(dtype));
  Source source(lowering, "product");
  source.Read(operation.inputs[0]);
  source.Read(operation.inputs[1]);
  const int width =
      source.DefineChain("Chain", operation, 2, WidthDividing(p.columns, 16 / ElementSize(dtype)));
  source.DefineType("T", dtype);
  if (operation.kind != Kind::kMatMul) source.DefineWindow(operation.window);
  for (const auto& [name, side] : {std::pair("Left", p.left), {"Right", p.right}}) {
    source.Write(
        "struct {} {{\nstatic constexpr bool kDepthIsInner = {};\nstatic constexpr int kWidth = "
        "{};\n"
        "static bool Find(Count batch, Count line, Count depth, Index& offset) {{ {} }}\n}};",
        name, side.depth_is_inner, side.width, side.find);
  }
  // The formula's operands are loaded before the product, if the registers can spare the room.
  constexpr int64_t kSpareRegisters = 48;
  const int64_t held = CeilDiv(t.rows / t.parts * t.columns / width, t.threads()) * width *
                       (std::ssize(operation.inputs) - 2) * ElementSize(dtype) / 4;
  source.Define({{"kRows", p.rows},
                 {"kColumns", p.columns},
                 {"kDepth", p.depth},
                 {"kBatchStride", p.batch_stride},
                 {"kRowStride", p.row_stride},
                 {"kTileRows", t.rows},
                 {"kTileColumns", t.columns},
                 {"kParts", t.parts},
                 {"kStep", t.step},
                 {"kSteps", t.steps},
                 {"kStages", t.stages},
                 {"kWarpRows", t.warp_rows},
                 {"kWarpColumns", t.warp_columns},
                 {"kWarpLayers", t.layers},
                 {"kTensorFloat", lowering.Rounds(dtype)},
                 {"kRightIsConstant", lowering.IsConstant(operation.inputs[1])},
                 {"kLoadsAhead",
                  held <= kSpareRegisters && t.blocks <= 2L * lowering.context.card.processors}});
  source.step().cluster = t.parts;
  source.Finish(t.blocks, t.threads(), t.shared_bytes);
}

}  // namespace

void LowerProduct(Lowering& lowering, const Operation& given) {
  const Operation operation = AsMatMul(given).value_or(given);
  const Problem p = operation.kind == Kind::kMatMul ? OfMatMul(operation) : OfWindow(operation);
  const double operations =
      2 * static_cast<double>(p.batch * p.rows * p.columns) * static_cast<double>(p.depth);
  // On operands that cannot be copied in whole packs, or on thin ones, the libraries are slow too.
  const int most = MostWidth(operation.inputs[0]);
  const bool suits =
      p.left.width == most && p.right.width == most && std::min({p.rows, p.columns, p.depth}) >= 32;
  const bool large = lowering.Rounds(given.outputs[0].dtype)
                         ? suits && operations >= kLeastLibraryOperations
                         : operations >= kLeastExactLibraryOperations;
  if (large && (LowerToBlas(lowering, operation) || LowerToDnn(lowering, given))) return;
  LowerToKernel(lowering, operation, p);
}

}  // namespace runnel::cuda
