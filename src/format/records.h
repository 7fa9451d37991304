// TFRecord files. A record is its length in 8 bytes, the length's CRC, its bytes, and their CRC.
#pragma once

#include "format/byte_stream.h"

namespace runnel {

// The next record, or nothing at the end. One that is corrupt or cut short is DATA_LOSS.
std::optional<std::string_view> ReadRecord(ByteStream& stream);

// `bytes` as a record.
std::string FrameRecord(std::string_view bytes);

}  // namespace runnel
