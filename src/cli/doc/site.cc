#include "cli/doc/site.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "cli/doc/embedded.h"
#include "cli/doc/json.h"
#include "cli/doc/markdown.h"
#include "cli/doc/page.h"
#include "cli/doc/text.h"
#include "core/error.h"
#include "core/file.h"

namespace runnel::doc {
namespace {

// It also marks a folder as such a site, so it is written first.
constexpr const char* kCatalogFile = "runnel-topics.js";
constexpr size_t kMostUsed = 32;

// What a code span on the page of `self` leads to; null for nothing.
const Topic* Target(std::string_view span, std::string_view self) {
  const Topic* topic = FindTopic(span);
  return topic && topic->name != self ? topic : nullptr;
}

std::string Html(std::string_view text, std::string_view self = "") {
  const Markdown markdown(text);
  for (cmark_node* link : Descendants(markdown.root(), "link"))
    cmark_node_set_url(link, Replaced(cmark_node_get_url(link), ".md", ".html").c_str());
  for (cmark_node* code : Descendants(markdown.root(), "code")) {
    const Topic* target = Target(cmark_node_get_literal(code), self);
    if (!target || cmark_node_get_type(cmark_node_parent(code)) == CMARK_NODE_LINK) continue;
    cmark_node* link = cmark_node_new(CMARK_NODE_LINK);
    cmark_node_set_url(link, fmt::format("{}.html", target->name).c_str());
    cmark_node_replace(code, link);
    cmark_node_append_child(link, code);
  }
  return markdown.Html();
}

std::string Division(std::string_view role, const std::string& html) {
  return fmt::format("<div class=\"{}\">\n{}</div>\n", role, html);
}

std::string Document(std::string_view title, std::string_view kind, const std::string& body) {
  return fmt::format(fmt::runtime(EmbeddedFiles().at("page.html")), fmt::arg("title", title),
                     fmt::arg("kind", kind), fmt::arg("body", body),
                     fmt::arg("version", RUNNEL_VERSION),
                     fmt::arg("tensorflow", RUNNEL_TENSORFLOW_VERSION));
}

std::string TopicDocument(const Topic& topic) {
  const Page page = PageOf(topic);
  std::string body = Division("opening", Html(page.opening, topic.name));
  if (topic.is_op()) {
    body += Division("facts", Html(page.facts, topic.name)) +
            Division("usage", Html(page.usage, topic.name));
  }
  return Document(topic.name, topic.is_op() ? "op" : "concept", body);
}

std::string IndexDocument() {
  std::vector<const Topic*> concepts;
  std::vector<std::string_view> most_used;
  std::map<char, std::vector<const Topic*>> by_letter;
  for (const Topic& topic : Topics()) {
    (topic.is_op() ? by_letter[topic.name[0]] : concepts).push_back(&topic);
    if (most_used.size() < kMostUsed) most_used.push_back(topic.name);
  }
  std::string letters, listings;
  for (auto& [letter, ops] : by_letter) {
    std::ranges::sort(ops, {}, [](const Topic* op) { return op->keys[0]; });
    letters += fmt::format("[{0}](#{0}) ", letter);
    listings += fmt::format("<h3 id=\"{0}\">{0}</h3>\n{1}", letter, Html(Listing(ops)));
  }
  const std::string opening = fmt::format(
      "# Runnel reference\n\nAll {} ops, with their calls in each language. Search by an op's "
      "name, "
      "by one from Python such as `tf.linalg.inv`, or by what it does.",
      Topics().size() - concepts.size());
  return Document("Ops and concepts", "index",
                  Division("opening", Html(opening)) +
                      Division("concepts", Html("## Concepts\n\n" + Listing(concepts))) +
                      Division("chips", Html(fmt::format("## Most used\n\n{}",
                                                         fmt::join(AsCode(most_used), " ")))) +
                      Division("chips letters", Html("## Every op\n\n" + letters)) +
                      Division("listings", listings));
}

}  // namespace

void WriteSite(const std::string& folder) {
  Require(!folder.empty(), "the folder's name is empty");
  if (PathExists(folder)) {
    Require(IsFolder(folder), "'{}' is not a folder", folder);
    if (!std::filesystem::is_empty(LocalPath(folder)) && !PathExists(folder + '/' + kCatalogFile))
      Fail(Code::kAlreadyExists, "'{}' holds other files; name a new or empty folder", folder);
  }
  const auto write = [&](std::string_view name, std::string_view text) {
    ReplacingFile file(fmt::format("{}/{}", folder, name));
    file.Write(text);
    file.CommitLazily();
  };
  write(kCatalogFile, "const CATALOG = " + CatalogAsJson().text() + ";\n");
  for (const auto& [name, text] : EmbeddedFiles()) {
    if (name.ends_with(".js") || name.ends_with(".css") || name.ends_with(".svg"))
      write(name, text);
  }
  for (const Topic& topic : Topics())
    write(fmt::format("{}.html", topic.name), TopicDocument(topic));
  write("index.html", IndexDocument());
}

}  // namespace runnel::doc
