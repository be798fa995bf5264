#include "session/open_trace.hpp"

#include "common/base/error.hpp"
#include "common/formats/counted_tracepoint.hpp"
#include "common/formats/input.hpp"
#include "common/formats/perf/header.hpp"
#include "common/formats/readers.hpp"
#include "common/recording/format.hpp"
#include "common/recording/reader.hpp"

namespace tsuite {
namespace {

/// A kind of file that people will try, and what they should do instead.
struct UnreadableFormat {
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
};

constexpr UnreadableFormat unreadable_formats[] = {
    {"\3757zXZ", "is compressed with xz", "pipe it in: xz -dc FILE | tsuite ... -i -"},
    {"BZh", "is compressed with bzip2", "pipe it in: bzip2 -dc FILE | tsuite ... -i -"},
    {"\x04\x22\x4d\x18", "is compressed with lz4", "pipe it in: lz4 -dc FILE | tsuite ... -i -"},
    {"PK\x03\x04", "is a zip archive", "unpack it, and name the trace inside"},
    {"PERFFILE", "is a perf.data from before Linux 3.4",
     "pipe its text in: perf script -i FILE | tsuite ... -i -"},
    {"\177ELF", "is a program, not a trace", "to trace a program, put it after --"},
};

void refuse_unreadable(const Input& input, std::string_view start) {
  if (start.empty()) {
    const std::string damage = input.damage();
    throw Error(input.name() + (damage.empty() ? " is empty" : " cannot be read: " + damage),
                "record a trace with `tsuite record`");
  }
  for (const UnreadableFormat& format : unreadable_formats) {
    if (!start.starts_with(format.magic)) continue;
    throw Error(input.name() + " " + std::string(format.what), std::string(format.remedy));
  }
}

std::unique_ptr<Source> open_other(std::unique_ptr<Input> input, std::string_view start,
                                   const ReadOptions& options, Catalog& catalog) {
  if (start.starts_with(recording::magic)) return open_recording(std::move(input), catalog);
  if (start.starts_with(tracing_magic)) return open_trace_dat(std::move(input), options, catalog);
  refuse_unreadable(*input, start);
  return open_text_trace(std::move(input), options, catalog);
}

}  // namespace

bool is_trace(Input& input) {
  const std::string start(as_text(input.peek(16)));
  if (!start.empty()) refuse_unreadable(input, start);
  return start.starts_with(recording::magic) || perf::has_magic(start) || start.starts_with(tracing_magic) ||
         is_text_trace(input);
}

std::unique_ptr<Source> open_trace(const std::string& path, const ReadOptions& options, Catalog& catalog) {
  return open_trace(Input::open(path), options, catalog);
}

std::unique_ptr<Source> open_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                   Catalog& catalog) {
  const std::string start(as_text(input->peek(16)));
  // Its reader counts tracepoints itself, since it knows their periods.
  if (perf::has_magic(start)) return open_perf_data(std::move(input), options, catalog);
  std::unique_ptr<Source> source = open_other(std::move(input), start, options, catalog);
  return options.counted ? count_tracepoint(std::move(source), *options.counted, catalog) : std::move(source);
}

}  // namespace tsuite
