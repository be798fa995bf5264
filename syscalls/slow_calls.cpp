#include "syscalls/slow_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "syscalls/latency_report.hpp"

namespace tsuite::syscalls {
namespace {

constexpr std::size_t line_width = 96;

/// Small numbers are counts or codes, and large ones addresses or masks.
std::string number_text(std::uint64_t value) {
  const auto number = static_cast<std::int64_t>(value);
  return number >= -4096 && number <= INT32_MAX ? std::to_string(number) : fmt::format("{:#x}", value);
}

std::string argument_text(std::string_view parameter, std::uint64_t value) {
  if (parameter.starts_with('*') || parameter.ends_with("flags") || parameter == "prot")
    return value == 0 ? "0" : fmt::format("{:#x}", value);
  // These are 32 bits wide, and often negative.
  if (names_descriptor(parameter) || parameter.ends_with("dfd") || parameter.ends_with("pid") ||
      parameter.starts_with("timeout"))
    return std::to_string(static_cast<std::int32_t>(value));
  return number_text(value);
}

void add_wrapped(std::vector<std::string>& lines, const std::string& text) {
  const std::string whole = wrapped(printable(text), line_width, 2);
  for (const std::string_view line : split(whole, '\n')) lines.push_back(fmt::format("  {}", line));
}

}  // namespace

std::vector<CallDescriber::Argument> CallDescriber::arguments_of(const SystemCall& call) const {
  std::vector<std::string_view> parameters = split(catalog_.name(call.parameters), ',');
  if (call.parameters == NameId::none) parameters.resize(call.known_arguments);
  if (parameters.size() == 1 && parameters[0] == "void") return {};
  std::vector<Argument> arguments;
  for (const std::string_view parameter : parameters) {
    const std::size_t index = arguments.size();
    const bool is_file = index == 0 && names_descriptor(parameter);
    Argument& argument = arguments.emplace_back(
        Argument{std::string(parameter.substr(parameter.starts_with('*') ? 1 : 0)), std::nullopt, "?"});
    if (index >= call.known_arguments || (*redacted_ && !is_file)) continue;
    argument.value = call.arguments[index];
    argument.text = argument_text(parameter, call.arguments[index]);
  }
  return arguments;
}

std::string CallDescriber::call_text(const SystemCall& call, const std::vector<Argument>& arguments) const {
  std::string file;
  if (call.file && call.file->name != NameId::none)
    file = fmt::format("<{}>", catalog_.name(call.file->name));
  std::vector<std::string> pieces;
  for (const Argument& argument : arguments) {
    const bool is_file = pieces.empty() && names_descriptor(argument.name);
    pieces.push_back((argument.name.empty() ? "" : argument.name + "=") + argument.text +
                     (is_file ? std::exchange(file, "") : ""));
  }
  if (call.known_arguments == 0) pieces = {"..."};
  std::string result = "?";
  if (call.error() != 0) {
    result = error_name(call.error());
  } else if (call.result && !*redacted_) {
    result = number_text(static_cast<std::uint64_t>(*call.result)) + file;
  }
  return fmt::format("{}({}) = {}{}", usual_syscall_name(catalog_.name(call.name)), join(pieces, ", "),
                     result, call.restarts == 0 ? "" : ", after " + counted(call.restarts, "restart"));
}

/// Leaf first, with the kernel's frames apart from the program's.
std::vector<std::string> CallDescriber::stack_lines(const SystemCall& call) const {
  std::vector<std::string> kernel;
  std::vector<std::string> user;
  const std::vector<ProfileFrame> frames = profile_frames(catalog_, call.stack);
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
    (frame->in_kernel() ? kernel : user).push_back(frame->name);
  std::vector<std::string> lines;
  const std::string_view mark = call.estimated_stack ? " (estimated)" : "";
  if (!kernel.empty()) add_wrapped(lines, fmt::format("kernel{}: {}", mark, join(kernel, " < ")));
  if (!user.empty()) add_wrapped(lines, fmt::format("from{}: {}", mark, join(user, " < ")));
  return lines;
}

Fields CallDescriber::fields(const SystemCall& call) {
  if (!redacted_ && call.thread != nullptr) redacted_ = timeline_.summary().warns_of("redacted");
  const bool real = call.thread != nullptr;
  const ThreadName thread = timeline_.name_of(call.thread);
  const bool partial = call.extent == SystemCall::Extent::partial;
  const bool split = timeline_.info().features.has(Feature::switches);
  const std::vector<Argument> arguments = arguments_of(call);
  const std::string text = real ? call_text(call, arguments) : "";
  const std::vector<std::string> stack = catalog_.labels(call.stack);
  std::vector<std::string> lines;
  add_wrapped(lines, text);
  append(lines, stack_lines(call));

  Fields fields;
  fields.add("time_ns", "Began", Cell::timestamp(call.span.begin)).width(13);
  fields.add("comm", "Thread", thread.comm).width(15);
  fields.add("tid", "TID", Cell::tid(thread)).width(7);
  fields.add("pid", Cell::pid(thread));
  fields.add("name", "Call", usual_syscall_name(catalog_.name(call.name))).width(18);
  fields.add("duration_ns", "Took", Cell::duration(call.span.length(), partial)).width(9);
  fields.merge(split_fields(split ? std::optional(call.span.length()) : std::nullopt, call.off_cpu));
  fields.add("partial", partial).add("restarts", call.restarts);
  fields.add("result", call.error() != 0 || redacted_ == false ? Cell(call.result) : Cell());
  fields.add("error", Cell::known(call.error() != 0 ? error_name(call.error()) : ""));
  fields.add("descriptor", call.file ? Cell(call.file->descriptor) : Cell());
  fields.add("file", Cell::known(catalog_.name(call.file ? call.file->name : NameId::none)));
  fields.add("text", text);
  fields.json_only(
      "arguments", json_list(arguments, [](const Argument& argument) {
        return Fields().add("name", Cell::known(argument.name)).add("value", Cell::address(argument.value));
      }));
  fields.json_only("stack", stack).csv_only("stack", join(stack, ";"));
  return fields.add("estimated_stack", call.estimated_stack).details(std::move(lines));
}

void CallDescriber::add_to(Profile& profile, const SystemCall& call) const {
  const ThreadName thread = timeline_.name_of(call.thread);
  std::vector<ProfileFrame> frames{{thread.comm.value_or("[unknown]"), ProfileFrame::Kind::thread}};
  append(frames, profile_frames(catalog_, call.stack));
  if (call.stack == StackId::none)
    frames.push_back({std::string(pseudo_frame::no_stack), ProfileFrame::Kind::label});
  frames.push_back(
      {fmt::format("[{}]", usual_syscall_name(catalog_.name(call.name))), ProfileFrame::Kind::label});
  profile.add(frames, call.span.length().count(), thread, 1);
}

}  // namespace tsuite::syscalls
