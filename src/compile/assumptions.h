#pragma once

#include <map>
#include <vector>

#include "core/variable.h"
#include "graph/builder.h"

namespace runnel {

// A plan is good for as long as a variable's counter has not moved.
struct Assumption {
  const std::atomic<uint64_t>* counter;
  uint64_t expected;

  bool Holds() const { return counter->load(std::memory_order_acquire) == expected; }
};

// Decides what one plan may take for granted of each variable.
//
// A variable's reads are often compiled before its writes are seen. So the compiler assumes the
// most, and starts again with less if a write proves it wrong.
class Assumptions {
 public:
  Builder::Knowledge Assume(Variable& variable);

  // The plan may write to the variable, leaving it with `shape`.
  void NoteWrite(Variable& variable, const Shape& shape);
  void NoteWriteInPlace(Variable& variable);

  void TrustNothing() { most_ = Trust::kNothing; }

  // Tasks that share a step must compile it alike, and each sees only its own variables. They
  // take no value for granted, and only the shapes that nodes declare.
  void TrustOnlyDeclarations();
  void Declare(Variable& variable, const Shape& shape) { declared_.emplace(&variable, shape); }

  // Whether the attempt assumed too much. If so, the next attempt begins.
  bool MustRetry();
  std::vector<Assumption> List() const;

 private:
  using Trust = Variable::Trust;
  struct Record {
    Variable::Snapshot snapshot;
    Shape shape;
    Trust allowed = Trust::kValue;
    Trust used = Trust::kNothing;
  };

  Record& RecordOf(Variable& variable);

  Trust most_ = Trust::kValue;
  std::map<Variable*, Record> records_;
  std::map<Variable*, Shape> declared_;
  bool only_declarations_ = false;
  bool outdated_ = false;  // The attempt began before that was set.
};

}  // namespace runnel
