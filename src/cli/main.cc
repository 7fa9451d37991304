// The command line's syntax. Each Add function declares a subcommand, and what it then calls.
#include <CLI/CLI.hpp>

#include <cstdio>

#include "cli/bench.h"
#include "cli/compiled.h"
#include "cli/completion.h"
#include "cli/doc/command.h"
#include "cli/failure.h"
#include "cli/output/writer.h"
#include "cli/print.h"
#include "cli/profile.h"
#include "cli/run.h"
#include "cli/show.h"
#include "core/devices.h"
#include "format/numbers.h"

namespace runnel::cli {
namespace {

using Words = std::vector<std::string>;

// Only one subcommand runs, so they share these.
struct Arguments {
  ModelArguments model;
  RunArguments run;
  OutputArguments output;
  ProfileArguments profile;
  ShowArguments show;
  double bench_seconds = 1;
  std::string shell;
  bool json = false;
  bool mpi = HasOtherRanks();
  std::string line;  // All the words.
};

// Leaves out CLI11's notes on each option's rules, and shows where inputs go.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_name();
    return option->nonpositional() && option->get_type_size() > 0 &&
                   option->get_items_expected_max() > 0
               ? " " + type.substr(0, type.find(':'))
               : "";
  }
  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = Formatter::make_usage(app, std::move(name));
    return app->get_allow_extras() ? usage.insert(usage.size() - 1, " [[NAME=]VALUE...]") : usage;
  }
};

// It may be repeated, and takes one value each time.
CLI::Option* AddList(CLI::App& command, const char* names, auto& values, const char* type,
                     const char* help) {
  return command.add_option(names, values, help)->type_name(type)->allow_extra_args(false);
}

// `read` returns whether the value is valid.
CLI::Option* AddParsed(CLI::App& command, const char* names, const char* type, const char* help,
                       const std::function<bool(const std::string&)>& read) {
  const auto parse = [=](const std::string& value) {
    if (!read(value))
      throw CLI::ValidationError(
          fmt::format("expected {} {}, got '{}'", std::strstr(names, "--"), type, value));
  };
  return command.add_option_function<std::string>(names, parse, help)->type_name(type);
}

void AddSeconds(CLI::App& command, double& seconds, const char* help) {
  AddParsed(command, "--seconds", "S", help, [&](const std::string& text) {
    return ParseNumber(text, seconds) && seconds >= 0 && seconds <= 1e6;
  });
}

void AddReadOptions(CLI::App& command, ReadOptions& options) {
  const std::string group = "Reading files";
  command
      .add_flag_callback(
          "--header", [&] { options.header = true; }, "A table starts with a header")
      ->group(group);
  command.add_flag_callback(
             "--no-header", [&] { options.header = false; }, "It starts with data")
      ->group(group);
  AddList(command, "--columns", options.columns, "LIST",
          "Its columns to use: names, numbers from 1, or ranges")
      ->delimiter(',')
      ->group(group);
  AddParsed(command, "--separator", "CHAR|tab|space|none", "What is between its cells",
            [&](const std::string& text) {
              options.separator = text == "tab" || text == "\\t" ? '\t'
                                  : text == "space"              ? ' '
                                  : text == "none"               ? '\n'
                                  : text.size() == 1             ? text[0]
                                                                 : '"';
              // It must not be able to stand within a number.
              return std::isalnum(options.separator & 0xff) == 0 &&
                     std::strchr("\".+-", options.separator) == nullptr;
            })
      ->group(group);
  AddParsed(command, "--decimal", ".|,", "Its decimal mark", [&](const std::string& text) {
    options.decimal = text[0];
    return text == "." || text == ",";
  })->group(group);
  command
      .add_flag("--round", options.round, "Round whole numbers that a float cannot hold exactly")
      ->group(group);
  AddParsed(command, "--pixels", "BLACK,WHITE",
            "The values of an image's darkest and brightest level",
            [&](std::string_view text) {
              const size_t comma = text.find(',');
              options.pixels.resize(2);
              return comma != std::string_view::npos &&
                     ParseNumber(text.substr(0, comma), options.pixels[0]) &&
                     ParseNumber(text.substr(comma + 1), options.pixels[1]);
            })
      ->group(group);
  command.add_flag("--fit", options.fit, "Resize and recolour images to the model's input")
      ->group(group);
}

