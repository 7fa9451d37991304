// Shell completion. Each shell's script only asks the command, so the logic is written once.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::cli {

// The hidden first argument with which the scripts ask.
inline constexpr std::string_view kCompleteWord = "__complete";

struct CommandSyntax {
  struct Option {
    std::vector<std::string> names;  // With their dashes; the last is the long one.
    bool takes_value;
    std::vector<std::string> choices;
  };

  std::string name;
  std::vector<Option> options;
};

// `shell` is "bash", "zsh" or "fish".
std::string_view CompletionScript(std::string_view shell);

// Prints what the last of `words`, the arguments so far, could become. Nothing means any file.
void Complete(std::span<const CommandSyntax> commands, std::span<const std::string> words);

}  // namespace runnel::cli
