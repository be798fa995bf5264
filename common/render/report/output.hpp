// The place that a report is written to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"
#include "common/render/report/report.hpp"

namespace tsuite {

/// Standard output or a file. A file that exists is replaced only once there is something to put in it.
class Output {
 public:
  struct Settings {
    std::string path;  // empty for standard output
    Format format = Format::table;
    std::optional<std::size_t> row_limit;  // -E
    std::string separator = ",";           // of CSV
  };

  /// Fails now if the file cannot be written, before any tracing is wasted.
  explicit Output(Settings settings);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  Format format() const { return settings_.format; }
  bool is_terminal() const { return terminal_; }
  bool is_standard_output() const { return settings_.path.empty(); }
  /// Only what -E asked for.
  std::optional<std::size_t> row_limit() const { return settings_.row_limit; }
  /// The width, colour and rows for tables here.
  TableStyle style() const;
  ReportStyle report_style() const {
    return {format(), format() == Format::table ? style().max_rows : row_limit()};
  }
  /// The trace was made in a PID namespace, so tables and CSV must say which ids are the host's.
  void expect_host_ids() { csv_.host_ids = true; }

  /// Buffered, and written as it is. Throws Error, or OutputClosed.
  void write(std::string_view bytes);
  /// Keeps what is written in a temporary file until flush(). Printing during a live trace would make the
  /// terminal, or the pipe's reader, part of what is traced.
  void hold();
  void flush();
  bool pending() const { return !buffer_.empty() || spool_; }

  /// Writes the report and flushes. With `one_line`, JSON takes a single line, for periodic output.
  /// After a RowStream, this completes its JSON object, or adds the tables below its rows.
  void write_report(Report report, TraceSummary trace, bool one_line = false);

 private:
  friend class RowStream;
  void drain();
  void send(std::string_view bytes);
  void write_tables(const Report& report);
  void write_csv(const Report& report);

  Settings settings_;
  CsvStyle csv_{settings_.separator};
  Fd file_;
  Fd spool_;
  std::string buffer_;
  bool terminal_ = false;
  bool holding_ = false;
  bool created_ = false;
  bool started_ = false;
  bool streamed_ = false;
  bool csv_headed_ = false;
  bool showed_host_id_ = false;
};

/// Rows that are written as they come, in constant memory: a table of fixed widths, CSV, or the JSON
/// array `key` with a member for each keyed column. It keeps to -E. Output::write_report() ends it.
class RowStream {
 public:
  RowStream(Output& output, std::string_view key, std::vector<Column> columns);
  void add(const Fields& fields);

 private:
  Output& output_;
  std::vector<Column> columns_;
  std::size_t rows_ = 0;
  Row row_;
};

}  // namespace tsuite
