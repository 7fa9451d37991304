// The reference for programs to read.
#pragma once

#include <vector>

#include "cli/doc/catalog.h"
#include "cli/output/json.h"

namespace runnel::doc {

cli::Json PageAsJson(const Topic& topic);
// {"matches": [{"name": ..., "summary": ...}, ...]}
cli::Json ListingAsJson(const std::vector<const Topic*>& topics);
// All that a search needs: [[name, summary, aliases, keys], ...].
cli::Json CatalogAsJson();

}  // namespace runnel::doc
