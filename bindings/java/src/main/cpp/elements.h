// A tensor's elements, to and from Java's arrays and buffers.
#pragma once

#include <climits>
#include <cstring>

#include "crossing.h"

namespace runnel::java {

inline char* PlainBytes(const Tensor& tensor, int64_t offset, int64_t size) {
  if (!tensor || tensor.dtype() == DT_STRING || IsHandle(tensor.dtype())) {
    throw Failure(Code::kInvalidArgument,
                  "a tensor of type " + ToString(tensor.dtype()) + " holds no plain numbers");
  }
  if (offset + size > tensor.bytes())
    throw Failure(Code::kInvalidArgument, "the array is larger than the tensor");
  return tensor.data<char>() + offset;
}

// Calls `use` with the elements of an array of primitives, which it must not take long over.
void WithElements(JNIEnv* env, jobject array, jint mode, const auto& use) {
  void* elements = env->GetPrimitiveArrayCritical(static_cast<jarray>(array), nullptr);
  if (elements == nullptr) throw std::bad_alloc();
  use(elements);
  env->ReleasePrimitiveArrayCritical(static_cast<jarray>(array), elements, mode);
}

// The array has `size` bytes.
inline void Write(JNIEnv* env, jobject array, int64_t size, const Tensor& tensor, int64_t offset) {
  char* to = PlainBytes(tensor, offset, size);
  WithElements(env, array, JNI_ABORT, [&](const void* from) { std::memcpy(to, from, size); });
}

inline void Read(JNIEnv* env, jobject array, int64_t size, const Tensor& tensor) {
  const char* from = PlainBytes(tensor, 0, size);
  WithElements(env, array, 0, [&](void* to) { std::memcpy(to, from, size); });
}

// It does not keep the elements alive.
inline jobject DirectBuffer(JNIEnv* env, const Tensor& tensor) {
  if (tensor.bytes() > INT_MAX) {
    throw Failure(Code::kOutOfRange,
                  "a buffer cannot hold 2 GB or more; take one from each Slice() of the tensor");
  }
  return env->NewDirectByteBuffer(PlainBytes(tensor, 0, 0), tensor.bytes());
}

inline TString& StringAt(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() != DT_STRING) {
    throw Failure(Code::kInvalidArgument,
                  "a tensor of type " + ToString(tensor.dtype()) + " holds no strings");
  }
  if (index >= tensor.count()) throw Failure(Code::kOutOfRange, "the tensor has too few strings");
  return tensor.data<TString>()[index];
}

}  // namespace runnel::java
