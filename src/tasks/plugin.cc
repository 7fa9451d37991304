#include "tasks/plugin.h"

#include <dlfcn.h>

#include "core/error.h"

namespace runnel {

Transport& OpenTransport(Transport::Farewell farewell) {
  void* plugin = dlopen("librunnel-mpi.so", RTLD_NOW);
  void* open = plugin ? dlsym(plugin, "Runnel_OpenTransport") : nullptr;
  if (open == nullptr) {
    Fail(Code::kFailedPrecondition,
         "cannot load the MPI plug-in ({}); build it with `make mpi`, and keep it beside the "
         "library",
         dlerror());
  }
  try {
    return *reinterpret_cast<decltype(&Runnel_OpenTransport)>(open)(Transport::kVersion, farewell);
  } catch (const std::exception& error) {
    Fail(Code::kFailedPrecondition, "{}", error.what());
  }
}

}  // namespace runnel