// Makes the device that `text` names the default. False if it names none.
bool ChooseDevice(const std::string& text, ConfigProto& config) {
  const bool bare = text.find(':') == std::string::npos;
  DeviceName name;
  if (!Catching([&] { name = DeviceName::Parse(bare ? text + ":0" : text); }).ok()) return false;
  if (name.type == "CPU") {
    config.device_count = {{.key = "GPU", .value = 0}};
    return name.id.value_or(0) == 0;
  }
  if (name.type != "GPU") return false;
  Devices(ConfigProto()).Get(name.ToString());
  config.gpu_options.visible_device_list = std::to_string(name.id.value_or(0));
  return true;
}

// A subcommand that takes a model and its inputs. Any that it `makes_up` may be left out.
CLI::App& AddModelCommand(CLI::App& app, Arguments& a, const char* name, const char* summary,
                          bool makes_up, std::function<void()> action) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.add_option("MODEL", a.model.path, "A SavedModel, or a .pb, .pbtxt or .meta file")
      ->type_name("")
      ->required();
  AddList(command, "-i,--input", a.run.inputs, "[NAME=]VALUE",
          "A file, a folder or the value itself; -i may be left out");
  if (makes_up)
    AddList(command, "--shape", a.run.shapes, "[NAME=]DIMS",
            "The shape of an input that is made up");
  AddParsed(command, "-b,--batch", "N|all", "The rows in one run", [&](const std::string& text) {
    int64_t& rows = a.run.batch.emplace(kAllRows);
    return text == "all" || (ParseNumber(text, rows) && rows > 0);
  });
  command.add_option("-s,--signature", a.run.signature, "The signature, if not the default one")
      ->type_name("NAME");
  AddList(command, "-f,--fetch", a.run.fetches, "TENSOR", "An output, or any tensor, to compute");
  AddList(command, "--tags", a.model.tags, "LIST", "The SavedModel's tags")->delimiter(',');
  command.add_option("--checkpoint", a.model.checkpoint, "Restore a graph's variables from it")
      ->type_name("PREFIX");
  AddList(command, "--init", a.model.init_ops, "NODE", "Run this initializer first");
  AddParsed(command, "--threads", "N", "The most threads to use", [&](const std::string& text) {
    int32_t& threads = a.run.options.config.intra_op_parallelism_threads;
    return ParseNumber(text, threads) && threads >= 1;
  });
  AddParsed(command, "--device", "CPU|GPU[:N]",
            "Where to run; by default, on a GPU if there is one",
            [&](const std::string& text) { return ChooseDevice(text, a.run.options.config); });
  command.add_flag("--json", a.json, "Print JSON");
  AddReadOptions(command, a.run.reading);
  // As a list of positionals, CLI11 would split "[1,2]" at its commas.
  command.allow_extras()->callback([&, action = std::move(action)] {
    for (const std::string& word : command.remaining()) {
      if (word.size() < 2 || word[0] != '-' || std::isdigit(word[1] & 0xff) != 0 ||
          word[1] == '.') {
        a.run.inputs.push_back(word);
      } else if (word != "--") {
        Words known;
        for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
        const std::vector<std::string_view> names(known.begin(), known.end());
        throw CLI::ValidationError(
            fmt::format("there is no option '{}'{}", word, Suggestion(word, names)));
      }
    }
    action();
  });
  return command;
}

