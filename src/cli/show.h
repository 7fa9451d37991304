#pragma once

#include "cli/model.h"

namespace runnel::cli {

// Prints what a model takes and gives, and which of its ops Runnel lacks.
void Show(const Model& model);

}  // namespace runnel::cli
