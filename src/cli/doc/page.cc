#include "cli/doc/page.h"

#include <fmt/format.h>

#include "cli/doc/calls.h"
#include "cli/doc/example.h"
#include "cli/doc/gradient.h"
#include "cli/doc/spelling.h"
#include "cli/doc/text.h"
#include "cli/output/readable.h"
#include "graph/attrs.h"
#include "graph/signature.h"

namespace runnel::doc {
namespace {

using Row = std::vector<std::string>;

// Whether a word of an op's summary is the name of another op, rather than a plain word.
bool NamesAnother(std::string_view word, const OpType& op) {
  return word != op.name() && word != "All" && FindPublicOp(word) != nullptr;
}

// Calls `visit` with each word of a summary, and with each character between them.
void ForEachToken(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    const auto end = std::ranges::find_if_not(text, [](char c) { return std::isalnum(c); });
    const size_t length = text[0] == '`' ? text.find('`', 1) + 1 : end - text.begin();
    const std::string_view token = text.substr(0, std::max<size_t>(length, 1));
    visit(token);
    text.remove_prefix(token.size());
  }
}

// The registry's summaries are plain text, but for their code spans.
std::string Summary(const Topic& topic) {
  if (!topic.is_op()) return Replaced(topic.summary, "_", "\\_");
  const OpType& op = *FindOp(topic.name);
  std::string markdown;
  ForEachToken(op.summary, [&](std::string_view token) {
    if (NamesAnother(token, op)) {
      markdown += fmt::format("`{}`", token);
    } else {
      markdown.append(token.size() == 1 && token != "|" && std::ispunct(token[0]) ? "\\" : "")
          .append(token);
    }
  });
  return markdown;
}

// An empty header is not shown.
std::string Table(const Row& header, const std::vector<Row>& rows) {
  const auto line = [](const Row& row) {
    std::string text = "|";
    for (const std::string& cell : row) text += ' ' + Replaced(cell, "|", "\\|") + " |";
    return text + '\n';
  };
  std::string table = line(header) + line(Row(header.size(), "---"));
  for (const Row& row : rows) table += line(row);
  return table;
}

std::string Section(std::string_view title, const std::string& body) {
  return fmt::format("\n## {}\n\n{}\n", title, body);
}

std::string Code(std::string_view syntax, std::string_view code) {
  return fmt::format("```{}\n{}{}```\n", syntax, code, code.ends_with('\n') ? "" : "\n");
}

const OpDef::Attr& AttrNamed(const OpDef& op, const std::string& name) {
  return *std::ranges::find(op.attr, name, &OpDef::Attr::name);
}

std::string ListOfAtLeast(int64_t least, std::string_view items) {
  return fmt::format("list of {}{}", least > 1 ? fmt::format("{} or more ", least) : "", items);
}

std::string ArgType(const OpDef& op, const OpDef::Arg& arg) {
  if (!arg.type_list_attr.empty())
    return fmt::format("list, with the dtypes `{}`", arg.type_list_attr);
  std::string type = arg.type_attr.empty() ? ToString(arg.type) : '`' + arg.type_attr + '`';
  if (arg.is_ref) type += ", by reference";
  if (arg.number_attr.empty()) return type;
  if (!InputBehind(op, arg.number_attr))
    return fmt::format("list of {}, of length `{}`", type, arg.number_attr);
  return ListOfAtLeast(AttrNamed(op, arg.number_attr).minimum, type);
}

std::string Args(const OpDef& op, const std::vector<OpDef::Arg>& args) {
  std::vector<Row> rows;
  for (const OpDef::Arg& arg : args) rows.push_back({'`' + arg.name + '`', ArgType(op, arg)});
  return rows.empty() ? "None." : Table({"", ""}, rows);
}

// By kind, and then by size.
std::pair<ptrdiff_t, int> PlaceOfDType(const std::string& name) {
  constexpr std::string_view kKinds[] = {"float", "bfloat", "complex", "int",
                                         "uint",  "qint",   "quint"};
  const auto* kind =
      std::ranges::find_if(kKinds, [&](auto start) { return name.starts_with(start); });
  return {kind - kKinds, ElementSize(DTypeNamed(name))};
}

// What an attribute may be.
std::string Domain(const OpDef::Attr& attr) {
  const bool is_list = attr.type.starts_with("list(");
  std::string text(ElementKind(attr.type));
  if (text == "type") text = is_list ? "any dtypes" : "any dtype";
  if (text == "func") text = "function";
  if (const AttrValue* allowed = attr.allowed_values.get()) {
    Row choices;
    for (int64_t i = 0; i < ListLength(*allowed); ++i)
      choices.push_back(Literal(ListElement(*allowed, i), {}));
    if (ListOf(*allowed).s.empty()) std::ranges::stable_sort(choices, {}, PlaceOfDType);
    text = Enumerated(ListOf(*allowed).s.empty() ? choices : AsCode(choices), "or");
  }
  if (is_list) return ListOfAtLeast(attr.minimum, text);
  return attr.has_minimum ? fmt::format("{}, at least {}", text, attr.minimum) : text;
}

std::string Attributes(const OpDef& op) {
  std::vector<Row> settable, dtypes;
  for (const OpDef::Attr& attr : op.attr) {
    const std::string name = '`' + attr.name + '`';
    if (!InputBehind(op, attr.name)) {
      const AttrValue* value = attr.default_value.get();
      const std::string_view meaning = AttrMeaning(op.name, attr.name);
      settable.push_back(
          {name, value ? '`' + Literal(*value, {.unknown_shape = "unknown"}) + '`' : "*required*",
           Domain(attr) + (meaning.empty() ? "" : ". ") + std::string(meaning)});
    } else if (attr.type != "int") {
      dtypes.push_back({name, Domain(attr)});
    }
  }
  return (dtypes.empty() ? "" : Section("Dtypes", Table({"", ""}, dtypes))) +
         Section("Attributes",
                 settable.empty() ? "None." : Table({"Name", "Default", "Value"}, settable));
}

// The ops that the summary names, and the concepts that name the op or one of its attributes.
std::vector<const Topic*> Related(const OpType& op) {
  std::vector<const Topic*> related;
  ForEachToken(op.summary, [&](std::string_view token) {
    if (NamesAnother(token, op)) related.push_back(FindTopic(token));
  });
  const std::string span = fmt::format("`{}`", op.name());
  for (const Topic& topic : Topics()) {
    if (topic.page.find(span) != std::string_view::npos ||
        (!topic.is_op() && std::ranges::count(op.def.attr, topic.name, &OpDef::Attr::name) > 0))
      related.push_back(&topic);
  }
  return related;
}

std::string Example(std::string_view code) {
  std::string printed;
  for (const auto& [name, value] : RunExample(code)) {
    printed += fmt::format("{}: {}{}{}\n", name, cli::FormatType(value.dtype(), value.shape()),
                           value.rank() > 1 ? " =\n" : " = ", cli::FormatTensor(value, false));
  }
  return Code("python", code) + '\n' + Code("result", printed.empty() ? "(no outputs)" : printed);
}

std::string Calls(const OpType& op) {
  std::string text;
  for (const CallText& call : CallsOf(op)) {
    text +=
        fmt::format("### {}\n\n{}\n\n", call.language,
                    call.code.empty() ? std::string(call.obstacle) : Code(call.syntax, call.code));
  }
  return text;
}

}  // namespace

