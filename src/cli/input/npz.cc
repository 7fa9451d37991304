#include "cli/input/npz.h"

#include <fmt/format.h>
#include <zip.h>

#include "cli/input/npy.h"
#include "core/file.h"

namespace runnel::cli {
namespace {

constexpr std::string_view kExtension = ".npy";

class EntryReader : public ByteReader {
 public:
  EntryReader(std::string name, std::shared_ptr<zip_t> archive, int64_t index)
      : ByteReader(std::move(name)),
        archive_(std::move(archive)),
        entry_(zip_fopen_index(archive_.get(), index, 0), zip_fclose) {
    if (entry_ == nullptr)
      Fail(Code::kDataLoss, "cannot read '{}': {}", this->name(), zip_strerror(archive_.get()));
  }

  // The checksum is verified by the read that finds the end.
  void Release(int64_t end) override {
    ByteReader::Release(end);
    Peek(1);
  }

 private:
  int64_t Fill(char* destination, int64_t most) override {
    int64_t filled = 0;
    for (int64_t count = 1; count > 0 && filled < most; filled += count) {
      count = zip_fread(entry_.get(), destination + filled, most - filled);
      if (count < 0)
        Fail(Code::kDataLoss, "cannot read '{}': {}", name(), zip_file_strerror(entry_.get()));
    }
    return filled;
  }

  std::shared_ptr<zip_t> archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry_;
};

}  // namespace

Sources OpenNpz(const std::string& path, const std::string& key, const Endpoints& inputs,
                const ReadOptions& options) {
  const File must_be_a_file(path);
  zip_t* opened = zip_open(LocalPath(path).c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr) Fail(Code::kDataLoss, "'{}' is truncated, or not an .npz file", path);
  const std::shared_ptr<zip_t> archive(opened, zip_discard);

  std::vector<std::string_view> names;
  for (int64_t i = 0; i < zip_get_num_entries(opened, 0); ++i) {
    const char* file = zip_get_name(opened, i, 0);
    const std::string_view name = file ? file : "";
    Require(name.ends_with(kExtension),
            "'{}' is a zip archive, but not of .npy files. If it is a spreadsheet, save it as CSV",
            path);
    names.push_back(name.substr(0, name.size() - kExtension.size()));
  }
  Sources sources;
  const auto open = [&](int64_t index, const Endpoint& input) {
    sources.push_back(OpenNpy(
        std::make_unique<EntryReader>(fmt::format("{}:{}", path, names[index]), archive, index),
        input, options));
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
