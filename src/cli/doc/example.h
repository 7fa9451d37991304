#pragma once

#include <string_view>

#include "runnel/session.h"

namespace runnel::doc {

// Builds an example's graph, runs it, and gives the outputs of its last statement by their names.
//
// A statement calls an op with the names in its signature as keywords, and may name the outputs;
// "_" skips one. A call that names none runs before all later ones. An op's input is a name, a call
// or a literal: float32 if it has a point or an exponent, and else int32, unless the op has only
// one dtype there or one is given, as in uint8([1, 2]). Beyond that:
//
//   feed(x, [1, 2])                       feeds a tensor
//   temporary("name")                     is a path in a folder that is removed afterwards
//   def f(x: float32): return Neg(x=x)    defines a function for attributes to name
//
// A Merge's second input may be a name that is assigned later, which closes a loop.
NamedTensorList RunExample(std::string_view code);

}  // namespace runnel::doc
