#include "cli/doc/expression.h"

#include "format/text_scanner.h"

namespace runnel::doc {
namespace {

// A word, a string, a list or a call, with any keyword before it.
Expression Parse(TextScanner& scanner) {
  if (scanner.AtString()) return {Expression::kString, scanner.String()};
  Expression expression = {Expression::kList};
  char close = ']';
  if (!scanner.Accept('[')) {
    const std::string word(scanner.Word());
    if (scanner.Accept('=')) {
      expression = Parse(scanner);
      expression.keyword = word;
      return expression;
    }
    if (!scanner.Accept('(')) return {Expression::kWord, word};
    expression = {Expression::kCall, word};
    close = ')';
  }
  for (; !scanner.Accept(close); scanner.Accept(',')) expression.items.push_back(Parse(scanner));
  return expression;
}

Statement ParseFunction(TextScanner& scanner) {
  Statement statement = {std::string(scanner.Word())};
  for (scanner.Expect('('); !scanner.Accept(')'); scanner.Accept(',')) {
    statement.names.emplace_back(scanner.Word());
    scanner.Expect(':');
    statement.dtypes.emplace_back(scanner.Word());
  }
  scanner.Expect(':');
  if (scanner.Word() != "return") scanner.Fail("expected 'return'");
  statement.value = Parse(scanner);
  return statement;
}

}  // namespace

std::vector<Statement> ParseStatements(std::string_view code) {
  TextScanner scanner(code, Code::kInternal, "an example");
  std::vector<Statement> statements;
  while (!scanner.AtEnd()) {
    Statement& statement = statements.emplace_back(Statement{.value = Parse(scanner)});
    if (statement.value.text == "def") {
      statement = ParseFunction(scanner);
      continue;
    }
    // The last name before "=" reads as a keyword.
    for (; scanner.Accept(','); statement.value = Parse(scanner))
      statement.names.push_back(statement.value.text);
    if (!statement.value.keyword.empty()) statement.names.push_back(statement.value.keyword);
  }
  return statements;
}

}  // namespace runnel::doc
