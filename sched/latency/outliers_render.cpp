#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "sched/latency/latency_render.hpp"

namespace tsuite::sched {
namespace {

std::string_view start_name(Outlier::Start start) {
  constexpr std::array<std::string_view, 4> names = {"wakeup", "preemption", "birth", "before_window"};
  return names.at(raw(start));
}

std::string start_text(const Outlier& outlier) {
  if (outlier.start == Outlier::Start::preemption) return "preempted";
  if (outlier.start == Outlier::Start::before_window) return "runnable from the start";
  const std::string verb = outlier.start == Outlier::Start::birth ? "created" : "woken";
  if (outlier.waker) return verb + " by " + outlier.waker->label();
  if (outlier.waker_kind != Waker::Kind::interrupt) return verb + " by an unknown waker";
  return fmt::format("woken by {} on CPU {}",
                     outlier.waker_context == Context::softirq ? "a softirq" : "an interrupt",
                     outlier.waker_cpu);
}

Json waker_json(const Outlier& outlier) {
  if (outlier.waker_kind == Waker::Kind::unknown) return {};
  Json json = Json::object().set("kind", outlier.waker ? "thread" : "interrupt");
  if (outlier.waker) json.merge(thread_fields(*outlier.waker).json());
  return std::move(json).set("cpu", known_cpu(outlier.waker_cpu));
}

std::string title_of(const OutlierList& list) {
  if (list.over == 0_ns) return "The longest delays";
  const std::string title = fmt::format("Delays over {}: {}", format_duration(list.over), list.count_over);
  return list.delays.size() < list.count_over
             ? fmt::format("{}, of which the longest {}", title, list.delays.size())
             : title;
}

}  // namespace

Table outliers_table(const OutlierList& list) {
  constexpr auto left = Column::Align::left;
  Table table{.title = title_of(list),
              .columns = {{"DELAY", "delay_ns"},
                          {"FROM", "begin_ns"},
                          {"THREAD", "", left},
                          {"", "tid"},
                          {"", "comm"},
                          {"CPU", "cpu"},
                          {"PRIORITY", "", left},
                          {"", "priority"},
                          {"START", "start", left},
                          {"", "top_cause"},
                          {"", "top_cause_tid"},
                          {"", "top_cause_ns"}},
              .row_noun = "delays"};
  for (const Outlier& outlier : list.delays) {
    const std::vector<Culprit>& culprits = outlier.meanwhile.by_thread;
    const Culprit top = culprits.empty() ? Culprit{} : culprits.front();
    table.rows.push_back(
        {{Cell::duration(outlier.span.length(), outlier.open_ended), Cell::timestamp(outlier.span.begin),
          Cell::text(outlier.thread.label()), Cell::count(outlier.thread.tid),
          outlier.thread.comm ? Cell::text(*outlier.thread.comm) : Cell(),
          Cell::count(known_cpu(outlier.cpu)),
          outlier.priority != no_priority ? Cell::text(priority_text(outlier.priority)) : Cell(),
          Cell::count(known_priority(outlier.priority)), Cell::text(start_text(outlier)),
          Cell::text(cause_name(top.cause)), top.thread ? Cell::count(top.thread->tid) : Cell(),
          Cell::duration(top.time)},
         explanation_lines(outlier.meanwhile, true)});
  }
  return table;
}

Json outliers_json(const OutlierList& list, std::optional<std::size_t> row_limit) {
  Json array = Json::array();
  const std::size_t count = std::min(list.delays.size(), row_limit.value_or(list.delays.size()));
  for (const Outlier& outlier : std::span(list.delays).first(count)) {
    Json json = thread_fields(outlier.thread).json();
    json.set("begin_ns", outlier.span.begin)
        .set("delay_ns", outlier.span.length())
        .set("open_ended", outlier.open_ended);
    json.set("cpu", known_cpu(outlier.cpu)).set("priority", known_priority(outlier.priority));
    json.set("start", start_name(outlier.start)).set("waker", waker_json(outlier));
    array.push(std::move(json.merge(explanation_json(outlier.meanwhile))));
  }
  return Json::object().set("outliers", std::move(array)).set("outliers_found", list.count_over);
}

}  // namespace tsuite::sched
