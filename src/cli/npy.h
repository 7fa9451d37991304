// NumPy's files.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/tensor.h"

namespace runnel::cli {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Reads an .npy file in either order and either endianness. Text becomes UTF-8.
Tensor ReadNpy(const std::string& path);

// Writes an .npz archive. A failure leaves any earlier file of that name whole.
void WriteNpz(const std::string& path, const NamedTensors& tensors);

}  // namespace runnel::cli
