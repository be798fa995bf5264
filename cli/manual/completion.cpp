#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/manual/manual.hpp"
#include "common/base/strings.hpp"

namespace tsuite::cli {
namespace {

/// How each shell completes the value of an option.
struct ValueAction {
  std::string bash;
  std::string zsh;
};

/// The words that a value may be, where the option's declaration spells them out.
std::vector<std::string> choices(const Options::Option& option) {
  std::vector<std::string_view> words;
  if (option.name == "call-graph") return {"fp", "dwarf", "none"};
  if (option.name == "format")
    words = split(std::string_view(option.help).substr(0, option.help.find('(')), ',');
  if (option.value_name.find('|') != std::string::npos) words = split(option.value_name, '|');
  std::vector<std::string> found;
  found.reserve(words.size());
  for (const std::string_view word : words) found.emplace_back(trim(word));
  return found;
}

ValueAction value_action(const Options::Option& option) {
  if (const std::string words = join(choices(option), " "); !words.empty()) {
    return {fmt::format("words='{}'", words), fmt::format("({})", words)};
  }
  if (option.value_name == "FILE") return {"compopt -o default", "_files"};
  if (option.value_name == "DIR" || option.value_name == "PATH") return {"compopt -o dirnames", "_files -/"};
  if (option.value_name == "PIDS") return {"words=$(cd /proc && echo [0-9]*)", "_pids"};
  return {":", " "};
}

std::vector<std::string> spellings(const Options::Option& option) {
  std::vector<std::string> names{"--" + option.name};
  if (option.letter != 0) names.push_back({'-', option.letter});
  return names;
}

struct Word {
  std::string name;
  std::string summary;
};

/// The words that may follow "tsuite" (under the key "") and each group's name.
std::map<std::string, std::vector<Word>> command_words() {
  std::map<std::string, std::vector<Word>> words;
  for (const Command& command : commands()) {
    const std::vector<std::string_view> parts = split(command.name, ' ');
    const std::string group(parts.size() > 1 ? parts[0] : "");
    if (!group.empty() && !words.contains(group)) words[""].push_back({group, "The " + group + " commands"});
    words[group].push_back({std::string(parts.back()), std::string(command.summary)});
  }
  return words;
}

std::string bash_case(const Command& command) {
  std::string text = fmt::format("    '{} '*)\n      case $previous in\n", command.name);
  std::vector<std::string> names;
  for (const Options::Option& option : options_of(command)) {
    names.push_back("--" + option.name);
    if (option.value_name.empty()) continue;
    text += fmt::format("        {}) {} ;;\n", join(spellings(option), "|"), value_action(option).bash);
  }
  const std::string_view operand =
      command.usage.find("FILE") != std::string::npos ? "compopt -o default" : ":";
  return text +
         fmt::format("        *) if [[ $current == -* ]]; then words='{}'; else {}; fi ;;\n      esac ;;\n",
                     join(names, " "), operand);
}

/// For inside single quotes, with a backslash before each of `special`.
std::string zsh_quoted(std::string_view text, std::string_view special) {
  std::string quoted;
  for (const char letter : text) {
    if (special.find(letter) != std::string::npos) quoted += '\\';
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted;
}

std::string zsh_case(const Command& command) {
  std::string text = fmt::format("    '{} '*)\n      depth={}\n      specs=(\n", command.name,
                                 split(command.name, ' ').size());
  for (const Options::Option& option : options_of(command)) {
    const bool flag = option.value_name.empty();
    const std::string value =
        flag ? "" : fmt::format(":{}:{}", zsh_quoted(option.value_name, ":"), value_action(option).zsh);
    for (const std::string& name : spellings(option)) {
      const char* joiner = name.size() == 2 ? "+" : "=";
      text += fmt::format("        '{}{}[{}]{}'\n", name, flag ? "" : joiner,
                          zsh_quoted(option.help, "\\[]:"), value);
    }
  }
  if (command.usage.find("FILE") != std::string::npos) text += "        '*:file:_files'\n";
  return text + "      ) ;;\n";
}

}  // namespace

std::string bash_completion() {
  std::string text = R"(# bash completion for tsuite, from: tsuite completion bash
_tsuite() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} typed= words= i
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}
  [[ $current == = ]] && current=
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then
      if declare -F _command_offset > /dev/null; then _command_offset $((i + 1)); else compopt -o default; fi
      return
    fi
    typed+="${COMP_WORDS[i]} "
  done
  case $typed in
)";
  for (const auto& [group, words] : command_words()) {
    std::vector<std::string> names{group.empty() ? "--help --version" : "--help"};
    for (const Word& word : words) names.push_back(word.name);
    text += fmt::format("    '{}{}') words='{}' ;;\n", group, group.empty() ? "" : " ", join(names, " "));
  }
  for (const Command& command : commands()) text += bash_case(command);
  return text + R"(  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -F _tsuite tsuite
)";
}

std::string zsh_completion() {
  std::string text = R"(#compdef tsuite
# zsh completion for tsuite, from: tsuite completion zsh
_tsuite() {
  local -a specs names
  local depth=${words[(i)--]} typed="${words[2,CURRENT-1]} "
  if (( depth < CURRENT )); then
    shift $depth words
    (( CURRENT -= depth ))
    _normal
    return
  fi
  case $typed in
)";
  for (const auto& [group, words] : command_words()) {
    text += fmt::format("    '{} ')\n      names=(\n", group);
    for (const Word& word : words)
      text += fmt::format("        '{}:{}'\n", word.name, zsh_quoted(word.summary, ""));
    text += "      )\n      _describe command names\n      return ;;\n";
  }
  for (const Command& command : commands()) text += zsh_case(command);
  return text + R"(    *) return 1 ;;
  esac
  shift $depth words
  (( CURRENT -= depth ))
  _arguments -s $specs
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _tsuite "$@"; else compdef _tsuite tsuite; fi
)";
}

}  // namespace tsuite::cli
