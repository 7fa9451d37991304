// The syntax of examples, which is a little of Python's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runnel::doc {

struct Expression {
  enum Kind { kWord, kString, kList, kCall };

  Kind kind = kWord;
  std::string text;  // A name or a number, a string, or what is called.
  std::vector<Expression> items;
  std::string keyword;  // If it is an argument that has one.
};

// "a, b = value", "value" or "def function(x: float32): return value".
struct Statement {
  std::string function;
  std::vector<std::string> names;   // Those that are assigned, or the function's parameters.
  std::vector<std::string> dtypes;  // Of the parameters.
  Expression value;
};

std::vector<Statement> ParseStatements(std::string_view code);

}  // namespace runnel::doc
