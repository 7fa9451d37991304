#include "core/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "core/error.h"
#include "core/file_permit.h"

namespace runnel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLocalScheme = "file://";
constexpr mode_t kNewFileMode = 0666;

[[noreturn]] void FailTo(std::string_view verb, const std::string& path, int error = errno) {
  Fail(CodeOfErrno(error), "cannot {} '{}': {}", verb, path,
       std::generic_category().message(error));
}

std::string Permitted(const std::string& path, Access access) {
  std::string local = LocalPath(path);
  FilePermit::Check(local, access);
  return local;
}

std::string ToRead(const std::string& path) { return Permitted(path, Access::kRead); }
std::string ToWrite(const std::string& path) { return Permitted(path, Access::kWrite); }

void MakeLocalFolders(const std::string& local) {
  std::error_code error;
  fs::create_directories(local, error);
  if (error) FailTo("make the folder", local, error.value());
}

std::string FolderOf(const std::string& local) {
  const fs::path folder = fs::path(local).parent_path();
  return folder.empty() ? "." : folder.string();
}

void WriteAll(int descriptor, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      FailTo("write", path);
    }
  }
}

// Waits until the entries of the folder that holds `local` are on the disk. A folder that cannot be
// read, or whose file system has no such step (EINVAL), is left as it is.
void SyncFolderOf(const std::string& local) {
  const int descriptor = open(FolderOf(local).c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
  if (descriptor < 0) return;
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (error != 0 && error != EINVAL) FailTo("write", local, error);
}

}  // namespace

Code CodeOfErrno(int error) {
  switch (error) {
    case 0:
      return Code::kOk;
    case ETIMEDOUT:
      return Code::kDeadlineExceeded;
    case EAGAIN:
    case EINTR:
      return Code::kUnavailable;
    case ENOSYS:
    case ENOTSUP:
    case EXDEV:
      return Code::kUnimplemented;
    case ENOENT:
      return Code::kNotFound;
    case EEXIST:
      return Code::kAlreadyExists;
    case ENAMETOOLONG:
    case EINVAL:
      return Code::kInvalidArgument;
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOTDIR:
    case EISDIR:
    case ENOTEMPTY:
    case EBADF:
    case EBUSY:
    case EPIPE:
      return Code::kFailedPrecondition;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
    case EDQUOT:
      return Code::kResourceExhausted;
    case EFBIG:
    case EOVERFLOW:
    case ERANGE:
      return Code::kOutOfRange;
    default:
      return Code::kUnknown;
  }
}

// O_NONBLOCK keeps a named pipe from hanging the call; it has no effect on a regular file.
File::File(std::string path)
    : path_(std::move(path)),
      descriptor_(open(ToRead(path_).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) FailTo("read", path_);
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
      FailTo("read", path_);
    }
  }
}

std::string File::ReadAll() const {
  std::string contents(size_, '\0');
  Read(0, size_, contents.data());
  return contents;
}

AppendedFile::AppendedFile(std::string path) : path_(std::move(path)) {
  const std::string local = ToWrite(path_);
  MakeLocalFolders(FolderOf(local));
  descriptor_ =
      open(local.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, kNewFileMode);
  if (descriptor_ < 0) FailTo("write", path_);
}

AppendedFile::~AppendedFile() { close(descriptor_); }

void AppendedFile::Write(std::string_view bytes) const { WriteAll(descriptor_, bytes, path_); }

ReplacingFile::ReplacingFile(std::string path) : path_(std::move(path)), target_(ToWrite(path_)) {
  if (target_.empty()) FailTo("write", path_, ENOENT);
  struct stat old = {};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists) {
    if (!S_ISREG(old.st_mode))
      Fail(Code::kFailedPrecondition, "cannot write '{}': it is not a regular file", path_);
    if (faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) FailTo("write", path_);
    target_ = fs::canonical(target_);
  } else {
    MakeLocalFolders(FolderOf(target_));
  }
  static std::atomic<uint64_t> serial;
  do {
    temporary_ = fmt::format("{}/.runnel-{}-{}.tmp", FolderOf(target_), getpid(), serial++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       exists ? old.st_mode & ACCESSPERMS : kNewFileMode);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) FailTo("write", path_);
  FilePermit::Extend(temporary_);
  if (exists) fchmod(descriptor_, old.st_mode & ACCESSPERMS);  // What the umask took away.
}

ReplacingFile::~ReplacingFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void ReplacingFile::Write(std::string_view bytes) {
  WriteAll(descriptor_, bytes, path_);
  size_ += std::ssize(bytes);
}

