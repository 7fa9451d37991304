// Stands in for libFuzzer in an ordinary build: `fuzz RUNS` mutates the inputs in FUZZ_FOLDER,
// always in the same way. The file "input" holds the one that is running.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "core/file.h"
#include "targets.h"

namespace {

size_t Below(size_t limit) {
  static std::mt19937 engine(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  return engine() % limit;
}

}  // namespace

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t /*most*/) {
  if (size == 0) return 0;
  constexpr uint8_t kTelling[] = {0, 1, 2, 7, '\n', '"', ',', '-', '9', 0x7f, 0x80, 0xff};
  const size_t at = Below(size), from = Below(size);
  switch (Below(8)) {
    case 0:
      return at;
    case 1:
      std::memmove(data + at, data + from, std::min<size_t>(size - std::max(at, from), Below(32)));
      return size;
    default:
      data[at] = Below(2) ? kTelling[Below(std::size(kTelling))] : data[at] ^ 1 << Below(8);
      return size;
  }
}

int main(int count, char** arguments) {
  LLVMFuzzerInitialize(&count, &arguments);
  const char* folder = std::getenv("FUZZ_FOLDER");
  if (count != 2 || folder == nullptr) return EXIT_FAILURE;
  std::set<std::string> sorted;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    sorted.insert(runnel::File(entry.path()).ReadAll());
  const std::vector seeds(sorted.begin(), sorted.end());
  for (int runs = std::stoi(arguments[1]); runs > 0; --runs) {
    const std::string& seed = seeds.at(Below(seeds.size()));
    std::vector<uint8_t> input(seed.begin(), seed.end());
    size_t size = input.size();
    input.resize(2 * size + 4096);
    for (size_t changes = 1 + Below(3); changes > 0; --changes)
      size = LLVMFuzzerCustomMutator(input.data(), size, input.size(), Below(1U << 31));
    std::ofstream("input") << std::string_view(reinterpret_cast<char*>(input.data()), size);
    LLVMFuzzerTestOneInput(input.data(), size);
  }
}
