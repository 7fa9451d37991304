#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <typeindex>

#include "core/dtype.h"

namespace runnel {

// A session's named state: variables, tables, random streams. Thread-safe.
//
// A name refers to one object for the life of the store, so plans hold handles as constants.
class ResourceStore {
 public:
  // The T of this name, made from `args` if there is none yet. An empty container is the default.
  template <class T, class... Args>
  std::shared_ptr<T> Get(const std::string& container, const std::string& name, Args&&... args) {
    const std::lock_guard lock(mutex_);
    Handle& object = objects_[{name, container.empty() ? "localhost" : container, typeid(T)}];
    if (!object) object = std::make_shared<T>(std::forward<Args>(args)...);
    return std::static_pointer_cast<T>(object);
  }

 private:
  std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, std::type_index>, Handle> objects_;
};

}  // namespace runnel
