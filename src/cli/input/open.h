// What a value on the command line stands for: a file of some format, many files, or itself.
#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

// The sources that `values` give for some of `inputs`. Several images or sounds are the rows of
// one. The strings must outlive them.
Sources OpenSources(std::span<const std::string_view> values, const Endpoints& inputs,
                    const ReadOptions& options);

}  // namespace runnel::cli
