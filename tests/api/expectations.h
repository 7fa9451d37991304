#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "runnel/scope.h"

#define ASSERT_OK(...) ASSERT_EQ((__VA_ARGS__).ToString(), "OK")

namespace runnel {

inline Tensor Of(const Input::Initializer& value) { return value.tensor; }

inline void PrintTo(const Tensor& tensor, std::ostream* stream) { *stream << tensor.DebugString(); }
inline void PrintTo(Code code, std::ostream* stream) { *stream << CodeName(code); }

}  // namespace runnel
