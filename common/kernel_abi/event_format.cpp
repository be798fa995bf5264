#include "common/kernel_abi/event_format.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

extern "C" {
#include <event-parse.h>
}

namespace tsuite {
namespace {

using Type = EventFormat::NamedField::Type;

Type type_of(const tep_format_field& field) {
  if ((field.flags & TEP_FIELD_IS_STRING) != 0) return Type::text;
  if ((field.flags & TEP_FIELD_IS_ARRAY) != 0) return Type::array;
  return (field.flags & TEP_FIELD_IS_POINTER) != 0 ? Type::address : Type::number;
}

bool copy_fields(const tep_format_field* field, EventFormat& format) {
  for (; field != nullptr; field = field->next) {
    if (field->name == nullptr || field->offset < 0 || field->offset > 0xffff || field->size < 0 ||
        field->size > 0xffff) {
      return false;
    }
    Field place{.offset = static_cast<std::uint16_t>(field->offset),
                .size = static_cast<std::uint16_t>(field->size),
                .is_signed = (field->flags & TEP_FIELD_IS_SIGNED) != 0};
    const std::string_view declared = field->type != nullptr ? field->type : "";
    if (declared.starts_with("__data_loc")) place.storage = Field::Storage::located;
    if (declared.starts_with("__rel_loc")) place.storage = Field::Storage::relative;
    format.fields.push_back({field->name, place, type_of(*field)});
  }
  return true;
}

std::string value_text(const EventFormat::NamedField& field, ByteSpan record, ByteOrder order) {
  const Field& place = field.place;
  if (field.type == Type::text) {
    // A text of size 0 is the rest of the record, as in trace_marker's events.
    return std::string(trim(c_string(place ? place.data(record, order) : record.subspan(place.offset))));
  }
  if (field.type == Type::array) return to_hex(as_text(place.data(record, order)));
  const std::uint64_t value = place.number(record, order);
  if (field.type == Type::address) return fmt::format("{:#x}", value);
  if (!place.is_signed || place.size == 0 || place.size > 8) return std::to_string(value);
  const unsigned spare_bits = 64U - 8U * place.size;
  return std::to_string(static_cast<std::int64_t>(value << spare_bits) >> spare_bits);
}

/// Writes a byte to `progress` for each format that it gets through.
[[noreturn]] void parse_in_child(std::span<const FormatText> formats, int progress) {
  const rlimit no_core{0, 0};
  const rlimit two_seconds{2, 2};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_CPU, &two_seconds);
  for (const int crash : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE}) std::signal(crash, SIG_DFL);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  try {
    for (const FormatText& format : formats) {
      parse_event_format(format.system, format.text);
      if (!write_all(progress, ".")) break;
    }
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

std::size_t count_survivors(std::span<const FormatText> formats) {
  Pipe progress = make_pipe();
  const pid_t child = fork();
  if (child < 0) throw errno_error("cannot start a process to check the file's event formats");
  if (child == 0) parse_in_child(formats, progress.write.get());
  progress.write.close();
  const std::size_t survivors = read_all(progress.read.get()).value_or("").size();
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  return survivors;
}

}  // namespace

ByteSpan Field::data(ByteSpan record, ByteOrder order) const {
  if (storage == Storage::in_place) return record.subspan(offset, size);
  const std::uint64_t location = number(record, order);
  const std::size_t start = (location & 0xffffU) + (storage == Storage::relative ? end() : 0);
  if (start > record.size()) return {};
  // Before Linux 2.6.32 the location had no length.
  const std::size_t length = size == 2 ? record.size() : location >> 16U & 0xffffU;
  return record.subspan(start, std::min(length, record.size() - start));
}

Field EventFormat::field(std::string_view field_name) const {
  for (const NamedField& candidate : fields) {
    if (candidate.name == field_name) return candidate.place;
  }
  return {};
}

std::string EventFormat::describe(ByteSpan record, ByteOrder order) const {
  std::string text;
  for (const NamedField& each : fields) {
    if (each.name.starts_with("common_") || each.place.end() > record.size()) continue;
    if (text.size() > limits::format_size) break;
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", each.name, value_text(each, record, order));
  }
  return text;
}

std::optional<EventFormat> parse_event_format(std::string_view system, std::string_view text) {
  constexpr std::string_view print_label = "print fmt:";
  if (text.size() > limits::format_size) return std::nullopt;
  const std::size_t print_at = std::min(text.find(print_label), text.size());
  // The library gets the fields alone: its parser of print formats is the slow and fragile part.
  const std::string fields = fmt::format("{}{} \"\"\n", text.substr(0, print_at), print_label);

  EventFormat format;
  format.system = system;
  format.print_format = text.substr(print_at);
  tep_set_loglevel(TEP_LOG_NONE);
  const std::unique_ptr<tep_handle, void (*)(tep_handle*)> parser(tep_alloc(), tep_free);
  tep_event* event = nullptr;
  // For the system "ftrace" the library would change how it reads fields.
  if (!parser || tep_parse_format(parser.get(), &event, fields.data(), fields.size(), "any") != 0 ||
      event == nullptr || event->id < 0 || event->id > 0xffff ||
      !copy_fields(event->format.common_fields, format) || !copy_fields(event->format.fields, format)) {
    return std::nullopt;
  }
  format.id = static_cast<std::uint16_t>(event->id);
  format.name = event->name;
  return format;
}

std::size_t screen_formats(std::vector<FormatText>& formats) {
  constexpr std::size_t most_failures = 4;
  std::size_t failures = 0;
  for (std::size_t checked = 0; checked < formats.size();) {
    checked += count_survivors(std::span(formats).subspan(checked));
    if (checked >= formats.size()) break;
    if (++failures > most_failures) throw Error("the file's event formats are damaged", "record it again");
    formats.erase(formats.begin() + static_cast<std::ptrdiff_t>(checked));
  }
  return failures;
}

}  // namespace tsuite
