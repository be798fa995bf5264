// Every report on a trace of many short threads, with its dead threads folded and without.
#include <map>
#include <string>
#include <vector>

#include "common/base/ranges.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/churn_story.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

using Children = ChurnStory::Children;
using Words = std::vector<std::string>;
using Sums = std::map<std::string, std::int64_t>;

constexpr int rounds = 200;
constexpr int children = rounds * ChurnStory::children_of_a_round;

class Reports {
 public:
  explicit Reports(Children kind) {
    ChurnStory story(kind, 250);
    story.add_rounds(rounds);
    story.close();
    path_ = folder_.write("trace", recording_of(story));
  }

  Outcome run(Words words, int most_dead) const {
    append(words, Words{"-i", path_, "--keep-dead", std::to_string(most_dead)});
    return run_tsuite(words);
  }
  Json json(Words words, int most_dead) const {
    append(words, Words{"--format", "json"});
    return run(words, most_dead).json();
  }
  Json folded(const Words& words) const { return json(words, 100); }
  Json whole(const Words& words) const { return json(words, children); }

 private:
  TempDir folder_;
  std::string path_;
};

std::int64_t threads_in(const Json& row) {
  return row.has("folded_threads") ? row["folded_threads"].integer() : 1;
}

/// By name and field, with the count of threads.
Sums sums_of(const Json& rows, const Words& fields) {
  Sums sums;
  for (const Json& row : rows.items()) {
    const std::string name = row["comm"].text();
    sums[name] += threads_in(row);
    for (const std::string& field : fields) sums[name + field] += row[field].integer();
  }
  return sums;
}

/// Each name's waits, and what their wakers were doing.
Sums waits_of(const Json& report) {
  Sums sums;
  for (const Json& thread : report["threads"].items()) {
    for (const Json& wait : thread["waits"].items()) {
      const std::string path = thread["comm"].text() + wait["reason"].text();
      sums[path] += wait["ns"].integer();
      sums[path + " held"] += wait["held_ns"].integer();
      for (const Json& cause : wait["causes"].items())
        sums[path + cause["doing"].text()] += cause["ns"].integer();
    }
  }
  return sums;
}

Sums blame_of(const Json& report) {
  Sums sums;
  for (const Json& thread : report["threads"].items()) {
    for (const Json& part : thread["blame"].items())
      sums[thread["comm"].text() + (part["comm"].is_null() ? part["cause"] : part["comm"]).text()] +=
          part["ns"].integer();
  }
  return sums;
}

}  // namespace

TEST_CASE("folded rows keep each name's totals, and count their threads", "[folding]") {
  const Reports reports(GENERATE(Children::threads, Children::processes));
  const std::vector<std::pair<Words, Words>> cases = {
      {{"sched", "latency"}, {"runtime_ns", "switches", "migrations"}},
      {{"sched", "timehist", "-s"}, {"runtime_ns", "switches"}},
      {{"block", "latency"}, {"requests", "total_ns"}},
      {{"offcpu"}, {"blocked_ns"}},
      {{"why"}, {"wall_ns", "running_ns", "runnable_ns", "blocked_ns", "unknown_ns", "held_ns"}},
  };
  for (const auto& [command, fields] : cases) {
    INFO(command.front());
    const Json folded = reports.folded(command);
    const Json whole = reports.whole(command);
    const Sums sums = sums_of(folded["threads"], fields);
    CHECK(sums == sums_of(whole["threads"], fields));
    CHECK(sums.at("reader") + sums.at("writer") == children);
    CHECK(folded["threads"].items().size() < 100);
    CHECK(contains(folded["trace"]["doubts"].dump(), "folded_threads"));
    CHECK_FALSE(contains(whole.dump(), "folded_threads"));
  }
}

TEST_CASE("blame, outliers and groups survive folding", "[folding]") {
  const Reports reports(GENERATE(Children::threads, Children::processes));
  const Words command{"sched", "latency", "--blame", "--worst", "5"};
  const Json folded = reports.folded(command);
  const Json whole = reports.whole(command);
  CHECK(blame_of(folded) == blame_of(whole));
  const auto delays = [](const Json& report) {
    Words lines;
    for (const Json& one : report["outliers"].items())
      lines.push_back(one["tid"].dump() + one["comm"].dump() + one["delay_ns"].dump());
    return lines;
  };
  CHECK(delays(folded).size() == 5);
  CHECK(delays(folded) == delays(whole));
  for (const char* grouping : {"comm", "cpu"}) {
    const Words grouped{"sched", "latency", "--by", grouping};
    CHECK(reports.folded(grouped)["groups"].dump() == reports.whole(grouped)["groups"].dump());
  }
}

