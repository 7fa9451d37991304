#pragma once

#include <span>
#include <string>

#include "core/tensor.h"
#include "runnel/node.h"

namespace runnel::cli {

// An input or output under the name that the user knows it by.
struct Endpoint {
  std::string name;
  Port port;  // Its node is null for a sparse or composite tensor.
  DType dtype;
  Shape shape;
  bool optional = false;  // An input that has a value if it is not fed.
};

using Endpoints = std::vector<Endpoint>;

// "a, b, c".
inline std::string NamesOf(std::span<const Endpoint> endpoints) {
  std::string names;
  for (const Endpoint& endpoint : endpoints) names += (names.empty() ? "" : ", ") + endpoint.name;
  return names;
}

}  // namespace runnel::cli
