// Reads tf.Example and tf.SequenceExample messages in place. Malformed ones are INVALID_ARGUMENT.
#pragma once

#include <string_view>
#include <vector>

#include "core/tensor.h"
#include "runnel/function_ref.h"

namespace runnel {

// A list of strings, float32 or int64, still encoded. With no dtype, it counts as missing.
struct Feature {
  std::string_view list;
  int64_t count = 0;
  DType dtype = DType::kInvalid;
};

// The numbers are those of the fields. A sequence's context is its kFeatures.
enum class ExamplePart : uint8_t { kFeatures = 1, kFeatureLists = 2 };

// Of several entries with one key, the last is the one that counts.
void ForEachEntry(std::string_view example, ExamplePart part,
                  FunctionRef<void(std::string_view key, std::string_view value)> visit);

// These take the value of an entry.
Feature ReadFeature(std::string_view bytes);
void ReadFeatureList(std::string_view bytes, std::vector<Feature>& steps);

// Decodes the values into `out`, which has the feature's dtype, from the element `offset` on.
void ReadValues(const Feature& feature, const Tensor& out, int64_t offset);

}  // namespace runnel
