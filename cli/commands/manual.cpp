#include "cli/manual/manual.hpp"

#include "cli/command.hpp"
#include "common/base/error.hpp"
#include "common/render/report/output.hpp"

namespace tsuite::cli::manual_command {
namespace {

int print(const std::string& text) {
  Output output({});
  output.write(text);
  output.flush();
  return 0;
}

int print_completion(const Arguments& arguments) {
  const std::string shell = arguments.operands.empty() ? "" : arguments.operands[0];
  if (shell != "bash" && shell != "zsh") throw UsageError("name a shell: bash or zsh");
  return print(shell == "bash" ? bash_completion() : zsh_completion());
}

const Registration manual({
    .name = "manual",
    .summary = "Print the man page",
    .usage = "",
    .description = "Prints the man page, in roff. An installed tsuite has it already: man tsuite.",
    .examples = "tsuite manual | man -l -",
    .declare = [](Options&) {},
    .run = [](const Arguments&) { return print(man_page()); },
});

const Registration completion({
    .name = "completion",
    .summary = "Print the completion script for bash or zsh",
    .usage = "bash|zsh",
    .description =
        "Prints a script that completes tsuite's commands and options. An installed tsuite has both already.",
    .examples = "tsuite completion bash > ~/.local/share/bash-completion/completions/tsuite\n"
                "tsuite completion zsh > ~/.zfunc/_tsuite",
    .declare = [](Options& options) { options.operands(1); },
    .run = print_completion,
});

}  // namespace
}  // namespace tsuite::cli::manual_command
