// All access to the file system. Errors carry the code that TensorFlow gives, and the path.
//
// A path may start with "file://". Any other scheme is UNIMPLEMENTED. A path that this thread's
// FilePermit does not allow is PERMISSION_DENIED.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/status.h"

namespace runnel {

Code CodeOfErrno(int error);

// A regular file, open for reading. Nothing is mapped, so a file that is replaced or truncated
// later cannot affect what was read.
class File {
 public:
  explicit File(std::string path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }

  // Throws OUT_OF_RANGE unless the file has these bytes.
  void CheckRange(int64_t offset, int64_t bytes) const;
  // Thread-safe.
  void Read(int64_t offset, int64_t bytes, void* destination) const;
  std::string ReadAll() const;

 private:
  std::string path_;
  int descriptor_;
  int64_t size_ = 0;
};

// A file that is written at its end, and made, with its folders, if it is not there. Nothing is
// buffered.
class AppendedFile {
 public:
  explicit AppendedFile(std::string path);
  AppendedFile(const AppendedFile&) = delete;
  AppendedFile& operator=(const AppendedFile&) = delete;
  ~AppendedFile();

  void Write(std::string_view bytes) const;

 private:
  std::string path_;
  int descriptor_;
};

// New contents for a file. They are written beside it, and take its place in one step, so a
// failure or a kill at any moment leaves the old file or the new one, whole. Missing folders are
// made, a symbolic link is followed, and an old file's permissions are kept. Nothing is buffered.
class ReplacingFile {
 public:
  explicit ReplacingFile(std::string path);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  // Discards the contents, unless they have taken the file's place.
  ~ReplacingFile();

  const std::string& path() const { return path_; }
  // Where the contents are until they are committed.
  const std::string& temporary_path() const { return temporary_; }
  // The bytes written so far.
  int64_t size() const { return size_; }

  void Write(std::string_view bytes);
  // Waits until the contents are on the disk. Files that belong together are all synced before the
  // first is committed, so that a full disk changes none of them.
  void Sync() const;
  // Takes the file's place, and waits until that would survive a power failure.
  void Commit();
  // The same, without waiting for the disk.
  void CommitLazily();

 private:
  std::string path_, target_, temporary_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

// Keeps other threads and processes that ask for it waiting, where the file system has locks.
class FolderLock {
 public:
  // Of the folder that holds `path`, which is made if it is missing.
  explicit FolderLock(const std::string& path);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

// What the system calls `path`.
std::string LocalPath(const std::string& path);
std::string_view WithoutScheme(std::string_view path);
bool HasWildcards(std::string_view path);

bool PathExists(const std::string& path);
bool IsFolder(const std::string& path);

// The paths that match, sorted. Each part of `pattern` between slashes may use *, ?, [] and \, as
// in a shell, but these also match a leading dot.
std::vector<std::string> MatchingPaths(const std::string& pattern);

// Makes a folder and those above it, where they are missing.
void MakeFolders(const std::string& path);
// Moves a file or folder in one step, over any file at `to`, and waits for the disk.
void RenamePath(const std::string& from, const std::string& to);
// Swaps two files or folders in one step; in three, where the file system has no such step.
void ExchangePaths(const std::string& a, const std::string& b);
void CopyFile(const std::string& from, const std::string& to);
// Gives a file a second name, over any file there; or a copy, where the file system has no links.
void DuplicateFile(const std::string& from, const std::string& to);
// Removes a file or an empty folder, if it may. Returns whether it did.
bool RemovePath(const std::string& path);

}  // namespace runnel
