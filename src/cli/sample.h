#pragma once

#include "cli/invocation.h"
#include "cli/output/json.h"
#include "cli/print.h"

namespace runnel::cli {

// The feeds of one run, for looking at a model rather than using it: the first batch of the inputs
// that are given, and made-up values for the others.
class Sample {
 public:
  explicit Sample(const Invocation& invocation);

  const Endpoints& inputs() const { return inputs_; }
  const TensorVector& feeds() const { return feeds_; }
  // The length of the first axis that the model leaves open; 0 if there is none.
  int64_t rows() const;

  // Each input's name, type and origin.
  std::vector<TableRow> ToRows() const;
  Json ToJson() const;
  // Says, in what `body` throws, if made-up values may be the cause.
  void Explaining(FunctionRef<void()> body) const;

 private:
  Endpoints inputs_;
  TensorVector feeds_;
  size_t given_ = 0;
};

}  // namespace runnel::cli
