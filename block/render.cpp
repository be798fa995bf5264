#include "block/render.hpp"

#include <fmt/core.h>

#include "common/base/text.hpp"

namespace tsuite::block {
namespace {

/// The tables of devices and of threads show different figures.
struct Titles {
  const char* total;
  const char* queue_p50;
  const char* service_p99;
  const char* slowest;
};
constexpr Titles device_titles{"", "Queue p50", "Service p99", "Slowest"};
constexpr Titles thread_titles{"Total", "", "p99", ""};

std::optional<Nanos> total_of(const Histogram& times) {
  return times.count() == 0 ? std::nullopt : std::optional(times.total());
}

/// The queue's or the service's part of the latency.
Fields stage_fields(const Histogram& times, const char* p50_title, const char* p99_title) {
  Fields fields;
  fields.json_only("total_ns", total_of(times)).add("p50_ns", p50_title, times.percentile(50));
  fields.add("p99_ns", p99_title, times.percentile(99)).json_only("max_ns", times.max());
  return fields;
}

/// Gives the Fields of an operation, a device or a thread.
struct Rows {
  Titles titles;
  bool histograms = false;

  Fields totals(const Totals& of) const {
    Fields fields;
    fields.add("requests", "Requests", of.latency.count())
        .add("bytes", "Bytes", Cell::bytes(of.bytes))
        .add("total_ns", titles.total, total_of(of.latency))
        .group("queue", stage_fields(of.queue, titles.queue_p50, "Queue p99"))
        .group("service", stage_fields(of.service, "Service p50", titles.service_p99))
        .add("p50_ns", of.latency.percentile(50))
        .add("p99_ns", of.latency.percentile(99))
        .add("max_ns", titles.slowest, of.latency.max())
        .add("merges", of.merges)
        .add("requeues", of.requeues)
        .add("errors", of.errors);
    if (histograms) fields.json_only("histogram", histogram_json(of.latency));
    return fields;
  }

  Fields operator()(const OperationLatency& row) const {
    return Fields()
        .add("device", "Device", row.device)
        .add("operation", "Op", operation_name(row.operation))
        .merge(totals(row.totals));
  }

  Fields operator()(const DeviceLatency& device) const {
    return Fields()
        .add("name", device.name)
        .merge(totals(device.totals))
        .add("unfinished", device.unfinished)
        .add("oldest_unfinished_ns", device.oldest_unfinished)
        .json_only("operations", json_list(device.operations, *this));
  }

  Fields operator()(const ThreadLatency& thread) const {
    return thread_fields(thread.submitter)
        .merge(totals(thread.totals))
        .json_only("operations", json_list(thread.operations, *this));
  }
};

/// Tables and CSV have a row for each operation, where JSON nests them.
void add_tables(const LatencyResult& result, Report& report) {
  std::vector<OperationLatency> of_devices;
  for (const DeviceLatency& device : result.devices) append(of_devices, device.operations);
  report.list({.in_csv = false}, of_devices, Rows{device_titles});

  std::vector<std::pair<ThreadName, OperationLatency>> of_threads;
  for (const ThreadLatency& thread : result.threads) {
    for (const OperationLatency& operation : thread.operations)
      of_threads.emplace_back(thread.submitter, operation);
  }
  report.list({.row_noun = "rows"}, of_threads, [](const auto& row) {
    return Fields()
        .add("comm", "Thread", row.first.comm)
        .add("tid", "TID", Cell::tid(row.first))
        .merge(Rows{thread_titles}(row.second));
  });
}

void add_notes(const DeviceLatency& device, std::vector<std::string>& notes) {
  const std::string name = printable(device.name);
  if (device.totals.errors != 0) {
    notes.push_back(fmt::format("{}: {} failed.", name, counted(device.totals.errors, "request")));
  }
  if (device.totals.requeues != 0) {
    notes.push_back(fmt::format("{}: {}.", name, counted(device.totals.requeues, "requeue")));
  }
  if (device.oldest_unfinished) {
    notes.push_back(fmt::format("{}: {} unfinished at the end, for up to {}.", name,
                                counted(device.unfinished, "request"),
                                format_duration(*device.oldest_unfinished)));
  }
}

}  // namespace

Report render_latency(const LatencyResult& result, const ReportStyle& style, bool histograms) {
  Report report{.style = style, .warnings = result.warnings};
  if (style.format == Format::json) {
    report.list({.key = "devices"}, result.devices, Rows{device_titles, histograms});
    report.list({.key = "threads", .row_noun = "threads"}, result.threads, Rows{thread_titles, histograms});
    return report;
  }
  if (style.format == Format::table && result.threads.empty()) {
    report.notes.emplace_back("No block request completed. I/O that the page cache serves makes none.");
  } else {
    add_tables(result, report);
  }
  for (const DeviceLatency& device : result.devices) {
    add_notes(device, report.notes);
    if (!histograms) continue;
    for (const auto& [name, operation, totals] : device.operations) {
      report.tables.push_back(
          histogram_table(fmt::format("Latency of {} {}", name, operation_name(operation)), totals.latency));
    }
  }
  return report;
}

Fields slow_fields(const SlowRequest& slow) {
  const Request& request = slow.request;
  Fields fields;
  fields.add("time_ns", "Began", Cell::timestamp(request.began())).width(13);
  fields.add("comm", "Thread", slow.submitter.comm).width(15);
  fields.add("tid", "TID", Cell::tid(slow.submitter)).width(7);
  fields.add("device", "Device", slow.device).width(9);
  fields.add("operation", "Op", operation_name(request.operation)).width(7);
  fields.add("sector", request.sector);
  fields.add("bytes", "Bytes", Cell::bytes(request.bytes)).width(8);
  fields.add("queue_ns", "Queue", request.queue_time()).width(8);
  fields.add("service_ns", "Service", Cell::duration(request.service_time(), !slow.finished)).width(8);
  fields.add("latency_ns", "Latency", Cell::duration(request.latency(), !slow.finished)).width(8);
  fields.add("error", slow.finished ? Cell(request.error) : Cell());
  return fields;
}

}  // namespace tsuite::block
