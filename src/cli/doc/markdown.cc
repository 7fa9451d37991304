#include "cli/doc/markdown.h"

#include <cmark-gfm-core-extensions.h>

#include <algorithm>
#include <cstdlib>

namespace runnel::doc {

Markdown::Markdown(std::string_view text)
    : parser_(cmark_parser_new(CMARK_OPT_DEFAULT), cmark_parser_free),
      root_(nullptr, cmark_node_free) {
  cmark_gfm_core_extensions_ensure_registered();
  cmark_parser_attach_syntax_extension(parser_.get(), cmark_find_syntax_extension("table"));
  cmark_parser_feed(parser_.get(), text.data(), text.size());
  root_.reset(cmark_parser_finish(parser_.get()));
  for (cmark_node* header : Descendants(root(), "table_header")) {
    if (Descendants(header, "text").empty()) cmark_node_free(header);
  }
  for (cmark_node* comment : Descendants(root(), "html_block")) cmark_node_free(comment);
}

std::string Markdown::Html() const {
  const std::unique_ptr<char, decltype(&std::free)> html(
      cmark_render_html(root(), CMARK_OPT_DEFAULT,
                        cmark_parser_get_syntax_extensions(parser_.get())),
      std::free);
  return html.get();
}

std::vector<cmark_node*> Children(cmark_node* node) {
  std::vector<cmark_node*> children;
  for (cmark_node* child = cmark_node_first_child(node); child; child = cmark_node_next(child))
    children.push_back(child);
  return children;
}

std::vector<cmark_node*> Descendants(cmark_node* node, std::string_view kind) {
  std::vector<cmark_node*> found;
  for (cmark_node* child : Children(node)) {
    if (cmark_node_get_type_string(child) == kind) found.push_back(child);
    std::ranges::copy(Descendants(child, kind), std::back_inserter(found));
  }
  return found;
}

}  // namespace runnel::doc
