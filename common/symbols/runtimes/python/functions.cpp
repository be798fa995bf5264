#include "common/symbols/runtimes/python/functions.hpp"

#include <algorithm>
#include <functional>

#include "common/frames/python_frames.hpp"
#include "common/symbols/runtimes/python/line_table.hpp"

namespace tsuite::python {
namespace {

constexpr std::size_t largest_line_table = 1U << 20U;
/// Past this the cache starts afresh.
constexpr std::size_t most_kept_bytes = 32U << 20U;
/// Code that has lasted is read again less often, and at least once in this many rounds.
constexpr std::uint64_t longest_trust = 32;
constexpr std::uint64_t confirmations_per_round_of_trust = 8;
/// CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR.
constexpr std::uint32_t resumable_flags = 0x2a0;

/// Before 3.11, where only a function knows its qualified name, and a frame does not know its function.
namespace old {
constexpr std::uint64_t argument_count = 16;
constexpr std::uint64_t local_count = 28;
constexpr std::uint64_t type_dictionary = 264;
constexpr std::uint64_t type_bases = 344;
constexpr std::size_t most_bases = 32;
constexpr std::uint64_t most_cells = 4;
constexpr int tries = 4;

/// The qualified name of the method of `self` that has this code; 0 if there is none.
std::uint64_t method_name(RuntimeProcess& process, const Layout& layout, std::uint64_t self,
                          std::uint64_t code, std::uint64_t name) {
  const std::uint64_t function_code = layout.minor == 9 ? 16 : 48;
  const std::uint64_t function_name = layout.minor == 9 ? 104 : 40;
  const Objects objects(process, layout);
  const std::uint64_t bases = process.pointer(process.pointer(self + type_field) + type_bases);
  for (const std::uint64_t type : objects.elements(bases, most_bases)) {
    // Both names are interned, so they are one object.
    const std::vector<Objects::Item> members = objects.items(process.pointer(type + type_dictionary));
    const auto member = std::ranges::find(members, name, &Objects::Item::key);
    if (member != members.end() && process.pointer(member->value + function_code) == code)
      return process.pointer(member->value + function_name);
  }
  return 0;
}
}  // namespace old

}  // namespace

bool in_standard_library(std::string_view path) {
  if (path.starts_with("<frozen ")) return true;
  if (path.find("-packages/") != std::string_view::npos) return false;
  return path.find("/lib/python3") != std::string_view::npos ||
         path.find("/lib64/python3") != std::string_view::npos;
}

std::optional<Functions::Code> Functions::load(RuntimeProcess& process, const Header& header) {
  const Objects objects(process, layout_);
  if (names_.spent() || !objects.is_type(header.at(type_field), "code")) return std::nullopt;
  const std::optional<std::string> name = objects.text(header.at(layout_.code.name));
  const std::optional<std::string> file = objects.text(header.at(layout_.code.file));
  if (!name || !file) return std::nullopt;
  const bool library = in_standard_library(*file);
  saw_event_loop_ = saw_event_loop_ ||
                    (library && file->ends_with("/asyncio/base_events.py") && name->ends_with("_run_once"));
  Catalog& catalog = process.catalog();
  Code code{.frame = {.function = catalog.intern(*name),
                      .module = catalog.intern(library ? python_library_module : python_module),
                      .space = Frame::Space::jit,
                      .file = catalog.intern(*file)},
            .first_line = header.at<std::int32_t>(layout_.code.first_line),
            .size = layout_.minor < 11 ? UINT32_MAX : header.at(first_field) * 2,
            .lines = objects.bytes(header.at(layout_.code.lines), largest_line_table).value_or(""),
            .resumable = (header.at<std::uint32_t>(layout_.code.flags) & resumable_flags) != 0,
            // From 3.13, this checks what a constructor has returned.
            .hidden = *file == "__init__",
            .tries_to_qualify =
                layout_.minor < 11 && header.at<std::int32_t>(old::argument_count) > 0 ? old::tries : 0};
  for (const NameId each : {code.frame.function, code.frame.file}) names_.charge(catalog, each);
  kept_bytes_ += sizeof code + code.lines.size();
  return code;
}

void Functions::qualify(RuntimeProcess& process, const RawFrame& frame, const Header& header, Code& code) {
  --code.tries_to_qualify;
  const Interpreter interpreter(process, layout_);
  const auto name_in = [&](std::uint64_t self) {
    return old::method_name(process, layout_, self, frame.code, header.at(layout_.code.name));
  };
  const std::uint64_t self = interpreter.local(frame, 0);
  std::uint64_t name = name_in(self);
  // An argument that an inner function uses has moved to a cell.
  for (std::uint64_t cell = 0; self == 0 && name == 0 && cell < old::most_cells; ++cell) {
    const std::uint64_t index = header.at<std::uint32_t>(old::local_count) + cell;
    name = name_in(process.pointer(interpreter.local(frame, index) + first_field));
  }
  const std::optional<std::string> text = Objects(process, layout_).text(name);
  if (!text) return;
  code.frame.function = names_.charge(process.catalog(), process.catalog().intern(*text));
  code.frames.clear();
  code.tries_to_qualify = 0;
}

Functions::Code* Functions::current(RuntimeProcess& process, const RawFrame& frame) {
  auto known = codes_.find(frame.code);
  if (known != codes_.end() && known->second.next_check > round_) return &known.value();

  const Header header(process, frame.code);
  const Layout::Code& field = layout_.code;
  // A new function may get all the addresses of a freed one, but seldom its name too.
  const Header name(process, header.at(field.name));
  const std::uint64_t length = std::min<std::uint64_t>(name.at(first_field), 128);
  std::uint64_t identity = hash_of(header.at(type_field), header.at(field.name), header.at(field.file),
                                   header.at(field.lines), header.at<std::int32_t>(field.first_line), length);
  for (std::uint64_t at = 0; at < length; ++at)
    identity = hash_of(identity, name.at<std::uint8_t>(layout_.ascii_text + at));

  if (known == codes_.end() || known->second.identity != identity) {
    if (kept_bytes_ > most_kept_bytes) {
      codes_.clear();
      kept_bytes_ = 0;
    }
    std::optional<Code> loaded = load(process, header);
    if (!loaded) return nullptr;
    loaded->identity = identity;
    known = codes_.insert_or_assign(frame.code, *std::move(loaded)).first;
  }
  Code& code = known.value();
  code.next_check =
      round_ + std::min(1 + code.confirmations++ / confirmations_per_round_of_trust, longest_trust);
  if (code.tries_to_qualify > 0) qualify(process, frame, header, code);
  return &code;
}

std::optional<Functions::Found> Functions::find(RuntimeProcess& process, const RawFrame& frame) {
  Code* code = current(process, frame);
  if (code == nullptr || frame.offset >= code->size) return std::nullopt;
  if (code->hidden) return Found{};
  if (const auto known = code->frames.find(frame.offset); known != code->frames.end())
    return Found{known->second, code->resumable};
  if (names_.spent()) return std::nullopt;
  Frame made = code->frame;
  made.line = line_at(layout_.minor, code->lines, code->first_line, frame.offset);
  return Found{code->frames[frame.offset] = names_.charge(process.catalog().intern(made)), code->resumable};
}

}  // namespace tsuite::python
