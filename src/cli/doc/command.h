#pragma once

#include <CLI/CLI.hpp>

#include <memory>

#include "cli/doc/answer.h"

namespace runnel::doc {

// Adds `runnel doc`, which runs as the arguments are parsed. It is inline because CLI11 takes long
// to compile.
inline void AddCommand(CLI::App& app) {
  const auto request = std::make_shared<Request>();
  CLI::App* command = app.add_subcommand("doc", "Look up an op or a concept, offline");
  CLI::Option* name =
      command
          ->add_option("NAME", request->words,
                       "An op, its name in Python, a concept, a fragment or some words")
          ->type_name("");
  CLI::Option* list = command->add_flag("--list", request->list,
                                        "Print every match, or every name, on a line of its own");
  CLI::Option* json = command->add_flag("--json", request->json, "Print JSON");
  CLI::Option* html =
      command->add_option("--html", request->html_folder, "Write the whole reference as a site")
          ->type_name("DIR")
          ->excludes(name, list, json);
  command->footer(
      "Examples:\n"
      "  runnel doc reshape\n"
      "  runnel doc tf.linalg.inv\n"
      "  runnel doc variables\n"
      "  runnel doc --html reference");
  command->callback([request, html] {
    request->html = html->count() > 0;
    Answer(*request);
  });
}

}  // namespace runnel::doc
