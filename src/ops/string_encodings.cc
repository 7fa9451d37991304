// Binary data in strings: Base64, raw elements and whole tensors.
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include <array>

#include "format/codec.h"
#include "ops/gradient.h"
#include "ops/strings.h"

namespace runnel {
namespace {

// The alphabet that is safe in URLs.
constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr std::array<int8_t, 256> kDigitValues = [] {
  std::array<int8_t, 256> values;
  values.fill(-1);
  for (int8_t i = 0; i < 64; ++i) values[kDigits[i]] = i;
  return values;
}();

// Reads `text` in groups of kFrom units, and writes kTo for each. A last group that is short is
// filled with `filler`, and gives as many units fewer.
template <size_t kFrom, size_t kTo>
void Regroup(std::string_view text, char filler, std::string& out, const auto& convert) {
  const size_t groups = text.size() / kFrom, rest = text.size() % kFrom;
  out.resize((groups + 1) * kTo);
  char* to = out.data();
  for (size_t i = 0; i < groups; ++i)
    convert(reinterpret_cast<const uint8_t*>(text.data()) + i * kFrom, to + i * kTo);
  std::array<uint8_t, kFrom> last;
  last.fill(filler);
  std::ranges::copy(text.substr(groups * kFrom), last.begin());
  convert(last.data(), to + groups * kTo);
  out.resize(groups * kTo + (rest == 0 ? 0 : kTo - (kFrom - rest)));
}

void RunEncodeBase64(Context& x) {
  const bool pad = x.call().Bool("pad");
  MapStrings(x, 40, [&](std::string_view text, std::string& out) {
    Regroup<3, 4>(text, 0, out, [](const uint8_t* from, char* to) {
      const uint32_t bits = from[0] << 16 | from[1] << 8 | from[2];
      const char digits[] = {kDigits[bits >> 18], kDigits[bits >> 12 & 63], kDigits[bits >> 6 & 63],
                             kDigits[bits & 63]};
      std::ranges::copy(digits, to);
    });
    if (pad) out.resize(RoundUp(std::ssize(out), 4), '=');
  });
}

void DecodeBase64(std::string_view text, std::string& out) {
  std::string_view digits = text;
  if (text.size() % 4 == 0) digits.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('='));
  int32_t any_bits = 0;
  Regroup<4, 3>(digits, kDigits[0], out, [&](const uint8_t* from, char* to) {
    const int32_t bits = kDigitValues[from[0]] << 18 | kDigitValues[from[1]] << 12 |
                         kDigitValues[from[2]] << 6 | kDigitValues[from[3]];
    any_bits |= bits;
    to[0] = static_cast<char>(bits >> 16);
    to[1] = static_cast<char>(bits >> 8);
    to[2] = static_cast<char>(bits);
  });
  if (any_bits < 0 || digits.size() % 4 == 1)
    Fail(Code::kInvalidArgument, "{} is not Base64 with '-' and '_' for '+' and '/'", Quoted(text));
}

// Each row of the output is a string's bytes, cut or filled with zeros to `row_bytes`.
void DecodeRows(const Context& x, int64_t row_bytes) {
  const DType dtype = x.call().out_dtype();
  const int size = ElementSize(dtype);
  Require(row_bytes % size == 0, "{} bytes are not a whole number of {} elements", row_bytes,
          dtype);
  const Tensor& out = x.Allocate(0, Shape(x.in(0).shape()).Append(row_bytes / size));
  const int swapped = x.call().Bool("little_endian") ? 1 : IsComplex(dtype) ? size / 2 : size;
  ParallelFor(x.in(0).count(), MemoryNanoseconds(2 * out.bytes()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      char* row = out.data<char>() + i * row_bytes;
      std::fill(row + x.in<TString>(0)[i].view().copy(row, row_bytes), row + row_bytes, 0);
      for (int64_t k = 0; swapped > 1 && k < row_bytes; k += swapped)
        std::reverse(row + k, row + k + swapped);
    }
  });
  if (dtype == DType::kBool) NormalizeBools(out);
}

