// Where the values of inputs come from. Each format has a function that opens it as sources.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/input/byte_reader.h"
#include "cli/input/endpoint.h"

namespace runnel::cli {

// How files are read, where the command line says.
struct ReadOptions {
  bool round = false;  // Whole numbers may be rounded to floats.

  // Of tables. What is not given is worked out from the file.
  std::optional<bool> header;
  char separator = 0, decimal = 0;
  std::vector<std::string> columns;  // Names, numbers from 1, and ranges such as "2-5".

  // Of images.
  std::vector<float> pixels;  // Empty, or the values of black and white.
  bool fit = false;           // They may be resized and recoloured.
};

inline constexpr int64_t kAllRows = INT64_MAX;

// The rows of one or more inputs, read in order.
class Source {
 public:
  virtual ~Source() = default;

  const std::string& name() const { return name_; }
  const Endpoints& inputs() const { return inputs_; }

  // For each input, a tensor of its dtype with the next `rows` rows, or all that are left. What has
  // no rows comes whole from the first call. After that one, call it only if not AtEnd().
  virtual TensorVector Read(int64_t rows) = 0;
  virtual bool AtEnd() = 0;
  // The fraction that has been read; negative if that is not known.
  virtual double Progress() const = 0;
  // If each row is a file, their paths.
  virtual std::span<const std::string> files() const { return {}; }

 protected:
  Source(std::string name, Endpoints inputs) : name_(std::move(name)), inputs_(std::move(inputs)) {}

  std::string name_;
  Endpoints inputs_;
};

using Sources = std::vector<std::unique_ptr<Source>>;

inline Sources One(std::unique_ptr<Source> source) {
  Sources sources;
  sources.push_back(std::move(source));
  return sources;
}

// A tensor in memory. Unless it `has_rows`, it is one example and is never divided.
std::unique_ptr<Source> SourceOf(std::string name, const Endpoint& input, Tensor tensor,
                                 bool has_rows);

// The input that a file feeds if it names none of `inputs`: the only one that must be fed.
const Endpoint& OnlyInput(const Endpoints& inputs, std::string_view file);
// The position of the input that a column, key or array of this name feeds, or -1. Letter case
// matters only if it tells inputs apart.
int FindInput(const Endpoints& inputs, std::string_view name);
// The dtype that text is read as.
inline DType TextDType(const Endpoint& input) {
  return input.dtype == DType::kInvalid ? DType::kFloat : input.dtype;
}

// `shape` as `wanted` can take it: as it is, or with an axis of length 1 added or dropped at either
// end.
std::optional<Shape> Fit(const Shape& shape, const Shape& wanted);
// The same for the shape of one row, of however many, if they can be the rows of `wanted`.
std::optional<Shape> FitRow(const Shape& row, const Shape& wanted);

}  // namespace runnel::cli
