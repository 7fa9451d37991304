#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "cli/drawing.h"
#include "cli/failure.h"
#include "cli/output/destination.h"
#include "cli/output/readable.h"
#include "core/utf8.h"
#include "format/letter_case.h"

namespace runnel::cli {
namespace {

constexpr size_t kLineLength = 44, kMostLines = 4;
// With more arrows, Graphviz is told to settle for a rougher layout.
constexpr size_t kMostArrowsLaidOutWell = 300;
// A few hundred long arrows can keep it busy for hours.
constexpr rlim_t kMostLayoutSeconds = 60;

// As the lines of a label, in which nothing is markup. Printable() doubles a backslash, which also
// keeps Graphviz from replacing "\N".
std::string Wrapped(std::string_view raw) {
  const std::string printable = Printable(raw);
  std::string_view text = printable;
  std::string out;
  for (size_t line = 1; !text.empty(); ++line) {
    size_t end = text.size();
    if (end > kLineLength) {
      end = text.find_last_of("/ +", kLineLength - 1) + 1;
      if (end < kLineLength / 2) end = kLineLength;
      while (IsContinuationByte(text[end])) --end;
      // A backslash stays with what it escapes.
      end -= (end - (text.find_last_not_of('\\', end - 1) + 1)) % 2;
    }

    for (const char c : text.substr(0, end))
      out += std::string_view("&<>\"").find(c) == std::string_view::npos
                 ? std::string(1, c)
                 : fmt::format("&#{};", int{c});
    text.remove_prefix(end);
    if (line == kMostLines && !text.empty()) return out + "...";
    if (!text.empty()) out += "<br/>";
  }
  return out;
}

std::string_view Colours(Box::Kind kind) {
  using enum Box::Kind;
  if (kind == kInput) return R"(fillcolor="#dff3e3", color="#3f8f55")";
  if (kind == kOutput) return R"(fillcolor="#fdeccf", color="#c4841d")";
  if (kind == kProduct) return R"(fillcolor="#dfeafc", color="#3f6db5")";
  if (kind == kMissing) return R"(fillcolor="#fcdede", color="#c03434")";
  return kind == kGroup ? R"(fillcolor="#e9ebef", color="#6b7280")"
                        : R"(fillcolor="#f8f9fa", color="#9aa1ab")";
}

std::string ToDot(const Drawing& drawing) {
  std::string dot = R"(digraph model {
  graph [ranksep=0.3, nodesep=0.25, pad=0.2];
  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=10, margin="0.12,0.06", height=0.3];
  edge [color="#6b7280", arrowsize=0.6];
)";
  size_t arrows = 0;
  for (const Box& box : drawing) arrows += box.sources.size();
  if (arrows > kMostArrowsLaidOutWell)
    dot += "  graph [nslimit=2, nslimit1=2, mclimit=0.1, splines=line];\n";
  for (size_t i = 0; i < drawing.size(); ++i) {
    const Box& box = drawing[i];
    std::string label = box.title.empty() ? "" : "<b>" + Wrapped(box.title) + "</b>";
    for (const std::string& detail : box.details)
      label += (label.empty() ? "" : "<br/>") + Wrapped(detail);
    dot += fmt::format("  n{} [label=<{}>, {}];\n", i, label, Colours(box.kind));
    for (const int source : box.sources) dot += fmt::format("  n{} -> n{};\n", source, i);
  }
  return dot + "}\n";
}

void Render(const std::string& dot, const std::string& format, const Destination& destination) {
  const Stdio input(std::tmpfile(), std::fclose);
  if (!input || std::fwrite(dot.data(), 1, dot.size(), input.get()) != dot.size() ||
      std::fseek(input.get(), 0, SEEK_SET) != 0) {
    Fail(CodeOfErrno(errno), "cannot write a temporary file for Graphviz");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, destination.temporary_path().c_str(),
                                   O_WRONLY, 0);
  std::string program = "dot", option = "-T" + format;
  char* const arguments[] = {program.data(), option.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, "dot", &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    Fail(CodeOfErrno(error),
         "drawing .{} needs the program 'dot'. Install Graphviz, or draw a .dot file", format);
  }
  const rlimit limit = {kMostLayoutSeconds, kMostLayoutSeconds};
  prlimit(child, RLIMIT_CPU, &limit, nullptr);
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    Fail(Code::kDeadlineExceeded,
         "Graphviz found no layout in {} seconds. Draw less with --depth or --fetch, or draw a "
         ".dot file",
         kMostLayoutSeconds);
  }
  if (status != 0) Fail(Code::kUnknown, "Graphviz failed to draw '{}'", destination.name());
}

}  // namespace

void SaveDrawing(const Drawing& drawing, const std::string& path) {
  const std::string extension = Lowercase(std::filesystem::path(path).extension().string());
  const bool rendered = extension == ".svg" || extension == ".png" || extension == ".pdf";
  Blaming(Exit::kUsage, [&] {
    Require(rendered || extension == ".dot" || extension == ".gv" || path == "-",
            "expected --draw to name a .svg, .png, .pdf or .dot file, got '{}'", path);
  });
  Blaming(Exit::kOutput, [&] {
    Destination destination(path);
    rendered ? Render(ToDot(drawing), extension.substr(1), destination)
             : destination.Write(ToDot(drawing));
    destination.Commit();
  });
}

}  // namespace runnel::cli
