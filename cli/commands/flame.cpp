// tsuite flame
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/render/profile/folded.hpp"
#include "common/render/svg/flame_graph.hpp"

namespace tsuite::cli {
namespace {

using Side = FoldedReading::Side;

void declare(Options& options) {
  options.value("output,o", "FILE", "write the SVG here, and not to standard output");
  options.value("input,i", "FILE", "the same as giving FILE");
  options.value("title", "TEXT", "the heading");
  options.flag("reverse", "merge stacks from their leaves, to show who calls a function");
  options.value("min-width", "PIXELS", "leave out narrower frames; \"0.5%\" is a share of the whole");
  options.value("unit", "NAME", "what is counted: \"us\" for microseconds, or a word such as \"samples\"");
  options.flag("diff", "compare BEFORE with AFTER, or the two counts on each line of one file");
  options.flag("normalize", "with --diff, first scale BEFORE to the same total as AFTER");
  options.operands(2);
}

struct Input {
  std::string path;  // "-" is standard input
  Side side = Side::after;

  std::string name() const { return path == "-" ? "standard input" : path; }
};

std::vector<Input> read_inputs(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.operands;
  paths.insert(paths.end(), arguments.command.begin(), arguments.command.end());
  if (const std::optional<std::string> path = arguments.text("input")) paths.insert(paths.begin(), *path);
  if (paths.empty() && isatty(STDIN_FILENO) != 0) {
    throw UsageError("there is no file to draw", "make one with `tsuite offcpu -p PID -d 5 > off.folded`");
  }
  if (paths.empty()) paths.emplace_back("-");

  const bool diff = arguments.has("diff");
  if (arguments.has("normalize") && !diff) throw UsageError("--normalize is for comparisons", "add --diff");
  if (paths.size() == 1) return {{paths[0], diff ? Side::both : Side::after}};
  if (!diff || paths.size() > 2) {
    throw UsageError("there is more than one file", "compare two with --diff, or join them with cat");
  }
  if (paths[0] == "-" && paths[1] == "-") throw UsageError("standard input can be only one of the two files");
  return {{paths[0], Side::before}, {paths[1], Side::after}};
}

std::optional<double> read_min_width(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.text("min-width");
  if (!text || !text->ends_with('%')) return arguments.number("min-width", 0, flame_width);
  const Arguments bare{.values = {{"min-width", {text->substr(0, text->size() - 1)}}}};
  return *bare.number("min-width", 0, 100) / 100 * flame_width;
}

Output::Settings read_output(const Arguments& arguments, const std::vector<Input>& inputs) {
  const std::string path = arguments.text("output").value_or("-");
  if (path == "-") return {.format = Format::svg};
  struct stat target {};
  for (const Input& input : inputs) {
    struct stat source {};
    if (stat(path.c_str(), &target) == 0 && stat(input.path.c_str(), &source) == 0 &&
        target.st_dev == source.st_dev && target.st_ino == source.st_ino) {
      throw UsageError(path + " is also the input", "give -o another name");
    }
  }
  return {.path = path, .format = Format::svg};
}

std::string read_bytes(const Input& input) {
  std::optional<std::string> bytes = input.path == "-" ? read_all(STDIN_FILENO) : read_file(input.path);
  if (!bytes) throw errno_error("cannot read " + input.name());
  return std::move(*bytes);
}

std::string advice_for(const Input& input, std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b"))
    return "it is compressed; for folded text use `zcat FILE | tsuite flame`";
  if (input.side == Side::both)
    return "with one file, --diff needs two counts on each line; or give two files";
  return "a line should read \"main;work;read 1200\"; to draw a trace use `tsuite offcpu -i FILE -o off.svg`";
}

/// Adds the input to `tree`, and its doubts to `notes`.
FoldedSummary load(const Input& input, bool reverse, CallTree& tree, std::vector<std::string>& notes) {
  const std::string bytes = read_bytes(input);
  FoldedSummary summary;
  try {
    summary = read_folded(bytes, {input.side, reverse}, tree);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", input.name(), error.what()), error.hint());
  }
  if (summary.stacks == 0 || summary.binary) {
    throw Error(input.name() + (trim(bytes).empty() ? " is empty" : " holds no folded stacks"),
                advice_for(input, bytes));
  }
  if (summary.unreadable == 1)
    notes.push_back(doubt("unparsed_lines:one_folded", input.name(), summary.first_unreadable).text());
  if (summary.unreadable > 1)
    notes.push_back(
        doubt("unparsed_lines:folded", summary.unreadable, input.name(), summary.first_unreadable).text());
  if (input.side != Side::both && summary.with_two_counts == summary.stacks)
    notes.push_back(doubt("two_counts", input.name()).text());
  return summary;
}

std::string default_title(const std::vector<Input>& inputs) {
  const auto name = [](const Input& input) { return std::string(base_name(input.name())); };
  if (inputs.size() == 2) return name(inputs[0]) + " \u2192 " + name(inputs[1]);
  return inputs[0].side == Side::both ? "Before and after" : "Flame graph";
}

int run(const Arguments& arguments) {
  const std::vector<Input> inputs = read_inputs(arguments);
  FlameOptions options{.title = arguments.text("title").value_or(default_title(inputs)),
                       .weight_per_count = weight_per_folded_count,
                       .min_width = read_min_width(arguments),
                       .compare = arguments.has("diff")};
  Output output(read_output(arguments, inputs));

  CallTree tree;
  bool from_offcpu = false;
  for (const Input& input : inputs) {
    from_offcpu |= load(input, arguments.has("reverse"), tree, options.notes).from_offcpu;
  }
  for (const std::string& note : options.notes) inform("warning: " + note);
  if (arguments.has("normalize")) {
    normalize_before(tree);
    options.notes.emplace_back("the earlier profile is scaled to the total of the later one");
  }
  options.count_name = arguments.text("unit").value_or(from_offcpu ? "us" : "");
  options.is_time = options.count_name == "us";

  output.write(render_flame_graph(tree, options));
  output.flush();
  return 0;
}

const Registration registration({
    .name = "flame",
    .summary = "Draw folded stacks as a flame graph, or compare two files",
    .usage = "[OPTIONS] [FILE] | --diff BEFORE AFTER",
    .description =
        "Draws a self-contained SVG, with zoom and search, from any tool's folded stacks: lines such as\n"
        "\"main;work;read 1200\". Without FILE, or with \"-\", it reads standard input. In a comparison, "
        "red\n"
        "frames grew and blue ones shrank, and a frame's width is the sum of before and after.",
    .examples = "tsuite flame off.folded -o off.svg\n"
                "grep fsync off.folded | tsuite flame --reverse > callers.svg  # who calls fsync\n"
                "tsuite flame --diff before.folded after.folded -o change.svg  # what grew and what shrank",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli
