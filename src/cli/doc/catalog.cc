#include "cli/doc/catalog.h"

#include <deque>
#include <map>

#include "cli/doc/embedded.h"
#include "cli/doc/text.h"
#include "core/error.h"
#include "format/letter_case.h"
#include "graph/op.h"

namespace runnel::doc {
namespace {

// The text after the first `open`, up to the next `close`.
std::string_view Between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t start = text.find(open);
  Require(start != std::string_view::npos, "a page of the reference lacks {:?}", open);
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

class Catalog {
 public:
  Catalog() {
    ReadExamples();
    ReadConcepts();
    for (const std::string_view op : OpNames()) AddOp(op);
    ReadPythonNames();
    for (Topic& topic : topics) AddKeys(topic);
  }

  std::vector<Topic> topics;
  std::map<std::string_view, size_t> positions;

 private:
  Topic& Add(std::string_view name) {
    const auto [entry, is_new] = positions.emplace(name, topics.size());
    return is_new ? topics.emplace_back(Topic{.name = name}) : topics[entry->second];
  }

  Topic& AddOp(std::string_view name) {
    const OpType* op = FindPublicOp(name);
    if (op == nullptr) FailUnknownOp(name);
    Topic& topic = Add(name);
    topic.summary = Replaced(op->summary, "`", "");
    return topic;
  }

  void ReadExamples() {
    std::string_view rest = EmbeddedFiles().at("examples.txt");
    for (size_t at = 0; (at = rest.find("\n\n[")) != std::string_view::npos;) {
      rest.remove_prefix(at + 2);
      std::string_view code = Between(rest, "]\n", "\n\n");
      if (code.ends_with('\n')) code.remove_suffix(1);
      for (const std::string_view op : Split(Between(rest, "[", "]"), " "))
        AddOp(op).example = code;
    }
  }

  // A page has a title, a paragraph that sums it up, and a comment with its other names.
  void ReadConcepts() {
    for (const auto& [file, text] : EmbeddedFiles()) {
      if (!file.ends_with(".md")) continue;
      Topic& topic = Add(file.substr(0, file.rfind('.')));
      topic.page = text;
      topic.summary = Replaced(Replaced(Between(text, "\n\n", "\n\n"), "`", ""), "\n", " ");
      topic.aliases = Split(Between(text, "<!-- runnel doc:", "-->"), " \n");
    }
  }

  void ReadPythonNames() {
    for (const std::string_view line : Split(EmbeddedFiles().at("python_names.txt"), "\n")) {
      if (line.starts_with('#')) continue;
      const std::vector<std::string_view> sides = Split(line, ":");
      const PythonFunction& function =
          functions_.emplace_back(Split(sides.at(0), " "), Split(sides.at(1), " "));
      for (const std::string_view op : function.ops) AddOp(op).users.push_back(&function);
      std::ranges::copy(function.names, std::back_inserter(Add(function.ops.at(0)).aliases));
    }
  }

  static void AddKeys(Topic& topic) {
    topic.keys = {Key(topic.name)};
    for (const std::string_view alias : topic.aliases) {
      for (const std::string& key : {Key(alias), Key(alias.substr(alias.rfind('.') + 1))}) {
        if (std::ranges::count(topic.keys, key) == 0) topic.keys.push_back(key);
      }
    }
  }

  std::deque<PythonFunction> functions_;
};

const Catalog& TheCatalog() {
  static const Catalog catalog;
  return catalog;
}

}  // namespace

const std::vector<Topic>& Topics() { return TheCatalog().topics; }

const Topic* FindTopic(std::string_view name) {
  const auto found = TheCatalog().positions.find(name);
  return found == TheCatalog().positions.end() ? nullptr : &Topics()[found->second];
}

std::string_view AttrMeaning(std::string_view op, std::string_view attr) {
  for (const std::string_view line : Split(EmbeddedFiles().at("attributes.txt"), "\n")) {
    const std::string_view subject = line.substr(0, line.find(": "));
    if (line.starts_with('#') || subject.find(attr) == std::string_view::npos) continue;
    const std::vector<std::string_view> words = Split(subject, " []");
    if (std::ranges::count(words, attr) > 0 &&
        (!subject.ends_with(']') || std::ranges::count(words, op) > 0))
      return line.substr(subject.size() + 2);
  }
  return {};
}

std::string Key(std::string_view name) {
  std::string key = Lowercase(name);
  for (const std::string_view prefix : {"tensorflow.", "tf.", "compat.v1.", "compat.v2.",
                                        "raw_ops.", "tensorflow::", "runnel::", "ops::"}) {
    if (key.starts_with(prefix)) key.erase(0, prefix.size());
  }
  std::erase_if(key, [](unsigned char c) { return c < 128 && !std::isalnum(c); });
  return key;
}

}  // namespace runnel::doc
