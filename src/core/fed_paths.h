#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace runnel {

enum class Access : uint8_t { kRead, kWrite };

// The strings that a caller fed, seen as the paths that it lets a model use. Thread-safe.
class FedPaths {
 public:
  struct Strings {
    std::set<std::string, std::less<>> all;
    std::vector<std::string_view> patterns;  // Those of them that have wildcards.
  };
  using Shares = std::vector<std::shared_ptr<const Strings>>;

  // Borrows `feeds`, and looks at them only when it is asked.
  explicit FedPaths(std::span<const Tensor* const> feeds) : feeds_(feeds) {}
  // What `kept` and `outer`, which may be null, cover. It borrows both.
  explicit FedPaths(const Shares& kept, const FedPaths* outer = nullptr)
      : kept_(&kept), outer_(outer) {}

  // Whether `path` was fed, or extends a fed one as a checkpoint's or a log's files do; or, for
  // reading, matches a fed pattern.
  bool Cover(const std::string& path, Access access) const;

  // Adds what it covers to `shares`, which may outlive the feeds.
  void AddTo(Shares& shares) const;

 private:
  const Shares& Own() const;

  std::span<const Tensor* const> feeds_;
  mutable std::once_flag gathered_;
  mutable Shares shares_;
  const Shares* kept_ = nullptr;
  const FedPaths* outer_ = nullptr;
};

}  // namespace runnel
