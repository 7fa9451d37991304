#pragma once

#include "runnel/tstring.h"

namespace runnel {

// Makes `string` one of `size` bytes, and returns them for the caller to write.
char* AllocateString(TString& string, size_t size);

}  // namespace runnel
