// Where results go, and where they wait until they can.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/file.h"

namespace runnel::cli {

using Stdio = std::unique_ptr<FILE, int (*)(FILE*)>;

// Standard output, a device or pipe, or a file. A file changes only at Commit(), and a failure or
// an interruption leaves nothing beside it. One exists at a time.
class Destination {
 public:
  // "" and "-" are standard output.
  explicit Destination(const std::string& path);
  ~Destination();

  const std::string& name() const { return name_; }
  bool is_terminal() const;
  // For what writes by name: the file that takes the destination's place. Throws if it is no file.
  const std::string& temporary_path() const;
  // The best place for what is on its way here.
  std::string folder() const;

  void Write(std::string_view bytes);
  void Commit();

 private:
  std::string name_;
  std::optional<ReplacingFile> file_;
  std::string unwritten_;  // To the file.
  Stdio stream_{nullptr, std::fflush};
};

// Bytes to be read back later: in memory while they are few, and then in a file that has no name.
class Spool {
 public:
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  int64_t size() const { return size_; }
  void Append(std::string_view bytes);
  // The next bytes, from the first on; returns how many. Nothing is appended afterwards.
  size_t Read(char* destination, size_t most);
  void CopyTo(Destination& destination);

 private:
  std::string folder_, memory_;
  Stdio file_{nullptr, std::fclose};
  int64_t size_ = 0, read_ = 0;
};

}  // namespace runnel::cli
