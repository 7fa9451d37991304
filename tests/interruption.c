/* Preloaded, this kills the process or fills its disk at a chosen one of its changes to files. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* The changes that will still succeed, or a negative number if all will. */
static int remaining = -1;
static int kills = 0;
static int struck = 0;

#define EXPORT __attribute__((visibility("default")))

EXPORT void strike_after(int changes, int kill) {
  remaining = changes;
  kills = kill;
}

EXPORT int has_struck(void) { return struck; }

static int fails(void) {
  if (remaining > 0) {
    --remaining;
  } else if (remaining == 0) {
    if (kills) (void)raise(SIGKILL);
    struck = 1;
    errno = ENOSPC;
  }
  return struck;
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define INTERPOSE(type, name, parameters, arguments)                               \
  EXPORT type name parameters {                                                    \
    return fails() ? -1 : ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))arguments; \
  }

INTERPOSE(ssize_t, write, (int file, const void* data, size_t size), (file, data, size))
INTERPOSE(int, fsync, (int file), (file))
INTERPOSE(int, link, (const char* from, const char* to), (from, to))
INTERPOSE(int, rename, (const char* from, const char* to), (from, to))
INTERPOSE(int, renameat2, (int a, const char* from, int b, const char* to, unsigned flags),
          (a, from, b, to, flags))
INTERPOSE(int, remove, (const char* path), (path))
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
