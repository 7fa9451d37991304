#include "cli/output/numpy_writer.h"

#include <fmt/format.h>
#include <zip.h>

#include <deque>

#include "cli/input/npy.h"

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

  // As a source of libzip's.
  static zip_int64_t Serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& file = *static_cast<NpyFile*>(self);
    zip_int64_t answer = 0;
    if (command == ZIP_SOURCE_READ) {
      answer = -1;
      Catching([&] { answer = file.Read(static_cast<char*>(data), length); }).IgnoreError();
    } else if (command == ZIP_SOURCE_STAT) {
      static_cast<zip_stat_t*>(data)->size = file.size();
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
    } else if (command == ZIP_SOURCE_ERROR) {
      const zip_error_t error = {ZIP_ER_READ, EIO, nullptr};
      answer = zip_error_to_data(&error, data, length);
    } else if (command == ZIP_SOURCE_SUPPORTS) {
      answer = ZIP_SOURCE_SUPPORTS_READABLE;
    }
    return answer;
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
    std::string chunk(64 << 10, '\0');
    while (const size_t count = files_[0].Read(chunk.data(), chunk.size()))
      destination_.Write({chunk.data(), count});
  }

  void WriteArchive() {
    std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
        zip_open(archive_path_.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
    const auto check = [&](bool ok) {
      if (ok) return;
      Fail(Code::kFailedPrecondition, "cannot write '{}': {}", destination_.name(),
           archive ? zip_strerror(archive.get()) : "it cannot be opened");
    };
    check(archive != nullptr);
    for (size_t i = 0; i < files_.size(); ++i) {
      zip_source_t* source = zip_source_function(archive.get(), NpyFile::Serve, &files_[i]);
      const zip_int64_t index =
          zip_file_add(archive.get(), (names_[i] + ".npy").c_str(), source, 0);
      check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
    }
    check(zip_close(archive.get()) == 0);
    std::ignore = archive.release();
  }

  std::string archive_path_;
  std::deque<NpyFile> files_;
};

}  // namespace

std::unique_ptr<Writer> NumpyWriter(Destination& destination, Names names, bool archive) {
  return std::make_unique<Numpy>(destination, std::move(names), archive);
}

}  // namespace runnel::cli
