// Cuts sources into the feeds of one run after another.
#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

struct Batch {
  int64_t rows = 0;    // 0 if no input is divided into rows.
  TensorVector feeds;  // For each input.
  Tensor files;        // If the rows are files, their paths.
};

// A source is divided if it has several rows, and they can be the rows of its inputs. Any other is
// read whole, and is in every batch.
class Batches {
 public:
  // `size` is the rows in a batch, or kAllRows. Without it, one is chosen.
  Batches(Sources sources, std::optional<int64_t> size);

  const Endpoints& inputs() const { return inputs_; }
  // Whether the size is only a guess at what is efficient. Then the model may not allow dividing.
  bool guessed() const { return guessed_; }
  // Whether each batch is one file, with no axis for rows.
  bool single_examples() const { return single_examples_; }

  // There is always a first.
  Batch Next() { return Read(size_); }
  bool AtEnd();
  // The fraction that has been read; negative if that is not known.
  double Progress() const;

  // `batch`, which was read last, with all the rows after it.
  Batch WithRest(Batch batch);
  Batch Part(Batch batch, int64_t first, int64_t count) const;

 private:
  struct Stream {
    std::unique_ptr<Source> source;
    size_t first_input;
    bool divided = false;
    // If it is divided, its first row until that is in a batch. Otherwise all of it.
    TensorVector held;
  };

  void Add(std::unique_ptr<Source> source, std::optional<int64_t> size);
  void ChooseSize();
  Batch Read(int64_t rows);
  TensorVector ReadRows(Stream& stream, int64_t rows) const;

  std::vector<Stream> streams_;
  Endpoints inputs_;
  int64_t size_ = 0, done_ = 0;
  bool guessed_ = false, single_examples_ = false;
};

}  // namespace runnel::cli
