#include "cli/input/batches.h"

#include <bit>

namespace runnel::cli {
namespace {

// A batch should hide the cost of a run, and yet keep the model's values in the cache.
constexpr int64_t kBatchBytes = 256 << 10;
constexpr int64_t kLeastRows = 4, kMostRows = 1024;

int64_t BytesOf(const Tensor& tensor) {
  int64_t bytes = tensor.bytes();
  for (int64_t i = 0; tensor.dtype() == DType::kString && i < tensor.count(); ++i)
    bytes += std::ssize(tensor.data<TString>()[i].view());
  return bytes;
}

Tensor Join(const Source& source, const Tensor& first, const Tensor& more) {
  Require(first.shape().Slice(1) == more.shape().Slice(1),
          "the rows of '{}' differ in shape, as {} and {} do; --batch 1 runs them one at a time",
          source.name(), first.shape().Slice(1), more.shape().Slice(1));
  Tensor joined;
  ThrowIfError(tensor::Concat(std::array{first, more}, &joined));
  return joined;
}

// Adds up to `rows` more.
void Extend(Source& source, std::span<Tensor> tensors, int64_t rows) {
  if (rows == 0 || source.AtEnd()) return;
  for (size_t i = 0; const Tensor& more : source.Read(rows)) {
    tensors[i] = Join(source, tensors[i], more);
    ++i;
  }
}

Tensor Reshape(const Source& source, const Endpoint& input, const Tensor& tensor,
               const std::optional<Shape>& shape) {
  if (shape && input.shape.CompatibleWith(*shape)) return tensor.View(*shape);
  Fail(Code::kInvalidArgument, "expected the input '{}' to be {} {}, but '{}' holds {} {}",
       input.name, input.dtype, input.shape, source.name(), tensor.dtype(), tensor.shape());
}

int64_t FirstDim(const Endpoint& input) { return input.shape.dim_size(0); }

}  // namespace

Batches::Batches(Sources sources, std::optional<int64_t> size) {
  for (std::unique_ptr<Source>& source : sources) Add(std::move(source), size);
  if (size_ == 1 && size.value_or(1) != 1 && size != kAllRows) {
    Fail(Code::kInvalidArgument, "the model takes one of these rows at a time; leave out --batch");
  }
  if (size_ == 0) size_ = size.value_or(0);
  if (size_ == 0) ChooseSize();
}

void Batches::Add(std::unique_ptr<Source> opened, std::optional<int64_t> size) {
  Stream& stream = streams_.emplace_back(Stream{std::move(opened), inputs_.size()});
  Source& source = *stream.source;
  const Endpoints& inputs = source.inputs();
  inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
  stream.held = source.Read(1);
  const bool of_files = !source.files().empty();
  stream.divided = of_files || !source.AtEnd();
  bool singly = false;
  for (size_t i = 0; stream.divided && i < inputs.size(); ++i) {
    const Endpoint& input = inputs[i];
    const bool takes_rows = FitRow(stream.held[i].shape().Slice(1), input.shape) &&
                            (FirstDim(input) <= 1 || FirstDim(input) == size);
    // Images of any size seldom have the same.
    singly |= FirstDim(input) == 1 ||
              (of_files &&
               (!takes_rows || (!size && input.shape.has_rank() && !input.shape.Slice(1).known())));
    single_examples_ |= of_files && !takes_rows;
    stream.divided = takes_rows || of_files;
  }
  if (stream.divided && singly) size_ = 1;
  if (stream.divided) return;
  Extend(source, stream.held, kAllRows);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& tensor = stream.held[i];
    tensor = Reshape(source, inputs[i], tensor, Fit(tensor.shape(), inputs[i].shape));
  }
}

void Batches::ChooseSize() {
  int64_t row_bytes = 1;
  for (const Stream& stream : streams_) {
    for (const Tensor& row : stream.held) row_bytes += stream.divided ? BytesOf(row) : 0;
  }
  size_ = static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp(kBatchBytes / row_bytes, kLeastRows, kMostRows)));
  guessed_ = true;
}

TensorVector Batches::ReadRows(Stream& stream, int64_t rows) const {
  Source& source = *stream.source;
  TensorVector tensors = std::exchange(stream.held, {});
  if (tensors.empty()) {
    tensors = source.Read(rows);
  } else {
    Extend(source, tensors, rows - 1);
  }
  for (size_t i = 0; const Endpoint& input : source.inputs()) {
    Tensor& tensor = tensors[i++];
    const Shape row = tensor.shape().Slice(1);
    std::optional<Shape> shape = FitRow(row, input.shape);
    if (shape) shape = shape->Inserting(0, tensor.dim(0));
    if (single_examples_ && !source.files().empty()) shape = Fit(row, input.shape);
    tensor = Reshape(source, input, tensor, shape);
  }
  return tensors;
}

Batch Batches::Read(int64_t rows) {
  Batch batch;
  const Source* leader = nullptr;
  bool leader_ended = false, uneven = false;
  for (Stream& stream : streams_) {
    const TensorVector tensors = stream.divided ? ReadRows(stream, rows) : stream.held;
    batch.feeds.insert(batch.feeds.end(), tensors.begin(), tensors.end());
    if (!stream.divided) continue;
    Source& source = *stream.source;
    const int64_t count = single_examples_ ? 1 : tensors[0].dim(0);
    if (!source.files().empty()) {
      batch.files = Tensor(DType::kString, {count});
      std::ranges::copy(source.files().subspan(done_, count), batch.files.data<TString>());
    }
    if (leader == nullptr)
      std::tie(leader, batch.rows, leader_ended) = std::tuple(&source, count, source.AtEnd());
    if (count == batch.rows && source.AtEnd() == leader_ended) continue;
    // The inputs of a single run may have any lengths.
    uneven = true;
    const bool shorter = source.AtEnd() && count <= batch.rows;
    Require(done_ == 0 && (guessed_ || rows == kAllRows), "'{}' has {} rows, but '{}' has more",
            (shorter ? source : *leader).name(), done_ + (shorter ? count : batch.rows),
            (shorter ? *leader : source).name());
  }
  done_ += batch.rows;
  return uneven ? WithRest(std::move(batch)) : batch;
}

bool Batches::AtEnd() {
  return std::ranges::all_of(streams_, [](const Stream& stream) { return stream.source->AtEnd(); });
}

double Batches::Progress() const {
  double progress = -1;
  for (const Stream& stream : streams_)
    progress = std::max(progress, stream.divided ? stream.source->Progress() : -1);
  return progress;
}

Batch Batches::WithRest(Batch batch) {
  for (Stream& stream : streams_) {
    if (!stream.divided || stream.source->AtEnd()) continue;
    for (size_t i = stream.first_input; const Tensor& more : ReadRows(stream, kAllRows)) {
      batch.feeds[i] = Join(*stream.source, batch.feeds[i], more);
      batch.rows = batch.feeds[i++].dim(0);
    }
    if (const auto files = stream.source->files(); !files.empty()) {
      batch.files = Tensor(DType::kString, {std::ssize(files)});
      std::ranges::copy(files, batch.files.data<TString>());
    }
  }
  return batch;
}

Batch Batches::Part(Batch batch, int64_t first, int64_t count) const {
  for (const Stream& stream : streams_) {
    for (size_t i = 0; stream.divided && i < stream.source->inputs().size(); ++i) {
      Tensor& feed = batch.feeds[stream.first_input + i];
      feed = feed.Slice(first, first + count);
    }
  }
  return {count, std::move(batch.feeds)};
}

}  // namespace runnel::cli
