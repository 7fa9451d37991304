// Everything that has a page, and the names that lead to it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runnel::doc {

// A function of TensorFlow's Python. Its names lead to the first of the ops that it uses.
struct PythonFunction {
  std::vector<std::string_view> names, ops;
};

// An op, or a page of docs/concepts.
struct Topic {
  std::string_view name;
  std::string summary;  // Plain text.
  std::vector<std::string_view> aliases;
  // Key() of the name, and then of each alias, whole and after its last dot.
  std::vector<std::string> keys;

  std::string_view page;     // A concept's Markdown.
  std::string_view example;  // An op's, if it has one.
  std::vector<const PythonFunction*> users;

  bool is_op() const { return page.empty(); }
};

// The ops that have an example, the most used first; then the concepts; then the other ops.
const std::vector<Topic>& Topics();
// Null if none has exactly this name.
const Topic* FindTopic(std::string_view name);

// What an op's attribute means, in Markdown; empty if nothing is written of it.
std::string_view AttrMeaning(std::string_view op, std::string_view attr);

// What is left of a name however it is spelled: its letters and digits in lower case, without a
// prefix such as "tf.raw_ops.".
std::string Key(std::string_view name);

}  // namespace runnel::doc
