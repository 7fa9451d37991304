#include "cli/output/numpy_writer.h"

#include <fmt/format.h>
#include <minizip/zip.h>

#include <cstring>
#include <deque>

#include "cli/input/npy.h"
#include "runnel/function_ref.h"

namespace runnel::cli {
namespace {

// One .npy file. Its header, and the width of its strings, are known only after the last row.
class NpyFile {
 public:
  NpyFile(std::string name, const std::string& folder) : name_(std::move(name)), spool_(folder) {}

  void Append(const Tensor& rows) {
    if (rows.dtype() != DType::kString)
      return spool_.Append({rows.data<char>(), static_cast<size_t>(rows.bytes())});
    for (const TString& element : rows.flat<TString>()) {
      const std::string_view text = element.view();
      Require(!text.ends_with('\0'),
              "'{}' has a string that ends in a zero byte, which NumPy would drop", name_);
      const size_t size = text.size();
      width_ = std::max(width_, size);
      spool_.Append({reinterpret_cast<const char*>(&size), sizeof size});
      spool_.Append(text);
    }
  }

  void Seal(DType dtype, const Shape& shape) {
    pending_ = NpyHeader(dtype, shape, width_);
    strings_ = dtype == DType::kString;
    size_ = pending_.size() + (strings_ ? shape.count() * width_ : spool_.size());
  }
  size_t size() const { return size_; }

  // The next bytes of the sealed file; returns how many, which is 0 only at its end.
  size_t Read(char* destination, size_t most) {
    size_t done = 0;
    while (true) {
      const size_t count = pending_.copy(destination + done, most - done, passed_);
      passed_ += count;
      done += count;
      if (done == most) return done;
      if (!strings_) return done + spool_.Read(destination + done, most - done);
      size_t length = 0;
      if (spool_.Read(reinterpret_cast<char*>(&length), sizeof length) == 0) return done;
      spool_.Read(pending_.assign(width_, '\0').data(), length);
      passed_ = 0;
    }
  }

  // Hands over all of the sealed file, a piece at a time.
  void Drain(FunctionRef<void(std::string_view)> take) {
    std::string chunk(64 << 10, '\0');
    while (const size_t count = Read(chunk.data(), chunk.size())) take({chunk.data(), count});
  }

 private:
  std::string name_;
  Spool spool_;  // A string follows its length.
  size_t width_ = 1, size_ = 0;
  bool strings_ = false;
  std::string pending_;  // The header, and then each padded string.
  size_t passed_ = 0;
};

class Numpy : public Writer {
 public:
  Numpy(Destination& destination, Names names, bool archive)
      : Writer(destination, std::move(names)),
        archive_path_(archive ? destination.temporary_path() : "") {
    Require(archive || names_.size() == 1,
            "an .npy file holds one result. Write .npz, or pick one with --fetch, from: {}",
            fmt::join(names_, ", "));
    for (const std::string& name : names_) files_.emplace_back(name, destination.folder());
  }

 private:
  void Append(const TensorVector& results, bool first) override {
    for (size_t i = 0; i < results.size(); ++i) {
      if (first) NpyHeader(dtypes_[i], shapes_[i]);  // Refuses a dtype now, not after the last row.
      files_[i].Append(results[i]);
    }
  }

  void End() override {
    for (size_t i = 0; i < files_.size(); ++i) files_[i].Seal(dtypes_[i], shapes_[i]);
    if (!archive_path_.empty()) return WriteArchive();
    files_[0].Drain([&](std::string_view bytes) { destination_.Write(bytes); });
  }

  void WriteArchive() {
    constexpr int kNamesAreUtf8 = 1 << 11;
    const zip_fileinfo dated = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    const auto close = [](zipFile file) { return zipClose(file, nullptr); };
    const auto check = [&](int result) {
      if (result == ZIP_OK) return;
      Fail(Code::kFailedPrecondition, "cannot write '{}': {}", destination_.name(),
           result == ZIP_ERRNO ? std::strerror(errno) : "a name or a size does not fit a zip file");
    };
    std::unique_ptr<void, decltype(close)> archive(
        zipOpen64(archive_path_.c_str(), APPEND_STATUS_CREATE));
    check(archive ? ZIP_OK : ZIP_ERRNO);
    for (size_t i = 0; i < files_.size(); ++i) {
      check(zipOpenNewFileInZip4_64(archive.get(), (names_[i] + ".npy").c_str(), &dated, nullptr, 0,
                                    nullptr, 0, nullptr, /*method=*/0, 0, 0, 0, 0, 0, nullptr, 0, 0,
                                    kNamesAreUtf8, /*zip64=*/files_[i].size() >= UINT32_MAX));
      files_[i].Drain([&](std::string_view bytes) {
        check(zipWriteInFileInZip(archive.get(), bytes.data(), bytes.size()));
      });
      check(zipCloseFileInZip(archive.get()));
    }
    check(close(archive.release()));
  }

  std::string archive_path_;
  std::deque<NpyFile> files_;
};

}  // namespace

std::unique_ptr<Writer> NumpyWriter(Destination& destination, Names names, bool archive) {
  return std::make_unique<Numpy>(destination, std::move(names), archive);
}

}  // namespace runnel::cli
