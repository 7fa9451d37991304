#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include "core/error.h"

namespace runnel::python {

// Makes a call of Python's C API that may let the GIL go and take it again. If Python is exiting by
// then, it ends a daemon thread by unwinding it, and our destructors would run without the GIL. So
// such a thread stays here instead.
auto Yielding(const auto& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

// Lets other threads run Python during `body`. What that throws is thrown again as an Error.
void WithoutGil(const auto& body) {
  PyThreadState* thread = PyEval_SaveThread();
  const Status status = Catching(body);
  Yielding([&] { PyEval_RestoreThread(thread); });
  ThrowIfError(status);
}

}  // namespace runnel::python
