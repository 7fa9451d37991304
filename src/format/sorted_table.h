// Tables in LevelDB's format, which checkpoints use: blocks of entries sorted by key, and an index
// of the blocks.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "runnel/function_ref.h"

namespace runnel {

// Blocks may be Snappy-compressed. Throws DATA_LOSS on a failed checksum or a malformed block.
// Thread-safe.
class SortedTable {
 public:
  using Visitor = FunctionRef<void(std::string_view key, std::string_view value)>;

  explicit SortedTable(std::string path);

  const File& file() const { return file_; }
  void Visit(Visitor visit) const;
  // Reads only the block that would have the key.
  std::optional<std::string> Find(std::string_view key) const;

 private:
  void Check(bool condition, std::string_view problem) const;
  uint64_t TakeVarint(std::string_view& bytes) const;
  std::string_view Take(std::string_view& bytes, uint64_t count) const;
  std::string ReadBlock(std::string_view handle) const;
  void VisitBlock(std::string_view handle, Visitor visit) const;

  File file_;
  // For each block, a key that none of its own exceeds; and its offset and size.
  std::vector<std::pair<std::string, std::string>> blocks_;
};

class SortedTableWriter {
 public:
  explicit SortedTableWriter(std::string path) : file_(std::move(path)) {}

  // Keys come in ascending order.
  void Add(std::string_view key, std::string_view value);
  // Returns the file, for the caller to commit.
  ReplacingFile& Finish();

 private:
  struct Block {
    void Add(std::string_view key, std::string_view value);

    std::string entries, restarts;
  };

  // Returns its offset and size.
  std::string Write(Block block);
  void EndBlock();

  ReplacingFile file_;
  Block data_, index_;
  std::string last_key_;
};

}  // namespace runnel
