// What the readers and the writer need to know of messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"
#include "runnel/message.h"

namespace runnel {

// As in the protobuf library. It bounds the readers' recursion.
inline constexpr int kMaxMessageDepth = 100;

struct Fixed32 {
  uint32_t value = 0;
};

template <class T, template <class...> class Template>
inline constexpr bool kIsInstance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIsInstance<Template<Args...>, Template> = true;

template <class T>
concept MessageType = std::derived_from<T, Message>;
template <class T>
concept RepeatedField = kIsInstance<T, std::vector>;
template <class T>
concept OptionalField = kIsInstance<T, std::optional> || kIsInstance<T, std::shared_ptr>;

}  // namespace runnel
