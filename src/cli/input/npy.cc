#include "cli/input/npy.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>

#include "cli/input/elements.h"
#include "core/utf8.h"
#include "format/numbers.h"
#include "format/tensor_proto.h"
#include "kernels/strided_copy.h"

namespace runnel::cli {
namespace {

// Far more than any array of numbers or text needs.
constexpr uint32_t kMostHeaderBytes = 4096;
// In Fortran order each column of some rows is a read of its own, so many rows are read at once.
constexpr int64_t kFortranBlockBytes = 8 << 20;

constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"f4", DType::kFloat},     {"f8", DType::kDouble},     {"f2", DType::kHalf},
    {"i1", DType::kInt8},      {"i2", DType::kInt16},      {"i4", DType::kInt32},
    {"i8", DType::kInt64},     {"u1", DType::kUint8},      {"u2", DType::kUint16},
    {"u4", DType::kUint32},    {"u8", DType::kUint64},     {"b1", DType::kBool},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128}};

struct Header {
  bool big_endian = false, fortran = false;
  char kind = 0;
  int64_t width = 0;  // Bytes in an element.
  DType dtype = DType::kString;
  Shape shape;
  int64_t data_offset = 0;
};

// What follows a key of the header, which is a dictionary in Python's notation.
std::string_view ValueAfter(std::string_view text, std::string_view key) {
  const size_t colon = text.find(':', text.find(key));
  return colon == std::string_view::npos ? "" : StripSpaces(text.substr(colon + 1));
}

// Takes digits from the front of `text`; negative if there are none.
int64_t TakeNumber(std::string_view& text) {
  int64_t number = -1;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), number).ptr - text.begin());
  return number;
}

void ReadType(std::string_view text, const std::string& name, Header& header) {
  Require(text.size() > 3 && text[0] == '\'' && text[2] != 'O' && text[2] != 'V',
          "expected '{}' to hold a plain array of numbers or text, not objects or records", name);
  const std::string_view type = text.substr(2, text.find('\'', 2) - 2);
  header.big_endian = text[1] == '>';
  header.kind = text[2];
  text.remove_prefix(3);
  header.width = TakeNumber(text);
  if ((header.kind == 'S' || header.kind == 'U') && header.width > 0) {
    header.width = MultiplyDims(header.width, header.kind == 'U' ? 4 : 1);
    return;
  }
  const auto* code =
      std::ranges::find(kTypeCodes, type, [](const auto& entry) { return entry.first; });
  Require(code != std::end(kTypeCodes),
          "'{}' has the NumPy type {}, which TensorFlow does not have", name, Excerpt(type));
  header.dtype = code->second;
}

Shape ReadShape(std::string_view text, const std::string& name) {
  Shape shape;
  for (bool valid = text.starts_with('('); valid;) {
    text = StripSpaces(text.substr(1));
    if (text.starts_with(')')) return shape;
    const int64_t dim = TakeNumber(text);
    if (dim < 0) break;
    shape.Append(dim);
    text = StripSpaces(text.substr(text.starts_with('L')));  // Python 2 marks long integers.
    if (text.starts_with(')')) return shape;
    valid = text.starts_with(',');
  }
  Fail(Code::kInvalidArgument, "the header of '{}' has no valid shape", name);
}

Header ReadHeader(ByteReader& bytes) {
  Require(bytes.Peek(kNpyMagic.size()).starts_with(kNpyMagic), "'{}' is not an .npy file",
          bytes.name());
  char start[12] = {};
  bytes.Need(sizeof start);
  bytes.ReadAt(0, sizeof start, start);
  const int length_bytes = start[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, start + 8, length_bytes);
  Require(length <= kMostHeaderBytes, "the header of '{}' is too long", bytes.name());
  Header header = {.data_offset = 8 + length_bytes + length};
  std::string text(length, ' ');
  bytes.Need(header.data_offset);
  bytes.ReadAt(8 + length_bytes, length, text.data());
  ReadType(ValueAfter(text, "'descr'"), bytes.name(), header);
  header.shape = ReadShape(ValueAfter(text, "'shape'"), bytes.name());
  header.fortran =
      ValueAfter(text, "'fortran_order'").starts_with("True") && header.shape.rank() > 1;
  return header;
}

// Fixed-width text is padded with zeros.
Tensor DecodeText(const Header& header, const Tensor& bytes, const std::string& name) {
  Tensor strings(DType::kString, {bytes.count() / header.width});
  std::string text;
  for (int64_t i = 0; i < strings.count(); ++i) {
    const char* element = bytes.data<char>() + i * header.width;
    text.assign(element, header.kind == 'S' ? header.width : 0);
    for (int64_t k = 0; header.kind == 'U' && k < header.width; k += 4) {
      const uint32_t code_point = *reinterpret_cast<const uint32_t*>(element + k);
      Require(code_point <= 0x10ffff, "'{}' holds text that is not Unicode", name);
      AppendUtf8(code_point, text);
    }
    strings.data<TString>()[i] = std::string_view(text).substr(0, text.find_last_not_of('\0') + 1);
  }
  return strings;
}

