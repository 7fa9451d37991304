#include "cli/output/destination.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "core/error.h"

namespace runnel::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kWrittenBytes = 64 << 10;
constexpr size_t kMostSpooledInMemory = 1 << 20;

std::atomic<const char*> unfinished_path = nullptr;

void RemoveUnfinished(int number) {
  if (const char* path = unfinished_path.load()) unlink(path);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void Check(bool ok, std::string_view what, const std::string& path) {
  if (ok) return;
  const int error = errno;
  Fail(CodeOfErrno(error), "cannot {} '{}': {}", what, path,
       std::generic_category().message(error));
}

}  // namespace

Destination::Destination(const std::string& path) : name_(path) {
  std::error_code ignored;
  if (path.empty() || path == "-" || path == "/dev/stdout") {
    name_ = "standard output";
    stream_.reset(stdout);
  } else if (fs::is_other(path, ignored)) {
    stream_ = Stdio(std::fopen(path.c_str(), "we"), std::fclose);
    Check(stream_ != nullptr, "write", path);
  } else {
    unfinished_path = file_.emplace(path).temporary_path().c_str();
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      // One that the caller ignores, as nohup does, stays ignored.
      if (std::signal(number, RemoveUnfinished) == SIG_IGN) std::signal(number, SIG_IGN);
    }
  }
}

Destination::~Destination() { unfinished_path = nullptr; }

bool Destination::is_terminal() const { return stream_ && isatty(fileno(stream_.get())) == 1; }

const std::string& Destination::temporary_path() const {
  if (!file_)
    Fail(Code::kFailedPrecondition, "cannot write this format to {}; it needs a file", name_);
  return file_->temporary_path();
}

std::string Destination::folder() const {
  if (file_) return fs::path(file_->temporary_path()).parent_path();
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder != '\0' ? folder : "/tmp";
}

void Destination::Write(std::string_view bytes) {
  if (!file_)
    return Check(std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) == bytes.size(), "write",
                 name_);
  unwritten_ += bytes;
  if (unwritten_.size() < kWrittenBytes) return;
  file_->Write(unwritten_);
  unwritten_.clear();
}

void Destination::Commit() {
  if (!file_) return Check(std::fflush(stream_.get()) == 0, "write", name_);
  file_->Write(unwritten_);
  file_->Commit();
}

void Spool::Append(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (!file_ && memory_.size() + bytes.size() <= kMostSpooledInMemory) {
    memory_ += bytes;
    return;
  }
  if (!file_) {
    std::string path = folder_ + "/.runnel-XXXXXX";
    const int descriptor = mkstemp(path.data());
    Check(descriptor >= 0, "make a file in", folder_);
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+"));
    if (file_ == nullptr) throw std::bad_alloc();
  }
  for (const std::string_view part : {std::string_view(memory_), bytes})
    Check(std::fwrite(part.data(), 1, part.size(), file_.get()) == part.size(), "write in",
          folder_);
  memory_ = {};
}

size_t Spool::Read(char* destination, size_t most) {
  const size_t count = std::min<size_t>(most, size_ - read_);
  if (file_ && read_ == 0) Check(std::fseek(file_.get(), 0, SEEK_SET) == 0, "write in", folder_);
  Check((file_ ? std::fread(destination, 1, count, file_.get())
               : memory_.copy(destination, count, read_)) == count,
        "read back from", folder_);
  read_ += static_cast<int64_t>(count);
  return count;
}

void Spool::CopyTo(Destination& destination) {
  std::string chunk(kWrittenBytes, '\0');
  while (const size_t count = Read(chunk.data(), chunk.size()))
    destination.Write({chunk.data(), count});
}

}  // namespace runnel::cli
