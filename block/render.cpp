#include "block/render.hpp"

#include <fmt/core.h>

#include "common/base/text.hpp"

namespace tsuite::block {
namespace {

constexpr auto left = Column::Align::left;
constexpr auto right = Column::Align::right;

Cell comm_cell(const std::optional<Submitter>& submitter) {
  return submitter && submitter->comm ? Cell::text(*submitter->comm) : Cell();
}

Cell tid_cell(const std::optional<Submitter>& submitter) {
  return submitter ? Cell::count(submitter->tid) : Cell();
}

std::optional<Nanos> total_of(const Histogram& times) {
  return times.count() == 0 ? std::nullopt : std::optional(times.total());
}

Table device_table(const LatencyResult& result) {
  Table table{.columns = {{"Device", "", left},
                          {"Op", "", left},
                          {"Requests"},
                          {"Bytes"},
                          {"Queue p50"},
                          {"Queue p99"},
                          {"Service p50"},
                          {"Service p99"},
                          {"Slowest"}}};
  for (const DeviceLatency& device : result.devices) {
    for (const Traffic& traffic : device.operations) {
      const Totals& totals = traffic.totals;
      table.rows.push_back(
          {{Cell::text(device.name), Cell::text(operation_name(traffic.operation)),
            Cell::count(totals.latency.count()), Cell::bytes(totals.bytes),
            Cell::duration(totals.queue.percentile(50)), Cell::duration(totals.queue.percentile(99)),
            Cell::duration(totals.service.percentile(50)), Cell::duration(totals.service.percentile(99)),
            Cell::duration(totals.latency.max())}});
    }
  }
  return table;
}

Row thread_row(const std::optional<Submitter>& submitter, const Traffic& traffic) {
  const Totals& totals = traffic.totals;
  return {{comm_cell(submitter), tid_cell(submitter), Cell::text(traffic.device),
           Cell::text(operation_name(traffic.operation)), Cell::count(totals.latency.count()),
           Cell::bytes(totals.bytes), Cell::duration(totals.latency.total()),
           Cell::duration(totals.queue.percentile(50)), Cell::duration(totals.queue.percentile(99)),
           Cell::duration(totals.service.percentile(50)), Cell::duration(totals.service.percentile(99)),
           Cell::duration(totals.latency.percentile(50)), Cell::duration(totals.latency.percentile(99)),
           Cell::duration(totals.latency.max()), Cell::count(totals.merges), Cell::count(totals.requeues),
           Cell::count(totals.errors)}};
}

Table thread_table(const LatencyResult& result) {
  Table table{.columns = {{"Thread", "comm", left},
                          {"TID", "tid"},
                          {"Device", "device", left},
                          {"Op", "operation", left},
                          {"Requests", "requests"},
                          {"Bytes", "bytes"},
                          {"Total", "total_ns"},
                          {"", "queue_p50_ns"},
                          {"Queue p99", "queue_p99_ns"},
                          {"Service p50", "service_p50_ns"},
                          {"p99", "service_p99_ns"},
                          {"", "p50_ns"},
                          {"", "p99_ns"},
                          {"", "max_ns"},
                          {"", "merges"},
                          {"", "requeues"},
                          {"", "errors"}},
              .row_noun = "rows"};
  for (const ThreadLatency& thread : result.threads) {
    for (const Traffic& traffic : thread.operations)
      table.rows.push_back(thread_row(thread.submitter, traffic));
  }
  return table;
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

Json times_json(const Histogram& times) {
  return Json::object()
      .set("total_ns", total_of(times))
      .set("p50_ns", times.percentile(50))
      .set("p99_ns", times.percentile(99))
      .set("max_ns", times.max());
}

Json totals_json(const Totals& totals, const RenderSettings& settings) {
  Json json = Json::object().set("requests", totals.latency.count()).set("bytes", totals.bytes);
  json.merge(times_json(totals.latency));
  json.set("queue", times_json(totals.queue)).set("service", times_json(totals.service));
  json.set("merges", totals.merges).set("requeues", totals.requeues).set("errors", totals.errors);
  if (settings.histograms) json.set("histogram", histogram_json(totals.latency));
  return json;
}

Json operations_json(const std::vector<Traffic>& operations, const RenderSettings& settings) {
  Json array = Json::array();
  for (const Traffic& traffic : operations) {
    Json json =
        Json::object().set("device", traffic.device).set("operation", operation_name(traffic.operation));
    json.merge(totals_json(traffic.totals, settings));
    array.push(std::move(json));
  }
  return array;
}

Json latency_json(const LatencyResult& result, const RenderSettings& settings) {
  Json devices = Json::array();
  for (const DeviceLatency& device : result.devices) {
    Json json = Json::object().set("name", device.name);
    json.merge(totals_json(device.totals, settings));
    json.set("unfinished", device.unfinished).set("oldest_unfinished_ns", device.oldest_unfinished);
    json.set("operations", operations_json(device.operations, settings));
    devices.push(std::move(json));
  }
  Json threads = Json::array();
  std::size_t room = settings.row_limit.value_or(result.threads.size());
  for (const ThreadLatency& thread : result.threads) {
    if (room-- == 0) break;
    const std::optional<Submitter>& who = thread.submitter;
    Json json = Json::object()
                    .set("tid", tid_cell(who).json())
                    .set("pid", who ? Json(who->pid) : Json())
                    .set("comm", comm_cell(who).json());
    json.merge(totals_json(thread.totals, settings));
    json.set("operations", operations_json(thread.operations, settings));
    threads.push(std::move(json));
  }
  return Json::object().set("devices", std::move(devices)).set("threads", std::move(threads));
}

}  // namespace

Report render_latency(const LatencyResult& result, const RenderSettings& settings) {
  Report report{.warnings = result.warnings};
  if (settings.format == Format::json) {
    report.json = latency_json(result, settings);
    return report;
  }
  if (settings.format == Format::table && result.threads.empty()) {
    report.notes.emplace_back("No block request completed. I/O that the page cache serves makes none.");
  } else {
    report.tables = {device_table(result), thread_table(result)};
  }
  for (const DeviceLatency& device : result.devices) {
    add_notes(device, report.notes);
    if (!settings.histograms) continue;
    for (const Traffic& traffic : device.operations) {
      const std::string title =
          fmt::format("Latency of {} {}", device.name, operation_name(traffic.operation));
      report.tables.push_back(histogram_table(title, traffic.totals.latency));
    }
  }
  return report;
}

std::vector<Column> slow_columns() {
  return {{"Began", "time_ns", right, 13},
          {"Thread", "comm", left, 15},
          {"TID", "tid", right, 7},
          {"Device", "device", left, 7},
          {"Op", "operation", left, 7},
          {"", "sector"},
          {"Bytes", "bytes", right, 8},
          {"Queue", "queue_ns", right, 8},
          {"Service", "service_ns", right, 8},
          {"Latency", "latency_ns", right, 8},
          {"", "error"}};
}

Row slow_row(const SlowRequest& slow) {
  const Request& request = slow.request;
  return {{Cell::timestamp(request.began()), comm_cell(slow.submitter), tid_cell(slow.submitter),
           Cell::text(slow.device), Cell::text(operation_name(request.operation)),
           Cell::count(request.sector), Cell::bytes(request.bytes), Cell::duration(request.queue_time()),
           Cell::duration(request.service_time(), !slow.finished),
           Cell::duration(request.latency(), !slow.finished),
           slow.finished ? Cell::count(request.error) : Cell()}};
}

}  // namespace tsuite::block
