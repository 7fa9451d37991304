#include "cli/run.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/failure.h"
#include "cli/output/progress.h"
#include "cli/output/writer.h"
#include "cli/scorer.h"
#include "core/thread_pool.h"
#include "format/letter_case.h"

namespace runnel::cli {
namespace {

std::string FormatOf(const OutputArguments& output) {
  if (!output.format.empty()) return output.format;
  std::error_code ignored;
  if (output.path.empty() || output.path == "-" || std::filesystem::is_other(output.path, ignored))
    return "text";
  const std::string extension = Lowercase(std::filesystem::path(output.path).extension().string());
  if (extension.empty()) return "npz";
  const std::string format = extension == ".ndjson" ? "jsonl" : extension.substr(1);
  const Names formats = Writer::Formats();
  Require(std::ranges::count(formats, format) > 0,
          "'{}' does not say what format to write. Choose with --format, from: {}", output.path,
          fmt::join(formats, ", "));
  return format;
}

// A placeholder that is not fed may be on a branch that is not taken, so only a run can tell.
[[noreturn]] void RethrowNamingMissing(const Error& error, const Endpoints& missing) {
  for (const Endpoint& input : missing) {
    const std::string at_node = fmt::format("node '{}' ", input.port.node->name());
    if (std::string_view(error.what()).find(at_node) == std::string_view::npos) continue;
    throw Failure({error.code(),
                   fmt::format("the input '{0}', of {1} {2}, is missing; give it with -i {0}=VALUE",
                               input.name, input.dtype, input.shape)},
                  Exit::kInput);
  }
  throw;
}

// Where the results go. If the rows are files, their paths stand before them.
class Results {
 public:
  Results(const OutputArguments& output, const Endpoints& outputs)
      : format_(Blaming(Exit::kUsage, [&] { return FormatOf(output); })),
        destination_(output.path) {
    for (const Endpoint& endpoint : outputs) names_.push_back(endpoint.name);
  }

  // Whether they appear on the screen as they come.
  bool scroll() const { return destination_.is_terminal() && format_ != "text"; }

  void Write(const Tensor& files, TensorVector results) {
    const auto for_each_file = [&](const Tensor& result) {
      return result.shape().dim_size(0) == files.count();
    };
    const bool labelled = files && format_ != "npy" && std::ranges::all_of(results, for_each_file);
    if (labelled) results.insert(results.begin(), files);
    Blaming(Exit::kOutput, [&] {
      if (writer_ == nullptr) {
        std::string label = "file";
        while (std::ranges::count(names_, label) > 0) label += '_';
        if (labelled) names_.insert(names_.begin(), label);
        writer_ = Writer::Of(format_, destination_, names_);
      }
      writer_->Write(results);
    });
  }

  void Finish() {
    Blaming(Exit::kOutput, [&] { writer_->Finish(); });
  }

 private:
  std::string format_;
  Destination destination_;
  Names names_;
  std::unique_ptr<Writer> writer_;
};

void RunBatches(Batches& batches, Scorer& scorer, Results& results, Ranks* ranks) {
  const auto reading = [](const auto& step) { return Blaming(Exit::kInput, step); };
  Batch batch = reading([&] { return batches.Next(); });
  const auto at_end = [&] { return reading([&] { return batches.AtEnd(); }); };
  if (at_end() && !batches.single_examples()) return results.Write(batch.files, scorer.Run(batch));
  if (batches.guessed() && !scorer.CanDivide(batch)) {
    batch = reading([&] { return batches.WithRest(std::move(batch)); });
    return results.Write(batch.files, scorer.Run(batch));
  }
  ProgressBar bar(!results.scroll());
  int64_t index = 0, rows = 0;
  const auto write = [&](const Batch& done, TensorVector computed) {
    results.Write(done.files, scorer.RunRows(done, index++, std::move(computed)));
    bar.Update(rows += done.rows, batches.Progress());
  };
  // The first may have been run already, as the trial.
  write(batch, {});
  const auto next = [&]() -> std::optional<Batch> {
    if (at_end()) return std::nullopt;
    return reading([&] { return batches.Next(); });
  };
  if (ranks) return ranks->Spread(batches.inputs(), scorer, next, write);
  while (const std::optional<Batch> more = next()) write(*more, {});
}

}  // namespace

void Run(const Model& model, const RunArguments& arguments, const OutputArguments& output,
         Ranks* ranks) {
  const Invocation invocation(model, arguments);
  const int threads = arguments.options.config.intra_op_parallelism_threads;
  const ComputeScope scope(threads > 0 ? threads : UsableCores());
  Sources sources = invocation.OpenInputs();
  const Endpoints missing = invocation.Missing(sources);
  Batches batches =
      Blaming(Exit::kInput, [&] { return Batches(std::move(sources), arguments.batch); });
  Results results = Blaming(Exit::kOutput, [&] { return Results(output, invocation.outputs()); });
  Scorer scorer(model, arguments.options, batches, invocation.outputs());
  try {
    RunBatches(batches, scorer, results, ranks);
  } catch (const Error& error) {
    RethrowNamingMissing(error, missing);
  }
  results.Finish();
}

}  // namespace runnel::cli
