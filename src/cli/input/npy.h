// NumPy's .npy files.
#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Reads either order and either endianness. Text becomes UTF-8.
std::unique_ptr<Source> OpenNpy(std::unique_ptr<ByteReader> bytes, const Endpoint& input,
                                const ReadOptions& options);

// What precedes the elements. Strings are `string_width` bytes each. Throws if NumPy lacks the
// dtype.
std::string NpyHeader(DType dtype, const Shape& shape, size_t string_width = 1);

}  // namespace runnel::cli
