// Two properties, on seeded traces: all the formats of a report agree, and so do a trace's binary and its
// text.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <optional>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/report_formats.hpp"
#include "tests/support/traces/random_traces.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;
/// One report, in the format that is asked for.
using Reporter = std::function<std::string(const char* format)>;

/// `run` runs tsuite on the input.
Reporter reporter(const std::function<Outcome(Words)>& run, const Words& command) {
  return [run, command](const char* format) {
    Words words = command;
    append(words, Words{"--format", format});
    const Outcome outcome = run(words);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  };
}

Reporter reporter(const ScenarioFile& file, const Words& command) {
  return reporter([&file](const Words& words) { return file.run(words); }, command);
}

/// The column "delay_max_ns" is `max_ns` of the object `delay`.
std::optional<Json> member_for(const Json& row, std::string_view column) {
  if (row.has(column)) return row[column];
  const std::string_view outer = column.substr(0, column.find('_'));
  if (outer == column || !row.has(outer) || row[outer].is_null()) return std::nullopt;
  return member_for(row[outer], column.substr(outer.size() + 1));
}

/// The CSV has these rows of the JSON, and every number of them that it has a column for.
void check_csv(const std::string& csv, const std::vector<Json>& rows) {
  const auto lines = csv_rows(csv);
  REQUIRE(lines.size() == rows.size());
  REQUIRE(rows.size() > 1);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    int compared = 0;
    for (const auto& [column, field] : lines[index]) {
      const std::optional<Json> value = member_for(rows[index], column);
      CAPTURE(index, column);
      if (value && value->is_null()) CHECK(field.empty());
      if (!value || std::isdigit(static_cast<unsigned char>(value->dump().front())) == 0) continue;
      CHECK(std::stod(field) == Approx(value->number()).epsilon(0).margin(1e-6));
      ++compared;
    }
    CHECK(compared >= 4);
  }
}

/// Some line of the table has these cells, in this order.
void check_line(const std::string& table, const Words& cells) {
  const auto squeezed = [](std::string_view text) {
    std::string letters(text);
    std::erase(letters, ' ');
    return letters;
  };
  INFO(join(cells, " | ") << "\nin:\n" << table);
  CHECK(std::ranges::any_of(split(table, '\n'), [&](std::string_view line) {
    const std::string letters = squeezed(line);
    std::size_t at = 0;
    return std::ranges::all_of(cells, [&](const std::string& cell) {
      at = letters.find(squeezed(cell), at);
      return at != std::string::npos && (at += squeezed(cell).size()) > 0;
    });
  }));
}

std::string shown(const Json& nanoseconds) { return format_duration(Nanos(nanoseconds.integer())); }

std::string folded_names(const Json& stack) {
  Words names;
  for (const Json& name : stack.items()) names.push_back(name.text());
  return join(names, ";");
}

/// Folded text, pprof and the picture all hold these weights, which folded text gives in `unit`s.
void check_stacks(const Reporter& report, const Weights& weights, std::int64_t unit) {
  Weights folded = folded_weights(report("folded"));
  Weights pprof = pprof_weights(report("pprof"));
  CHECK(folded.size() == weights.size());
  CHECK(pprof.size() == weights.size());
  double total = 0;
  std::map<std::string, double> widths;
  for (const auto& [stack, weight] : weights) {
    CAPTURE(stack);
    // Folded text carries what it rounds off to its next line.
    CHECK(std::abs(folded[stack] * unit - weight) <= (unit > 1 ? unit + 2 : 0));
    CHECK(std::abs(pprof[stack] - weight) <= (unit > 1 ? 2 : 0));
    total += static_cast<double>(weight);
    for (const std::string_view name : split(stack, ';'))
      widths[std::string(name)] += static_cast<double>(weight);
  }
  std::map<std::string, double> shares = svg_shares(report("svg"));
  for (const auto& [name, width] : widths) {
    CAPTURE(name);
    CHECK(shares[name] == Approx(width / total).margin(0.001));
  }
}

TEST_CASE("all the formats of cpu report agree, from binary and from text", "[agreement]") {
  const unsigned seed = GENERATE(1U, 2U);
  const std::string counter = GENERATE("cpu-clock:pppH", "cpu_core/cycles/P", "page-faults/call-graph=fp/");
  const bool binary = GENERATE(true, false);
  CAPTURE(seed, counter, binary);
  const RandomProfile profile(seed, counter);
  const TempDir folder;
  const Reporter report =
      reporter([](const Words& words) { return run_tsuite(words); },
               {"cpu", "report", "-i", folder.write("profile", binary ? profile.perf_data : profile.text),
                "--kallsyms", folder.write("kallsyms", profile.kallsyms)});
  const Json json = Json::parse(report("json"));
  CHECK(json["events"].integer() == profile.total);
  // Only the binary has the frequency, from which the time of cycles is worked out.
  const bool timed = counter.starts_with("cpu-clock") || (binary && contains(counter, "cycles"));
  REQUIRE(json["total_ns"].is_null() != timed);
  if (counter.starts_with("cpu-clock")) CHECK(json["total_ns"].integer() == profile.total);

  const auto total = static_cast<double>(profile.total);
  const double scale = timed ? json["total_ns"].number() / total : 1;
  Weights weights;
  std::map<std::string, double> self;
  for (const auto& [stack, period] : profile.periods) {
    weights[stack] = std::llround(scale * static_cast<double>(period));
    self[stack.substr(stack.rfind(';') + 1)] += static_cast<double>(period);
  }
  check_stacks(report, weights, timed ? 1000 : 1);
  check_csv(report("csv"), json["functions"].items());
  const std::string table = report("table");
  for (const Json& row : json["functions"].items()) {
    const double periods = self[row["name"].text()];
    CHECK(row["self_share"].number() == Approx(periods / total));
    if (timed) CHECK(row["self_ns"].number() == Approx(periods * scale).margin(1));
    check_line(table, {format_share(row["self_share"].number()), format_share(row["children_share"].number()),
                       timed ? shown(row["self_ns"]) : fmt::format("{:.0f}", periods),
                       row["self_samples"].dump(), row["name"].text()});
  }
}

