// Which threads the CPU-wide events name, and how many stacks they may take.
#include <numeric>
#include <random>
#include <set>

#include "common/capture/perf/cpu_budget.hpp"
#include "common/capture/perf/perf_record.hpp"
#include "common/capture/perf/stack_budget.hpp"
#include "common/capture/perf/target_list.hpp"
#include "common/capture/perf/tid_filter.hpp"
#include "common/symbols/unwind/machine_code.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace tsuite {
namespace {

TEST_CASE("each thread passes one filter, inside a set or outside it", "[capture]") {
  constexpr int base = 4'190'000;  // The longest ids.
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  const auto count = static_cast<std::size_t>(GENERATE(0, 1, 2, 7, 200));
  std::set<Tid> chosen;
  while (chosen.size() < count) chosen.insert(Tid{base + static_cast<int>(random() % 500)});
  const std::vector<Tid> sorted(chosen.begin(), chosen.end());
  const std::vector<std::string> inside = tid_filters(ranges_of(sorted));
  const std::vector<std::string> outside = tid_filters(ranges_without(ranges_of(sorted), base + 100));
  std::vector<int> wrong;
  for (int tid = base - 2; tid < base + 502; ++tid) {
    const auto passes = [&](const std::string& filter) { return test::passes_filter(filter, tid); };
    const bool is_in = chosen.contains(Tid{tid});
    if (std::ranges::count_if(inside, passes) != (is_in ? 1 : 0) ||
        std::ranges::count_if(outside, passes) != (!is_in && tid >= base + 100 ? 1 : 0))
      wrong.push_back(tid);
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
  for (const std::string& filter : outside) CHECK(filter.size() < 4000);
}

TEST_CASE("the list follows births and deaths, and leaves strangers out", "[capture]") {
  TargetList list(true, false, LocalTid{20});
  list.add(LocalTid{10}, 1_s);
  list.remake();
  CHECK(list.least_unlisted() == 21);
  list.on_fork(LocalTid{11}, LocalTid{21}, 2_s);
  CHECK_FALSE(list.lacks_members());
  list.on_fork(LocalTid{10}, LocalTid{22}, 3_s);
  CHECK(list.lacks_members());
  list.on_exit(LocalTid{10});
  for (const Nanos until : {3_s, 4_s}) list.on_drained(until);
  list.remake();
  CHECK(list.listed() == TidRanges{{22, 22}});
  CHECK(list.least_unlisted() == 23);
  // Its exit was never told, and a stranger is born with its id.
  list.on_fork(LocalTid{11}, LocalTid{22}, 9_s);
  CHECK(list.lacks_members());
  list.remake();
  CHECK(list.listed().empty());
}

TEST_CASE("a member stays within the filters when a later birth is told before its own", "[capture]") {
  TargetList list(true, false, LocalTid{20});
  list.add(LocalTid{10}, 1_s);
  list.on_fork(LocalTid{11}, LocalTid{22}, 2_s);
  for (const Nanos until : {2000_ms, 2020_ms, 2040_ms}) list.on_drained(until);
  list.remake();
  CHECK(list.least_unlisted() == 21);
  list.on_fork(LocalTid{11}, LocalTid{23}, 2500_ms);
  CHECK_FALSE(list.wrapped());
  list.on_fork(LocalTid{11}, LocalTid{3}, 3_s);
  CHECK(list.wrapped());
  list.remake();
  CHECK_FALSE(list.wrapped());
  CHECK(list.least_unlisted() == 4);
}

TEST_CASE("in a PID namespace a thread is listed once a sample has shown the host's id", "[capture]") {
  TargetList list(true, true, LocalTid{20});
  list.add(LocalTid{10}, 1_s);
  list.remake();
  CHECK((list.listed().empty() && list.least_unlisted() == 0));
  CHECK_FALSE(list.sight(LocalTid{11}, Tid{911}, 2_s));
  CHECK(list.sight(LocalTid{10}, Tid{910}, 2_s));
  list.remake();
  CHECK(list.listed() == TidRanges{{910, 910}});
}

TEST_CASE("when the filters are full, a thread that stirs takes a sleeper's place", "[capture]") {
  TargetList list(true, false, LocalTid{9000});
  for (int tid = 100; tid < 2100; tid += 2) list.add(LocalTid{tid}, 1_s);
  list.remake();
  const std::size_t room = list.listed().size();
  CHECK(room < 1000);
  CHECK(list.least_unlisted() == list.listed().back().last + 2);
  list.sight(LocalTid{2098}, Tid{2098}, 2_s);
  REQUIRE(list.lacks_members());
  list.remake();
  CHECK((list.listed().size() == room && list.listed().back().last == 2098));
}

TEST_CASE("a whole sample is cut down to a fingerprint's registers and words", "[capture]") {
  const perf::Attribute layout = layout_of({});
  const std::array<std::uint64_t, 4> header{};
  const std::array<std::uint64_t, 5> registers{10, 11, 13, 16, 17};
  std::array<std::uint64_t, 100> stack{};
  std::iota(stack.begin(), stack.end(), 500);
  Fingerprint cut;
  cut_fingerprint({std::as_bytes(std::span(header)), &layout},
                  {.callchain = std::as_bytes(std::span(header)),
                   .registers = std::as_bytes(std::span(registers)),
                   .stack = std::as_bytes(std::span(stack))},
                  0b1100'1011, 0b1000'1010, cut);
  CHECK(std::vector(cut.registers.begin(), cut.registers.begin() + cut.register_count) ==
        std::vector<std::uint64_t>{11, 13, 17});
  CHECK_FALSE(cut.is_chain);
  CHECK((cut.word_count == 64 && cut.words[63] == 563));
}

TEST_CASE("fingerprints are thinned only while a storm lasts", "[capture]") {
  FingerprintBudget budget;
  Nanos now = 1_s;
  budget.review(now, 1);
  const auto switch_at = [&](std::uint64_t rate) {
    for (std::uint64_t count = 0; count < rate / 10 / budget.period(); ++count) budget.count(0);
    budget.review(now += 100_ms, 1);
    return budget.period();
  };
  CHECK(switch_at(200'000) == 1);
  CHECK(switch_at(500'000) == 17);
  CHECK(switch_at(450'000) == 17);
  CHECK(switch_at(100'000) == 1);
}

TEST_CASE("the rations shrink until the tracer is within its budget, or it says that it cannot be",
          "[capture]") {
  const double fixed = GENERATE(0.01, 0.08);
  CpuBudget budget(0.05);
  Nanos used;
  double load = 0;
  int complaints = 0;
  for (int round = 1; round < 50; ++round) {
    load = fixed + 0.3 * budget.share();
    used += Nanos(static_cast<std::int64_t>(load * 2e8));
    budget.review(CpuBudget::interval * round, used);
    complaints += budget.exhausted() ? 1 : 0;
  }
  CHECK(complaints == (fixed > 0.05 ? 1 : 0));
  if (fixed < 0.05) CHECK((load > 0.04 && load <= 0.05));
}

TEST_CASE("a system call's number is read only where the code loads it as a constant", "[capture]") {
  using namespace std::string_view_literals;
  const Architecture& x86 = *Architecture::named("x86_64");
  CHECK(syscall_number(x86, "\xbe\x80\0\0\0\xb8\xca\0\0\0\x0f\x05"sv) == 202);
  CHECK(syscall_number(x86, "\xb8\x19\x01\0\0\x48\x89\xdf\x0f\x05"sv) == 281);
  CHECK_FALSE(syscall_number(x86, "\x4c\x8b\x4c\x24\x08\x48\x89\xf8\x0f\x05"sv));
  CHECK_FALSE(syscall_number(x86, "\xb8\xca\0\0\0\xcd\x80"sv));
}

}  // namespace
}  // namespace tsuite
