#include <algorithm>

#include "page/why/story_json.hpp"
#include "why/report/phrases.hpp"
#include "why/report/thread_groups.hpp"

namespace tsuite::page {
namespace {

using namespace why;

constexpr std::size_t most_groups = 200;
constexpr std::size_t phrase_width = 160;
/// A line has at least this part of its group's wall time, or of its stall.
constexpr std::int64_t least_part = 200;
constexpr std::int64_t least_part_of_a_delay = 25;
/// Past this many bytes of stacks, lines have only their call sites.
constexpr std::size_t chain_stacks_budget = 600'000;
/// Past this many lines, waits are listed without their chains.
constexpr std::size_t most_lines = 3'000;

/// Lines have the fields of a cause in JSON, and `text`.
class ChainWriter {
 public:
  explicit ChainWriter(const Catalog& catalog) : catalog_(catalog) {}

  Json wait(const CauseLine& line, Nanos least) {
    const bool held =
        std::ranges::any_of(line.parts, [](const CausePart& part) { return part.cause->verdict.held_up(); });
    return entry(line, wait_phrase(line, phrase_width), least).set("held", held);
  }

  static Json delay(Nanos time, const std::vector<sched::Culprit>& culprits, Nanos least) {
    Json causes = Json::array();
    for (const sched::Culprit& culprit : culprits) {
      if (culprit.time < std::max(least, time / least_part_of_a_delay)) break;
      causes.push(thread_fields(culprit.thread.value_or(ThreadName()))
                      .add("doing", activity_name(Activity::runnable))
                      .add("text", delay_phrase(culprit))
                      .add("ns", culprit.time)
                      .json());
    }
    return plain(Activity::runnable, "waiting for a CPU", time)
        .set("held", true)
        .set("causes", std::move(causes));
  }

  static Json plain(Activity doing, std::string_view text, Nanos time) {
    return Json::object().set("doing", activity_name(doing)).set("text", text).set("ns", time);
  }

 private:
  Json entry(const CauseLine& line, const std::string& text, Nanos least) {
    Json causes = Json::array();
    if (++lines_ < most_lines) {
      for (const CauseLine& cause : make_lines(causes_of(line), least, true)) {
        if (cause.time >= least) causes.push(entry(cause, cause_phrase(cause, line.place()), least));
      }
    }
    const Participant* thread = line.parts.front().thread;
    return thread_fields(thread != nullptr ? thread->name : ThreadName())
        .json_only("stack", stack_of(line.place()))
        .json_only("causes", std::move(causes))
        .json()
        .merge(plain(line.place().doing, text, line.time));
  }

  Json stack_of(const Place& place) {
    if (place.stack == StackId::none || place.doing == Activity::interrupt ||
        stack_bytes_ > chain_stacks_budget)
      return {};
    const std::vector<std::string> labels = catalog_.labels(place.stack);
    for (const std::string& label : labels) stack_bytes_ += label.size();
    return labels;
  }

  const Catalog& catalog_;
  std::size_t lines_ = 0;
  std::size_t stack_bytes_ = 0;
};

Json group_json(const ThreadGroup& group, ChainWriter& writer) {
  const Nanos least = std::max(group.wall() / least_part, 1_ns);
  std::vector<CausePart> waits;
  Nanos held;
  for (const ThreadTimes* member : group.members) {
    held += member->held();
    for (const Cause& wait : member->waits) waits.push_back(part_of(wait));
  }
  Json lines = Json::array();
  for (const CauseLine& line : make_lines(waits, least, false)) {
    if (line.time >= least) lines.push(writer.wait(line, least));
  }
  if (const Nanos time = group.sum(&ThreadTimes::running); time >= least)
    lines.push(ChainWriter::plain(Activity::running, "on a CPU", time));
  if (const Nanos time = group.sum(&ThreadTimes::runnable); time >= least)
    lines.push(ChainWriter::delay(time, merged_delays(group.threads()), least));
  if (const Nanos time = group.sum(&ThreadTimes::unknown); time >= least)
    lines.push(ChainWriter::plain(Activity::unknown, "the trace cannot tell", time));
  return Json::object()
      .set("name", threads_phrase(group.threads()))
      .set("stem", name_stem(group.members.front()->thread))
      .set("idle", group.idle)
      .set("wall_ns", group.wall())
      .set("held_ns", held)
      .set("lines", std::move(lines));
}

}  // namespace

Json groups_json(const WhyResult& result, const Catalog& catalog, bool fold) {
  const std::vector<ThreadGroup> groups = group_threads(result, fold);
  ChainWriter writer(catalog);
  Json list = Json::array();
  for (const ThreadGroup& group : first_of(groups, most_groups)) list.push(group_json(group, writer));
  return Json::object()
      .set("list", std::move(list))
      .set("left_out", groups.size() - std::min(groups.size(), most_groups));
}

Json stall_chains_json(const WhyResult& result, const Catalog& catalog) {
  ChainWriter writer(catalog);
  Json chains = Json::array();
  for (const Stall& stall : result.stalls) {
    const Nanos least = std::max(stall.whole().length() / least_part, 1_ns);
    Json lines = Json::array();
    if (stall.wait) lines.push(writer.wait(make_lines({part_of(*stall.wait)}, least, false).front(), least));
    if (stall.queued.length() >= least)
      lines.push(ChainWriter::delay(stall.queued.length(), stall.delay.by_thread, least));
    chains.push(std::move(lines));
  }
  return chains;
}

Json delay_chain_json(Nanos time, const sched::Explanation& meanwhile) {
  return std::move(Json::array().push(ChainWriter::delay(time, meanwhile.by_thread, time / least_part)));
}

}  // namespace tsuite::page
