#pragma once

#include <fmt/format.h>

#include <string>

#include "cuda/lowering.h"

namespace runnel::cuda {

// Writes a kernel for one operation: definitions for its shapes and its formula, and then a file of
// the folder kernels. Offsets go into the addresses, so operations that differ only in them share a
// kernel.
class Source {
 public:
  Source(Lowering& lowering, std::string name)
      : lowering_(lowering), step_{.name = std::move(name)} {}

  template <class... Args>
  void Write(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  void Include(std::string_view file) { Write("#include \"{}.cuh\"", file); }
  void Define(std::initializer_list<std::pair<std::string_view, int64_t>> constants);
  void DefineType(std::string_view name, DType dtype);
  // What window.cuh needs, and that file.
  void DefineWindow(const Window& window);

  // Each gives the operand the next address. Of a constant that is not `sparse`, all will be read.
  int Read(const Operand& operand, bool sparse = false);
  int Write(const Operand& operand, Use::Mode mode = Use::Mode::kFill);

  // Defines a struct that applies the operation's formula to up to `most_width` neighbouring
  // elements, and returns how many. Its first `own_inputs` inputs are not the formula's. Addresses
  // count from `first_address`.
  int DefineChain(std::string_view name, const Operation& operation, int own_inputs, int most_width,
                  int first_address = 0);

  Step& step() { return step_; }
  // Ends with the file of the kernel's name, or with `body` as its work.
  void Finish(int64_t blocks, int threads, int64_t shared_bytes = 0, std::string_view body = {});
  // The same, with a thread for each of `count` items.
  void FinishFlat(int64_t count);

 private:
  int Add(const Operand& operand, Use::Mode mode);

  Lowering& lowering_;
  Step step_;
  std::string text_, warming_;
  bool large_ = false;  // Offsets may not fit in 32 bits.
};

// An expression for where the `index`th element of the view lies, past its offset.
std::string OffsetOf(StridedView view, std::string_view index);
// The view's axes from `first` up to `last`.
StridedView Axes(const StridedView& view, int first, int last);
// The most elements, a power of two up to `most`, that the view has side by side and aligned
// wherever a pack of them starts.
int PackWidth(StridedView view, int most);
// The largest power of two up to `most` that divides `count`.
int WidthDividing(int64_t count, int most);
// Whether a formula may divide an integer by zero.
bool MayFault(const Operation& operation);

}  // namespace runnel::cuda
