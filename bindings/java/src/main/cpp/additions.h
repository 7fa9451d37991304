// The C++ of the additions that take more than an expression.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "crossing.h"
#include "runnel/function_runtime.h"

namespace runnel::java {

template <class T>
T ValueOf(const AttrValue& value, const std::string& kind) {
  T result = {};
  if (!GetAttrValue(value, &result))
    throw Failure(Code::kInvalidArgument, "the attribute does not hold " + kind);
  return result;
}

// A bit for each kind of value.
inline int KindOf(const AttrValue& value) {
  int bits = 0;
  AttrValue::Fields(value, [&](int number, std::string_view /*name*/, const auto& field) {
    if (field) bits |= 1 << number;
  });
  return bits;
}

inline AttrValue AttrValueOf(const auto& value) {
  AttrValue attr;
  SetAttrValue(value, &attr);
  return attr;
}

inline Attrs With(const Attrs& attrs, const std::string& name, const AttrValue& value) {
  Map<AttrValue> map = attrs.map();
  SetAttr(map, name, value);
  return Attrs::Owning(std::move(map));
}

inline const AttrValue& AttrOf(const Attrs& attrs, const std::string& name) {
  const AttrValue* found = attrs.FindOrDefault(name);
  if (found == nullptr) ThrowIfFailed(AttrError(name, found));
  return *found;
}

inline std::vector<Port> Ports(const OutputList& outputs) {
  std::vector<Port> ports;
  for (const Output& output : outputs) ports.push_back(output.port());
  return ports;
}

// `lengths` has the number of `inputs` in each of the op's arguments; -1 for one that is no list.
inline Operation AddOp(const Scope& scope, const std::string& op, std::span<const Input> inputs,
                       const Ints& lengths, const Attrs& attrs, const std::string& name) {
  std::vector<Scope::Argument> arguments;
  for (const int64_t length : lengths) {
    arguments.emplace_back(inputs.first(std::abs(length)), length >= 0);
    inputs = inputs.subspan(std::abs(length));
  }
  return Checked(scope, scope.AddOp(op, arguments, attrs, name));
}

// Java may have views of the bundle's session, so that is never replaced.
inline Status LoadOnce(const SessionOptions& session_options, const RunOptions& run_options,
                       const std::string& folder, const std::vector<std::string>& tags,
                       SavedModelBundle& bundle) {
  if (bundle.session) return {Code::kFailedPrecondition, "the bundle has a model already"};
  return LoadSavedModel(session_options, run_options, folder, {tags.begin(), tags.end()}, &bundle);
}

inline Tensor ArgOf(const FunctionCallFrame& frame, int index) {
  const Tensor* value = nullptr;
  ThrowIfFailed(frame.GetArg(index, &value));
  return *value;
}

// Callbacks that leave their arguments in Java's objects, and tell the listener.
inline StatusCallback Done(int64_t call, Status& status) {
  return [call, &status](const Status& outcome) {
    status = outcome;
    listener(call, false);
  };
}

inline Rendezvous::DoneCallback Received(int64_t call, Status& status, Tensor& value) {
  return [call, &status, &value](const Status& outcome, const Rendezvous::Args& /*send_args*/,
                                 const Rendezvous::Args& /*recv_args*/, const Tensor& sent,
                                 bool is_dead) {
    status = outcome;
    value = sent;
    listener(call, is_dead);
  };
}

}  // namespace runnel::java
