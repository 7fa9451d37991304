#include "cli/output/writer.h"

#include "cli/output/numpy_writer.h"
#include "cli/output/text_writers.h"

namespace runnel::cli {

std::unique_ptr<Writer> Writer::Of(std::string_view format, Destination& destination, Names names) {
  if (format == "npy" || format == "npz")
    return NumpyWriter(destination, std::move(names), format == "npz");
  if (format == "csv" || format == "tsv")
    return TableWriter(destination, std::move(names), format == "csv" ? ',' : '\t');
  if (format == "json") return JsonWriter(destination, std::move(names));
  if (format == "jsonl") return JsonLinesWriter(destination, std::move(names));
  return SummaryWriter(destination, std::move(names));
}

void Writer::Write(const TensorVector& results) {
  const bool first = shapes_.empty();
  for (size_t i = 0; const Tensor& result : results) {
    Require(!IsHandle(result.dtype()), "'{}' is a {}, which has no elements to show", names_[i],
            result.dtype());
    if (first) {
      shapes_.push_back(result.shape());
      dtypes_.push_back(result.dtype());
    } else {
      Require(ragged_ || result.shape().Slice(1) == shapes_[i].Slice(1),
              "the rows of '{}' differ in shape, as {} and {} do; only JSON can hold them",
              names_[i], shapes_[i].Slice(1), result.shape().Slice(1));
      shapes_[i][0] += result.dim(0);
    }
    ++i;
  }
  Append(results, first);
}

void Writer::Finish() {
  End();
  destination_.Commit();
}

}  // namespace runnel::cli
