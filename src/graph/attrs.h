// Attributes against the signatures that declare them.
#pragma once

#include <string_view>
#include <vector>

#include "format/tensor_proto.h"
#include "runnel/attrs.h"

namespace runnel {

// "int", "list(shape)"; "empty" for a list with no elements.
std::string_view KindOf(const AttrValue& value);

// Adds the attributes that `attrs` lacks and that follow from the inputs. `lengths` has the number
// of tensors given for each input; it may be empty, if the attributes or the total tell.
void InferAttrs(const OpDef& def, std::span<const DType> inputs, std::span<const int> lengths,
                Map<AttrValue>& attrs);
// Adds those that `attrs` lacks and that have defaults.
void AddDefaults(const OpDef& def, Map<AttrValue>& attrs);

// Appends bytes that tell `attrs` from all others.
void AppendKey(const Map<AttrValue>& attrs, std::string& key);

// How many tensors the argument of this name stands for.
int ArgLength(const OpDef& def, std::span<const OpDef::Arg> args, std::string_view name,
              const Attrs& attrs);

// Throws unless every attribute of `def` is given, or has a default, and is as `def` declares it.
void CheckAttrs(const OpDef& def, const Attrs& attrs);

// Appends the dtype of each tensor that `arg` stands for.
void AppendDTypes(const OpDef& def, const OpDef::Arg& arg, const Attrs& attrs,
                  std::vector<DType>& dtypes);

}  // namespace runnel
