// `irq latency` against the kernel's own counters.
#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

using Counts = std::map<std::string, std::int64_t>;

/// The rows of /proc/interrupts and /proc/softirqs, summed over CPUs.
Counts counts_in(const std::string& text) {
  Counts counts;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.empty() || !words[0].ends_with(':')) continue;
    std::int64_t& sum = counts[std::string(words[0].substr(0, words[0].size() - 1))];
    for (std::size_t at = 1; at < words.size() && parse_integer<std::int64_t>(words[at]); ++at)
      sum += *parse_integer<std::int64_t>(words[at]);
  }
  return counts;
}

Counts counts_now() {
  return counts_in(read_file("/proc/interrupts").value() + read_file("/proc/softirqs").value());
}

TEST_CASE("Interrupts are counted as /proc counts them", "[irq]") {
  if (!can_trace()) return;
  const TempDir folder;
  // /proc cannot be read at the window's very edges, so it is read just outside them and just inside.
  const Counts before = counts_now();
  const std::string script =
      "cat /proc/interrupts /proc/softirqs >$0/first; dd if=/dev/zero of=$0/file bs=4k count=50 oflag=sync;"
      "sleep 1; cat /proc/interrupts /proc/softirqs >$0/last";
  const Json report =
      run_tsuite({"irq", "latency", "--format", "json", "--", "sh", "-c", script, folder.path()}).json();
  const Counts after = counts_now();
  const Counts first = counts_in(read_file(folder.file("first")).value());
  const Counts last = counts_in(read_file(folder.file("last")).value());

  Counts traced;
  for (const Json& row : report["interrupts"].items()) {
    const std::string name = row["name"].text() == "local_timer" ? "LOC" : row["name"].text();
    // A shared line has a row for each of its handlers.
    std::int64_t& count = traced[row["irq"].is_null() ? name : std::to_string(row["irq"].integer())];
    count = std::max(count, row["count"].integer());
  }
  for (const auto& [name, count] : after) {
    const bool traceable = parse_integer<int>(name) || name == "LOC" || name == "TIMER" || name == "SCHED" ||
                           name == "RCU" || name == "BLOCK" || name.starts_with("NET_");
    if (!traceable) continue;
    INFO(name);
    CHECK(traced[name] >= last.at(name) - first.at(name));
    CHECK(traced[name] <= count - before.at(name));
  }
  CHECK(traced["TIMER"] > 0);
}

}  // namespace
}  // namespace tsuite::test
