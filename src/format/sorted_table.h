#pragma once

#include <string>
#include <string_view>

#include "core/file.h"
#include "core/function_ref.h"

namespace runnel {

// Visits every entry of a table in LevelDB's format, which checkpoint indexes use. Blocks may be
// Snappy-compressed. Throws DATA_LOSS on a failed checksum or a malformed block.
void ReadSortedTable(const File& file,
                     FunctionRef<void(std::string_view key, std::string_view value)> visit);

}  // namespace runnel
