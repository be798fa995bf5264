#include "common/event/event_spelling.hpp"

#include "common/formats/counter_names.hpp"
#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

TEST_CASE("an event has one name however perf spells it", "[spelling]") {
  const auto [spelled, name, tracepoint] = GENERATE(table<std::string, std::string, bool>({
      {"cycles", "cycles", false},
      {"cycles:ppp", "cycles", false},
      {"cpu-clock:pppH", "cpu-clock", false},
      {"cpu-clock/period=1000000/u", "cpu-clock", false},
      {"page-faults/call-graph=fp,no-inherit/", "page-faults", false},
      {"cpu_core/cycles/P", "cycles", false},
      {"cpu_atom/cycles:Pu/", "cycles", false},
      {"cpu/period=9,mem-loads,ldlat=30/:pp", "mem-loads", false},
      {"armv8_pmuv3_1/cycles/", "cycles", false},
      {"cpu_atom/event=0x3c/u", "cpu_atom/event=0x3c/", false},
      {"uncore_imc/data_reads/", "uncore_imc/data_reads/", false},
      {"ibs_op//", "ibs_op", false},
      {"sched:sched_waking", "sched:sched_waking", true},
      {"sched:sched_waking/call-graph=no/", "sched:sched_waking", true},
      {"sched:sched_switch:k", "sched:sched_switch", true},
      {"", "", false},
  }));
  CAPTURE(spelled);
  CHECK(EventSpelling(spelled).name == name);
  CHECK(EventSpelling(spelled).is_tracepoint() == tracepoint);
}

TEST_CASE("kinds of core add up, and a counter that was recorded twice does not", "[spelling]") {
  Catalog catalog;
  CounterNames names(catalog);
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"cpu_core/cycles/ppp", "cycles"},
      {"cpu_atom/cycles/pp", "cycles"},
      {"cpu_core/instructions/u", "instructions:u"},
      {"cpu_atom/instructions/u", "instructions:u"},
      {"cpu_core/instructions/k", "instructions:k"},
      {"cpu-clock", "cpu-clock"},
      {"cpu-clock/period=5000/", "cpu-clock/period=5000/"},
      {"page-faults:u", "page-faults"}};
  for (const auto& [spelled, name] : cases) names.declare(spelled);
  for (const auto& [spelled, name] : cases) CHECK(catalog.name(names.name_of(spelled)) == name);
}

}  // namespace
}  // namespace tsuite
