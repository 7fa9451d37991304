// Products, convolutions and the gradients of filters. Large ones go to a library. For the others,
// latency counts more than arithmetic, and kernels/product.cuh is faster.
#include <algorithm>
#include <cmath>

#include "cuda/source.h"
#include "cuda/tiling.h"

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

void LowerToKernel(Lowering& lowering, const Operation& operation, const Problem& p) {
  const DType dtype = operation.outputs[0].dtype;
  const int lookups =
      operation.kind == Kind::kMatMul ? 0 : MostWidth(operation.inputs[0]) / p.left.width;
  const Tiling t = Tiling::Choose(
      {p.batch, p.rows, p.columns, p.depth, ElementSize(dtype), lowering.Rounds(dtype),
       p.left.depth_is_inner, p.right.depth_is_inner, lookups},
      lowering.context.card);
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
