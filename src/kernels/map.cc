#include "kernels/map.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/thread_pool.h"

namespace runnel {
namespace {

// Half of a common first-level cache; the rest is for the arrays that stream through.
constexpr int64_t kRegisterFileBytes = 16 << 10;
// More elements would not spread the cost of a call any further.
constexpr int64_t kMaxTile = 1024;
// From this many columns on, a call for each row is cheaper than gathering rows into a tile.
constexpr int64_t kLongRow = 192;

// Whether `count` whole rows from `top` on lie end to end, as in a mask that a batch shares.
bool RowsAdjoin(const StridedView& view, int64_t top, int64_t count) {
  const int axis = view.rank() - 2;
  return view.strides[axis] == view.dims.back() && top % view.dims[axis] + count <= view.dims[axis];
}

}  // namespace

Mapper::Mapper(const MapProgram& program, std::vector<StridedView> inputs, bool keep_last) {
  const int64_t count = inputs[0].count();
  if (count == 0) return;
  CollapseAxes(inputs, 2, keep_last);
  columns_ = inputs[0].dims.back();
  rows_ = count / columns_;
  double per_element = 0;
  bool all_direct = true;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    StridedView& view = inputs[i];
    const int size = program.input_sizes[i];
    Layout layout = Layout::kStrided;
    if (view.contiguous()) {
      layout = Layout::kDense;
    } else if (std::all_of(view.strides.begin(), view.strides.end() - 1, std::logical_not())) {
      layout = view.strides.back() == 0 ? Layout::kScalar : Layout::kSameEveryRow;
    }
    if (layout == Layout::kDense || layout == Layout::kStrided)
      per_element += MemoryNanoseconds(size);
    inputs_.push_back(
        {i, size, layout, view.offset * size, std::move(view), BitwisePlaneCopy(size)});
  }
  for (const int value : program.outputs) {
    const int size = program.instructions[value - inputs_.size()].element_size;
    outputs_.push_back({value, size, Layout::kDense, 0, {}, BitwisePlaneCopy(size)});
    per_element += MemoryNanoseconds(size);
  }
  for (const auto& instruction : program.instructions)
    per_element += instruction.function.nanoseconds;
  nanoseconds_ = per_element * static_cast<double>(count);
  ChooseLoops(program);
  AssignRegisters(program);
  for (const Array& input : inputs_) {
    all_direct &= input.layout == Layout::kDense || input.layout == Layout::kScalar;
    by_row_ |= input.layout == Layout::kStrided && input.view.strides.back() == 1 &&
               columns_ >= kLongRow && !RowsAdjoin(input.view, 0, 2);
  }
  one_tile_ = all_direct && count <= tile_;
}

void Mapper::ChooseLoops(const MapProgram& program) {
  const auto is_scalar = [&](int value) {
    return value >= 0 && value < std::ssize(inputs_) && inputs_[value].layout == Layout::kScalar;
  };
  // A scalar that some loop cannot take as one is spread over a tile, for all its uses.
  for (const auto& [function, operands, size] : program.instructions) {
    for (int k = 0; k < 3; ++k) {
      const bool taken = k < 2 && function.with_scalar[k] && (k == 0 || !is_scalar(operands[0]));
      if (is_scalar(operands[k]) && !taken) inputs_[operands[k]].layout = Layout::kSameEveryRow;
    }
  }
  for (const auto& [function, operands, size] : program.instructions) {
    Step step = {function.loop, operands};
    for (int k = 0; k < 2; ++k) {
      if (is_scalar(operands[k])) step.loop = function.with_scalar[k];
    }
    for (int& operand : step.operands) operand = std::max(operand, 0);
    steps_.push_back(step);
  }
}

// Inputs that are gathered once and outputs keep their register. Other values give theirs up after
// their last use.
void Mapper::AssignRegisters(const MapProgram& program) {
  const int input_count = static_cast<int>(inputs_.size());
  const int value_count = input_count + static_cast<int>(steps_.size());
  std::vector<int> last_use(value_count, -1);
  int widest = 1;
  for (int i = 0; i < std::ssize(steps_); ++i) {
    widest = std::max(widest, program.instructions[i].element_size);
    for (const int operand : program.instructions[i].operands) {
      if (operand >= 0) last_use[operand] = i;
    }
  }
  int used = 0;
  registers_.resize(value_count);
  for (const Array& input : inputs_) {
    widest = std::max(widest, input.element_size);
    if (input.layout != Layout::kScalar) registers_[input.value] = used++;
    if (input.layout == Layout::kScalar || input.layout == Layout::kSameEveryRow)
      last_use[input.value] = -1;
  }
  for (const Array& output : outputs_) last_use[output.value] = -1;
  std::vector<int> free;
  for (int i = 0; i < std::ssize(steps_); ++i) {
    // Taken before the operands are freed: a result may be wider than they are.
    registers_[input_count + i] = free.empty() ? used++ : free.back();
    if (!free.empty()) free.pop_back();
    for (const int operand : program.instructions[i].operands) {
      if (operand < 0 || last_use[operand] != i) continue;
      last_use[operand] = -1;
      free.push_back(registers_[operand]);
    }
  }
  tile_ = std::min(kMaxTile, kRegisterFileBytes / used / widest);
  tile_ -= tile_ % (tile_ >= 32 ? 32 : 4);
  for (int& index : registers_) index *= static_cast<int>(tile_) * widest;
}

