#pragma once

#include <string>

namespace runnel::doc {

// Writes NAME.html for each topic, and index.html. The folder must be missing or empty, or hold an
// earlier such site, so that none of the user's files is replaced.
void WriteSite(const std::string& folder);

}  // namespace runnel::doc
