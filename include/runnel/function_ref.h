#pragma once

#include <type_traits>
#include <utility>

namespace runnel {

template <class Signature>
class FunctionRef;

// A reference to a callable that outlives it. Unlike std::function, it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  FunctionRef() = default;

  template <class F>
    requires std::is_invocable_r_v<Result, const F&, Args...>
  FunctionRef(const F& callable)
      : callable_(&callable), invoke_([](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
        }) {}

  explicit operator bool() const { return invoke_ != nullptr; }
  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_ = nullptr;
  Result (*invoke_)(const void*, Args...) = nullptr;
};

}  // namespace runnel
