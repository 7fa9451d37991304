#include "cli/input/npz.h"

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <climits>

#include "cli/input/npy.h"
#include "core/file.h"

namespace runnel::cli {
namespace {

constexpr std::string_view kExtension = ".npy";

// Has one entry open at a time.
using Archive = std::unique_ptr<void, decltype(&unzClose)>;

Archive OpenArchive(const std::string& path) {
  Archive archive(unzOpen64(LocalPath(path).c_str()), unzClose);
  if (archive == nullptr) Fail(Code::kDataLoss, "'{}' is truncated, or not an .npz file", path);
  return archive;
}

std::vector<std::string> EntryNames(const std::string& path) {
  const Archive archive = OpenArchive(path);
  std::vector<std::string> names;
  std::string name(UINT16_MAX + 1, '\0');
  for (int result = unzGoToFirstFile(archive.get()); result != UNZ_END_OF_LIST_OF_FILE;
       result = unzGoToNextFile(archive.get())) {
    if (result != UNZ_OK ||
        unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(), name.size(), nullptr, 0,
                                nullptr, 0) != UNZ_OK) {
      Fail(Code::kDataLoss, "the list of arrays in '{}' is damaged", path);
    }
    names.emplace_back(name.c_str());
  }
  return names;
}

class EntryReader : public ByteReader {
 public:
  EntryReader(std::string name, const std::string& path, int64_t index)
      : ByteReader(std::move(name)), archive_(OpenArchive(path)) {
    for (int64_t i = 0; i < index; ++i) Check(unzGoToNextFile(archive_.get()));
    Check(unzOpenCurrentFile(archive_.get()));
  }

  // The checksum is verified by the read that finds the end.
  void Release(int64_t end) override {
    ByteReader::Release(end);
    Peek(1);
  }

 private:
  int64_t Fill(char* destination, int64_t most) override {
    int64_t filled = 0;
    while (archive_ && filled < most) {
      const int count = Check(unzReadCurrentFile(archive_.get(), destination + filled,
                                                 std::min<int64_t>(most - filled, INT_MAX)));
      filled += count;
      if (count == 0)
        Check(unzCloseCurrentFile(std::exchange(archive_, {nullptr, unzClose}).get()));
    }
    return filled;
  }

  int Check(int result) const {
    if (result >= 0) return result;
    Fail(Code::kDataLoss, "cannot read '{}': {}", name(),
         result == UNZ_CRCERROR ? "CRC error" : "it is damaged, or packed otherwise than by NumPy");
  }

  Archive archive_;  // Null after the end.
};

}  // namespace

Sources OpenNpz(const std::string& path, const std::string& key, const Endpoints& inputs,
                const ReadOptions& options) {
  const File must_be_a_file(path);
  const std::vector<std::string> entries = EntryNames(path);
  std::vector<std::string_view> names;
  for (const std::string_view name : entries) {
    Require(name.ends_with(kExtension),
            "'{}' is a zip archive, but not of .npy files. If it is a spreadsheet, save it as CSV",
            path);
    names.push_back(name.substr(0, name.size() - kExtension.size()));
  }
  Sources sources;
  const auto open = [&](int64_t index, const Endpoint& input) {
    sources.push_back(OpenNpy(
        std::make_unique<EntryReader>(fmt::format("{}:{}", path, names[index]), path, index), input,
        options));
  };
  for (int64_t i = 0; key.empty() && i < std::ssize(names); ++i) {
    if (const int input = FindInput(inputs, names[i]); input >= 0) open(i, inputs[input]);
  }
  if (!sources.empty()) return sources;
  const auto chosen =
      key.empty() && names.size() == 1 ? names.begin() : std::ranges::find(names, key);
  if (chosen == names.end()) {
    Fail(Code::kNotFound, "'{0}' has no array '{1}'. Choose one as in NAME={0}:ARRAY, from: {2}",
         path, key.empty() && !inputs.empty() ? inputs[0].name : key, fmt::join(names, ", "));
  }
  open(chosen - names.begin(), OnlyInput(inputs, path));
  return sources;
}

}  // namespace runnel::cli
