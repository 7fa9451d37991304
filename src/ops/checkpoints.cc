// Ops on checkpoint files.
#include <filesystem>

#include "core/cancellation.h"
#include "core/file.h"
#include "format/checkpoint.h"
#include "ops/file_access.h"

namespace runnel {
namespace {

std::string Text(const Context& x, int input) {
  return std::string(x.in(input).item<TString>().view());
}

std::string TextAt(const Context& x, int input, int64_t index) {
  return std::string(x.in<TString>(input)[index].view());
}

void RunRestore(Context& x) {
  const int64_t count = std::ssize(x.call().outputs);
  Require(x.in(1).count() == count && x.in(2).count() == count,
          "expected {} names and slices, got {} and {}", count, x.in(1).count(), x.in(2).count());
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(Text(x, 0));
  const FedPaths* fed = RunContext::Current().fed;
  // Old savers restore each variable with an op of its own.
  ParallelFor(count, MemoryNanoseconds(checkpoint->bytes()), [&](int64_t begin, int64_t end) {
    const FilePermit permit(SourceOf(x), fed);  // A shard is opened by the thread that needs it.
    for (auto i = static_cast<int>(begin); i < end; ++i)
      x.out(i) = checkpoint->Read(TextAt(x, 1, i), x.call().out_dtype(i), TextAt(x, 2, i));
  });
}

void RunRestoreV1(Context& x) {
  x.out() = Checkpoint::OpenV1(Text(x, 0))
                ->Read(Text(x, 1), x.call().out_dtype(), x.call().arity() > 2 ? Text(x, 2) : "");
}

// The inputs are a path, names, perhaps slices, and from `first` on the tensors.
std::vector<SavedTensor> TensorsToSave(const Context& x, int first) {
  const int count = x.call().arity() - first;
  for (int i = 1; i < first; ++i) {
    Require(x.in(i).count() == count, "expected {} {}, got {}", count,
            x.call().op->def.input_arg[i].name, x.in(i).count());
  }
  std::vector<SavedTensor> tensors;
  for (int i = 0; i < count; ++i)
    tensors.push_back({TextAt(x, 1, i), x.in(first + i), first > 2 ? TextAt(x, 2, i) : ""});
  return tensors;
}

void RunSave(Context& x) { WriteCheckpoint(Text(x, 0), TensorsToSave(x, 3)); }

template <int kFirst>
void RunSaveV1(Context& x) {
  WriteCheckpointV1(Text(x, 0), TensorsToSave(x, kFirst));
}

void RunMerge(Context& x) {
  const std::string prefix = Text(x, 1);
  std::vector<std::string> sources;
  for (int64_t i = 0; i < x.in(0).count(); ++i) {
    const std::string source = TextAt(x, 0, i);
    if (PathExists(source + ".index")) {
      sources.push_back(source);
    } else {
      Require(x.call().Bool("allow_missing_files"), "there is no checkpoint '{}' to merge", source);
    }
  }
  Require(!sources.empty(), "there are no checkpoints to merge");
  MergeCheckpoints(sources, prefix);
  if (!x.call().Bool("delete_old_dirs")) return;
  for (const std::string& source : sources) {
    const std::string folder = std::filesystem::path(source).parent_path();
    if (!folder.empty()) RemovePath(folder + "/");  // Only if it is empty.
  }
}

void ScalarsOnly(Call& c) {
  for (int i = 0; i < c.arity(); ++i) c.out() = c.ShapeOfRank(i, 0);
}

// As far as the slices that are asked for tell.
void RestoredShapes(Call& c) {
  const Tensor* slices = c.constant(2);
  if (slices == nullptr || slices->count() != std::ssize(c.outputs)) return;
  for (int i = 0; const TString& spec : slices->flat<TString>()) {
    if (!spec.view().empty()) {
      const auto [shape, slice] = ParseShapeAndSlice(spec.view());
      c.out(i) = Resolve(slice, shape, Code::kInvalidArgument, "the tensor").length;
    }
    ++i;
  }
}

constexpr uint32_t kReads = kStateful | kReadOnly | kAllocates;
constexpr uint32_t kWrites = kStateful | kAnyShape;

constexpr Op kOps[] = {
    {.signature = "RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) -> "
                  "(tensors: dtypes) {dtypes: list(type) >= 1}",
     .summary = "Reads tensors, or slices of them, from a checkpoint of either version.",
     .shape = RestoredShapes,
     .run = WithFiles<RunRestore>,
     .traits = kReads},
    {.signature = "Restore(file_pattern: string, tensor_name: string) -> (tensor: dt) {dt: type, "
                  "preferred_shard: int = -1}",
     .summary = "Reads a tensor from the files of a V1 checkpoint.",
     .run = WithFiles<RunRestoreV1>,
     .traits = kReads},
    {.signature = "RestoreSlice(file_pattern: string, tensor_name: string, shape_and_slice: "
                  "string) -> (tensor: dt) {dt: type, preferred_shard: int = -1}",
     .summary = "Reads a slice of a tensor from the files of a V1 checkpoint.",
     .shape = RestoredShapes,
     .run = WithFiles<RunRestoreV1>,
     .traits = kReads},
    {.signature = "SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, tensors: "
                  "dtypes) {dtypes: list(type) >= 1}",
     .summary = "Writes tensors, or slices of larger ones, as a checkpoint.",
     .run = WithFiles<RunSave>,
     .traits = kWrites},
    {.signature = "Save(filename: string, tensor_names: string, data: T) {T: list(type) >= 1}",
     .summary = "Writes tensors as a V1 checkpoint.",
     .run = WithFiles<RunSaveV1<2>>,
     .traits = kWrites},
    {.signature = "SaveSlices(filename: string, tensor_names: string, shapes_and_slices: string, "
                  "data: T) {T: list(type) >= 1}",
     .summary = "Writes tensors, or slices of larger ones, as a V1 checkpoint.",
     .run = WithFiles<RunSaveV1<3>>,
     .traits = kWrites},
    {.signature = "MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) "
                  "{delete_old_dirs: bool = true, allow_missing_files: bool = false}",
     .summary = "Moves the tensors of several checkpoints into one.",
     .run = WithFiles<RunMerge>,
     .traits = kWrites},
    {.signature =
         "ShardedFilename(basename: string, shard: int32, num_shards: int32) -> (filename: string)",
     .summary = "The name of one of several files, as in 'base-00002-of-00005'.",
     .shape = ScalarsOnly,
     .run =
         [](Context& x) {
           *x.out<TString>() =
               fmt::format("{}-{:05}-of-{:05}", Text(x, 0), x.in(1).ToInt(), x.in(2).ToInt());
         }},
    {.signature = "ShardedFilespec(basename: string, num_shards: int32) -> (filename: string)",
     .summary = "A pattern that matches all the names that ShardedFilename gives.",
     .shape = ScalarsOnly,
     .run =
         [](Context& x) {
           *x.out<TString>() = fmt::format("{}-{}-of-{:05}", Text(x, 0), "?????", x.in(1).ToInt());
         }},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
