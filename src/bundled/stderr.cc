// Debian compiles the archives of libjpeg and libpng for executables, which hold their own copy of
// the variable `stderr`. The linker's --wrap gives a shared library such a copy too: this one.
#include <cstdio>

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker chooses these names.
extern "C" {
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = nullptr;
}

// Before any other initializer, which may copy it.
[[gnu::constructor(101)]] static void CopyStderr() { __wrap_stderr = __real_stderr; }
// NOLINTEND(clang-diagnostic-reserved-identifier)
