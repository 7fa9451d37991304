#include "cuda/source.h"

#include <algorithm>
#include <cmath>

#include "cuda/formulas.h"

namespace runnel::cuda {
namespace {

// Room is left for the threads that run past the end.
constexpr int64_t kMostSmallElements = (int64_t{1} << 31) - (1 << 20);
// A larger constant would not stay in the cache.
constexpr int64_t kMostWarmedBytes = 16 << 20;

std::string Literal(double number) {
  if (std::isinf(number)) return number > 0 ? "Infinity()" : "-Infinity()";
  return fmt::format("{:a}", number);
}

StridedView Collapsed(StridedView view) {
  CollapseAxes({&view, 1}, 1);
  return view;
}

// The template argument with which a pack of the view is loaded or stored.
std::string StrideOf(const StridedView& view, int width) {
  return PackWidth(view, width) == width ? "kPacked"
                                         : std::to_string(Collapsed(view).strides.back());
}

}  // namespace

std::string OffsetOf(StridedView view, std::string_view index) {
  view = Collapsed(std::move(view));
  std::string sum = "0";
  for (int64_t axis = view.rank() - 1, inner = 1; axis >= 0; inner *= view.dims[axis--]) {
    if (view.strides[axis] == 0) continue;
    sum += fmt::format(" + Index({} / Count({}){}) * {}", index, inner,
                       axis > 0 ? fmt::format(" % Count({})", view.dims[axis]) : "",
                       view.strides[axis]);
  }
  return sum;
}

StridedView Axes(const StridedView& view, int first, int last) {
  return {view.offset,
          {view.dims.begin() + first, view.dims.begin() + last},
          {view.strides.begin() + first, view.strides.begin() + last}};
}

int WidthDividing(int64_t count, int most) {
  while (count % most != 0) most /= 2;
  return most;
}

int PackWidth(StridedView view, int most) {
  view = Collapsed(std::move(view));
  if (view.strides.back() != 1) return 1;
  view.strides.back() = view.dims.back();
  for (const int64_t stride : view.strides) most = WidthDividing(stride, most);
  return WidthDividing(view.offset, most);
}

bool MayFault(const Operation& operation) {
  return std::ranges::any_of(
      operation.formula.instructions, [](const gpu::Formula::Instruction& instruction) {
        return instruction.op.ends_with("Div") && !IsFloating(instruction.dtype);
      });
}

void Source::Define(std::initializer_list<std::pair<std::string_view, int64_t>> constants) {
  for (const auto& [name, value] : constants) {
    large_ |= value > kMostSmallElements;
    Write("constexpr Index {} = {};", name, value);
  }
}

void Source::DefineType(std::string_view name, DType dtype) {
  Write("using {} = {};", name, TypeName(dtype));
}

void Source::DefineWindow(const Window& window) {
  for (auto [name, axis] : {std::pair("kZ", window.z), {"kY", window.y}, {"kX", window.x}}) {
    // One that is never taken may be of any size.
    if (axis.output == 1) axis.stride = axis.size;
    if (axis.size == 1) axis.dilation = 1;
    large_ |= std::max(axis.Reach(), axis.before + axis.input) > kMostSmallElements;
    Write(
        "struct {} {{ static constexpr Index input = {}, output = {}, size = {}, stride = {}, "
        "dilation = {}, before = {}; }};",
        name, axis.input, axis.output, axis.size, axis.stride, axis.dilation, axis.before);
  }
  Define({{"kChannels", window.channels}});
  Include("window");
}

int Source::Add(const Operand& operand, Use::Mode mode) {
  const int64_t elements =
      lowering_.program.arrays[operand.array].bytes / ElementSize(operand.dtype);
  large_ |= std::max(elements, operand.view.count()) > kMostSmallElements;
  step_.uses.push_back(Use::Of(operand, mode));
  return static_cast<int>(step_.uses.size()) - 1;
}

int Source::Read(const Operand& operand, bool sparse) {
  const int address = Add(operand, Use::Mode::kRead);
  const int64_t bytes = lowering_.program.arrays[operand.array].bytes;
  StridedView distinct = operand.view;
  for (int axis = 0; axis < distinct.rank(); ++axis) {
    if (distinct.strides[axis] == 0) distinct.dims[axis] = 1;
  }
  const bool whole = distinct.offset == 0 && distinct.count() * ElementSize(operand.dtype) == bytes;
  if (lowering_.IsConstant(operand) && !sparse && whole && bytes <= kMostWarmedBytes)
    warming_ += fmt::format("Warm(a.at[blockIdx.y * kOwnAddresses + {}], {}); ", address, bytes);
  return address;
}

int Source::Write(const Operand& operand, Use::Mode mode) {
  const bool is_variable = lowering_.program.arrays[operand.array].place == Array::Place::kVariable;
  step_.writes_variable |= is_variable;
  return Add(operand, is_variable ? Use::Mode::kUpdate : mode);
}

int Source::DefineChain(std::string_view name, const Operation& operation, int own_inputs,
                        int most_width, int first_address) {
  const auto formula_inputs = std::span(operation.inputs).subspan(own_inputs);
  int width = most_width;
  for (const auto operands : {formula_inputs, std::span(operation.outputs)}) {
    for (const Operand& operand : operands)
      width = WidthDividing(Collapsed(operand.view).dims.back(), width);
  }
  step_.may_fault |= MayFault(operation);

  const DType result = operation.outputs[0].dtype;
  std::vector<DType> dtypes(own_inputs, result);
  std::string members, loads, lane = own_inputs > 0 ? "const Result x0 = result[lane];\n" : "";
  for (const Operand& input : formula_inputs) {
    const size_t value = dtypes.size();
    const std::string_view type = TypeName(dtypes.emplace_back(input.dtype));
    members += fmt::format("Pack<{}, kWidth> in{};\n", type, value);
    loads += fmt::format("in{} = LoadPack<{}, kWidth, {}>(at[{}], {});\n", value, type,
                         StrideOf(input.view, width), Read(input) - first_address,
                         OffsetOf(input.view, "i"));
    lane += fmt::format("const {} x{} = in{}[lane];\n", type, value, value);
  }
  for (const auto& [op, dtype, operands, number] : operation.formula.instructions) {
    const auto x = [](int value) { return fmt::format("x{}", value); };
    const std::string expression =
        op == "Const"
            ? Literal(number)
            : fmt::format(fmt::runtime(ExpressionOf(op, dtypes[operands[0]])), x(operands[0]),
                          x(operands[1]), x(operands[2]), TypeName(dtype));
    lane += fmt::format("const {} x{} = {};\n", TypeName(dtype), dtypes.size(), expression);
    dtypes.push_back(dtype);
  }
  std::string results, stores;
  for (size_t i = 0; const Operand& output : operation.outputs) {
    results += fmt::format("Pack<{}, kWidth> out{};\n", TypeName(output.dtype), i);
    lane += fmt::format("out{}[lane] = x{};\n", i, operation.formula.outputs[i]);
    stores += fmt::format("StorePack<{}>(at[{}], {}, out{});\n", StrideOf(output.view, width),
                          Write(output) - first_address, OffsetOf(output.view, "i"), i);
    ++i;
  }
  Write("struct {} {{\nstatic constexpr int kWidth = {};\nusing Result = {};\n{}", name, width,
        TypeName(result), members);
  Write("void Load(void* const* at, Count i) {{\n{}}}", loads);
  Write(
      "void Finish(const Arguments& a, void* const* at, Count i, const Pack<Result, kWidth>& "
      "result) const {{");
  Write("{}UNROLL\nfor (int lane = 0; lane < kWidth; ++lane) {{\n{}}}\n{}}}\n}};", results, lane,
        stores);
  return width;
}

void Source::Finish(int64_t blocks, int threads, int64_t shared_bytes, std::string_view body) {
  if (blocks > INT32_MAX) Fail(Code::kResourceExhausted, "an operation is too large for a GPU");
  if (body.empty()) Include(step_.name);
  step_.name = "runnel_" + step_.name;
  step_.source = fmt::format(
      "constexpr int kThreads = {}, kOwnAddresses = {};\n"
      "using Index = {};\nusing Count = unsigned {};\n"
      "#include \"hardware.cuh\"\n#include \"common.cuh\"\n#include \"scalars.cuh\"\n{}"
      "extern \"C\" __global__ void __launch_bounds__(kThreads) {}(const __grid_constant__ "
      "Arguments a) {{\n"
      "{}{}; End(a);\n}}\n",
      threads, step_.uses.size(), large_ ? "long long" : "int", large_ ? "long long" : "int", text_,
      step_.name, warming_, body.empty() ? "Run(a)" : body);
  step_.blocks = blocks;
  step_.threads = threads;
  step_.shared_bytes = static_cast<int>(shared_bytes);
  lowering_.Add(std::move(step_));
}

void Source::FinishFlat(int64_t count) {
  // Small blocks spread a little work over more processors.
  const int threads = count < 256L * lowering_.context.card.processors ? 128 : 256;
  Finish(CeilDiv(count, threads), threads);
}

}  // namespace runnel::cuda