void AddRun(CLI::App& app, Arguments& a) {
  CLI::App& command =
      AddModelCommand(app, a, "run", "Run a model, and print or save the results", false, [&] {
        if (a.json) a.output.format = "json";
        if (!a.mpi) return Run(Model(a.model), a.run, a.output, nullptr);
        Ranks ranks(a.line, a.run.options.config);
        const Model model(a.model);
        ranks.leads() ? Run(model, a.run, a.output, &ranks) : ranks.Serve(model, a.run);
      });
  command.add_flag("--mpi,!--no-mpi", a.mpi,
                   "Share the batches among MPI's ranks, as under mpirun");
  command.add_option("-o,--output", a.output.path, "Save the results, as the extension says")
      ->type_name("FILE");
  command.add_option("--format", a.output.format, "Write text, csv, tsv, json, jsonl, npy or npz")
      ->type_name("FORMAT")
      ->check(CLI::IsMember(Writer::Formats()))
      ->excludes("--json");
  command.footer(
      R"(Inputs are .npy, .npz, JSON, CSV, text, JPEG, PNG, GIF, BMP and WAV files; - is standard input.

Examples:
  runnel run model x.npy
  runnel run model -i x=1.5,2,3 -i 'ids=[[7,1]]' -i text=hello --json
  runnel run model rows.csv --columns 2-11 -o scores.csv
  runnel run model photos/ --pixels 0,1 --fit -o labels.jsonl
  runnel run graph.pb -i x=in.npy --fetch dense/Relu:0 -o out.npz)");
}

void AddShow(CLI::App& app, Arguments& a) {
  CLI::App& command = AddModelCommand(
      app, a, "show", "List a model's inputs and outputs, its variables, ops or plan; or draw it",
      true, [&] { Show(a.model, a.run, a.show, a.json); });
  command.add_flag("--variables", a.show.variables, "Also list the variables and the checkpoint");
  command.add_flag("--ops", a.show.ops, "Also count the ops");
  command.add_flag("--plan", a.show.plan, "Also list the steps that the model compiles to");
  CLI::Option* draw = command
                          .add_option("--draw", a.show.drawing,
                                      "Draw the graph, or the --plan: .svg, .png, .pdf or .dot")
                          ->type_name("FILE");
  for (const char* other : {"--json", "--variables", "--ops"}) draw->excludes(other);
  AddParsed(
      command, "--depth", "N", "Draw one box for names whose first N parts agree",
      [&](const std::string& text) { return ParseNumber(text, a.show.depth) && a.show.depth > 0; })
      ->needs(draw);
  command.footer(R"(Examples:
  runnel show model
  runnel show model --variables --ops --json
  runnel show training/ckpt-12
  runnel show model --draw graph.svg
  runnel show model --plan --batch 32 --draw plan.svg)");
}

void AddBench(CLI::App& app, Arguments& a) {
  CLI::App& command =
      AddModelCommand(app, a, "bench", "Measure load time, latency, throughput and memory", true,
                      [&] { Bench(a.model, a.run, a.bench_seconds, a.json); });
  AddSeconds(command, a.bench_seconds, "How long to measure; 1 by default");
  command.footer(R"(Inputs that are not given are made up.

Examples:
  runnel bench model
  runnel bench model --batch 64 --threads 1 --json
  runnel bench model --shape image=1,224,224,3)");
}

void AddProfile(CLI::App& app, Arguments& a) {
  CLI::App& command =
      AddModelCommand(app, a, "profile", "Measure the time of each step", true, [&] {
        const Model model(a.model);
        Profile(Invocation(model, a.run), a.profile, a.json);
      });
  AddSeconds(command, a.profile.seconds, "How long to measure; 0.5 by default");
  AddParsed(command, "--top", "N", "List only the slowest steps", [&](const std::string& text) {
    return ParseNumber(text, a.profile.top) && a.profile.top > 0;
  });
  command.add_option("--trace", a.profile.trace, "Also write a Chrome trace")
      ->type_name("FILE.json");
  AddList(command, "--print-after", a.profile.printed_passes, "PASS",
          "Also print the calls as a compiler pass leaves them")
      ->check(CLI::IsMember(CompiledSample::PassNames()))
      ->excludes("--json");
  command.footer(R"(Inputs that are not given are made up.

Examples:
  runnel profile model --top 10
  runnel profile model x.npy --trace trace.json)");
}

