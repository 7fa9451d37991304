// Reading and writing whole messages. The codecs are instantiated once, in codec.cc.
#pragma once

#include <string>
#include <string_view>

#include "format/tensor_proto.h"
#include "runnel/config.h"
#include "runnel/saved_model_def.h"

namespace runnel {

// Both throw `code` on input that is not an M, and name the input as `what`. These and
// ReadMessageFile() give each node and function its Source.
template <MessageType M>
M Decode(std::string_view bytes, Code code, std::string_view what);
template <MessageType M>
M DecodeText(std::string_view text, Code code, std::string_view what);

template <MessageType M>
std::string Encode(const M& message);

// Reads a file: as text if its name ends in .pbtxt, and else as binary. As in TensorFlow, a binary
// file that is cut short is OUT_OF_RANGE, and anything else that is not an M is DATA_LOSS.
template <MessageType M>
M ReadMessageFile(const std::string& path);

// The function whole, with the source that it has.
FunctionDef FromLazy(const LazyFunctionDef& lazy);

}  // namespace runnel
