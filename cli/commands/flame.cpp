// tsuite flame
#include <fmt/core.h>
#include <unistd.h>

#include <new>

#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/trace_stacks.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/stacks/stack_text.hpp"
#include "common/render/svg/flame_graph.hpp"
#include "common/render/svg/flame_layout.hpp"
#include "session/open_trace.hpp"

namespace tsuite::cli::flame_command {
namespace {

/// Where a file's counts go in a comparison. With `both`, each line has two.
enum class Side : std::uint8_t { after, before, both };

void declare(Options& options) {
  options.value("output,o", "FILE", "write the SVG here, and not to standard output");
  options.value("input,i", "FILE", "the same as giving FILE");
  options.value("title", "TEXT", "the heading");
  options.flag("reverse", "merge stacks from their leaves, to show who calls a function");
  options.value("min-width", "PIXELS", "leave out narrower frames; \"0.5%\" is a share of the whole");
  options.value("unit", "NAME", "what is counted: \"us\" for microseconds, or a word such as \"samples\"");
  options.flag("diff", "compare BEFORE with AFTER, or the two counts on each line of one file");
  options.flag("normalize", "with --diff, first scale BEFORE to the same total as AFTER");
  options.value("kallsyms", "FILE", "for a trace: the recording machine's kernel symbols");
  options.value("symfs", "DIR", "for a trace: a folder that holds its binaries");
  options.operands(2);
}

struct Operand {
  std::string path;  // "-" is standard input
  Side side = Side::after;

