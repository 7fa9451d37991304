// Messages to and from bytes, text and files. M is GraphDef, NodeDef, FunctionDef, AttrValue,
// TensorProto, MetaGraphDef, ConfigProto, RunOptions or RunMetadata; for text, GraphDef or
// FunctionDef.
#pragma once

#include <string>
#include <string_view>

#include "runnel/config.h"
#include "runnel/saved_model_def.h"

namespace runnel {

template <class M>
std::string SerializeAsString(const M& message);
template <class M>
Status ParseFromString(std::string_view bytes, M* message);
template <class M>
Status ParseFromText(std::string_view text, M* message);

// As text if the file's name ends in .pbtxt.
Status ReadGraphDef(const std::string& path, GraphDef* def);

}  // namespace runnel
