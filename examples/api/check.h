#pragma once

#include <cstdlib>
#include <iostream>

#include "runnel/status.h"

// Ends the example if a call has failed.
inline void Check(const runnel::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(1);
}
