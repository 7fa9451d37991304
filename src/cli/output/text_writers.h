#pragma once

#include "cli/output/writer.h"

namespace runnel::cli {

// Each result's name, type and values, for people. Of a large one, only the ends.
std::unique_ptr<Writer> SummaryWriter(Destination& destination, Names names);
// A header, and then a line for each row, with a column for each of its elements.
std::unique_ptr<Writer> TableWriter(Destination& destination, Names names, char separator);
// One object, with each result as nested arrays.
std::unique_ptr<Writer> JsonWriter(Destination& destination, Names names);
// An object on a line for each row.
std::unique_ptr<Writer> JsonLinesWriter(Destination& destination, Names names);

}  // namespace runnel::cli
