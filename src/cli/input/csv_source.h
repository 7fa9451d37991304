#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

// A table as spreadsheets and scripts save it. It feeds those of `inputs` that its header names, or
// else the only one.
std::unique_ptr<Source> OpenCsv(std::unique_ptr<ByteReader> bytes, const Endpoints& inputs,
                                const ReadOptions& options);

}  // namespace runnel::cli
