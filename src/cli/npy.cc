#include "cli/npy.h"

#include <fmt/format.h>
#include <zip.h>

#include <cstring>
#include <deque>
#include <regex>

#include "core/file.h"
#include "core/utf8.h"
#include "format/tensor_proto.h"
#include "kernels/strided_copy.h"

namespace runnel::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// Far more than any array of numbers or text needs.
constexpr uint32_t kMostHeaderBytes = 4096;

constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"f4", DType::kFloat},     {"f8", DType::kDouble},     {"f2", DType::kHalf},
    {"i1", DType::kInt8},      {"i2", DType::kInt16},      {"i4", DType::kInt32},
    {"i8", DType::kInt64},     {"u1", DType::kUint8},      {"u2", DType::kUint16},
    {"u4", DType::kUint32},    {"u8", DType::kUint64},     {"b1", DType::kBool},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128}};

struct Header {
  bool big_endian, fortran;
  char kind;
  int64_t width;  // Bytes in an element.
  Shape shape;
  int64_t data_offset;
};

Header ReadHeader(const File& file) {
  char start[12] = {};
  file.Read(0, std::min<int64_t>(file.size(), sizeof start), start);
  const std::string_view magic(start, kMagic.size());
  Require(magic == kMagic, "'{}' is not an .npy file{}", file.path(),
          magic.starts_with("PK") ? ", but a zip archive such as .npz" : "");
  const int length_bytes = start[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, start + 8, length_bytes);
  Require(length <= kMostHeaderBytes, "the header of '{}' is too long", file.path());
  std::string text(length, ' ');
  file.Read(8 + length_bytes, length, text.data());

  std::smatch type;
  std::smatch shape;
  Require(
      std::regex_search(text, type, std::regex(R"('descr':\s*'([<>|=])([fiubcSU])(\d{1,9})')")) &&
          std::regex_search(text, shape, std::regex(R"('shape':\s*\(((\s*\d{1,18}L?\s*,?)*)\))")),
      "expected '{}' to hold a plain array of numbers or text, not objects or records",
      file.path());
  Header header = {.big_endian = type[1] == ">",
                   .fortran = std::regex_search(text, std::regex(R"('fortran_order':\s*True)")),
                   .kind = *type[2].first,
                   .width = std::stoll(type[3]) * (type[2] == "U" ? 4 : 1),
                   .data_offset = 8 + length_bytes + length};
  const std::regex digits(R"(\d+)");
  for (std::sregex_iterator dim(shape[1].first, shape[1].second, digits), end; dim != end; ++dim)
    header.shape.Append(std::stoll(dim->str()));
  return header;
}

// Fixed-width text is padded with zeros.
Tensor DecodeText(const Header& header, const Tensor& bytes) {
  Tensor strings(DType::kString, {header.shape.count()});
  for (int64_t i = 0; i < strings.count(); ++i) {
    const char* element = bytes.data<char>() + i * header.width;
    std::string text;
    if (header.kind == 'S') text.assign(element, header.width);
    for (int64_t k = 0; header.kind == 'U' && k < header.width; k += 4)
      AppendUtf8(*reinterpret_cast<const uint32_t*>(element + k), text);
    strings.data<TString>()[i] = text.substr(0, text.find_last_not_of('\0') + 1);
  }
  return strings;
}

std::string EncodeNpy(const std::string& name, const Tensor& tensor) {
  std::string type;
  std::string data;
  if (tensor.dtype() == DType::kString) {
    size_t width = 1;
    for (const TString& text : tensor.flat<TString>()) {
      Require(!text.view().ends_with('\0'),
              "'{}' has a string that ends in a zero byte, which NumPy would drop", name);
      width = std::max(width, text.view().size());
    }
    type = fmt::format("S{}", width);
    for (const TString& text : tensor.flat<TString>())
      data.append(text.view()).append(width - text.view().size(), '\0');
  } else {
    const auto* code = std::ranges::find(kTypeCodes, tensor.dtype(),
                                         [](const auto& entry) { return entry.second; });
    Require(code != std::end(kTypeCodes), "'{}' is {}, which NumPy does not have", name,
            tensor.dtype());
    type = code->first;
    data.assign(tensor.data<char>(), tensor.bytes());
  }
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}", type,
                  fmt::join(tensor.shape().sizes(), ", "), tensor.rank() == 1 ? "," : "");
  header.resize(RoundUp(std::ssize(header) + 11, kAlignment) - 11, ' ');
  header += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(header.size()),
                                     static_cast<char>(header.size() >> 8)};
  return std::string(kMagic).append(version_and_length, 4) + header + data;
}

}  // namespace

Tensor ReadNpy(const std::string& path) {
  const File file(path);
  const Header header = ReadHeader(file);
  const int64_t size = MultiplyDims(header.shape.count(), header.width);
  file.CheckRange(header.data_offset, size);
  const Tensor bytes(DType::kUint8, {size});
  file.Read(header.data_offset, size, bytes.data());
  const int64_t word = header.kind == 'U'   ? 4
                       : header.kind == 'c' ? header.width / 2
                                            : header.width;
  for (int64_t i = 0; header.big_endian && header.kind != 'S' && word > 0 && i + word <= size;
       i += word) {
    std::reverse(bytes.data<char>() + i, bytes.data<char>() + i + word);
  }

  Tensor flat;
  if (header.kind == 'S' || header.kind == 'U') {
    flat = DecodeText(header, bytes);
  } else {
    const std::string type = fmt::format("{}{}", header.kind, header.width);
    const auto* code =
        std::ranges::find(kTypeCodes, type, [](const auto& entry) { return entry.first; });
    Require(code != std::end(kTypeCodes),
            "'{}' has the NumPy type {}, which TensorFlow does not have", path, type);
    flat = Tensor(code->second, header.shape, bytes.data(), bytes.buffer());
    if (flat.dtype() == DType::kBool) NormalizeBools(flat);
  }
  if (!header.fortran) return flat.View(header.shape);
  StridedView view = StridedView::Dense(
      Ints(std::reverse_iterator(header.shape.end()), std::reverse_iterator(header.shape.begin())));
  std::ranges::reverse(view.dims);
  std::ranges::reverse(view.strides);
  Tensor tensor(flat.dtype(), header.shape);
  StridedCopy(flat.dtype(), view).Run(flat.data(), tensor.data());
  return tensor;
}

void WriteNpz(const std::string& path, const NamedTensors& tensors) {
  std::deque<std::string> files;  // The archive reads them when it is closed.
  for (const auto& [name, tensor] : tensors) files.push_back(EncodeNpy(name, tensor));
  int code = 0;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  if (!archive)
    Fail(Code::kFailedPrecondition, "cannot write '{}': it is not a file that can be replaced",
         path);
  const auto check = [&](bool ok) {
    if (!ok)
      Fail(Code::kFailedPrecondition, "cannot write '{}': {}", path, zip_strerror(archive.get()));
  };
  for (size_t i = 0; i < files.size(); ++i) {
    zip_source_t* source = zip_source_buffer(archive.get(), files[i].data(), files[i].size(), 0);
    const zip_int64_t index =
        zip_file_add(archive.get(), (tensors[i].first + ".npy").c_str(), source, ZIP_FL_OVERWRITE);
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
}

}  // namespace runnel::cli