void RunDecodeRaw(Context& x) {
  const std::span<const TString> texts = x.in(0).flat<TString>();
  const size_t bytes = texts.empty() ? 0 : texts[0].view().size();
  for (const TString& text : texts) {
    Require(text.view().size() == bytes,
            "the strings must have one length, but have {} and {} bytes", bytes,
            text.view().size());
  }
  DecodeRows(x, static_cast<int64_t>(bytes));
}

void PaddedRawShape(Call& c) {
  c.ShapeOfRank(1, 0);
  const std::optional<int64_t> bytes = c.ValueAsInt(1);
  Require(bytes.value_or(1) > 0, "fixed_length must be positive, not {}", bytes.value_or(0));
  c.out() = Shape(c.shape(0)).Append(bytes ? *bytes / ElementSize(c.out_dtype()) : kUnknownDim);
}

// The elements are the message's last field, so they can be copied once, straight into place.
void RunSerializeTensor(Context& x) {
  constexpr char kContentTag = 4 << 3 | 2;
  const Tensor& tensor = x.in(0);
  if (!IsPlain(tensor.dtype()) || tensor.count() == 0) {
    *x.out<TString>() = Encode(ToProto(tensor));
    return;
  }
  std::string head =
      Encode(TensorProto{.dtype = tensor.dtype(), .tensor_shape = ToProto(tensor.shape())}) +
      kContentTag;
  protozero::add_varint_to_buffer(&head, tensor.bytes());
  char* out = x.out<TString>()->Allocate(head.size() + tensor.bytes());
  std::copy_n(tensor.data<char>(), tensor.bytes(), std::ranges::copy(head, out).out);
}

void RunParseTensor(Context& x) {
  const auto proto =
      Decode<TensorProto>(TextOf(x.in(0)), Code::kInvalidArgument, "the serialized tensor");
  Require(proto.dtype == x.call().out_dtype(), "expected a serialized tensor of type {}, got {}",
          x.call().out_dtype(), proto.dtype);
  x.out() = ToTensor(proto);
}

constexpr Op kOps[] = {
    {.signature = "EncodeBase64(input: string) -> (output: string) {pad: bool = false}",
     .summary = "Each string in Base64, with the alphabet that is safe in URLs.",
     .shape = SameShape,
     .run = RunEncodeBase64},
    {.signature = "DecodeBase64(input: string) -> (output: string)",
     .summary = "The inverse of EncodeBase64, with or without padding.",
     .shape = SameShape,
     .run = [](Context& x) { MapStrings(x, 40, DecodeBase64); }},
    {.signature = "DecodeRaw(bytes: string) -> (output: out_type) {out_type: "
                  "floats|signed|complexes|uint8|uint16|bool, little_endian: bool = true}",
     .summary = "The bytes of each string as a vector of numbers. All must have one length.",
     .shape = [](Call& c) { c.out() = Shape(c.shape(0)).Append(kUnknownDim); },
     .run = RunDecodeRaw,
     .gradient = NoGradient,
     .traits = kAllocates},
    {.signature = "DecodePaddedRaw(input_bytes: string, fixed_length: int32) -> (output: out_type) "
                  "{out_type: floats|signed|uint8|uint16, little_endian: bool = true}",
     .summary = "DecodeRaw, after each string is cut or filled with zeros to `fixed_length` bytes.",
     .shape = PaddedRawShape,
     .run = [](Context& x) { DecodeRows(x, x.in(1).ToInt()); },
     .gradient = NoGradient,
     .traits = kAllocates},
    {.signature = "SerializeTensor(tensor: T) -> (serialized: string)",
     .summary = "A tensor as an encoded TensorProto.",
     .shape = ScalarShapes,
     .run = RunSerializeTensor,
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature = "ParseTensor(serialized: string) -> (output: out_type) {out_type: type}",
     .summary = "The tensor in an encoded TensorProto.",
     .shape = [](Call& c) { c.ShapeOfRank(0, 0); },
     .run = RunParseTensor,
     .gradient = NoGradient,
     .traits = kAllocates},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
