// The core ops that a GPU can run.
#pragma once

#include "gpu/translator.h"

namespace runnel::gpu {

// It must also have known shapes, some elements in each, and dtypes that the form takes.
bool HasForm(const Call& call);
void WriteForm(Translator& translator, const Call& call);

}  // namespace runnel::gpu
