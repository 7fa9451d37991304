#include "format/events.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cfloat>

#include "format/codec.h"

namespace runnel {
namespace {

using Writer = protozero::pbf_writer;

// The numbers of fields.
enum SummaryField : uint8_t { kValue = 1 };
enum ValueField : uint8_t {
  kTag = 1,
  kSimpleValue = 2,
  kHistogram = 5,
  kTensor = 8,
  kMetadata = 9
};
enum HistogramField : uint8_t { kLeast = 1, kMost, kCount, kSum, kSquares, kLimits, kBuckets };
enum EventField : uint8_t { kTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };

// A bucket holds the values that are below its limit, and not below the one before.
const std::vector<double>& BucketLimits() {
  static const std::vector<double> limits = [] {
    std::vector<double> all = {0};
    // NOLINTNEXTLINE(bugprone-float-loop-counter): the limits are defined by this rounding.
    for (double limit = 1e-12; limit < 1e20; limit *= 1.1) all.insert(all.end(), {limit, -limit});
    all.insert(all.end(), {DBL_MAX, -DBL_MAX});
    std::ranges::sort(all);
    return all;
  }();
  return limits;
}

void AddBytes(Writer& writer, uint32_t field, std::string_view bytes) {
  writer.add_bytes(field, bytes.data(), bytes.size());
}

std::string SummaryOf(std::string_view tag, const auto& write_value) {
  std::string bytes;
  Writer summary(bytes);
  Writer value(summary, kValue);
  if (!tag.empty()) AddBytes(value, kTag, tag);
  write_value(value);
  value.commit();
  return bytes;
}

}  // namespace

Histogram::Histogram() : least_(DBL_MAX), most_(-DBL_MAX), buckets_(BucketLimits().size()) {}

void Histogram::Add(std::span<const double> values) {
  const std::vector<double>& limits = BucketLimits();
  for (const double value : values) {
    // A binary search with no branch to mispredict.
    size_t bucket = 0;
    for (size_t left = limits.size(); left > 1; left -= left / 2)
      bucket += limits[bucket + left / 2 - 1] <= value ? left / 2 : 0;
    ++buckets_[bucket];
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
    sum_ += value;
    squares_ += value * value;
  }
  count_ += static_cast<double>(values.size());
}

std::string Histogram::Encode() const {
  std::vector<double> limits, counts;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    // A run of empty buckets is stored as its last.
    if (buckets_[i] == 0 && i + 1 < buckets_.size() && buckets_[i + 1] == 0) continue;
    limits.push_back(BucketLimits()[i]);
    counts.push_back(static_cast<double>(buckets_[i]));
  }
  std::string bytes;
  Writer writer(bytes);
  for (uint32_t field = kLeast; const double number : {least_, most_, count_, sum_, squares_}) {
    if (number != 0) writer.add_double(field, number);
    ++field;
  }
  writer.add_packed_double(kLimits, limits.begin(), limits.end());
  writer.add_packed_double(kBuckets, counts.begin(), counts.end());
  return bytes;
}

std::string ScalarSummary(std::string_view tag, float value) {
  return SummaryOf(tag, [&](Writer& writer) { writer.add_float(kSimpleValue, value); });
}

std::string HistogramSummary(std::string_view tag, const Histogram& histogram) {
  return SummaryOf(tag, [&](Writer& writer) { AddBytes(writer, kHistogram, histogram.Encode()); });
}

std::string TensorSummary(std::string_view tag, const Tensor& tensor, std::string_view metadata) {
  return SummaryOf(tag, [&](Writer& writer) {
    AddBytes(writer, kTensor, Encode(ToProto(tensor)));
    if (!metadata.empty()) AddBytes(writer, kMetadata, metadata);
  });
}

std::string UntaggedTensorSummary(std::string_view node, const Tensor& tensor) {
  constexpr protozero::pbf_tag_type kNodeName = 7;
  return SummaryOf("", [&](Writer& writer) {
    AddBytes(writer, kNodeName, node);
    AddBytes(writer, kTensor, Encode(ToProto(tensor)));
  });
}

std::vector<std::string_view> SummaryTags(std::string_view summary) {
  constexpr auto kBytes = protozero::pbf_wire_type::length_delimited;
  std::vector<std::string_view> tags;
  try {
    for (protozero::pbf_reader values(summary.data(), summary.size());
         values.next(kValue, kBytes);) {
      protozero::data_view tag;
      for (protozero::pbf_reader value = values.get_message(); value.next(kTag, kBytes);)
        tag = value.get_view();
      tags.emplace_back(tag.data(), tag.size());
    }
  } catch (const protozero::exception&) {
    Fail(Code::kInvalidArgument, "the bytes are not a serialized summary");
  }
  return tags;
}

std::string VersionEvent(double time) {
  std::string bytes;
  Writer event(bytes);
  event.add_double(kTime, time);
  AddBytes(event, kFileVersion, "brain.Event:2");
  return bytes;
}

std::string SummaryEvent(double time, int64_t step, std::string_view summary) {
  std::string bytes;
  Writer event(bytes);
  event.add_double(kTime, time);
  event.add_int64(kStep, step);
  AddBytes(event, kSummary, summary);
  return bytes;
}

}  // namespace runnel
