#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

// The arrays of an .npz archive that are named after one of `inputs`. If there are none, the only
// input gets the only array, or the one named `key` if that is not empty.
Sources OpenNpz(const std::string& path, const std::string& key, const Endpoints& inputs,
                const ReadOptions& options);

}  // namespace runnel::cli
