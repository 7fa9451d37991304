// The datasets that pipelines start from: tensors, ranges and files.
#include "format/records.h"
#include "ops/dataset.h"
#include "ops/strings.h"

namespace runnel {
namespace {

// Element i is what write(i, element) makes.
Dataset& MakeIndexed(const Context& x, int64_t count, auto write) {
  return MakeDataset(x, count, [count, write = std::move(write)]() -> Cursor {
    return [count, write, i = int64_t{0}](Element& element) mutable {
      if (i == count) return false;
      write(i++, element);
      return true;
    };
  });
}

void RunTensor(Context& x) {
  MakeIndexed(x, 1, [only = KeptInputs(x, 0, x.call().arity())](int64_t /*i*/, Element& element) {
    element = only;
  });
}

void RunSlices(Context& x) {
  Element whole = KeptInputs(x, 0, x.call().arity());
  const int64_t count = CountRows(whole);
  MakeIndexed(x, count, [whole = std::move(whole)](int64_t i, Element& element) {
    TakeRow(whole, i, element);
  });
}

void RunRange(Context& x) {
  const int64_t start = CountArgument(x, 0), stop = CountArgument(x, 1), step = CountArgument(x, 2);
  const DType dtype = ListOf(x.call().Attr("output_types")).type[0];
  Require(step != 0, "the step must not be 0");
  const __int128_t distance = __int128_t{stop} - start;
  const __int128_t count = (distance + step - (step > 0 ? 1 : -1)) / step;
  const auto finite = static_cast<int64_t>(std::clamp<__int128_t>(count, 0, INT64_MAX));
  Dataset& range = MakeIndexed(x, finite, [=](int64_t i, Element& element) {
    element.assign(1, Tensor(dtype, {}));
    Dispatch(Reals{}, dtype,
             [&]<class T> { *element[0].data<T>() = static_cast<T>(start + i * step); });
  });
  // A range up to the limit of int64 is how Python asks for one without end.
  if (stop == (step > 0 ? INT64_MAX : INT64_MIN)) range.count = kEndless;
}

// Reads the files of the first input in turn. start(stream, file's number) sets a stream up, and
// read(stream) gives its next string. After an error, the next element is from the next file.
void MakeFromFiles(const Context& x, Compression compression, const auto& start, auto read) {
  Require(x.in(0).rank() <= 1, "expected a path or a vector of them, got the shape {}",
          x.in(0).shape());
  MakeDatasetWithFiles(x, kUnknownCount, [=, paths = x.in(0).Retained()]() -> Cursor {
    return
        [=, next = int64_t{0}, current = std::shared_ptr<ByteStream>()](Element& element) mutable {
          for (;;) {
            std::shared_ptr<ByteStream> stream = std::move(current);
            if (!stream) {
              if (next == paths.count()) return false;
              stream = std::make_shared<ByteStream>(
                  std::string(paths.data<TString>()[next++].view()), compression);
              start(*stream, next - 1);
            }
            if (const auto text = read(*stream)) {
              element.assign(1, Tensor::String(*text));
              current = std::move(stream);
              return true;
            }
          }
        };
  });
}

void RunTextLines(Context& x) {
  CountArgument(x, 2, 0);
  MakeFromFiles(
      x, CompressionNamed(TextOf(x.in(1))), [](ByteStream& /*stream*/, int64_t /*file*/) {},
      [buffer = std::string()](ByteStream& stream) mutable -> std::optional<std::string_view> {
        const int64_t start = stream.position();
        const std::optional<std::string_view> line = stream.ReadLine();
        if (!line || line->find('\r') == std::string_view::npos) return line;
        // As in TensorFlow, every carriage return goes, and so does a last line of nothing else.
        std::erase(buffer = *line, '\r');
        if (buffer.empty() && stream.position() - start == std::ssize(*line)) return std::nullopt;
        return buffer;
      });
}

void RunRecords(Context& x) {
  CountArgument(x, 2, -1);
  const Ints offsets = x.call().arity() > 3 ? x.in(3).ToInts() : Ints(x.in(0).count());
  Require(std::ssize(offsets) == x.in(0).count() &&
              std::ranges::all_of(offsets, [](int64_t at) { return at >= 0; }),
          "expected an offset of 0 or more for each of {} files", x.in(0).count());
  MakeFromFiles(
      x, CompressionNamed(TextOf(x.in(1))),
      [offsets](ByteStream& stream, int64_t file) { stream.Skip(offsets[file]); }, ReadRecord);
}

void RunFixedRecords(Context& x) {
  const int64_t header = CountArgument(x, 1, 0), size = CountArgument(x, 2, 1),
                footer = CountArgument(x, 3, 0);
  CountArgument(x, 4, 0);
  const Compression compression = CompressionNamed(x.call().arity() > 5 ? TextOf(x.in(5)) : "");
  const auto fail = [=](Code code, const ByteStream& stream) {
    Fail(code, "'{}' is not a header of {} bytes, records of {} and a footer of {}",
         stream.file().path(), header, size, footer);
  };
  MakeFromFiles(
      x, compression,
      [=, around = AddDims(header, footer)](ByteStream& stream, int64_t /*file*/) {
        const int64_t body = stream.file().size() - around;
        if (compression == Compression::kNone && (body < 0 || body % size != 0))
          fail(Code::kInvalidArgument, stream);
        stream.Skip(header);
      },
      [=, needed = AddDims(size, footer)](ByteStream& stream) -> std::optional<std::string_view> {
        const std::string_view ahead = stream.Peek(needed);
        if (std::ssize(ahead) == footer) return std::nullopt;
        if (std::ssize(ahead) < needed) fail(Code::kDataLoss, stream);
        stream.Skip(size);
        return ahead.substr(0, size);
      });
}

constexpr Op kOps[] = {
    DatasetOp({.signature =
                   "TensorDataset(components: Toutput_types) -> (handle: variant) {Toutput_types: "
                   "list(type) >= 1, output_shapes: list(shape) >= 1, metadata: string = ''}",
               .summary = "A dataset of one element.",
               .run = RunTensor}),
    DatasetOp({.signature =
                   "TensorSliceDataset(components: Toutput_types) -> (handle: variant) "
                   "{Toutput_types: list(type) >= 1, output_shapes: list(shape) >= 1, is_files: "
                   "bool = false, metadata: string = '', replicate_on_split: bool = false}",
               .summary = "A dataset of the rows of some tensors.",
               .run = RunSlices}),
    DatasetOp({.signature = "RangeDataset(start: int64, stop: int64, step: int64) -> (handle: "
                            "variant) {output_types: list(type) >= 1, output_shapes: list(shape) "
                            ">= 1, metadata: string = '', replicate_on_split: bool = false}",
               .summary = "A dataset of the numbers from `start` up to `stop`.",
               .run = RunRange}),
    DatasetOp({.signature = "TextLineDataset(filenames: string, compression_type: string, "
                            "buffer_size: int64) -> (handle: variant) {metadata: string = ''}",
               .summary = "A dataset of the lines of some files.",
               .run = RunTextLines}),
    DatasetOp({.signature = "TFRecordDataset(filenames: string, compression_type: string, "
                            "buffer_size: int64) -> (handle: variant) {metadata: string = ''}",
               .summary = "A dataset of the records of some TFRecord files.",
               .run = RunRecords}),
    DatasetOp({.signature =
                   "TFRecordDatasetV2(filenames: string, compression_type: string, buffer_size: "
                   "int64, byte_offsets: int64) -> (handle: variant) {metadata: string = ''}",
               .summary = "TFRecordDataset, from an offset in each file.",
               .run = RunRecords}),
    DatasetOp(
        {.signature = "FixedLengthRecordDataset(filenames: string, header_bytes: int64, "
                      "record_bytes: int64, footer_bytes: int64, buffer_size: int64) -> (handle: "
                      "variant) {metadata: string = ''}",
         .summary = "A dataset of the records of one size between each file's header and footer.",
         .run = RunFixedRecords}),
    DatasetOp({.signature =
                   "FixedLengthRecordDatasetV2(filenames: string, header_bytes: int64, "
                   "record_bytes: int64, footer_bytes: int64, buffer_size: int64, "
                   "compression_type: string) -> (handle: variant) {metadata: string = ''}",
               .summary = "FixedLengthRecordDataset, for files that may be compressed.",
               .run = RunFixedRecords}),
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
