// What the runtime does with tensors, beyond their own methods.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "runnel/tensor.h"

namespace runnel {

// Copies `count` elements between tensors of one dtype.
void CopyElements(const Tensor& from, int64_t from_offset, const Tensor& to, int64_t to_offset,
                  int64_t count);

// One element of a numeric, bool or string tensor as text. Strings are quoted and escaped.
std::string ElementToString(const Tensor& tensor, int64_t index);

}  // namespace runnel
