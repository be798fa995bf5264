#include "common/symbols/runtimes/node/v8_functions.hpp"

#include <algorithm>

#include "common/symbols/runtimes/node/js_names.hpp"

namespace tsuite::node {
namespace {

constexpr std::uint32_t function_data = 8;
constexpr std::uint32_t script_source = 8;
constexpr std::uint32_t script_name = 16;
constexpr std::uint32_t script_line_offset = 24;
constexpr std::uint32_t debug_info_script = 24;
constexpr std::uint32_t scope_variable_count = 24;
constexpr std::uint32_t scope_range = 32;
/// A scope with this many variables keeps their names in a table of its own.
constexpr std::uint32_t many_variables = 75;
constexpr std::uint32_t most_variables = 1U << 20U;

constexpr std::size_t longest_source = 16U << 20U;
constexpr std::size_t most_lines = 1U << 20U;
constexpr std::size_t most_kept = 4U << 20U;
constexpr std::size_t size_of_entry = 32;

std::vector<std::uint32_t> find_line_starts(std::u16string_view source) {
  std::vector<std::uint32_t> starts{0};
  for (std::uint32_t at = 0; at < source.size(); ++at) {
    const char16_t letter = source[at];
    if (letter == u'\n' || letter == u'\u2028' || letter == u'\u2029' ||
        (letter == u'\r' && !source.substr(at + 1).starts_with(u'\n')))
      starts.push_back(at + 1);
    if (starts.size() > most_lines) return {};
  }
  return starts;
}

}  // namespace

std::uint32_t V8Functions::Script::line_at(std::uint32_t offset) const {
  const std::int64_t line = std::ranges::upper_bound(line_starts, offset) - line_starts.begin();
  return line == 0 ? 0 : static_cast<std::uint32_t>(std::max<std::int64_t>(line + lines_before, 0));
}

bool V8Functions::owns(const Object& function, Tagged bytecode) {
  const Tagged data = function.field(function_data);
  if (data == bytecode) return true;
  // Baseline code, or a function's own copy of the interpreter's entry, stands in for the bytecode.
  const auto holder = heap_.object(data);
  if (!holder || holder->type == heap_.layout().types.bytecode) return false;
  const bool is_code = holder->type == heap_.layout().types.code;
  return holder->field(is_code ? heap_.layout().fields.code_deoptimization : V8Heap::word) == bytecode;
}

std::shared_ptr<const V8Functions::Script> V8Functions::read_script(Tagged pointer) {
  auto object = heap_.object(pointer);
  const ObjectType type = heap_.layout().types.script;
  // Until V8 12, a debugger or a count of coverage puts its own record in between.
  if (object && object->type != type) object = heap_.object(object->field(debug_info_script), type);
  if (!object) return nullptr;
  const Tagged source = object->field(script_source);
  const std::uint64_t identity = hash_of(object->self.bits, source.bits, object->field(script_name).bits);
  if (const auto known = scripts_.find(identity); known != scripts_.end()) return known->second;

  const std::uint64_t refusals = heap_.refusals();
  auto script = std::make_shared<Script>();
  script->file = heap_.text(object->field(script_name)).value_or("");
  script->lines_before = object->field(script_line_offset).integer().value_or(0);
  if (const auto text = heap_.string(source, longest_source)) script->line_starts = find_line_starts(*text);
  if (heap_.refusals() != refusals) return nullptr;
  kept_ += size_of_entry + script->file.size() + script->line_starts.size();
  return scripts_[identity] = std::move(script);
}

// A function that has run has a scope: its variables' names, their places, and then the function's own name.
std::optional<V8Functions::Function> V8Functions::read_function(const Object& function) {
  const V8Layout& layout = heap_.layout();
  const auto scope = heap_.object(function.field(layout.fields.function_scope), layout.types.scope);
  const auto count = scope ? scope->field(scope_variable_count).integer() : std::nullopt;
  const auto variables = static_cast<std::uint32_t>(count.value_or(-1));
  if (!scope || variables > most_variables) return std::nullopt;
  const std::uint64_t names = variables < many_variables ? variables : 1;
  const std::uint64_t name_at = V8Heap::word * (1 + layout.scope_variables + names + variables);
  const auto after_name = [&](std::uint64_t words) {
    return heap_.field(scope->self, name_at + words * V8Heap::word);
  };

  Function found{.script = read_script(function.field(layout.fields.function_script))};
  const Tagged own_name = after_name(0);
  std::optional<std::string> name = own_name.is_object() ? heap_.text(own_name) : "";
  if (!found.script || !name) return std::nullopt;
  // V8 infers "exports.parse" and the like. A whole script or module has no place for that.
  const Tagged inferred = after_name(2);
  if (name->empty() && own_name.is_object()) name = heap_.text(inferred).value_or("");

  const auto edge = [&](std::uint64_t index) {
    const Tagged value = layout.fields.scope_starts_with_range
                             ? scope->field(scope_range + index * V8Heap::word)
                             : after_name((inferred.is_object() ? 3 : 2) + index);
    return static_cast<std::uint32_t>(value.integer().value_or(0));
  };
  found.begin = edge(0);
  found.end = edge(1);
  const std::uint32_t line = found.begin < found.end ? found.script->line_at(found.begin) : 0;
  found.frame = js_frame(heap_.catalog(), *name, found.script->file, line);
  for (const NameId each : {found.frame.function, found.frame.file}) names_.charge(heap_.catalog(), each);
  return found;
}

V8Functions::Function* V8Functions::known(const Object& function) {
  const V8Layout::Fields& fields = heap_.layout().fields;
  const std::uint64_t identity =
      hash_of(function.field(function_data).bits, function.field(fields.function_scope).bits,
              function.field(fields.function_script).bits);
  if (kept_ > most_kept) {
    functions_.clear();
    scripts_.clear();
    kept_ = 0;
  }
  const auto entry = functions_.find(function.self.address());
  if (entry != functions_.end() && entry->second.identity == identity) return &entry.value();
  const std::uint64_t refusals = heap_.refusals();
  auto found = names_.spent() ? std::nullopt : read_function(function);
  if (!found || heap_.refusals() != refusals) return nullptr;
  found->identity = identity;
  kept_ += size_of_entry;
  return &(functions_[function.self.address()] = *std::move(found));
}

FrameId V8Functions::frame_at(const Function& function, SourcePosition position) {
  Frame frame = function.frame;
  if (const auto offset = position.offset(); offset && function.begin <= *offset && *offset < function.end)
    frame.line = function.script->line_at(*offset);
  return names_.charge(heap_.catalog().intern(frame));
}

std::optional<FrameId> V8Functions::frame(const Object& function, SourcePosition position) {
  const Function* found = known(function);
  return found == nullptr ? std::nullopt : std::optional(frame_at(*found, position));
}

std::optional<FrameId> V8Functions::frame_in_bytecode(const Object& function, Tagged bytecode,
                                                      std::uint32_t offset) {
  Function* found = known(function);
  if (found == nullptr) return std::nullopt;
  if (const auto entry = found->by_bytecode_offset.find(offset); entry != found->by_bytecode_offset.end())
    return entry->second;
  const std::uint64_t refusals = heap_.refusals();
  const Tagged table = heap_.field(bytecode, heap_.layout().fields.bytecode_positions);
  const FrameId frame =
      frame_at(*found, find_position(heap_.byte_array(table), offset, heap_.layout().fields.position_flags));
  if (heap_.refusals() == refusals) {
    found->by_bytecode_offset[offset] = frame;
    kept_ += V8Heap::word;
  }
  return frame;
}

}  // namespace tsuite::node
