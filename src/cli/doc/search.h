// Finds topics by a name, a fragment, a misspelling or words of a summary. site/search.js does the
// same in the browser, and a test holds the two to one order.
#pragma once

#include <string_view>
#include <vector>

#include "cli/doc/catalog.h"

namespace runnel::doc {

// How a query fits a topic, the best first.
enum Fit {
  kAsWritten,  // It is the name or an alias, letter for letter.
  kName,
  kAlias,
  kStartOfName,
  kStartOfAlias,
  kInName,
  kInAlias,
  kInSummary,
  kMisspelled,  // And up, the further it is from any name.
  // And down, the more letters its last part starts with that a name does too.
  kSharesStart = 1000,
};

struct Match {
  const Topic* topic;
  int fit;

  bool is_exact() const { return fit <= kAlias; }
};

// The best first; among equals, in the order of Topics().
std::vector<Match> Search(std::string_view query);

// A query in the form that aliases have: with "tf." for "tensorflow.", and no "()".
std::string AsWritten(std::string_view query);

}  // namespace runnel::doc
