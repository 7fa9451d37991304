#include "cli/doc/answer.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/doc/json.h"
#include "cli/doc/page.h"
#include "cli/doc/search.h"
#include "cli/doc/site.h"
#include "cli/doc/terminal.h"
#include "cli/doc/text.h"
#include "cli/failure.h"
#include "cli/output/readable.h"

namespace runnel::doc {
namespace {

constexpr size_t kMostListed = 12;

void Print(std::string_view markdown) {
  constexpr size_t kColumnsOfAPipe = 80, kMostColumns = 100;
  winsize window = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  const size_t columns = window.ws_col > 0 ? window.ws_col : kColumnsOfAPipe;
  fmt::print("{}",
             ForTerminal(markdown, {std::min(columns, kMostColumns), cli::OutputHasStyles()}));
}

// How a name led to a page that is not plainly its own; or nothing.
std::string Explanation(const std::string& query, const std::vector<Match>& matches) {
  const Match& best = matches[0];
  const std::string written = AsWritten(query);
  for (const PythonFunction* function : best.topic->users) {
    if (function->ops.size() > 1 && std::ranges::count(function->names, written) > 0)
      return fmt::format("`{}` uses {}.\n\n", written, Enumerated(AsCode(function->ops), "and"));
  }
  if (best.fit == kAsWritten || query.find('.') != std::string::npos) return "";
  // An op's own name is doubted only for one that is used more.
  std::vector<std::string_view> others;
  for (const Match& match : matches) {
    const bool is_used_more = match.topic < best.topic && !match.topic->example.empty();
    if (&match != &best && match.is_exact() && (best.fit == kAlias || is_used_more))
      others.push_back(match.topic->name);
  }
  if (others.empty()) return "";
  return fmt::format("In Python, this name also stands for {}.\n\n",
                     Enumerated(AsCode(others), "and"));
}

void LookUp(const std::string& query, bool json) {
  const std::vector<Match> matches = Search(query);
  if (matches.empty()) {
    const std::string message =
        fmt::format("no op or page is like '{}'; runnel doc --list names them all", query);
    throw cli::Failure({Code::kNotFound, message}, cli::Exit::kUsage);
  }
  if (matches[0].is_exact()) {
    if (json) return PageAsJson(*matches[0].topic).Print();
    const Page page = PageOf(*matches[0].topic);
    return Print(Explanation(query, matches) + page.opening + page.facts + page.usage);
  }
  std::vector<const Topic*> topics;
  for (const Match& match : matches) topics.push_back(match.topic);
  if (json) return ListingAsJson(topics).Print();
  topics.resize(std::min(topics.size(), kMostListed));
  const size_t more = matches.size() - topics.size();
  Print("## Nothing has that name. The best matches:\n\n" + Listing(topics) +
        (more > 0 ? fmt::format("\nAnd {} more, which `--list` shows.", more) : ""));
}

// One line for each, so that other programs can filter them.
void List(const std::string& query, bool json) {
  std::vector<const Topic*> topics;
  if (query.empty()) {
    for (const Topic& topic : Topics()) topics.push_back(&topic);
    std::ranges::sort(topics, {}, &Topic::name);
  }
  for (const Match& match : Search(query)) topics.push_back(match.topic);
  if (json) return ListingAsJson(topics).Print();
  for (const Topic* topic : topics) fmt::print("{}\t{}\n", topic->name, topic->summary);
}

void Introduce() {
  std::vector<const Topic*> concepts;
  for (const Topic& topic : Topics()) {
    if (!topic.is_op()) concepts.push_back(&topic);
  }
  Print(fmt::format(R"(## Look up any of {} ops

| | |
| --- | --- |
| `runnel doc reshape` | An op, by its own name or one from Python, such as `tf.linalg.inv` |
| `runnel doc pool` | The best matches for a fragment, a misspelling or some words |
| `runnel doc --list` | Every name, with its summary |
| `runnel doc --html DIR` | Writes all of it as a site, with search |

## Or a concept

{})",
                    Topics().size() - concepts.size(), Listing(concepts)));
}

}  // namespace

void Answer(const Request& request) {
  const std::string query = fmt::to_string(fmt::join(request.words, " "));
  if (request.html) {
    cli::Blaming(cli::Exit::kOutput, [&] { WriteSite(request.html_folder); });
    fmt::print("{}/index.html\n", request.html_folder);
  } else if (request.list || (query.empty() && request.json)) {
    List(query, request.json);
  } else if (query.empty()) {
    Introduce();
  } else {
    LookUp(query, request.json);
  }
}

}  // namespace runnel::doc
