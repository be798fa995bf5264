#include "common/render/report/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/owners.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

constexpr std::size_t buffer_limit = std::size_t{64} * 1024;
constexpr std::size_t rows_on_a_terminal = 25;

Json trace_json(const TraceSummary& trace) {
  Json warnings = Json::array();
  Json doubts = Json::object();
  for (const Warning& warning : trace.warnings) {
    if (!warning.minor) warnings.push(warning.text());
    doubts.set(warning.name, warning.count == 0 ? Json() : Json(warning.count));
  }
  const bool uncounted = trace.lost_uncounted && trace.lost_events == 0;
  Json json = Json::object()
                  .set("start_ns", trace.window.begin == Nanos::max() ? Json() : Json(trace.window.begin))
                  .set("duration_ns", trace.window.length())
                  .set("cpus", trace.cpus)
                  .set("events", trace.events)
                  .set("lost_events", uncounted ? Json() : Json(trace.lost_events))
                  .set("warnings", std::move(warnings))
                  .set("doubts", std::move(doubts));
  if (!trace.cost) return json;
  const Fields cost = Fields()
                          .add("cpu_ns", trace.cost->cpu)
                          .add("peak_bytes", trace.cost->peak_bytes)
                          .add("stacks", trace.cost->stacks);
  return std::move(json).set("cost", cost.json());
}

/// With O_CREAT the kernel's protection of files planted in shared folders applies.
Fd open_existing(const std::string& path) {
  struct stat status {};
  const bool link = lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
  if (link && !is_trusted_owner(status.st_uid)) {
    throw Error(path + " is another user's symbolic link, so it is not followed",
                "choose another path for -o");
  }
  return Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (link ? 0 : O_NOFOLLOW), 0666));
}

/// Ids turn up in cells, sentences and legends alike, so the footnote goes by the text.
bool has_marked_id(std::string_view text) {
  return std::ranges::adjacent_find(text, [](char a, char b) { return a >= '0' && a <= '9' && b == '*'; }) !=
         text.end();
}

bool has_keys(const Table& table) {
  return std::any_of(table.columns.begin(), table.columns.end(),
                     [](const Column& c) { return !c.key.empty(); });
}

}  // namespace

Output::Output(Settings settings) : settings_(std::move(settings)) {
  if (settings_.path == "-") settings_.path.clear();
  const char* path = settings_.path.c_str();
  if (!is_standard_output()) {
    file_ = Fd(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    created_ = static_cast<bool>(file_);
    if (!file_ && errno == EEXIST) file_ = open_existing(settings_.path);
    if (!file_) throw errno_error("cannot write " + settings_.path, "choose another path for -o");
  }
  terminal_ = isatty(file_ ? file_.get() : STDOUT_FILENO) != 0;
  if (terminal_ && (format() == Format::pprof || format() == Format::perfetto)) {
    throw UsageError("this format is binary, and the output is a terminal",
                     "write it to a file with -o FILE");
  }
}

Output::~Output() {
  if (created_ && !started_) unlink(settings_.path.c_str());
}

TableStyle Output::style() const {
  TableStyle style{.max_rows = settings_.row_limit};
  if (!terminal_) return style;
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  style.colour = (no_colour == nullptr || *no_colour == '\0') &&
                 (terminal == nullptr || std::string_view(terminal) != "dumb");
  if (!style.max_rows) style.max_rows = rows_on_a_terminal;
  return style;
}

void Output::write(std::string_view bytes) {
  showed_host_id_ = showed_host_id_ || (csv_.host_ids && has_marked_id(bytes));
  buffer_ += bytes;
  if (buffer_.size() >= buffer_limit) drain();
}

void Output::hold() {
  struct stat status {};
  holding_ = fstat(file_ ? file_.get() : STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode);
}

void Output::drain() {
  if (holding_ && !spool_) {
    spool_ = temporary_file();
    // With nowhere to keep it, printing early is the lesser harm.
    holding_ = static_cast<bool>(spool_);
  }
  if (!holding_) {
    send(buffer_);
  } else if (!write_all(spool_.get(), buffer_)) {
    throw errno_error("cannot keep the output in a temporary file", "point TMPDIR at a folder with room");
  }
  buffer_.clear();
}

void Output::send(std::string_view bytes) {
  struct stat status {};
  if (!started_ && file_ && fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode) &&
      ftruncate(file_.get(), 0) != 0) {
    throw errno_error("cannot replace " + settings_.path);
  }
  started_ = true;
  if (write_all(file_ ? file_.get() : STDOUT_FILENO, bytes)) return;
  buffer_.clear();
  if (errno == EPIPE) throw OutputClosed();
  throw errno_error("cannot write " + (file_ ? settings_.path : "to standard output"),
                    errno == ENOSPC ? "free some space, or write elsewhere with -o" : "");
}

