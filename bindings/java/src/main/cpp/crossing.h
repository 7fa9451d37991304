// How values and failures pass between Java and C++. Java knows an object by its address.
#pragma once

#include <jni.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "runnel/client_session.h"
#include "runnel/eager.h"
#include "runnel/exception.h"
#include "runnel/saved_model.h"

// JavaCPP writes "e." before this, and gives the text to StatusException's constructor.
#define GENERIC_EXCEPTION_TOSTRING what() ? ::runnel::java::DescribeException().c_str() : ""

namespace runnel::java {

struct Failure : std::exception {
  Failure(Code code, std::string message) : status(code, std::move(message)) {}

  Status status;
};

// The code's number, a colon and the message, as a C string.
inline std::string DescribeException() {
  Status status;
  try {
    throw;
  } catch (const Failure& failure) {
    status = failure.status;
  } catch (...) {
    status = CurrentStatus();
  }
  std::string text = std::to_string(static_cast<int>(status.code())) + ':';
  for (const char c : status.message()) c == '\0' ? text += "\\0" : text += c;
  return text;
}

inline void ThrowIfFailed(const Status& status) {
  if (!status.ok()) throw Failure(status.code(), status.message());
}

// The result of a call that leaves its faults in `scope`.
template <class T>
T&& Checked(const Scope& scope, T&& result) {
  ThrowIfFailed(scope.status());
  return std::forward<T>(result);
}

inline std::string_view Bytes(const jbyte* data, int size) {
  return {reinterpret_cast<const char*>(data), static_cast<size_t>(size)};
}
inline std::string Text(const jbyte* data, int size) { return std::string(Bytes(data, size)); }
inline Ints Longs(const jlong* data, int size) { return {data, data + size}; }
inline std::vector<jlong> ToLongs(IntSpan values) { return {values.begin(), values.end()}; }

template <class T>
T* At(jlong address) {
  return reinterpret_cast<T*>(address);
}

template <class T>
concept PointerLike = std::is_pointer_v<T> || requires { typename T::element_type; };

// Of an object, or of what a pointer points to.
template <class T>
jlong Address(const T& object) {
  if constexpr (PointerLike<T>) {
    return reinterpret_cast<jlong>(std::to_address(object));
  } else {
    return reinterpret_cast<jlong>(&object);
  }
}

// A T for Java to delete, from a value or from what a pointer points to; 0 if that is null.
template <class T, class Source>
jlong New(Source&& source) {
  if constexpr (std::is_same_v<Source, std::unique_ptr<T>>) {
    return Address(source.release());
  } else if constexpr (PointerLike<std::remove_cvref_t<Source>>) {
    return source ? Address(new T(*source)) : 0;
  } else {
    return Address(new T(std::forward<Source>(source)));
  }
}

// Java keeps the object alive for as long as whatever is given this.
template <class T>
std::shared_ptr<T> Unowned(T& object) {
  return {&object, [](T*) {}};
}

template <class T, class... Bases>
constexpr bool kIsOneOf = (std::is_base_of_v<Bases, T> || ...);

// Roughly the bytes that deleting an object gives back. Nodes, plans and variables are a guess.
template <class T>
int64_t Footprint(const T& /*object*/) {
  return kIsOneOf<T, Graph, GraphDef, GraphDefBuilder, Session, ClientSession, EagerContext,
                  ProcessFunctionLibraryRuntime>
             ? 64 << 10
             : sizeof(T);
}
inline int64_t Footprint(const Tensor& tensor) { return sizeof(Tensor) + tensor.bytes(); }
inline int64_t Footprint(const SavedModelBundle& /*bundle*/) { return 16 << 20; }
inline int64_t Footprint(const TensorVector& tensors) {
  int64_t bytes = sizeof(TensorVector);
  for (const Tensor& tensor : tensors) bytes += Footprint(tensor);
  return bytes;
}

// Told when the asynchronous call of that number has ended, with a flag of the call's own.
using Listener = void (*)(jlong call, unsigned char flag);
inline Listener listener = nullptr;
inline void SetListener(Listener function) { listener = function; }

}  // namespace runnel::java
