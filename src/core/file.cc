#include "core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/error.h"

namespace runnel {
namespace {

[[noreturn]] void FailToRead(const std::string& path, int error) {
  Code code = Code::kUnknown;
  if (error == ENOENT) code = Code::kNotFound;
  if (error == EACCES || error == EPERM) code = Code::kPermissionDenied;
  if (error == ENOTDIR) code = Code::kFailedPrecondition;
  if (error == EMFILE || error == ENFILE || error == ENOMEM) code = Code::kResourceExhausted;
  Fail(code, "cannot read '{}': {}", path, std::generic_category().message(error));
}

}  // namespace

// O_NONBLOCK keeps a named pipe from hanging the call; it has no effect on a regular file.
File::File(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) FailToRead(path_, errno);
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    Fail(Code::kFailedPrecondition, "cannot read '{}': it is not a regular file", path_);
  }
  size_ = status.st_size;
}

File::~File() { close(descriptor_); }

void File::CheckRange(int64_t offset, int64_t bytes) const {
  if (offset < 0 || bytes < 0 || offset > size_ || bytes > size_ - offset) {
    Fail(Code::kOutOfRange,
         "'{}' is truncated: expected {} bytes at offset {}, but it has {} in all", path_, bytes,
         offset, size_);
  }
}

void File::Read(int64_t offset, int64_t bytes, void* destination) const {
  CheckRange(offset, bytes);
  for (int64_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(destination) + done, bytes - done, offset + done);
    if (got > 0) {
      done += got;
    } else if (got == 0) {
      Fail(Code::kOutOfRange, "'{}' was truncated while it was being read", path_);
    } else if (errno != EINTR) {
      FailToRead(path_, errno);
    }
  }
}

std::string File::ReadAll() const {
  std::string contents(size_, '\0');
  Read(0, size_, contents.data());
  return contents;
}

}  // namespace runnel
