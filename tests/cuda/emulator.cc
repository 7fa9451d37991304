// Two small GPUs, for machines that have none. Preloaded, it takes the place of CUDA's runtime
// library. NVRTC still compiles each kernel; then the host's compiler compiles it too, and its
// threads run as coroutines. The libraries for products and solvers do not work with it.
//
// EMULATOR_CACHE names a folder for the compiled kernels. EMULATOR_CAPABILITY is "90" by default.
// The host cannot touch a card's memory by mistake: only copies and kernels can reach it.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "thread.h"

namespace {

constexpr size_t kCardBytes = 512 << 20, kPage = 4096, kStackBytes = 128 << 10;
constexpr int kSharedBytes = 227 << 10;

std::recursive_mutex mutex;
thread_local int current_card = 0;
thread_local std::string last_source;

// Memory. A card's addresses lie a fixed distance from the real ones, in a range that cannot be
// touched.

constexpr size_t kRange = size_t{1} << 40;

struct Block {
  size_t bytes;
  int card;
};

struct Cards {
  char* visible = static_cast<char*>(
      mmap(nullptr, 2 * kRange, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  size_t next = kPage, used[2] = {};
  std::map<const char*, Block> blocks;

  bool Has(const void* address) const { return address >= visible && address < visible + kRange; }
  template <class T>
  T* Real(T* address) const {
    return Has(address) ? visible + kRange + (static_cast<const char*>(address) - visible)
                        : address;
  }
  const Block& BlockOf(const void* address) const {
    return std::prev(blocks.upper_bound(static_cast<const char*>(address)))->second;
  }
};

Cards& TheCards() {
  static auto* const cards = new Cards;
  return *cards;
}

// Kernels.

struct Kernel {
  EmulatedKernel run;
  size_t words;  // Of its arguments.
};

struct Barrier {
  int members = 0, arrived = 0, phase = 0;

  void Check() {
    if (arrived == members) std::tie(arrived, phase) = std::pair(0, phase + 1);
  }
};

struct Coroutine : EmulatedThread {
  Barrier* barriers[3];
  int phases[3];  // In which it last arrived.
  bool started, ended;
  jmp_buf resume;
};

EmulatedThread* running;
jmp_buf scheduler;
std::function<void()> body;
bool progressed;

Coroutine& Running() { return static_cast<Coroutine&>(*running); }

void Arrive(EmulatedThread::Scope scope) {
  Barrier& barrier = *Running().barriers[scope];
  Running().phases[scope] = barrier.phase;
  ++barrier.arrived;
  barrier.Check();
  progressed = true;
}

void Await(EmulatedThread::Scope scope) {
  while (Running().barriers[scope]->phase == Running().phases[scope]) {
    if (_setjmp(Running().resume) == 0) _longjmp(scheduler, 1);
  }
}

void RunCoroutine() {
  body();
  Running().ended = progressed = true;
  for (Barrier* barrier : Running().barriers) {
    --barrier->members;
    barrier->Check();
  }
  _longjmp(scheduler, 1);
}

void Resume(Coroutine& coroutine, char* stack) {
  running = &coroutine;
  if (_setjmp(scheduler) != 0) return;
  if (std::exchange(coroutine.started, true)) _longjmp(coroutine.resume, 1);
  static ucontext_t context = (getcontext(&context), context);
  context.uc_stack = {.ss_sp = stack, .ss_size = kStackBytes};
  makecontext(&context, RunCoroutine, 0);
  setcontext(&context);
}

// Shared memory starts as NaNs, and ends at a page that cannot be touched.
char* SharedMemory(unsigned rank, size_t bytes) {
  constexpr size_t kRoom = 256 << 10;
  static char* const all = [] {
    auto* memory = static_cast<char*>(
        mmap(nullptr, 8 * kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (size_t i = 1; i <= 8; ++i) mprotect(memory + i * kRoom - kPage, kPage, PROT_NONE);
    return memory;
  }();
  return static_cast<char*>(
      std::memset(all + (rank + 1) * kRoom - kPage - (bytes + 15) / 16 * 16, 0xff, bytes));
}

void RunCluster(const cudaLaunchConfig_t& config, unsigned blocks, EmulatedThread::Place first) {
  static auto* const stacks =
      static_cast<char*>(mmap(nullptr, kStackBytes * 8 * 1024, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  const unsigned threads = config.blockDim.x, count = blocks * threads;
  std::vector<Coroutine> coroutines(count);
  std::vector<Barrier> barriers(count / 32 + blocks + 1);
  std::vector<char> mailboxes(size_t{count} * 32);
  std::vector<char*> shared;
  for (unsigned rank = 0; rank < blocks; ++rank)
    shared.push_back(SharedMemory(rank, config.dynamicSmemBytes));
  for (unsigned i = 0; i < count; ++i) {
    coroutines[i] = {{{i % threads, 0},
                      {first.x + i / threads, first.y},
                      {config.gridDim.x, config.gridDim.y},
                      shared[i / threads],
                      shared.data(),
                      reinterpret_cast<char(*)[32]>(mailboxes.data()) + i / 32 * 32,
                      Arrive,
                      Await},
                     {&barriers[i / 32], &barriers[count / 32 + i / threads], &barriers.back()}};
    for (Barrier* barrier : coroutines[i].barriers) ++barrier->members;
  }
  // Backwards, so that a missing barrier is likely to show.
  while (barriers.back().members > 0) {
    progressed = false;
    for (unsigned i = count; i-- > 0;) {
      if (!coroutines[i].ended) Resume(coroutines[i], stacks + i * kStackBytes);
    }
    if (!progressed) std::abort();
  }
}

// Streams run at once, unless they are being captured.

using Graph = std::vector<std::function<void()>>;
thread_local Graph* captured = nullptr;

cudaError_t Enqueue(const std::function<void()>& work) {
  const std::lock_guard lock(mutex);
  captured ? captured->push_back(work) : work();
  return cudaSuccess;
}

int Capability() {
  const char* setting = std::getenv("EMULATOR_CAPABILITY");
  return setting ? std::stoi(setting) : 90;
}

template <class Handle>
cudaError_t Dummy(Handle* handle) {
  *handle = reinterpret_cast<Handle>(&mutex);
  return cudaSuccess;
}

long launches = 0, replays = 0;

}  // namespace

extern "C" {

// For the tests.
long EmulatorLaunches() { return launches; }
long EmulatorReplays() { return replays; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  last_source = source;
  void* real = dlsym(dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD), "nvrtcCreateProgram");
  return reinterpret_cast<decltype(&nvrtcCreateProgram)>(real)(program, source, name, count,
                                                               headers, names);
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void*, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  *library = reinterpret_cast<cudaLibrary_t>(new Kernel);
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  const std::string source = last_source +
                             "extern \"C\" void Enter(EmulatedThread* const* current, const void* "
                             "a) { running = current; " +
                             name + "(*static_cast<const Arguments*>(a)); }\n";
  const std::string stem =
      std::getenv("EMULATOR_CACHE") + ("/" + std::to_string(std::hash<std::string>()(source)));
  if (!std::filesystem::exists(stem + ".so")) {
    const std::string own = stem + "-" + std::to_string(gettid());
    std::ofstream(own + ".cc") << source;
    const std::string command =
        "LD_PRELOAD= " COMPILER
        " -std=c++20 -w -O1 -fwrapv -fno-strict-aliasing -fsanitize=alignment "
        "-fsanitize-undefined-trap-on-error -fPIC -shared -nostdlib -I'" EMULATED_HARDWARE
        "' -I'" KERNELS "' '" +
        own + ".cc' -o '" + own + "' -lgcc";
    // NOLINTNEXTLINE(bugprone-command-processor): the build and the tests name all these paths.
    if (std::system(command.c_str()) != 0) return cudaErrorInvalidSource;
    std::filesystem::rename(own, stem + ".so");
  }
  void* enter = dlsym(dlopen((stem + ".so").c_str(), RTLD_NOW), "Enter");
  *reinterpret_cast<Kernel*>(library) = {reinterpret_cast<EmulatedKernel>(enter),
                                         3 + std::stoul(source.substr(source.find('=') + 1))};
  *kernel = reinterpret_cast<cudaKernel_t>(library);
  return enter ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  delete reinterpret_cast<Kernel*>(library);
  return cudaSuccess;
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t, cudaFuncAttribute, int value, int) {
  return value <= kSharedBytes ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  const std::lock_guard lock(mutex);
  const Kernel kernel = *static_cast<const Kernel*>(function);
  std::vector<void*> words(static_cast<void**>(*arguments),
                           static_cast<void**>(*arguments) + kernel.words);
  for (void*& word : words) {
    if (TheCards().Has(word) && TheCards().BlockOf(word).card != current_card)
      return cudaErrorIllegalAddress;
    word = TheCards().Real(word);
  }
  unsigned cluster = 1;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    if (Capability() < 90) return cudaErrorNotSupported;
    if (config->attrs[i].id == cudaLaunchAttributeClusterDimension)
      cluster = config->attrs[i].val.clusterDim.x;
  }
  return Enqueue([=, config = *config] {
    ++launches;
    body = [&] { kernel.run(&running, static_cast<const void*>(words.data())); };
    for (unsigned y = 0; y < config.gridDim.y; ++y) {
      for (unsigned x = 0; x < config.gridDim.x; x += cluster) RunCluster(config, cluster, {x, y});
    }
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = std::map<cudaDeviceAttr, int>{{cudaDevAttrComputeCapabilityMajor, Capability() / 10},
                                         {cudaDevAttrComputeCapabilityMinor, Capability() % 10},
                                         {cudaDevAttrMultiProcessorCount, 132},
                                         {cudaDevAttrMaxSharedMemoryPerBlockOptin, kSharedBytes}}
               .at(attribute);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  properties->totalGlobalMem = kCardBytes;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* card) {
  *card = current_card;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int card) {
  current_card = card;
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) {
  *can = 1;
  return cudaSuccess;
}

// A block starts as NaNs, and ends at a page that cannot be touched.
cudaError_t cudaMalloc(void** address, size_t bytes) {
  const std::lock_guard lock(mutex);
  Cards& cards = TheCards();
  if (bytes > kCardBytes - cards.used[current_card]) return cudaErrorMemoryAllocation;
  const size_t pages = (bytes + kPage - 1) / kPage * kPage;
  char* start = cards.visible + std::exchange(cards.next, cards.next + pages + kPage);
  mprotect(start + kRange, pages, PROT_READ | PROT_WRITE);
  std::memset(start + kRange, 0xff, pages);
  *address = start + (pages - bytes) / 256 * 256;
  cards.blocks[static_cast<char*>(*address)] = {bytes, current_card};
  cards.used[current_card] += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  const std::lock_guard lock(mutex);
  const Block block = TheCards().blocks.extract(static_cast<char*>(address)).mapped();
  const size_t slack = reinterpret_cast<size_t>(address) % kPage;
  TheCards().used[block.card] -= block.bytes;
  const void* mapped = mmap(static_cast<char*>(address) + kRange - slack, block.bytes + slack,
                            PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  return mapped == MAP_FAILED ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard lock(mutex);
  *free = (*total = kCardBytes) - TheCards().used[current_card];
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
  *address = std::aligned_alloc(kPage, (bytes + kPage - 1) / kPage * kPage);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const std::lock_guard lock(mutex);
  const bool on_card = TheCards().Has(address);
  *attributes = {on_card ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered,
                 on_card ? TheCards().BlockOf(address).card : -1};
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return Enqueue([=] { std::memcpy(TheCards().Real(to), TheCards().Real(from), bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  return Enqueue([=] { std::memset(TheCards().Real(to), value, bytes); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  captured = new Graph;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  *graph = reinterpret_cast<cudaGraph_t>(std::exchange(captured, nullptr));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long) {
  *made = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  return Enqueue([=] {
    ++replays;
    for (const auto& work : *reinterpret_cast<Graph*>(graph)) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(graph));
}
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return Dummy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return Dummy(event); }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }

}  // extern "C"
