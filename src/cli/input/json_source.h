#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

// JSON for some of `inputs`: an object with a value for each; or rows, as an array, as TensorFlow
// Serving's "instances", or one to a line. A row is the only input's value, or such an object.
Sources OpenJson(std::unique_ptr<ByteReader> bytes, const Endpoints& inputs,
                 const ReadOptions& options);

}  // namespace runnel::cli
