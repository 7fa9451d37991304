#include "cli/sample.h"

#include <fmt/format.h>

#include "cli/failure.h"
#include "cli/input/batches.h"
#include "cli/input/elements.h"
#include "cli/print.h"
#include "core/representation.h"
#include "format/image.h"
#include "format/numbers.h"
#include "format/wav.h"

namespace runnel::cli {
namespace {

// For an open dimension other than the first: an image's side, or the length of a sequence.
constexpr int64_t kMadeUpDim = 64;

// "1,224,224,3", with or without brackets.
Shape ParseShape(std::string_view text) {
  Shape shape;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  for (size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find_first_of(",x", at), text.size());
    int64_t dim = 0;
    Require(ParseNumber(text.substr(at, end - at), dim) && dim >= 0,
            "expected --shape to have dimensions such as 1,224,224,3, got '{}'", text);
    shape.Append(dim);
  }
  return shape;
}

// Spread evenly over (0, 1).
Tensor Noise(const Shape& shape) {
  constexpr uint32_t kGoldenStep = 0x9e3779b9;
  Tensor values(DType::kFloat, shape);
  for (uint32_t phase = 0; float& value : values.flat<float>())
    value = static_cast<float>((phase += kGoldenStep) >> 8 | 1) * 0x1p-24F;
  return values;
}

// A second of sound or a black picture for an input that is decoded as one; else an empty string.
std::string MakeUpString(const Node& input) {
  constexpr int32_t kSampleRate = 16000;
  for (const Port& consumer : input.consumers) {
    const std::string& op = consumer.node->def.op;
    if (op == "DecodeWav")
      return EncodeWav(Noise({kSampleRate}).data<float>(), kSampleRate, 1, kSampleRate);
    if (op == "DecodeJpeg" || op == "DecodePng" || op == "DecodeImage")
      return EncodePng(Tensor::Zeros(DType::kUint8, {kMadeUpDim, kMadeUpDim, 3}), 1);
  }
  return "";
}

// Zeros are valid for the most models, as indices are.
Tensor MakeUp(const Endpoint& input, const Shape& shape) {
  Require(!IsHandle(input.dtype), "cannot make up the {} for the input '{}'", input.dtype,
          input.name);
  if (IsInexact(input.dtype)) return Convert(Noise(shape), input.dtype, false, "");
  Tensor values = Tensor::Zeros(input.dtype, shape);
  if (input.dtype == DType::kString)
    std::ranges::fill(values.flat<TString>(), TString(MakeUpString(*input.port.node)));
  return values;
}

// The inputs to make up. Each has the shape that the command line gives, if it does.
Endpoints WithGivenShapes(const Invocation& invocation, Endpoints missing, const Endpoints& fed) {
  for (const std::string_view argument : invocation.arguments().shapes) {
    const size_t equals = argument.rfind('=');
    Endpoint input = equals == std::string_view::npos
                         ? OnlyInput(missing, fmt::format("--shape {}", argument))
                         : invocation.InputNamed(std::string(argument.substr(0, equals)));
    const Shape shape = ParseShape(argument.substr(equals + 1));
    Require(input.shape.CompatibleWith(shape),
            "the input '{}' is {}, so it cannot have the shape {}", input.name, input.shape, shape);
    Require(std::ranges::count(fed, input.port, &Endpoint::port) == 0,
            "the input '{}' has a value, so it takes no --shape", input.name);
    std::erase_if(missing, [&](const Endpoint& other) { return other.port == input.port; });
    input.shape = shape;
    missing.push_back(input);
  }
  return missing;
}

}  // namespace

Sample::Sample(const Invocation& invocation) {
  const std::optional<int64_t> batch = invocation.arguments().batch;
  Sources sources = invocation.OpenInputs();
  const Endpoints missing = invocation.Missing(sources);
  Blaming(Exit::kInput, [&] {
    Batches batches(std::move(sources), batch.value_or(kAllRows));
    feeds_ = batches.Next().feeds;
    inputs_ = batches.inputs();
  });
  given_ = inputs_.size();
  const int64_t first_dim = rows() > 0 ? rows() : batch == kAllRows ? 1 : batch.value_or(1);
  Blaming(Exit::kUsage, [&] {
    for (const Endpoint& input : WithGivenShapes(invocation, missing, inputs_)) {
      Shape shape = input.shape.has_rank() ? input.shape : Shape();
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] == kUnknownDim) shape[axis] = axis == 0 ? first_dim : kMadeUpDim;
      }
      feeds_.push_back(MakeUp(input, shape));
      const auto declared = std::ranges::find(missing, input.port, &Endpoint::port);
      inputs_.push_back(declared == missing.end() ? input : *declared);
    }
  });
}

int64_t Sample::rows() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (feeds_[i].rank() > 0 && inputs_[i].shape.dim_size(0) == kUnknownDim)
      return feeds_[i].dim(0);
  }
  return 0;
}

std::vector<TableRow> Sample::ToRows() const {
  std::vector<TableRow> rows;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    rows.push_back({"input", inputs_[i].name,
                    fmt::format("{} {}{}", feeds_[i].dtype(), feeds_[i].shape(),
                                i >= given_ ? ", made up" : "")});
  }
  return rows;
}

Json Sample::ToJson() const {
  Json::Array inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs.emplace_back(Json::Object{{"name", inputs_[i].name},
                                     {"dtype", feeds_[i].dtype()},
                                     {"shape", feeds_[i].shape()},
                                     {"made_up", i >= given_}});
  }
  return inputs;
}

void Sample::Explaining(FunctionRef<void()> body) const {
  try {
    body();
  } catch (const Error& error) {
    if (given_ == inputs_.size() || error.code() != Code::kInvalidArgument) throw;
    constexpr size_t kMostNamed = 4;
    std::vector<std::string> made_up;
    for (size_t i = given_; i < std::min(inputs_.size(), given_ + kMostNamed); ++i)
      made_up.push_back(fmt::format("'{}' as {}", inputs_[i].name, feeds_[i].shape()));
    Fail(error.code(), "{}. The run made up {}{}; give values with -i, or shapes with --shape",
         error.what(), fmt::join(made_up, ", "),
         inputs_.size() > given_ + kMostNamed ? ", ..." : "");
  }
}

}  // namespace runnel::cli
