#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <typeindex>

#include "core/variable.h"

namespace runnel {

// A session's named state: variables, tables, random streams. Thread-safe.
//
// A name refers to one object for the life of the store, so plans hold handles as constants.
class ResourceStore {
 public:
  // The container for what belongs to one node, such as its random stream.
  static constexpr const char* kOfKernels = "(kernels)";

  // The T of this name, made from `args` if there is none yet. An empty container is the default.
  template <class T, class... Args>
  std::shared_ptr<T> Get(const std::string& container, const std::string& name, Args&&... args) {
    const std::lock_guard lock(mutex_);
    Handle& object = objects_[{name, OrDefault(container), typeid(T)}];
    if (!object) object = std::make_shared<T>(std::forward<Args>(args)...);
    return std::static_pointer_cast<T>(object);
  }

  // Makes the container's variables uninitialised, and lets go of all else in it.
  void Clear(const std::string& container) {
    const std::lock_guard lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) {
      if (std::get<1>(entry.first) != OrDefault(container)) return false;
      auto* variable = dynamic_cast<Variable*>(entry.second.get());
      if (variable) variable->Assign(Tensor());
      return variable == nullptr;
    });
  }

 private:
  static std::string OrDefault(const std::string& container) {
    return container.empty() ? "localhost" : container;
  }
  std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, std::type_index>, Handle> objects_;
};

}  // namespace runnel
