#include "tensorflow/c/c_api.h"

#include <gtest/gtest.h>

#include <cstring>
#include <string>

namespace {

void Count(void* /*data*/, size_t /*length*/, void* calls) { ++*static_cast<int*>(calls); }

TEST(Tensor, KeepsAlignedMemoryAndCopiesTheRest) {
  alignas(64) float numbers[5] = {0, 1, 2, 3, 4};
  const int64_t dims[] = {4};
  int calls = 0;
  TF_Tensor* kept = TF_NewTensor(TF_FLOAT, dims, 1, numbers, 16, Count, &calls);
  EXPECT_EQ(TF_TensorData(kept), numbers);
  EXPECT_EQ(TF_TensorMaybeMove(kept), nullptr);
  EXPECT_EQ(calls, 0);
  TF_DeleteTensor(kept);
  EXPECT_EQ(calls, 1);

  TF_Tensor* copy = TF_NewTensor(TF_FLOAT, dims, 1, numbers + 1, 16, Count, &calls);
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(TF_TensorIsAligned(copy));
  EXPECT_EQ(static_cast<float*>(TF_TensorData(copy))[3], 4);
  TF_DeleteTensor(copy);

  EXPECT_EQ(TF_NewTensor(TF_FLOAT, dims, 1, numbers, 15, Count, &calls), nullptr);
  EXPECT_EQ(calls, 3);
}

TEST(String, HasTheInlineNamesThatClientsUse) {
  TF_TString string;
  TF_TString_Init(&string);
  TF_TString_Copy(&string, "a\0b", 3);
  EXPECT_EQ(std::string(TF_TString_GetDataPointer(&string), TF_TString_GetSize(&string)),
            std::string("a\0b", 3));
  TF_TString_Dealloc(&string);
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_EQ(TF_AllocateTensor(TF_RESOURCE, nullptr, 0, 64), nullptr);
  const int64_t negative[] = {-1};
  const int64_t huge[] = {INT64_MAX, INT64_MAX};
  EXPECT_EQ(TF_AllocateTensor(TF_FLOAT, negative, 1, 4), nullptr);
  EXPECT_EQ(TF_AllocateTensor(TF_FLOAT, huge, 2, 4), nullptr);
}

TEST(Tensor, BitcastSharesBytes) {
  const int64_t dims[] = {4};
  TF_Status* status = TF_NewStatus();
  TF_Tensor* word = TF_AllocateTensor(TF_INT32, nullptr, 0, 4);
  TF_Tensor* bytes = TF_AllocateTensor(TF_UINT8, nullptr, 0, 1);
  TF_TensorBitcastFrom(word, TF_INT16, bytes, dims, 1, status);
  EXPECT_EQ(TF_GetCode(status), TF_INVALID_ARGUMENT);
  TF_TensorBitcastFrom(word, TF_UINT8, bytes, dims, 1, status);
  EXPECT_STREQ(TF_Message(status), "");
  EXPECT_EQ(TF_TensorData(bytes), TF_TensorData(word));
  EXPECT_EQ(TF_TensorElementCount(bytes), 4);
  TF_DeleteTensor(word);
  TF_DeleteTensor(bytes);
  TF_DeleteStatus(status);
}

// Bindings read and write these bytes themselves.
TEST(String, HasTheFourLayouts) {
  const auto text = [](const TF_TString& s) {
    return std::string(TF_StringGetDataPointer(&s), TF_StringGetSize(&s));
  };
  TF_TString strings[2];
  TF_TString& s = strings[0];
  TF_StringInit(&s);
  TF_StringCopy(&s, "hi", 2);
  EXPECT_EQ(std::memcmp(&s, "\x08hi", 4), 0);

  const std::string large(23, 'x');
  TF_StringCopy(&s, large.data(), large.size());
  EXPECT_EQ(s.opaque[0], 23 << 2 | TF_TSTR_LARGE);
  EXPECT_EQ(s.opaque[2], reinterpret_cast<uintptr_t>(TF_StringGetDataPointer(&s)));
  EXPECT_EQ(text(s), large);

  TF_StringAssignView(&s, large.data(), 3);
  EXPECT_EQ(s.opaque[0], 3 << 2 | TF_TSTR_VIEW);
  EXPECT_EQ(s.opaque[1], reinterpret_cast<uintptr_t>(large.data()));

  s.opaque[0] = uint64_t{sizeof s} << 32 | 4 << 2 | TF_TSTR_OFFSET;
  std::memcpy(&strings[1], "next", 5);
  EXPECT_EQ(text(s), "next");
}

}  // namespace