void ReplacingFile::Sync() const {
  if (fsync(descriptor_) != 0) FailTo("write", path_);
}

void ReplacingFile::Commit() {
  Sync();
  CommitLazily();
  SyncFolderOf(target_);
}

void ReplacingFile::CommitLazily() {
  if (rename(temporary_.c_str(), target_.c_str()) != 0) FailTo("write", path_);
  temporary_.clear();
}

FolderLock::FolderLock(const std::string& path) {
  const std::string folder = FolderOf(ToWrite(path));
  MakeLocalFolders(folder);
  descriptor_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  flock(descriptor_, LOCK_UN);  // A child of fork() may have the descriptor too.
  close(descriptor_);
}

std::string_view WithoutScheme(std::string_view path) {
  return path.starts_with(kLocalScheme) ? path.substr(kLocalScheme.size()) : path;
}

std::string LocalPath(const std::string& path) {
  Require(path.find('\0') == std::string::npos, "a path holds a NUL byte after '{}'", path.c_str());
  const size_t colon = path.find("://");
  if (colon != std::string::npos && colon < path.find('/') && !path.starts_with(kLocalScheme))
    Fail(Code::kUnimplemented, "cannot reach '{}': only local files are supported", path);
  return std::string(WithoutScheme(path));
}

bool HasWildcards(std::string_view path) {
  return path.find_first_of("*?[\\") != std::string::npos;
}

bool PathExists(const std::string& path) { return access(ToRead(path).c_str(), F_OK) == 0; }

bool IsFolder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(ToRead(path), error);
}

std::vector<std::string> MatchingPaths(const std::string& pattern) {
  if (!HasWildcards(pattern))
    return PathExists(pattern) ? std::vector{pattern} : std::vector<std::string>{};
  std::vector<std::string> paths = {""};
  for (const fs::path& part : fs::path(ToRead(pattern))) {
    if (part.empty()) continue;
    std::vector<std::string> longer;
    for (const std::string& path : paths) {
      if (!HasWildcards(part.native())) {
        if (access((path / part).c_str(), F_OK) == 0) longer.push_back(path / part);
        continue;
      }
      std::error_code error;  // What cannot be listed has no matches.
      for (const auto& entry : fs::directory_iterator(path.empty() ? "." : path, error)) {
        if (fnmatch(part.c_str(), entry.path().filename().c_str(), 0) == 0)
          longer.push_back(entry.path());
      }
    }
    paths = std::move(longer);
  }
  for (const std::string& path : paths) FilePermit::Check(path, Access::kRead);
  std::ranges::sort(paths);
  if (pattern.starts_with(kLocalScheme)) {
    for (std::string& path : paths) path.insert(0, kLocalScheme);
  }
  return paths;
}

void MakeFolders(const std::string& path) { MakeLocalFolders(ToWrite(path)); }

void RenamePath(const std::string& from, const std::string& to) {
  const std::string source = ToWrite(from), target = ToWrite(to);
  if (rename(source.c_str(), target.c_str()) != 0) {
    const int error = errno;
    FailTo(fmt::format("move '{}' to", from), to, error);
  }
  SyncFolderOf(target);
}

void ExchangePaths(const std::string& a, const std::string& b) {
  const std::string first = ToWrite(a), second = ToWrite(b);
  if (renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0)
    return SyncFolderOf(second);
  if (errno != EINVAL && errno != ENOSYS) FailTo("replace", b);
  const std::string aside = a + ".old";
  RenamePath(b, aside);
  try {
    RenamePath(a, b);
  } catch (const Error&) {
    RenamePath(aside, b);
    throw;
  }
  RenamePath(aside, a);
}

void DuplicateFile(const std::string& from, const std::string& to) {
  RemovePath(to);
  if (link(ToRead(from).c_str(), ToWrite(to).c_str()) != 0) CopyFile(from, to);
}

void CopyFile(const std::string& from, const std::string& to) {
  const File source(from);
  ReplacingFile copy(to);
  constexpr int64_t kPiece = 1 << 20;
  for (std::string piece; copy.size() < source.size(); copy.Write(piece)) {
    piece.resize(std::min(kPiece, source.size() - copy.size()));
    source.Read(copy.size(), std::ssize(piece), piece.data());
  }
  copy.Commit();
}

bool RemovePath(const std::string& path) {
  const std::string local = LocalPath(path);
  return FilePermit::Allows(local, Access::kWrite) && std::remove(local.c_str()) == 0;
}

}  // namespace runnel
