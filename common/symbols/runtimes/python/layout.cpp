#include "common/symbols/runtimes/python/layout.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "common/base/strings.hpp"
#include "common/symbols/elf/binary.hpp"

namespace tsuite::python {
namespace {

constexpr int first_with_debug_offsets = 13;
constexpr std::uint64_t largest_structure = 1U << 20U;

/// From the headers of each version.
std::optional<Layout> fixed_layout(int minor, std::uint64_t runtime) {
  switch (minor) {
    case 9:
    case 10:
      return Layout{.minor = minor,
                    .first_interpreter = runtime + 32,
                    .gil = runtime + 352,
                    .interpreter = {.first_thread = 8},
                    .thread = {.frame = 24, .pthread = 176},
                    .frame = {.previous = 24,
                              .code = 32,
                              .instruction = minor == 9 ? 104U : 96U,
                              .locals = minor == 9 ? 360U : 352U},
                    .code = {.name = 112, .file = 104, .first_line = 40, .lines = 120, .flags = 36},
                    .ascii_text = 48,
                    .other_text = 72};
    case 11:
      return Layout{.minor = minor,
                    .first_interpreter = runtime + 40,
                    .gil = runtime + 360,
                    .interpreter = {.first_thread = 16},
                    .thread = {.frame = 56, .pthread = 152, .native_id = 160},
                    .frame = {.previous = 48, .code = 32, .instruction = 56, .owner = 68, .locals = 72},
                    .code = {.name = 128, .file = 112, .first_line = 72, .lines = 136, .instructions = 184},
                    .ascii_text = 48,
                    .other_text = 72,
                    .shared_keys = 872};
    case 12:
      return Layout{.minor = minor,
                    .first_interpreter = runtime + 40,
                    .interpreter = {.first_thread = 72, .gil = 384},
                    .thread = {.frame = 56, .pthread = 136, .native_id = 144},
                    .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70, .locals = 72},
                    .code = {.name = 128, .file = 112, .first_line = 68, .lines = 136, .instructions = 192}};
    default: return std::nullopt;
  }
}

/// _Py_DebugOffsets, with which _PyRuntime begins: a group of words for each structure, led by its size.
struct DebugOffsets {
  std::array<char, 8> cookie;
  std::uint64_t version;
  std::uint64_t free_threaded;
  std::array<std::uint64_t, 96> words;
};

/// The table's own shape changes with each version. These count in its words.
struct TableShape {
  std::size_t gil;
  std::size_t thread;
  std::size_t pthread;
  std::size_t frame;
  std::size_t code;
  std::size_t string;
  std::size_t shared_keys;
};
constexpr std::size_t first_interpreter_word = 2;
constexpr std::size_t interpreter_group = 3;
/// For 3.13, 3.14 and 3.15. A later version is tried with the last.
constexpr std::array<TableShape, 3> shapes = {{
    {.gil = 11, .thread = 16, .pthread = 21, .frame = 25, .code = 31, .string = 64},
    {.gil = 12, .thread = 19, .pthread = 24, .frame = 28, .code = 36, .string = 74},
    {.gil = 12, .thread = 19, .pthread = 27, .frame = 36, .code = 44, .string = 86, .shared_keys = 64},
}};

bool all_fit(std::initializer_list<std::uint64_t> offsets, std::uint64_t size, std::uint64_t most) {
  return size <= largest_structure && std::max(offsets) < std::min(size, most - sizeof(std::uint64_t));
}

/// A table of another shape puts sizes where offsets belong, and the other way round.
bool is_coherent(const Layout& layout, const DebugOffsets& table, const TableShape& shape) {
  const auto& [thread, frame, code] = std::tie(layout.thread, layout.frame, layout.code);
  const auto& word = table.words;
  return all_fit({word[first_interpreter_word]}, word[0], largest_structure) &&
         all_fit({layout.interpreter.next, layout.interpreter.first_thread, layout.interpreter.gil},
                 word[interpreter_group], largest_structure) &&
         all_fit({thread.next, thread.interpreter, thread.frame, thread.pthread, thread.native_id},
                 word[shape.thread], largest_header) &&
         all_fit({frame.previous, frame.code, frame.instruction, frame.owner, frame.locals},
                 word[shape.frame], largest_header) &&
         all_fit({code.name, code.file, code.first_line, code.lines, code.instructions}, word[shape.code],
                 largest_header) &&
         word[shape.string + 3] == layout.ascii_text && thread.native_id > thread.pthread &&
         code.instructions > code.lines && frame.locals > frame.owner;
}

std::optional<Layout> published_layout(int minor, std::uint64_t runtime, const DebugOffsets& table) {
  const TableShape& shape =
      shapes[std::min(static_cast<std::size_t>(minor - first_with_debug_offsets), shapes.size() - 1)];
  const auto& word = table.words;
  Layout layout{.minor = minor,
                .first_interpreter = runtime + word[first_interpreter_word],
                .interpreter = {.next = word[interpreter_group + 2],
                                .first_thread = word[interpreter_group + 3],
                                .gil = word[shape.gil]},
                .thread = {.next = word[shape.thread + 2],
                           .interpreter = word[shape.thread + 3],
                           .frame = word[shape.thread + 4],
                           .pthread = word[shape.pthread],
                           .native_id = word[shape.pthread + 1]},
                .frame = {.previous = word[shape.frame + 1],
                          .code = word[shape.frame + 2],
                          .instruction = word[shape.frame + 3],
                          .owner = word[shape.frame + 5],
                          .locals = word[shape.frame + 4]},
                .code = {.name = word[shape.code + 3],
                         .file = word[shape.code + 1],
                         .first_line = word[shape.code + 5],
                         .lines = word[shape.code + 4],
                         .instructions = word[shape.code + 9]}};
  if (shape.shared_keys != 0) layout.shared_keys = word[shape.shared_keys];
  return is_coherent(layout, table, shape) ? std::optional(layout) : std::nullopt;
}

/// What a variable starts as. That is read from the file, as the process may be gone, or not yet loaded.
template <typename Value>
std::optional<Value> initial_value(RuntimeProcess& process, std::uint64_t address) {
  if (process.binary() == nullptr) return process.get<Value>(address);
  const std::unique_ptr<ElfFile> file = process.binary()->file().open();
  for (const LoadLayout::Segment& segment : process.binary()->layout().segments) {
    const std::uint64_t offset = address - process.loaded(segment.address);
    Value value{};
    if (file && offset < segment.size &&
        pread(file->descriptor(), &value, sizeof value, static_cast<off_t>(segment.file_offset + offset)) ==
            sizeof value)
      return value;
  }
  return process.get<Value>(address);
}

/// Before 3.11 there is no variable to say, but each version added functions. 0 is any before 3.9.
int minor_version(RuntimeProcess& process) {
  if (const auto version = process.symbol("Py_Version"))
    return static_cast<int>(initial_value<std::uint64_t>(process, *version).value_or(0) >> 16U & 0xffU);
  if (process.symbol("PyIter_Send")) return 10;
  return process.symbol("PyFrame_GetBack") ? 9 : 0;
}

}  // namespace

std::optional<Build> identify(RuntimeProcess& process) {
  const std::string_view file = base_name(process.path());
  if (!file.starts_with("python") && !file.starts_with("libpython")) return std::nullopt;
  if (!process.symbol("PyEval_EvalCode")) return std::nullopt;
  const int minor = minor_version(process);
  const std::optional<std::uint64_t> runtime = process.symbol("_PyRuntime");
  if (minor == 0 || !runtime) return Build{"CPython before 3.9"};

  Build build{fmt::format("CPython 3.{}", minor)};
  if (minor < first_with_debug_offsets) {
    // Such a build has two more pointers at the start of every object.
    if (process.symbol("_Py_ForgetReference")) return Build{build.name + " with traced references"};
    build.layout = fixed_layout(minor, *runtime);
    return build;
  }
  const auto table = initial_value<DebugOffsets>(process, *runtime);
  if (!table || std::string_view(table->cookie.data(), table->cookie.size()) != "xdebugpy") return build;
  if (table->free_threaded != 0) return Build{"free-threaded " + build.name};
  build.layout = published_layout(minor, *runtime, *table);
  return build;
}

}  // namespace tsuite::python