TEST_CASE("all the formats of offcpu agree", "[agreement]") {
  const ScenarioFile file(random_machine(GENERATE(1U, 2U, 3U)));
  const Reporter report = reporter(file, {"offcpu"});
  const std::vector<Json> rows = Json::parse(report("json"))["stacks"].items();
  check_csv(report("csv"), rows);
  const std::string table = report("table");
  Weights weights;
  for (const Json& row : rows) {
    check_line(table, {row["comm"].text(), shown(row["ns"]), row["waits"].dump(), shown(row["blocked_ns"])});
    const std::string stack = fmt::format("{};{}", row["comm"].text(), folded_names(row["stack"]));
    for (const auto& [field, leaf] :
         {std::pair("blocked_ns", ""), {"runqueue_ns", ";[runqueue]"}, {"preempted_ns", ";[preempted]"}}) {
      if (row[field].integer() != 0) weights[stack + leaf] += row[field].integer();
    }
  }
  check_stacks(report, weights, 1000);
}

TEST_CASE("all the formats of lock report agree", "[agreement]") {
  const ScenarioFile file(random_machine(GENERATE(1U, 2U, 3U)));
  const Reporter report = reporter(file, {"lock", "report"});
  const std::vector<Json> rows = Json::parse(report("json"))["locks"].items();
  check_csv(report("csv"), rows);
  const std::string table = report("table");
  Weights weights;
  for (const Json& row : rows) {
    check_line(table, {row["name"].text(), row["contended"].dump(), shown(row["wait_total_ns"]),
                       shown(row["wait_max_ns"])});
    const std::string name = row["name"].text();
    const std::string leaf = name.starts_with('[') ? name : fmt::format("[{}]", name);
    std::int64_t total = 0;
    for (const Json& waiter : row["waiters"].items()) {
      for (const Json& thread : waiter["threads"].items()) {
        weights[fmt::format("{};{};{}", thread["comm"].text(), folded_names(waiter["stack"]), leaf)] +=
            thread["ns"].integer();
        total += thread["ns"].integer();
      }
    }
    CHECK(total == row["wait_total_ns"].integer());
  }
  check_stacks(report, weights, 1000);
}

TEST_CASE("all the formats of sched latency agree", "[agreement]") {
  const ScenarioFile file(random_machine(GENERATE(1U, 2U, 3U)));
  const Reporter report = reporter(file, {"sched", "latency"});
  const std::vector<Json> rows = Json::parse(report("json"))["threads"].items();
  check_csv(report("csv"), rows);
  const std::string table = report("table");
  for (const Json& row : rows) {
    check_line(table,
               {row["comm"].text(), row["tid"].dump(), shown(row["runtime_ns"]), row["switches"].dump(),
                shown(row["delay"]["total_ns"]), shown(row["delay"]["max_ns"])});
  }
}

TEST_CASE("all the formats of block latency agree", "[agreement]") {
  const ScenarioFile file(random_machine(GENERATE(1U, 2U, 3U)));
  const Reporter report = reporter(file, {"block", "latency"});
  const Json json = Json::parse(report("json"));
  const std::string table = report("table");
  std::vector<Json> rows;
  for (const Json& thread : json["threads"].items()) {
    for (const Json& row : thread["operations"].items()) {
      rows.push_back(row);
      check_line(table, {thread["tid"].dump(), row["device"].text(), row["operation"].text(),
                         row["requests"].dump(), shown(row["total_ns"])});
    }
  }
  check_csv(report("csv"), rows);
}

/// Text and trace.dat do not say which process a thread is in.
std::string without_pids(std::string json) {
  for (std::size_t at = 0; (at = json.find("\"pid\":", at)) != std::string::npos;)
    json.erase(at, json.find(',', at) + 1 - at);
  return json;
}

TEST_CASE("a trace gives the same answers as binary and as text", "[agreement]") {
  const unsigned seed = GENERATE(4U, 5U, 6U);
  const Scenario machine = random_machine(seed);
  const auto [binary_format, text_format] =
      GENERATE(table<std::string, std::string>({{"perf.data", "perf text"}, {"trace.dat 6", "ftrace text"}}));
  const ScenarioFile binary(machine, binary_format);
  const ScenarioFile text(machine, text_format);
  for (const auto& [command, key] : {std::pair(Words{"sched", "latency", "--blame"}, "threads"),
                                     {{"offcpu", "--wakers"}, "stacks"},
                                     {{"lock", "report"}, "locks"},
                                     {{"block", "latency"}, "devices"},
                                     {{"block", "latency"}, "threads"},
                                     {{"cpu", "report", "-e", "lock:contention_begin"}, "functions"}}) {
    CAPTURE(seed, text_format, command, key);
    const Json expected = binary.report(command);
    const Json found = text.report(command);
    CHECK(expected[key].items().size() > 1);
    CHECK(without_pids(found[key].dump()) == without_pids(expected[key].dump()));
    CHECK(found["trace"]["duration_ns"].integer() == expected["trace"]["duration_ns"].integer());
    CHECK(found["trace"]["warnings"].dump() == expected["trace"]["warnings"].dump());
  }
}

}  // namespace
}  // namespace tsuite::test
