#pragma once

#include "cli/output/writer.h"

namespace runnel::cli {

// An .npz `archive` with each result under its name, or else the .npy file of the only one.
std::unique_ptr<Writer> NumpyWriter(Destination& destination, Names names, bool archive);

}  // namespace runnel::cli
