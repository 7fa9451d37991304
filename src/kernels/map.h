// Element-wise chains. A small program runs over tiles that stay in the first-level cache, so a
// chain reads its inputs and writes its outputs once, and no compiler is needed at run time.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/epilogue.h"
#include "kernels/plane_copy.h"
#include "kernels/strided_view.h"

namespace runnel {

// Computes `count` results from up to three arrays. `result` may be one of them.
using MapLoop = void (*)(const void* a, const void* b, const void* c, void* result, int64_t count);

struct MapFunction {
  MapLoop loop = nullptr;
  // Optional forms whose first, or second, operand is a single element.
  std::array<MapLoop, 2> with_scalar = {};
  float nanoseconds = 1;  // For each element, roughly.

  bool operator==(const MapFunction&) const = default;
};

// Values are numbered: the inputs first, then the result of each instruction.
struct MapProgram {
  static constexpr int kMaxValues = 96;

  struct Instruction {
    MapFunction function;
    std::array<int, 3> operands = {-1, -1, -1};
    int element_size = 0;

    bool operator==(const Instruction&) const = default;
  };

  bool operator==(const MapProgram&) const = default;

  std::vector<int> input_sizes;
  std::vector<Instruction> instructions;
  std::vector<int> outputs;  // Distinct results of instructions.
};

// A program bound to the layout of its inputs. Outputs are dense.
class Mapper {
 public:
  // The views have the outputs' dims. With `keep_last`, a Region's columns are the last axis.
  Mapper(const MapProgram& program, std::vector<StridedView> inputs, bool keep_last = false);

  // `arrays` has the address of each input, and then of each output.
  void Run(void* const* arrays) const;
  void RunRegion(void* const* arrays, const Region& region) const;

  double nanoseconds() const { return nanoseconds_; }

 private:
  enum class Layout : uint8_t {
    kDense,
    kScalar,        // One element, which every instruction that uses it takes as such.
    kSameEveryRow,  // Gathered once.
    kStrided,
  };
  struct Array {
    int value;
    int element_size;
    Layout layout;
    int64_t offset;
    StridedView view;
    PlaneCopy copy;
  };
  struct Step {
    MapLoop loop;
    std::array<int, 3> operands;
  };

  void ChooseLoops(const MapProgram& program);
  void AssignRegisters(const MapProgram& program);
  void Execute(void* const* values, int64_t count) const;
  void Gather(const Array& input, const void* data, const Region& tile, void* to) const;

  std::vector<Array> inputs_, outputs_;
  std::vector<Step> steps_;
  std::vector<int> registers_;  // For each value, where its tile is in the register file.
  int64_t rows_ = 0, columns_ = 0;
  int64_t tile_ = 0;       // Elements.
  bool by_row_ = false;    // Tiles never span rows.
  bool one_tile_ = false;  // The whole job is one tile that needs no gathering.
  double nanoseconds_ = 0;
};

}  // namespace runnel