void Output::flush() {
  holding_ = false;
  if (spool_) {
    const Fd spool = std::move(spool_);
    std::string block(buffer_limit, '\0');
    for (off_t offset = 0;;) {
      const ssize_t got = pread(spool.get(), block.data(), block.size(), offset);
      if (got < 0) throw errno_error("cannot read back the output from its temporary file");
      if (got == 0) break;
      send({block.data(), static_cast<std::size_t>(got)});
      offset += got;
    }
  }
  drain();
}

void Output::write_report(Report report, TraceSummary trace, bool one_line) {
  append(trace.warnings, report.warnings);
  if (spool_) flush();
  holding_ = false;
  switch (format()) {
    case Format::table:
      write_tables(report);
      if (trace.cost)
        write(fmt::format("{}The trace cost tsuite {}.\n", started_ || !buffer_.empty() ? "\n" : "",
                          trace.cost->text()));
      break;
    case Format::csv: write_csv(report); break;
    case Format::json: {
      const std::string text =
          Json::object().set("trace", trace_json(trace)).merge(std::move(report.json)).dump(!one_line);
      if (streamed_) write("\n  ],");
      write(std::string_view(text).substr(streamed_ ? 1 : 0));
      write("\n");
      break;
    }
    default:
      if (report.document) write(report.document(trace));
  }
  streamed_ = false;
  flush();
}

void Output::write_tables(const Report& report) {
  const TableStyle table_style = style();
  const auto separate = [&] {
    if (started_ || !buffer_.empty()) write("\n");
  };
  for (const Table& table : report.tables) {
    const std::string text = render_table(table, table_style);
    if (!text.empty()) separate();
    write(text);
  }
  if (!report.notes.empty()) separate();
  for (const std::string& note : report.notes) write(wrapped(printable(note), table_style.width) + '\n');
  if (!std::exchange(showed_host_id_, false)) return;
  if (report.notes.empty()) separate();
  write("* The host's id: the thread has none in this PID namespace.\n");
}

void Output::write_csv(const Report& report) {
  const auto table = std::find_if(report.tables.begin(), report.tables.end(), has_keys);
  if (streamed_ || table == report.tables.end()) return;
  const std::string text = render_csv(*table, row_limit(), csv_);
  write(std::string_view(text).substr(csv_headed_ ? text.find('\n') + 1 : 0));
  csv_headed_ = true;
}

RowStream::RowStream(Output& output, std::string_view key, std::vector<Column> columns)
    : output_(output), columns_(std::move(columns)) {
  for (Column& column : columns_) column.width = std::max(column.width, display_width(column.title));
  output_.streamed_ = true;
  if (output_.format() == Format::json) output_.write(fmt::format("{{\n  \"{}\": [", key));
  if (output_.format() == Format::csv) output_.write(csv_heading(columns_, output_.csv_));
  if (output_.format() == Format::table && !columns_.empty()) {
    output_.write(table_heading(columns_, output_.style().colour));
  }
}

void RowStream::add(const Fields& fields) {
  if (rows_ == output_.row_limit()) return;
  ++rows_;
  if (output_.format() == Format::json)
    return output_.write((rows_ == 1 ? "\n    " : ",\n    ") + fields.json().dump());
  fields.copy_to(row_);
  if (output_.format() == Format::csv) return output_.write(csv_line(columns_, row_.cells, output_.csv_));
  if (!row_.cells.empty()) output_.write(table_line(columns_, row_.cells, false) + '\n');
  output_.write(detail_lines(row_, TableStyle().width));
}

}  // namespace tsuite
