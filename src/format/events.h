// What TensorBoard reads: Summary messages, and the Event messages that carry them in record files.
// Summaries are kept encoded. Two of them, end to end, are one that has the values of both.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace runnel {

// Counts values in buckets whose limits grow by a tenth, on both sides of zero.
class Histogram {
 public:
  Histogram();

  // The values must be finite.
  void Add(std::span<const double> values);
  std::string Encode() const;

 private:
  double least_, most_, count_ = 0, sum_ = 0, squares_ = 0;
  std::vector<int64_t> buckets_;
};

std::string ScalarSummary(std::string_view tag, float value);
std::string HistogramSummary(std::string_view tag, const Histogram& histogram);
// `metadata` is an encoded SummaryMetadata.
std::string TensorSummary(std::string_view tag, const Tensor& tensor, std::string_view metadata);

// The older form, which has the name of its node instead.
std::string UntaggedTensorSummary(std::string_view node, const Tensor& tensor);

// The tag of each value. Throws INVALID_ARGUMENT if the bytes are not a summary.
std::vector<std::string_view> SummaryTags(std::string_view summary);

// The event that a file starts with. Times are in seconds since 1970.
std::string VersionEvent(double time);
std::string SummaryEvent(double time, int64_t step, std::string_view summary);

}  // namespace runnel
