#include "cli/doc/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/doc/markdown.h"
#include "cli/doc/text.h"
#include "core/utf8.h"

namespace runnel::doc {
namespace {

constexpr std::string_view kBold = "1", kDim = "2", kItalic = "3", kCyan = "36", kGreen = "32";
constexpr size_t kGap = 2, kNarrowest = 24;

using Lines = std::vector<std::string>;

// In characters, without the sequences that set styles.
size_t Width(std::string_view text) {
  size_t width = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\033') {
      i = text.find('m', i);
    } else if (!IsContinuationByte(text[i])) {
      ++width;
    }
  }
  return width;
}

Lines Wrap(std::string_view text, size_t width) {
  Lines lines(1);
  for (const std::string_view word : Split(text, " ")) {
    if (!lines.back().empty() && Width(lines.back()) + 1 + Width(word) > width)
      lines.emplace_back();
    lines.back().append(lines.back().empty() ? "" : " ").append(word);
  }
  return lines;
}

class Writer {
 public:
  explicit Writer(const Terminal& terminal) : terminal_(terminal) {}

  std::string Write(cmark_node* document) {
    for (cmark_node* block : Children(document)) {
      const std::string_view kind = cmark_node_get_type_string(block);

      if (!text_.empty() && !std::exchange(is_under_heading_, false)) text_ += '\n';
      if (kind == "heading") Heading(block);
      if (kind == "paragraph") Put(Wrap(Inlines(block), Room(indent_)));
      if (kind == "list") List(block);
      if (kind == "table") Table(block);
      if (kind == "code_block") Code(block);
    }
    return text_;
  }

 private:
  // Word by word, so that no style is open at the end of a line.
  std::string Styled(std::string_view style, std::string_view text) const {
    if (!terminal_.has_styles || text.empty()) return std::string(text);
    const std::string on = fmt::format("\033[{}m", style), off = "\033[0m";
    return Replaced(on + Replaced(text, " ", off + ' ' + on) + off, on + off, "");
  }

  std::string Inlines(cmark_node* parent) const {
    std::string text;
    for (cmark_node* node : Children(parent)) {
      const std::string_view kind = cmark_node_get_type_string(node);
      if (kind == "text") text += cmark_node_get_literal(node);
      if (kind == "softbreak") text += ' ';
      if (kind == "code") text += Styled(kCyan, cmark_node_get_literal(node));
      if (kind == "emph") text += Styled(kItalic, Inlines(node));
      if (kind == "strong") text += Styled(kBold, Inlines(node));
      if (kind == "paragraph") text += Inlines(node);
      if (kind == "link") {
        const std::string page = Replaced(cmark_node_get_url(node), ".md", "");
        text += Inlines(node) + ' ' + Styled(kDim, "(runnel doc " + page + ')');
      }
    }
    return text;
  }

  size_t Room(size_t taken) const {
    return std::max(terminal_.columns, taken + kNarrowest) - taken;
  }

  // Lines after the first start below the end of `lead`.
  void Put(const Lines& lines, const std::string& lead = "") {
    for (const std::string& line : lines) {
      text_.append(indent_, ' ');
      text_ += (&line == lines.data() ? lead : std::string(Width(lead), ' ')) + line;
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n';
    }
  }

  void Heading(cmark_node* heading) {
    const size_t level = cmark_node_get_heading_level(heading);
    indent_ = level > 2 ? kGap : 0;
    Put({Styled(kBold, Inlines(heading))});
    indent_ += kGap;
    is_under_heading_ = true;
  }

  void List(cmark_node* list) {
    for (cmark_node* item : Children(list)) Put(Wrap(Inlines(item), Room(indent_ + kGap)), "- ");
  }

  void Code(cmark_node* block) {
    const bool is_result = cmark_node_get_fence_info(block) == std::string_view("result");
    if (is_result) Put({Styled(kDim, "Result:")});
    std::string_view code = cmark_node_get_literal(block);
    for (size_t end = 0; (end = code.find('\n')) != std::string_view::npos;) {
      const std::string_view line = code.substr(0, end);
      Put({is_result ? Styled(kGreen, line) : std::string(line)});
      code.remove_prefix(end + 1);
    }
  }

  // Only the last column is wrapped.
  void Table(cmark_node* table) {
    std::vector<Lines> rows;
    std::vector<size_t> widths;
    for (cmark_node* row : Children(table)) {
      const bool is_header = cmark_node_get_type_string(row) == std::string_view("table_header");
      Lines& cells = rows.emplace_back();
      for (cmark_node* cell : Children(row))
        cells.push_back(is_header ? Styled(kDim, Inlines(cell)) : Inlines(cell));
      widths.resize(cells.size());
      for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], Width(cells[i]));
    }
    for (const Lines& cells : rows) {
      std::string lead;
      for (size_t i = 0; i + 1 < cells.size(); ++i)
        lead += cells[i] + std::string(widths[i] + kGap - Width(cells[i]), ' ');
      Put(Wrap(cells.back(), Room(indent_ + Width(lead))), lead);
    }
  }

  Terminal terminal_;
  std::string text_;
  size_t indent_ = 0;
  bool is_under_heading_ = false;
};

}  // namespace

std::string ForTerminal(std::string_view markdown, const Terminal& terminal) {
  return Writer(terminal).Write(Markdown(markdown).root());
}

}  // namespace runnel::doc