TEST_CASE("why's chains, findings and stalls survive folding", "[folding]") {
  const Reports reports(GENERATE(Children::threads, Children::processes));
  const Json folded = reports.folded({"why"});
  const Json whole = reports.whole({"why"});
  CHECK(waits_of(folded) == waits_of(whole));
  for (const Json& report : {folded, whole}) {
    const Json finding = report["findings"].items().at(0);
    CHECK(finding["object"].text() == "table_lock");
    CHECK(finding["culprit"]["tid"].integer() == 1);
    CHECK(finding["ns"].integer() == whole["findings"].items().at(0)["ns"].integer());
  }
  const auto stalls = [](const Json& report) {
    Words lines;
    for (const Json& one : report["stalls"].items())
      lines.push_back(one["tid"].dump() + one["begin_ns"].dump() + one["ns"].dump());
    return lines;
  };
  CHECK(stalls(folded).size() == 10);
  CHECK(stalls(folded) == stalls(whole));
  CHECK(contains(reports.run({"why"}, 100).out, "writer x400"));
}

TEST_CASE("a lock's figures and parties survive folding", "[folding]") {
  const Reports reports(GENERATE(Children::threads, Children::processes));
  const auto figures = [](const Json& report) {
    const Json lock = report["locks"].items().at(0);
    Words lines{lock["name"].text(), lock["contended"].dump(), lock["wait_total_ns"].dump(),
                lock["wait_p99_ns"].dump()};
    for (const char* side : {"waiters", "holders"}) {
      for (const Json& party : lock[side].items()) {
        lines.push_back(party["stack"].dump() + party["ns"].dump());
        for (const auto& [name, sum] : sums_of(party["threads"], {"ns"})) {
          if (name.ends_with("ns")) lines.push_back(name + std::to_string(sum));
        }
      }
    }
    return lines;
  };
  CHECK(figures(reports.folded({"lock", "report"})) == figures(reports.whole({"lock", "report"})));
  CHECK(figures(reports.folded({"lock", "report"})).at(1) == std::to_string(children));
  const Words by_thread{"lock", "report", "-t"};
  const Words fields{"contended", "wait_total_ns"};
  CHECK(sums_of(reports.folded(by_thread)["locks"], fields) ==
        sums_of(reports.whole(by_thread)["locks"], fields));
}

TEST_CASE("reports that go by name, or by the switch, do not change with folding", "[folding]") {
  const Reports reports(GENERATE(Children::threads, Children::processes));
  for (const Words& command : std::vector<Words>{{"why", "--format", "folded"},
                                                 {"offcpu", "--wall", "--wakers"},
                                                 {"cpu", "report", "--sort", "comm,symbol"},
                                                 {"sched", "timehist", "-w"},
                                                 {"sched", "map"},
                                                 {"sched", "map", "--timeline"},
                                                 {"script"}}) {
    INFO(command.back());
    const Outcome folded = reports.run(command, 100);
    REQUIRE(folded.status == 0);
    CHECK(folded.out.size() > 100);
    CHECK(folded.out == reports.run(command, children).out);
  }
}

TEST_CASE("only an heir of one process has a pid, and numbered names share a row", "[folding]") {
  const auto heirs = [](Children kind) {
    Words lines;
    for (const Json& row : Reports(kind).folded({"sched", "latency", "--sort", "name"})["threads"].items()) {
      if (row.has("folded_threads"))
        lines.push_back(row["comm"].text() + " " + row["pid"].dump() + " " + row["tid"].dump());
    }
    return lines;
  };
  CHECK(heirs(Children::threads) == Words{"reader 1 null", "writer 1 null"});
  CHECK(heirs(Children::processes) == Words{"reader null null", "writer null null"});
  CHECK(heirs(Children::numbered_threads) == Words{"job-* 1 null"});
}

TEST_CASE("threads that lived outside --time are in no row's count", "[folding]") {
  const Reports reports(Children::threads);
  const Json trace = reports.whole({"sched", "latency"})["trace"];
  const double middle = (trace["start_ns"].number() + trace["duration_ns"].number() / 2) / 1e9;
  const double length = trace["duration_ns"].number() / 1e9 / 10;
  const Words part{"sched", "latency", "--time",
                   std::to_string(middle) + "," + std::to_string(middle + length)};
  const Sums whole = sums_of(reports.whole(part)["threads"], {"runtime_ns"});
  CHECK(whole.at("reader") < rounds / 5);
  CHECK(sums_of(reports.folded(part)["threads"], {"runtime_ns"}) == whole);
}

TEST_CASE("a target's threads are counted apart from the others", "[folding]") {
  const Reports reports(Children::threads);
  const Words readers{"sched", "latency", "--comm", "reader"};
  CHECK(reports.json(readers, rounds).dump() == reports.whole(readers).dump());
  const Sums sums = sums_of(reports.folded(readers)["threads"], {});
  CHECK(sums == Sums{{"reader", rounds}});
  const Words one{"sched", "latency", "-t", "130"};
  CHECK(reports.folded(one).dump() == reports.whole(one).dump());
}

}  // namespace tsuite::test
