#include "cli/completion.h"

#include "cli/doc/catalog.h"
#include "cli/model.h"

namespace runnel::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kBash = R"(_runnel() {
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  [[ ${COMPREPLY-} != *= ]] || compopt -o nospace
}
complete -o default -F _runnel runnel
)";

constexpr std::string_view kZsh = R"zsh(#compdef runnel
_runnel() {
  local -a found=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ! $#found )); then
    compset -P '*='
    _files
  elif [[ $found[1] == *= ]]; then
    compadd -S '' -a found
  else
    compadd -a found
  fi
}
if [[ $funcstack[1] == _runnel ]]; then _runnel; else compdef _runnel runnel; fi
)zsh";

constexpr std::string_view kFish = R"(function __runnel_words
    set -l words (commandline -opc) (commandline -ct)
    $words[1] __complete $words[2..] 2>/dev/null
end
complete -c runnel -n 'count (__runnel_words) >/dev/null' -f -a '(__runnel_words)'
)";

const CommandSyntax::Option* FindOption(const CommandSyntax& command, const std::string& word) {
  const auto found =
      std::ranges::find_if(command.options, [&](const CommandSyntax::Option& option) {
        return std::ranges::count(option.names, word) > 0;
      });
  return found == command.options.end() ? nullptr : &*found;
}

// The model's names for the value of an option.
Words NamesInModel(const std::string& path, const std::string& option) {
  Words names;
  const bool of_input = option == "--input" || option == "--shape";
  if (!of_input && option != "--signature" && option != "--fetch") return names;
  for (const Model model({path}); const Interface& interface : model.interfaces()) {
    if (option == "--signature") {
      names.push_back(interface.name);
      continue;
    }
    for (const Endpoint& endpoint : of_input ? interface.inputs : interface.outputs)
      names.push_back(endpoint.name + (of_input ? "=" : ""));
  }
  // They go on the command line, where nothing else would stay text.
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || !std::ranges::all_of(name, [](unsigned char c) {
             return std::isalnum(c) != 0 ||
                    std::string_view("_-./=").find(c) != std::string_view::npos;
           });
  });
  return names;
}

Words Candidates(std::span<const CommandSyntax> commands, std::span<const std::string> words) {
  Words candidates;
  if (words.size() == 1) {
    if (words[0].starts_with('-')) return {"--help", "--version"};
    for (const CommandSyntax& command : commands) candidates.push_back(command.name);
    return candidates;
  }
  const auto command = std::ranges::find(commands, words[0], &CommandSyntax::name);
  if (command == commands.end()) return {};
  std::string model;
  const CommandSyntax::Option* open = nullptr;  // It waits for its value.
  for (const std::string& word : words.subspan(1, words.size() - 2)) {
    if (!open && model.empty() && !word.starts_with('-')) model = word;
    const CommandSyntax::Option* option = open ? nullptr : FindOption(*command, word);
    open = option && option->takes_value ? option : nullptr;
  }
  if (open) return open->choices.empty() ? NamesInModel(model, open->names.back()) : open->choices;
  if (words.back().starts_with('-')) {
    for (const CommandSyntax::Option& option : command->options)
      candidates.push_back(option.names.back());
  } else if (command->name == "completion") {
    candidates = {"bash", "fish", "zsh"};
  } else if (command->name == "doc") {
    for (const doc::Topic& topic : doc::Topics()) {
      candidates.emplace_back(topic.name);
      candidates.insert(candidates.end(), topic.aliases.begin(), topic.aliases.end());
    }
  }
  return candidates;
}

}  // namespace

std::string_view CompletionScript(std::string_view shell) {
  return shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish;
}

void Complete(std::span<const CommandSyntax> commands, std::span<const std::string> words) {
  if (words.empty()) return;
  Words candidates = Candidates(commands, words);
  std::ranges::sort(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(words.back())) fmt::print("{}\n", candidate);
  }
}

}  // namespace runnel::cli
