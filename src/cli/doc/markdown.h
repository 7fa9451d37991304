#pragma once

#include <cmark-gfm.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::doc {

// A parsed text, with tables. A table's header is dropped if it is empty.
class Markdown {
 public:
  explicit Markdown(std::string_view text);

  cmark_node* root() const { return root_.get(); }
  // Any HTML in the text is left out.
  std::string Html() const;

 private:
  std::unique_ptr<cmark_parser, decltype(&cmark_parser_free)> parser_;
  std::unique_ptr<cmark_node, decltype(&cmark_node_free)> root_;
};

std::vector<cmark_node*> Children(cmark_node* node);
// Those of this kind at any depth, such as "code" or "table_header".
std::vector<cmark_node*> Descendants(cmark_node* node, std::string_view kind);

}  // namespace runnel::doc
