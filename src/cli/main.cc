#include <CLI/CLI.hpp>

#include <cstdio>

#include "cli/print.h"
#include "cli/run.h"
#include "cli/show.h"

namespace runnel::cli {
namespace {

int Main(int argc, char** argv) {
  CLI::App app("Runs TensorFlow models.", "runnel");
  app.set_version_flag("--version",
                       "runnel " RUNNEL_VERSION ", matching TensorFlow " RUNNEL_TENSORFLOW_VERSION);
  app.require_subcommand(1);
  CLI::App* show =
      app.add_subcommand("show", "List a model's inputs and outputs, and any op that Runnel lacks");
  CLI::App* run = app.add_subcommand("run", "Run a model, and print or save the results");
  CLI::App* profile =
      app.add_subcommand("profile", "Run a model repeatedly, and print the time of each step");

  std::string path;
  std::vector<std::string> tags;
  RunArguments arguments;
  std::string output;
  for (CLI::App* command : {show, run, profile}) {
    command
        ->add_option("MODEL", path,
                     "A SavedModel's folder or saved_model.pb, a folder of numbered versions, or a "
                     ".pb or .pbtxt graph")
        ->required();
    command->add_option("--tags", tags, "The SavedModel's tags, separated by commas")
        ->delimiter(',')
        ->allow_extra_args(false);
  }
  for (CLI::App* command : {run, profile}) {
    command->add_option("-i,--input", arguments.inputs, "An input; may be repeated")
        ->type_name("NAME=FILE.npy")
        ->allow_extra_args(false);
    command->add_option("-s,--signature", arguments.signature,
                        "The signature, if not the default one");
    command
        ->add_option("-f,--fetch", arguments.fetches,
                     "An output or any tensor to compute; may be repeated")
        ->type_name("TENSOR")
        ->allow_extra_args(false);
    command
        ->add_option("--threads", arguments.options.config.intra_op_parallelism_threads,
                     "The most threads to use")
        ->check(CLI::Range(1, 1 << 16));
  }
  run->add_option("-o,--output", output, "Save the results here instead of printing them")
      ->type_name("FILE.npz");
  std::vector<std::string> printed_passes;
  profile
      ->add_option("--print-after", printed_passes,
                   "Also print the calls as a compiler pass leaves them; may be repeated")
      ->check(CLI::IsMember(TracedPassNames()))
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);

  const Model model(path, tags);
  if (*show) Show(model);
  if (*run) Run(model, arguments, output);
  if (*profile) PrintProfile(model, arguments, printed_passes);
  if (std::fflush(stdout) != 0) Fail(Code::kUnknown, "cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace runnel::cli

int main(int argc, char** argv) {
  try {
    return runnel::cli::Main(argc, argv);
  } catch (...) {
    const runnel::Error error = runnel::Error::Current();
    std::fprintf(stderr, "runnel: %s: %s\n", CodeName(error.code()),
                 runnel::cli::Printable(error.what()).c_str());
    return 1;
  }
}
