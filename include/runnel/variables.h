// Variables with initial values, and the collections that they are initialized by.
#pragma once

#include <string>
#include <vector>

#include "runnel/saved_model_def.h"
#include "runnel/scope.h"

namespace runnel {

// Gives a variable, by reference or by handle, its first value, and puts it in a collection.
// Returns the assignment.
Operation AddInitializer(const Scope& scope, const Output& variable, const Input& value,
                         std::string_view collection = kGlobalVariables);

// The variables that have been put in a collection so far, by reference or by handle.
OutputList GetCollection(const Graph& graph, std::string_view collection);

// Each runs the initializers that its collection has so far.
Operation GlobalVariablesInitializer(const Scope& scope);
Operation LocalVariablesInitializer(const Scope& scope);

// A VarHandleOp with its initializer. It is named by the scope, and has the value's dtype and
// shape.
class ResourceVariable {
 public:
  ResourceVariable(const Scope& scope, const Input& initial_value,
                   std::string_view collection = kGlobalVariables);

  Output Read(const Scope& scope) const;
  Operation Assign(const Scope& scope, const Input& value) const;
  Operation AssignAdd(const Scope& scope, const Input& value) const;
  Operation AssignSub(const Scope& scope, const Input& value) const;

  Output handle;
  Operation initializer;
  DataType dtype;
};

}  // namespace runnel
