#pragma once

#include "core/file_permit.h"
#include "ops/family.h"
#include "runnel/node.h"

namespace runnel {

inline const Source& SourceOf(const Context& x) { return x.call().origin->def.source; }

// A kernel that uses files, as far as its node may.
template <void (*kRun)(Context&)>
void WithFiles(Context& x) {
  const FilePermit permit(SourceOf(x));
  kRun(x);
}

}  // namespace runnel