  std::string name() const { return path == "-" ? "standard input" : path; }
};

std::vector<Operand> read_inputs(const Arguments& arguments) {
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

Output::Settings read_output(const Arguments& arguments, const std::vector<Operand>& inputs) {
  const std::string path = arguments.text("output").value_or("-");
  if (path == "-") return {.format = Format::svg};
  for (const Operand& input : inputs) {
    if (same_file(path, input.path)) throw UsageError(path + " is also the input", "give -o another name");
  }
  return {.path = path, .format = Format::svg};
}

/// What a file says of itself. Each text is empty if it does not.
struct Loaded {
  std::string title;
  std::string unit;
  bool rooted_in_threads = false;
  std::vector<Warning> warnings;
};

std::vector<Warning> doubts_about(const Operand& operand, const text::StackTextSummary& summary) {
  const std::string name = operand.name();
  std::vector<Warning> doubts;
  if (summary.unreadable == 1)
    doubts.push_back(doubt("unparsed_lines:one_folded", name, summary.first_unreadable));
  if (summary.unreadable > 1)
    doubts.push_back(doubt("unparsed_lines:folded", summary.unreadable, name, summary.first_unreadable));
  if (operand.side != Side::both && summary.with_two_counts == summary.stacks)
    doubts.push_back(doubt("two_counts", name));
  if (!summary.other_maps.empty())
    doubts.push_back(doubt("other_maps", summary.map, name, join(summary.other_maps, ", ")));
  return doubts;
}

Loaded load(const Operand& operand, const Arguments& arguments, StackList& stacks) {
  const auto add = [&](const text::CountedStack& stack) {
    const bool earlier = operand.side == Side::before;
    stacks.add(stack.frames, earlier ? 0 : stack.weight, earlier ? stack.weight : stack.before);
  };
  std::unique_ptr<Input> input = Input::open(operand.path);
  if (!is_trace(*input)) {
    const text::StackTextSummary summary = text::read_stack_text(*input, {operand.side == Side::both}, add);
    Loaded loaded{.unit = summary.unit, .warnings = doubts_about(operand, summary)};
    if (!input->damage().empty()) loaded.warnings.push_back(doubt("damaged_compression", input->damage()));
    return loaded;
  }
  if (operand.side == Side::both) throw Error(operand.name() + " is one trace", "give --diff two files");
  const TraceStacks trace = stacks_of_trace(
      std::move(input), {arguments.text("kallsyms").value_or(""), arguments.text("symfs").value_or("")});
  text::read_stack_text(*Input::from_bytes(operand.name(), as_byte_span(trace.folded)),
                        {.format = text::StackFormat::folded}, add);
  return {trace.title, trace.unit, true, trace.warnings};
}

void check_alike(const std::vector<Operand>& inputs, const Loaded& before, const Loaded& after) {
  const auto differ = [](const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() && a != b;
  };
  if (!differ(before.title, after.title) && !differ(before.unit, after.unit)) return;
  const auto kind = [](const Loaded& file) {
    return file.title.empty() ? file.unit : file.title + " in " + file.unit;
  };
  throw Error(fmt::format("{} and {} measure different things: {}, and {}", inputs[0].name(),
                          inputs[1].name(), kind(before), kind(after)),
              "record both in the same way");
}

std::string default_title(const std::vector<Operand>& inputs) {
  const auto name = [](const Operand& input) { return std::string(base_name(input.name())); };
  if (inputs.size() == 2) return name(inputs[0]) + " \u2192 " + name(inputs[1]);
  return inputs[0].side == Side::both ? "Before and after" : "Flame graph";
}

int draw(const Arguments& arguments) {
  const std::vector<Operand> inputs = read_inputs(arguments);
  FlameOptions options{.title = default_title(inputs),
                       .weight_per_count = text::weight_per_count,
                       .min_width = read_min_width(arguments),
                       .compare = arguments.has("diff")};
  Output output(read_output(arguments, inputs));

  StackList stacks(arguments.has("reverse"));
  std::vector<Loaded> files;
  files.reserve(inputs.size());
  for (const Operand& input : inputs) files.push_back(load(input, arguments, stacks));
  check_alike(inputs, files.front(), files.back());
  if (stacks.from_offcpu()) options.count_name = "us";
  if (stacks.from_offcpu() || files.front().rooted_in_threads || files.back().rooted_in_threads)
    stacks.mark_threads();
  for (const Loaded& file : files) {
    warn(file.warnings);
    for (const Warning& warning : file.warnings) options.notes.push_back(warning.text());
    if (!file.unit.empty()) options.count_name = file.unit;
    if (!file.title.empty() && !options.compare) options.title = file.title;
  }
  if (arguments.has("normalize")) {
    stacks.normalize_before();
    options.notes.emplace_back("the earlier profile is scaled to the total of the later one");
  }
  options.title = arguments.text("title").value_or(options.title);
  options.count_name = arguments.text("unit").value_or(options.count_name);
  options.is_time = options.count_name == "us";

  CallTree tree;
  stacks.fill(tree, flame_room(stacks.total(), options));
  output.write(render_flame_graph(tree, options));
  output.flush();
  return 0;
}

int run(const Arguments& arguments) {
  try {
    return draw(arguments);
  } catch (const std::bad_alloc&) {
    throw Error("out of memory",
                "keep fewer stacks with grep; of a trace, draw a part with `cpu report` or `offcpu`, and -p "
                "or --time");
  }
}

const Registration registration({
    .name = "flame",
    .summary = "Draw stacks or a trace as a flame graph, or compare two files",
    .usage = "[OPTIONS] [FILE] | --diff BEFORE AFTER",
    .description =
        "Draws a self-contained SVG, with zoom and search, from any tool's folded stacks (lines such as\n"
        "\"main;work;read 1200\"), bpftrace's maps, BCC's stacks, or any trace that tsuite reads. Without\n"
        "FILE, or with \"-\", it reads standard input. In a comparison, red frames grew and blue ones\n"
        "shrank, and a frame's width is the sum of before and after.",
    .examples = "tsuite flame off.folded -o off.svg\n"
                "tsuite flame perf.data -o cpu.svg  # its samples, or else its waits\n"
                "grep fsync off.folded | tsuite flame --reverse > callers.svg  # who calls fsync\n"
                "tsuite flame --diff before.folded after.folded -o change.svg  # what grew and what shrank",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::flame_command