std::vector<std::string_view> PythonNames(const Topic& op) {
  std::vector<const PythonFunction*> users = op.users;
  std::ranges::stable_sort(users, {}, [&](const PythonFunction* function) {
    const std::string_view name = function->names[0];
    const bool is_namesake = op.keys[0].starts_with(Key(name.substr(name.rfind('.') + 1)));
    return std::tuple(name.starts_with("tf.compat."), !is_namesake, function->ops.size(),
                      name.size());
  });
  std::vector<std::string_view> names;
  for (const PythonFunction* function : users) names.push_back(function->names[0]);
  return names;
}

std::string Listing(const std::vector<const Topic*>& topics) {
  std::vector<Row> rows;
  for (const Topic* topic : topics)
    rows.push_back({fmt::format("`{}`", topic->name), Summary(*topic)});
  return Table({"", ""}, rows);
}

Page PageOf(const Topic& topic) {
  if (!topic.is_op()) return {std::string(topic.page)};
  const OpType& op = *FindOp(topic.name);
  const OpDef& def = op.def;
  Page page = {fmt::format("# {}\n\n{}\n", def.name, Summary(topic))};

  std::string python = fmt::format("`tf.raw_ops.{}`", def.name);
  if (!topic.users.empty()) python += ", used by " + Enumerated(AsCode(PythonNames(topic)), "and");
  page.facts = Section("Inputs", Args(def, def.input_arg)) +
               Section("Outputs", Args(def, def.output_arg)) + Attributes(def) +
               Section("Gradient", GradientOf(op).sentence) +
               Section("In TensorFlow's Python", python + '.');
  if (const std::vector<const Topic*> related = Related(op); !related.empty())
    page.facts += Section("See also", Listing(related));

  if (!topic.example.empty()) page.usage = Section("Example", Example(topic.example));
  page.usage += Section("Call", Calls(op));
  return page;
}

}  // namespace runnel::doc
