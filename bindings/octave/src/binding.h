// What the parts of the oct-file share: errors, arguments, and the objects that Octave holds.
#pragma once

#include <octave/octave-config.h>
#include <octave/ovl.h>

#include <any>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runnel/runnel.h"

namespace runnel_octave {

using Arguments = const octave_value_list&;
using Dims = std::vector<int64_t>;

// Each method of a class is the command of its name, such as "TF_Tensor.value".
struct Command {
  int required;  // Arguments.
  octave_value_list (*run)(Arguments);
};
using Commands = std::map<std::string, Command>;
Commands TensorCommands();
Commands GraphCommands();
Commands SessionCommands();

// Becomes an Octave error, with the command's name before the message.
struct Failure {
  std::string message;
  TF_Code code = TF_INVALID_ARGUMENT;
};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Calls a function of the C API whose last parameter is a status, and throws if that fails.
template <class Function, class... Parameters>
auto Checked(Function function, Parameters... parameters) {
  const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
  const auto check = [&] {
    const TF_Code code = TF_GetCode(status.get());
    if (code != TF_OK) throw Failure{TF_Message(status.get()), code};
  };
  if constexpr (std::is_void_v<decltype(function(parameters..., status.get()))>) {
    function(parameters..., status.get());
    check();
  } else {
    const auto result = function(parameters..., status.get());
    check();
    return result;
  }
}

// `what` names the argument in an error.
std::string Text(const octave_value& value, const std::string& what);
std::vector<std::string> Texts(const octave_value& value, const std::string& what);
Dims Integers(const octave_value& value, const std::string& what);
int64_t Integer(const octave_value& value, const std::string& what);

// The arguments from `first` on: names and values in turn, or one struct.
using NamedValues = std::vector<std::pair<std::string, octave_value>>;
NamedValues Named(Arguments arguments, int first);

// An Octave value that owns `object`, which lasts until the last copy of the value is gone.
octave_value Hold(std::any object);
// What such a value owns, or the `handle` property of a class's instance does; null if nothing.
const std::any* Contents(const octave_value& value);

template <class T>
T Held(const octave_value& value, const std::string& noun) {
  const std::any* contents = Contents(value);
  if (!contents)
    throw Failure{"the " + noun + " has already been released.", TF_FAILED_PRECONDITION};
  if (const T* object = std::any_cast<T>(contents)) return *object;
  throw Failure{"expected a " + noun};
}

}  // namespace runnel_octave