void AddCompletion(CLI::App& app, Arguments& a) {
  CLI::App& command = *app.add_subcommand("completion", "Print a shell's completion script");
  command.add_option("SHELL", a.shell, "bash, zsh or fish")
      ->type_name("")
      ->required()
      ->check(CLI::IsMember(Words{"bash", "zsh", "fish"}));
  command.callback([&] { fmt::print("{}", CompletionScript(a.shell)); });
  command.footer(R"(Examples:
  source <(runnel completion bash)
  source <(runnel completion zsh)
  runnel completion fish | source)");
}

std::vector<CommandSyntax> SyntaxOf(const CLI::App& app) {
  std::vector<CommandSyntax> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandSyntax& syntax = commands.emplace_back(CommandSyntax{command->get_name()});
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_lnames().empty()) continue;
      const std::string name = "--" + option->get_lnames()[0];
      Words names = {name};
      for (const std::string& letter : option->get_snames())
        names.insert(names.begin(), "-" + letter);
      syntax.options.push_back({names, option->get_items_expected_max() > 0,
                                name == "--format"        ? Writer::Formats()
                                : name == "--print-after" ? CompiledSample::PassNames()
                                                          : Words()});
    }
  }
  return commands;
}

void Parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    if (chosen.empty() && argc > 1) {
      std::vector<std::string_view> names;
      for (const CLI::App* command : app.get_subcommands({}))
        names.emplace_back(command->get_name());
      message = fmt::format("there is no command '{}'{}", argv[1], Suggestion(argv[1], names));
    }
    message += fmt::format("{} See runnel {}--help", message.ends_with('?') ? "" : ".",
                           chosen.empty() ? "" : chosen[0]->get_name() + " ");
    throw Failure({Code::kInvalidArgument, message}, Exit::kUsage);
  }
}

int Main(int argc, char** argv) {
  CLI::App app("Runs TensorFlow models.", "runnel");
  app.set_version_flag("--version",
                       "runnel " RUNNEL_VERSION ", matching TensorFlow " RUNNEL_TENSORFLOW_VERSION);
  app.require_subcommand(1)->formatter(std::make_shared<HelpFormatter>());
  Arguments arguments;
  for (int i = 1; i < argc; ++i) arguments.line.append(argv[i]) += '\0';
  AddShow(app, arguments);
  AddRun(app, arguments);
  AddBench(app, arguments);
  AddProfile(app, arguments);
  doc::AddCommand(app);
  AddCompletion(app, arguments);
  app.footer(R"(Examples:
  runnel show model
  runnel run model rows.csv -o scores.csv
  runnel bench model --batch 64
  runnel doc reshape
  runnel run --help

Exit status: 0 for success; 1 if the run failed; and if the command line, the model, an input or
the output is at fault, 2, 3, 4 or 5.)");

  if (argc == 1) {
    std::fputs(app.help().c_str(), stderr);
    return static_cast<int>(Exit::kUsage);
  }
  argv[1] == kCompleteWord ? Complete(SyntaxOf(app), Words(argv + 2, argv + argc))
                           : Parse(app, argc, argv);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Failure({Code::kUnknown, "cannot write to standard output"}, Exit::kOutput);
  return 0;
}

int Report(const Error& error, Exit exit) {
  std::fprintf(stderr, "runnel: %s: %s\n", CodeName(error.code()), Printable(error.what()).c_str());
  return static_cast<int>(exit);
}

}  // namespace
}  // namespace runnel::cli

int main(int argc, char** argv) {
  using runnel::cli::Exit;
  try {
    return runnel::cli::Main(argc, argv);
  } catch (const runnel::cli::Failure& failure) {
    return runnel::cli::Report(failure, failure.exit);
  } catch (...) {
    return runnel::cli::Report(runnel::Error::Current(),
                               std::ferror(stdout) != 0 ? Exit::kOutput : Exit::kRun);
  }
}
