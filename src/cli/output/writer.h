// Writing a model's results, batch after batch, in bounded memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/output/destination.h"
#include "core/tensor.h"

namespace runnel::cli {

using Names = std::vector<std::string>;

class Writer {
 public:
  // `format` is among Formats(). The destination must outlive the writer.
  static std::unique_ptr<Writer> Of(std::string_view format, Destination& destination, Names names);
  static Names Formats() { return {"text", "csv", "tsv", "json", "jsonl", "npy", "npz"}; }
  virtual ~Writer() = default;

  // A tensor for each name. Those of later calls are further rows of the first's.
  void Write(const TensorVector& results);
  // After at least one Write(). It commits the destination.
  void Finish();

 protected:
  // Unless the format is `ragged`, all rows of a result must have one shape.
  Writer(Destination& destination, Names names, bool ragged = false)
      : destination_(destination), names_(std::move(names)), ragged_(ragged) {}

  // shapes_ and dtypes_ describe all that has been written, with these results.
  virtual void Append(const TensorVector& results, bool first) = 0;
  virtual void End() {}

  Destination& destination_;
  const Names names_;
  std::vector<Shape> shapes_;
  std::vector<DType> dtypes_;

 private:
  bool ragged_;
};

}  // namespace runnel::cli