// The elements, as a vector.
Tensor Decode(const Header& header, const Tensor& bytes, const std::string& name) {
  const int64_t word = header.kind == 'U'   ? 4
                       : header.kind == 'c' ? header.width / 2
                                            : header.width;
  for (int64_t i = 0; header.big_endian && header.kind != 'S' && i < bytes.count(); i += word)
    std::reverse(bytes.data<char>() + i, bytes.data<char>() + i + word);
  if (header.dtype == DType::kString) return DecodeText(header, bytes, name);
  Tensor flat(header.dtype, {bytes.count() / header.width}, bytes.data(), bytes.buffer());
  if (flat.dtype() == DType::kBool) NormalizeBools(flat);
  return flat;
}

class NpySource : public Source {
 public:
  NpySource(std::unique_ptr<ByteReader> bytes, const Endpoint& input, bool round)
      : Source(bytes->name(), {input}),
        bytes_(std::move(bytes)),
        header_(ReadHeader(*bytes_)),
        round_(round),
        size_(MultiplyDims(header_.shape.count(), header_.width)),
        end_(AddDims(header_.data_offset, size_)),
        rows_(header_.shape.rank() > 0 && size_ > 0 ? header_.shape[0] : 0) {}

  TensorVector Read(int64_t rows) override {
    const int64_t first = next_;
    next_ += std::min(rows, rows_ - first);
    const Tensor tensor = rows_ == 0        ? ReadRange(0, size_).View(header_.shape)
                          : header_.fortran ? FortranRows(first, next_)
                                            : Rows(first, next_);
    return {Convert(tensor, inputs_[0].dtype, round_, name_, first)};
  }
  bool AtEnd() override { return next_ == rows_; }
  double Progress() const override {
    return static_cast<double>(next_) / static_cast<double>(rows_);
  }

 private:
  Shape ShapeOfRows(int64_t rows) const { return header_.shape.Slice(1).Inserting(0, rows); }

  Tensor ReadRange(int64_t offset, int64_t size) {
    offset += header_.data_offset;
    bytes_->Need(offset + size);
    const Tensor raw(DType::kUint8, {size});
    bytes_->ReadAt(offset, size, raw.data());
    bytes_->Release(offset + size);
    return Decode(header_, raw, name_);
  }

  Tensor Rows(int64_t first, int64_t last) {
    const int64_t row_bytes = size_ / rows_;
    return ReadRange(first * row_bytes, (last - first) * row_bytes).View(ShapeOfRows(last - first));
  }

  Tensor FortranRows(int64_t first, int64_t last) {
    if (!block_ || last > block_first_ + block_.dim(0)) {
      const int64_t row_bytes = size_ / rows_;
      const int64_t rows =
          std::min(rows_ - first, std::max(last - first, kFortranBlockBytes / row_bytes));
      bytes_->Need(end_);
      const Tensor raw(DType::kUint8, {rows * row_bytes});
      for (int64_t column = 0; column < row_bytes / header_.width; ++column) {
        bytes_->ReadAt(header_.data_offset + (column * rows_ + first) * header_.width,
                       rows * header_.width, raw.data<char>() + column * rows * header_.width);
      }
      block_ = Tensor(header_.dtype, ShapeOfRows(rows));
      block_first_ = first;
      Ints reversed = block_.shape().ToInts();
      std::ranges::reverse(reversed);
      StridedView view = StridedView::Dense(reversed);
      std::ranges::reverse(view.dims);
      std::ranges::reverse(view.strides);
      StridedCopy(header_.dtype, view).Run(Decode(header_, raw, name_).data(), block_.data());
    }
    return block_.Slice(first - block_first_, last - block_first_);
  }

  std::unique_ptr<ByteReader> bytes_;
  Header header_;
  bool round_;
  int64_t size_, end_;  // Of the elements, in bytes.
  int64_t rows_, next_ = 0;
  Tensor block_;
  int64_t block_first_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenNpy(std::unique_ptr<ByteReader> bytes, const Endpoint& input,
                                const ReadOptions& options) {
  return std::make_unique<NpySource>(std::move(bytes), input, options.round);
}

std::string NpyHeader(DType dtype, const Shape& shape, size_t string_width) {
  const auto* code =
      std::ranges::find(kTypeCodes, dtype, [](const auto& entry) { return entry.second; });
  Require(dtype == DType::kString || code != std::end(kTypeCodes),
          "NumPy does not have {}; write JSON or CSV instead", dtype);
  std::string header = fmt::format(
      "{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}",
      dtype == DType::kString ? fmt::format("S{}", string_width) : std::string(code->first),
      fmt::join(shape.sizes(), ", "), shape.rank() == 1 ? "," : "");
  header.resize(RoundUp(std::ssize(header) + 11, kAlignment) - 11, ' ');
  header += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(header.size()),
                                     static_cast<char>(header.size() >> 8)};
  return std::string(kNpyMagic).append(version_and_length, 4) + header;
}

}  // namespace runnel::cli