void Mapper::Execute(void* const* values, int64_t count) const {
  void* const* result = values + inputs_.size();
  for (const auto& [loop, operands] : steps_) {
    loop(values[operands[0]], values[operands[1]], values[operands[2]], *result++, count);
  }
}

void Mapper::Gather(const Array& input, const void* data, const Region& tile, void* to) const {
  const StridedView& view = input.view;
  const int row_axis = view.rank() - 2;
  const int64_t width = tile.right - tile.left;
  for (int64_t row = tile.top, rows = 0; row < tile.bottom; row += rows) {
    rows = tile.bottom - row;
    if (row_axis > 0) rows = std::min(rows, view.dims[row_axis] - row % view.dims[row_axis]);
    const int64_t offset = OffsetOf(view, row_axis + 1, row) + tile.left * view.strides.back();
    input.copy({rows, width, view.strides[row_axis], view.strides.back(), width, 1},
               static_cast<const char*>(data) + offset * input.element_size,
               static_cast<char*>(to) + (row - tile.top) * width * input.element_size);
  }
}

void Mapper::RunRegion(void* const* arrays, const Region& region) const {
  alignas(kAlignment) char file[kRegisterFileBytes];
  void* values[MapProgram::kMaxValues];
  for (size_t i = inputs_.size(); i < registers_.size(); ++i) values[i] = file + registers_[i];
  void* const* output_arrays = arrays + inputs_.size();
  const int64_t span = region.right - region.left;
  const int64_t tile_width =
      span <= tile_ ? span
                    : RoundUp(CeilDiv(span, CeilDiv(span, tile_)), std::min<int64_t>(tile_, 32));
  const int64_t tile_height = by_row_ || (span != columns_ && span >= kLongRow)
                                  ? 1
                                  : std::max<int64_t>(1, tile_ / tile_width);
  Region gathered = {0, 0, 0, 0};  // What the registers of kSameEveryRow inputs hold.
  for (int64_t top = region.top; top < region.bottom; top += tile_height) {
    for (int64_t left = region.left; left < region.right; left += tile_width) {
      const Region tile = {top, std::min(region.bottom, top + tile_height), left,
                           std::min(region.right, left + tile_width)};
      const int64_t height = tile.bottom - top;
      const int64_t width = tile.right - left;
      const bool dense = height == 1 || width == columns_;
      const int64_t start = top * columns_ + left;
      const bool first = gathered.right == 0;
      for (const Array& input : inputs_) {
        char* data = static_cast<char*>(arrays[input.value]);
        void*& value = values[input.value];
        const int64_t step = input.view.strides.back();
        if (input.layout == Layout::kScalar) {
          value = data + input.offset;
        } else if (input.layout == Layout::kDense && dense) {
          value = data + input.offset + start * input.element_size;
        } else if (step == 1 &&
                   (tile_height == 1 || (width == columns_ && input.layout == Layout::kStrided &&
                                         RowsAdjoin(input.view, top, height)))) {
          value =
              data + (OffsetOf(input.view, input.view.rank() - 1, top) + left) * input.element_size;
        } else {
          value = file + registers_[input.value];
          const bool held = input.layout == Layout::kSameEveryRow && !first &&
                            (step == 0 || gathered.left == left);
          if (!held) Gather(input, data, tile, value);
        }
      }
      gathered = tile;
      for (size_t i = 0; i < outputs_.size(); ++i) {
        const Array& output = outputs_[i];
        values[output.value] =
            dense ? static_cast<char*>(output_arrays[i]) + start * output.element_size
                  : file + registers_[output.value];
      }
      Execute(values, height * width);
      for (size_t i = 0; i < outputs_.size() && !dense; ++i) {
        const Array& output = outputs_[i];
        output.copy({height, width, width, 1, columns_, 1}, values[output.value],
                    static_cast<char*>(output_arrays[i]) + start * output.element_size);
      }
    }
  }
}

void Mapper::Run(void* const* arrays) const {
  if (one_tile_) {
    alignas(kAlignment) char file[kRegisterFileBytes];
    void* values[MapProgram::kMaxValues];
    for (size_t i = inputs_.size(); i < registers_.size(); ++i) values[i] = file + registers_[i];
    for (const Array& input : inputs_)
      values[input.value] = static_cast<char*>(*arrays++) + input.offset;
    for (const Array& output : outputs_) values[output.value] = *arrays++;
    Execute(values, rows_ * columns_);
  } else if (rows_ * tile_ >= columns_) {
    ParallelFor(rows_, nanoseconds_, [&](int64_t top, int64_t bottom) {
      RunRegion(arrays, {top, bottom, 0, columns_});
    });
  } else {
    ParallelFor(CeilDiv(columns_, tile_), nanoseconds_, [&](int64_t begin, int64_t end) {
      RunRegion(arrays, {0, rows_, begin * tile_, std::min(columns_, end * tile_)});
    });
  }
}

}  // namespace runnel
