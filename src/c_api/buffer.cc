#include <cstdlib>

#include "c_api/handles.h"

namespace runnel {

void FillBuffer(TF_Buffer* given, std::string_view bytes) {
  TF_Buffer& buffer = Required(given, "the buffer for the result");
  Require(buffer.data == nullptr, "the buffer for the result must be empty");
  auto* copy = static_cast<char*>(std::malloc(bytes.size() + 1));
  if (copy == nullptr) throw std::bad_alloc();
  bytes.copy(copy, bytes.size());
  buffer = {copy, bytes.size(), [](void* data, size_t /*length*/) { std::free(data); }};
}

TF_Buffer* NewBuffer(std::string_view bytes) {
  auto buffer = std::make_unique<TF_Buffer>();
  FillBuffer(buffer.get(), bytes);
  return buffer.release();
}

}  // namespace runnel

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return runnel::Guarded(nullptr, [&] { return runnel::NewBuffer(runnel::Bytes(bytes, length)); });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer && buffer->data_deallocator)
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return buffer ? *buffer : TF_Buffer{}; }
