#pragma once

#include "format/message.h"
#include "runnel/tensor_proto.h"

namespace runnel {

// Makes every byte of a bool tensor that came from outside 0 or 1.
void NormalizeBools(const Tensor& tensor);

}  // namespace runnel
