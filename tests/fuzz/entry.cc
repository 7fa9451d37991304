// libFuzzer's entry points. FUZZ_TARGET names the target, and FUZZ_FOLDER its folder of inputs,
// which must be the first that libFuzzer is given. The working directory takes scratch files.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <new>

#include "core/error.h"
#include "targets.h"

namespace runnel::fuzz {
namespace {

// Within a target a larger allocation fails, so that inputs stay quick and the failure is tested
// too.
constexpr size_t kMostBytes = 16 << 20;
thread_local bool capped = false;

Status Capped(const auto& step) {
  capped = true;
  Status status = Catching(step);
  capped = false;
  return status;
}

const Target* chosen = nullptr;

}  // namespace

std::string ScratchPath(std::string_view name) { return fmt::format("{}-{}", getpid(), name); }

}  // namespace runnel::fuzz

using runnel::fuzz::chosen;

// NOLINTBEGIN(clang-diagnostic-reserved-identifier, readability-identifier-naming)
extern "C" void* __real_malloc(size_t size);
extern "C" void* __wrap_malloc(size_t size) {
  return runnel::fuzz::capped && size > runnel::fuzz::kMostBytes ? nullptr : __real_malloc(size);
}
// NOLINTEND(clang-diagnostic-reserved-identifier, readability-identifier-naming)

// AddressSanitizer's own would end the process rather than throw.
void* operator new(size_t size) {
  if (void* block = __wrap_malloc(size)) return block;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return __wrap_malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  using namespace runnel::fuzz;
  const char* name = std::getenv("FUZZ_TARGET");
  const char* folder = std::getenv("FUZZ_FOLDER");
  for (const auto targets : {ParserTargets(), GraphTargets()}) {
    for (const Target& target : targets) {
      if (name == nullptr) fmt::print("{}\n", target.name);
      if (name && name == target.name) chosen = &target;
    }
  }
  if (chosen == nullptr) std::exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
  if (folder == nullptr || chosen->seeds == nullptr) return 0;
  for (int i = 0; const std::string& seed : chosen->seeds())
    std::ofstream(fmt::format("{}/own{}", folder, i++)) << seed;
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const runnel::Status status =
      runnel::fuzz::Capped([&] { chosen->run({reinterpret_cast<const char*>(data), size}); });
  if (status.code() == runnel::Code::kInternal || status.code() == runnel::Code::kUnknown) {
    fmt::print(stderr, "{}\n", status.ToString());
    std::abort();
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (chosen->mutate == nullptr) return LLVMFuzzerMutate(data, size, most);
  char* bytes = reinterpret_cast<char*>(data);
  std::string mutated;
  const bool ok = runnel::fuzz::Capped([&] { mutated = chosen->mutate({bytes, size}, seed); }).ok();
  return ok && mutated.size() <= most ? mutated.copy(bytes, most) : size;
}
