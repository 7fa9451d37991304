#pragma once

#include <map>
#include <string_view>

namespace runnel::doc {

// The text of each file of data/, site/ and docs/concepts/, by its name without the folder.
const std::map<std::string_view, std::string_view>& EmbeddedFiles();

}  // namespace runnel::doc
