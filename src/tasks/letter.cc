#include "tasks/letter.h"

#include "format/codec.h"
#include "format/wire.h"

namespace runnel {
namespace {

// With its header, a letter then stays within what MPI sends without a handshake.
constexpr int64_t kMostEnclosedBytes = 2 << 10;
constexpr size_t kLongestReason = 3000;

struct Header : Message {
  Letter letter;
  DType dtype = DType::kInvalid;
  Ints dims;
  std::string enclosed;
  bool encoded = false;

  static void Fields(auto& m, auto&& field) {
    field(1, "kind", m.letter.kind);
    field(2, "job", m.letter.job);
    field(3, "client", m.letter.step.client);
    field(4, "step", m.letter.step.number);
    field(5, "numbers", m.letter.numbers);
    field(6, "code", m.letter.code);
    field(7, "text", m.letter.text);
    field(8, "dtype", m.dtype);
    field(9, "dims", m.dims);
    field(10, "enclosed", m.enclosed);
    field(11, "encoded", m.encoded);
  }
};

std::string_view BytesOf(const Tensor& tensor) {
  return {tensor.data<char>(), tensor.TotalBytes()};
}

}  // namespace

// MPI counts in ints.
void CheckSizeBetweenTasks(const Tensor& tensor) {
  Require(tensor.bytes() <= INT32_MAX,
          "a tensor of {} bytes cannot pass between tasks; the limit is 2 GB", tensor.bytes());
}

Envelope::Envelope(const Letter& letter) {
  Header header = {.letter = letter};
  if (letter.code != Code::kOk) header.letter.text = letter.text.substr(0, kLongestReason);
  Tensor tensor = letter.tensor;
  if (IsHandle(tensor.dtype()))
    Fail(Code::kUnimplemented, "a {} tensor cannot pass between tasks", tensor.dtype());
  header.encoded = tensor.dtype() == DType::kString;
  if (header.encoded) {
    const auto text = std::make_shared<std::string>(Encode(ToProto(tensor)));
    tensor =
        Tensor(DType::kUint8, {std::ssize(*text)}, text->data(), Buffer(text->data(), [text] {}));
  }
  if (tensor) {
    CheckSizeBetweenTasks(tensor);
    header.dtype = tensor.dtype();
    header.dims = tensor.shape().ToInts();
    if (tensor.bytes() <= kMostEnclosedBytes) {
      header.enclosed = BytesOf(tensor);
    } else {
      parcel_ = tensor.Retained();
    }
  }
  bytes_ = wire::WriteMessage(header);
}

Envelope::Envelope(std::string_view bytes, int sender) {
  auto header = ParseWire<Header>(bytes, Code::kInternal, "a letter from another task");
  letter_ = std::move(header.letter);
  letter_.sender = sender;
  encoded_ = header.encoded;
  if (header.dtype == DType::kInvalid) return;
  const Tensor& tensor = letter_.tensor = Tensor(header.dtype, header.dims);
  if (tensor.bytes() <= kMostEnclosedBytes) {
    header.enclosed.copy(tensor.data<char>(), tensor.bytes());
  } else {
    parcel_ = tensor;
  }
}

std::span<char> Envelope::parcel() const {
  return parcel_ ? std::span(parcel_.data<char>(), parcel_.bytes()) : std::span<char>();
}

Letter Envelope::Open() && {
  parcel_.Reset();
  if (encoded_) {
    letter_.tensor = ToTensor(
        Decode<TensorProto>(BytesOf(letter_.tensor), Code::kInternal, "another task's strings"));
  }
  return std::move(letter_);
}

}  // namespace runnel
