/* A host with settings of its own. It loads the library, leaves it running, and unloads it or
 * exits.
 *
 *   host LIBRARY GRAPH unload|exit
 *
 * It prints the bytes of the graph's "text", and says so if the library changed a setting. */
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tensorflow/c/c_api.h"

static void* library;
static TF_Graph* graph;
static TF_Session* session;

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))

static void require(int condition, const char* fault) {
  if (condition) return;
  puts(fault);
  (void)fflush(stdout);
  _exit(1);
}

static TF_Tensor* fetch(const char* name) {
  TF_Status* status = CALL(TF_NewStatus)();
  const TF_Output output = {CALL(TF_GraphOperationByName)(graph, name), 0};
  TF_Tensor* result = NULL;
  CALL(TF_SessionRun)(session, NULL, NULL, NULL, 0, &output, &result, 1, NULL, 0, NULL, status);
  require(result != NULL, CALL(TF_Message)(status));
  CALL(TF_DeleteStatus)(status);
  return result;
}

static void* keep_running(void* unused) {
  for (;;) CALL(TF_DeleteTensor)(fetch("work"));
  return unused;
}

static void load(const char* path) {
  static char bytes[1 << 20];
  FILE* file = fopen(path, "rb");
  require(file != NULL, "there is no graph");
  const TF_Buffer buffer = {bytes, fread(bytes, 1, sizeof bytes, file), NULL};
  (void)fclose(file);
  TF_Status* status = CALL(TF_NewStatus)();
  graph = CALL(TF_NewGraph)();
  CALL(TF_GraphImportGraphDef)(graph, &buffer, CALL(TF_NewImportGraphDefOptions)(), status);
  require(CALL(TF_GetCode)(status) == TF_OK, CALL(TF_Message)(status));
  session = CALL(TF_NewSession)(graph, CALL(TF_NewSessionOptions)(), status);
}

struct Settings {
  void (*handlers[NSIG])(int);
  int blocked[NSIG];
  int rounding, traps, decimal_point, keeps_denormals;
};

static void read_settings(struct Settings* settings) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  memset(settings, 0, sizeof *settings);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    settings->handlers[number] = action.sa_handler;
    settings->blocked[number] = sigismember(&mask, number);
  }
  const volatile float tiny = 1e-30F;
  settings->rounding = fegetround();
  settings->traps = fegetexcept();
  settings->decimal_point = (unsigned char)*localeconv()->decimal_point;
  settings->keeps_denormals = tiny * 1e-10F > 0;
}

int main(int count, char** arguments) {
  require(count == 4, "expected a library, a graph and an ending");
  require(setlocale(LC_ALL, "") != NULL, "the locale is missing");
  if (*localeconv()->decimal_point == ',') {
    fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  }
  struct Settings before, after;
  read_settings(&before);
  library = dlopen(arguments[1], RTLD_NOW);
  require(library != NULL, "the library does not load");
  load(arguments[2]);
  const TF_TString* text = CALL(TF_TensorData)(fetch("text"));
  printf("%c %.*s\n", before.decimal_point, (int)CALL(TF_StringGetSize)(text),
         CALL(TF_StringGetDataPointer)(text));
  CALL(TF_DeleteTensor)(fetch("work"));
  read_settings(&after);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding is zeroed.
  require(memcmp(&before, &after, sizeof before) == 0, "a setting has changed");

  pthread_t thread;
  if (strcmp(arguments[3], "unload") == 0) {
    require(dlclose(library) == 0, "the library does not unload");
  } else {
    pthread_create(&thread, NULL, keep_running, NULL);
    pthread_detach(thread);
  }
  usleep(20000);
  return 0;
}
