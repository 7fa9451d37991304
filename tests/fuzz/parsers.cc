// The parsers of checkpoints, records and samples.
#include <filesystem>
#include <fstream>

#include "cli/input/batches.h"
#include "cli/input/csv_source.h"
#include "cli/input/json_source.h"
#include "cli/input/npy.h"
#include "format/checkpoint.h"
#include "format/example.h"
#include "format/image.h"
#include "format/records.h"
#include "format/wav.h"
#include "targets.h"

// Every checksum matches, so that mutations reach what it guards.
uint32_t ConstantCrc(std::string_view /*bytes*/, uint32_t /*before*/) asm(
    "__wrap__ZN6runnel6Crc32cESt17basic_string_viewIcSt11char_traitsIcEEj");
uint32_t ConstantCrc(std::string_view /*bytes*/, uint32_t /*before*/) { return 0; }

namespace runnel::fuzz {
namespace {

// Between a V2 checkpoint's index and its data.
constexpr std::string_view kSeparator = "\n--data--\n";
constexpr std::string_view kShard = ".data-00000-of-00001";

std::string Stored(std::string_view name, std::string_view bytes) {
  const std::string path = ScratchPath(name);
  std::filesystem::remove(path);  // Truncating it would wait for the disk.
  std::ofstream(path) << bytes;
  return path;
}

// Goes on past the faults that a parser should report.
void Try(const auto& step) {
  const Status status = Catching(step);
  if (status.code() == Code::kInternal || status.code() == Code::kUnknown) ThrowIfError(status);
}

std::vector<SavedTensor> SampleTensors() {
  return {{"flags", Tensor::Zeros(DType::kBool, {3})},
          {"halves", Tensor::Zeros(DType::kHalf, {2, 1})},
          {"sliced", Tensor::OfInts(Ints{1, 2}), "5 0,2"},
          {"sliced", Tensor::OfInts(Ints{3, 4, 5}), "5 2,3"},
          {"text", Tensor::String("longer than a string holds in itself")}};
}

void ReadAll(const Checkpoint& checkpoint) {
  for (const auto& [name, listing] : checkpoint.listings()) {
    Try([&] { checkpoint.Read(name, listing.dtype).DebugString(); });
    Try([&] { checkpoint.Read(name, listing.dtype, "5 1,3").DebugString(); });
  }
}

void ParseCheckpointV1(std::string_view input) {
  ReadAll(*Checkpoint::OpenV1(Stored("v1", input)));
}

std::vector<std::string> CheckpointV1Seeds() {
  WriteCheckpointV1(ScratchPath("v1"), SampleTensors());
  return {File(ScratchPath("v1")).ReadAll()};
}

void ParseCheckpointV2(std::string_view input) {
  const size_t end = std::min(input.size(), input.find(kSeparator));
  Stored("v2.index", input.substr(0, end));
  Stored(fmt::format("v2{}", kShard),
         input.substr(std::min(input.size(), end + kSeparator.size())));
  ReadAll(*Checkpoint::OpenV2(ScratchPath("v2")));
}

std::vector<std::string> CheckpointV2Seeds() {
  const std::string prefix = ScratchPath("v2");
  WriteCheckpoint(prefix, SampleTensors());
  return {fmt::format("{}{}{}", File(prefix + ".index").ReadAll(), kSeparator,
                      File(prefix + std::string(kShard)).ReadAll())};
}

void ParseRecords(std::string_view input) {
  const std::string path = Stored("records", input);
  for (const Compression how : {Compression::kNone, Compression::kZlib, Compression::kGzip}) {
    Try([&] {
      for (ByteStream stream(path, how); const auto record = ReadRecord(stream);)
        Tensor::String(*record);
    });
    Try([&] {
      for (ByteStream stream(path, how); const auto line = stream.ReadLine();)
        Tensor::String(*line);
    });
  }
}

void ReadWhole(const Feature& feature) {
  if (feature.dtype != DType::kInvalid)
    ReadValues(feature, Tensor(feature.dtype, {feature.count}), 0);
}

void ParseExample(std::string_view input) {
  ForEachEntry(input, ExamplePart::kFeatures, [](std::string_view /*key*/, std::string_view value) {
    ReadWhole(ReadFeature(value));
  });
  ForEachEntry(input, ExamplePart::kFeatureLists,
               [](std::string_view /*key*/, std::string_view value) {
                 std::vector<Feature> steps;
                 ReadFeatureList(value, steps);
                 std::ranges::for_each(steps, ReadWhole);
               });
}

void ParseWav(std::string_view input) {
  const Wav wav(input);
  std::vector<float> samples(wav.frames());
  wav.Decode(wav.channels - 1, wav.frames(), samples.data(), 1);
}

void ParseImage(std::string_view input) {
  const int channels = static_cast<int>(input.size() % 5);
  Try([&] { DecodeBmp(input, channels == 2 ? 0 : channels); });
  Try([&] { DecodeGif(input, false); });
  Try([&] { DecodePng(input, channels, input.size() % 2 ? DType::kUint8 : DType::kUint16); });
  Try([&] { DecodeJpeg(input, {.recover_truncated = true}); });
}

// Reads all that `open` makes of the bytes, for each of a few models.
void ReadInputs(std::string_view input, const auto& open) {
  const cli::Endpoints models[] = {
      {{"x", {}, DType::kFloat, Shape::Unknown()}},
      {{"x", {}, DType::kInt8, {kUnknownDim, 2}}},
      {{"x", {}, DType::kString, {kUnknownDim}}},
      {{"a", {}, DType::kString, {1}}, {"b", {}, DType::kHalf, {kUnknownDim, 1}}}};
  for (const cli::Endpoints& inputs : models) {
    Try([&] {
      cli::Batches batches(open(cli::ByteReader::Of("input", input), inputs), std::nullopt);
      batches.Next();
      while (!batches.AtEnd()) batches.Next();
    });
  }
}

void ParseCsv(std::string_view input) {
  ReadInputs(input, [](auto bytes, const cli::Endpoints& inputs) {
    return cli::One(cli::OpenCsv(std::move(bytes), inputs, {}));
  });
}

void ParseJson(std::string_view input) {
  ReadInputs(input, [](auto bytes, const cli::Endpoints& inputs) {
    return cli::OpenJson(std::move(bytes), inputs, {});
  });
}

std::vector<std::string> JsonSeeds() {
  return {"[[1, 2.5e1], [NaN, -3]]", R"({"inputs": {"a": ["\u00e9"], "b": [[1], [true]]}})",
          R"({"instances": [{"b64": "YQ=="}, "b"]})",
          "{\"a\": \"\", \"b\": 1}\n{\"b\": 2, \"a\": 3}"};
}

void ParseNpy(std::string_view input) {
  ReadInputs(input, [](auto bytes, const cli::Endpoints& inputs) {
    return cli::One(cli::OpenNpy(std::move(bytes), inputs.back(), {}));
  });
}

constexpr Target kTargets[] = {
    {"checkpoint_v1", ParseCheckpointV1, CheckpointV1Seeds},
    {"checkpoint_v2", ParseCheckpointV2, CheckpointV2Seeds},
    {"csv", ParseCsv},
    {"example", ParseExample},
    {"image", ParseImage},
    {"json", ParseJson, JsonSeeds},
    {"npy", ParseNpy},
    {"records", ParseRecords,
     [] { return std::vector{FrameRecord("one\n") + FrameRecord("") + FrameRecord("three")}; }},
    {"wav", ParseWav},
};

}  // namespace

std::span<const Target> ParserTargets() { return kTargets; }

}  // namespace runnel::fuzz
