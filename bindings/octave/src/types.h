// TensorFlow's dtypes, and the Octave classes that hold them.
#pragma once

#include "binding.h"

namespace runnel_octave {

struct Type {
  TF_DataType dtype;
  const char* name;
  // The rest are set only if Octave has arrays of the same bytes.
  builtin_type_t builtin = btyp_unknown;
  // These copy the elements in the order that they have.
  void (*read)(const octave_value& array, void* to) = nullptr;
  octave_value (*make)(const void* from, const dim_vector& size) = nullptr;
};

// A reference to a variable has the variable's type.
const Type& TypeOf(TF_DataType dtype);
// Of a numeric or logical array.
const Type& TypeOf(const octave_value& array);
// Of a type that has a class.
std::string ClassName(const Type& type);
// From a name such as "TF_FLOAT", or a class such as "single".
const Type& TypeNamed(const std::string& name);

}  // namespace runnel_octave
