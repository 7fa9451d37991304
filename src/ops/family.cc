#include "ops/family.h"

#include "runnel/node.h"

namespace runnel {

std::string ResourceName(const Call& c) {
  const std::string& shared_name = c.String("shared_name");
  return shared_name.empty() ? c.origin->name() : shared_name;
}

}  // namespace runnel
