#include "binding.h"

#include <octave/defun-dld.h>
#include <octave/interpreter.h>
#include <octave/ov-classdef.h>

#include <array>

namespace runnel_octave {
namespace {

class Holder : public octave_base_value {
 public:
  Holder() = default;
  explicit Holder(std::any object) : object_(std::move(object)) {}

  const std::any& object() const { return object_; }
  octave_base_value* clone() const override { return new Holder(object_); }
  dim_vector dims() const override { return {1, 1}; }
  bool is_defined() const override { return true; }
  bool is_constant() const override { return true; }
  void print(std::ostream& out, bool) override { out << "<Runnel object>\n"; }

 private:
  std::any object_;
  DECLARE_OV_TYPEID_FUNCTIONS_AND_DATA
};

DEFINE_OV_TYPEID_FUNCTIONS_AND_DATA(Holder, "runnel_object", "runnel_object");

constexpr std::array kCodeNames = {
    "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
    "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
    "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
    "DATA_LOSS", "UNAUTHENTICATED"};

Commands Start(octave::interpreter& interpreter) {
  interpreter.mlock();  // Octave's values point into this file, so `clear` must not unload it.
  Holder::register_type();
  Commands commands = TensorCommands();
  commands.merge(GraphCommands());
  commands.merge(SessionCommands());
  return commands;
}

}  // namespace

std::string Text(const octave_value& value, const std::string& what) {
  if (!value.is_string() || value.ndims() > 2 || value.rows() > 1)
    throw Failure{what + " must be a string"};
  return value.string_value();
}

std::vector<std::string> Texts(const octave_value& value, const std::string& what) {
  if (!value.iscell()) return {Text(value, what)};
  const Cell cell = value.cell_value();
  std::vector<std::string> texts;
  for (octave_idx_type i = 0; i < cell.numel(); ++i) texts.push_back(Text(cell(i), what));
  return texts;
}

Dims Integers(const octave_value& value, const std::string& what) {
  if (!value.isreal() || value.is_string()) throw Failure{what + " must be whole numbers"};
  const octave_value whole = value.as_int64();
  if (!value.isempty() && !octave::binary_op(octave_value::op_eq, whole, value).is_true())
    throw Failure{what + " must be whole numbers"};
  const int64NDArray array = whole.int64_array_value();
  return {array.data(), array.data() + array.numel()};
}

int64_t Integer(const octave_value& value, const std::string& what) {
  if (value.numel() != 1) throw Failure{what + " must be one number"};
  return Integers(value, what)[0];
}

NamedValues Named(Arguments arguments, int first) {
  const octave_idx_type count = arguments.length() - first;
  NamedValues named;
  if (count == 1 && arguments(first).isstruct() && arguments(first).numel() == 1) {
    const octave_scalar_map fields = arguments(first).scalar_map_value();
    for (auto field = fields.begin(); field != fields.end(); ++field)
      named.emplace_back(fields.key(field), fields.contents(field));
    return named;
  }
  if (count % 2 != 0) throw Failure{"expected names and values in pairs, or one struct"};
  for (octave_idx_type i = first; i < arguments.length(); i += 2) {
    const std::string name = Text(arguments(i), "a name");
    for (const auto& earlier : named)
      if (earlier.first == name) throw Failure{"'" + name + "' is given twice"};
    named.emplace_back(name, arguments(i + 1));
  }
  return named;
}

octave_value Hold(std::any object) { return {new Holder(std::move(object))}; }

const std::any* Contents(const octave_value& value) {
  static const std::any foreign;
  const octave_value handle = value.is_classdef_object()
                                  ? value.classdef_object_value()->get_object().get("handle")
                                  : value;
  if (handle.type_id() == Holder::static_type_id())
    return &static_cast<const Holder&>(handle.get_rep()).object();
  return value.is_classdef_object() && handle.is_defined() && handle.isempty() ? nullptr : &foreign;
}

}  // namespace runnel_octave

DEFMETHOD_DLD(__runnel__, interpreter, arguments, ,
              "Internal to the package runnel: see TF_Model, TF_Session, TF_Graph and TF_Tensor.") {
  using namespace runnel_octave;
  static const Commands commands = Start(interpreter);
  if (arguments.length() < 1) print_usage();
  const std::string name = arguments(0).string_value();
  const auto command = commands.find(name);
  if (command == commands.end()) print_usage();
  const octave_value_list rest = arguments.slice(1, arguments.length() - 1);
  if (rest.length() < command->second.required) print_usage();
  try {
    return command->second.run(rest);
  } catch (const Failure& failure) {
    const std::string id = std::string("runnel:") + kCodeNames.at(failure.code);
    error_with_id(id.c_str(), "%s: %s", name.c_str(), failure.message.c_str());
  }
}
