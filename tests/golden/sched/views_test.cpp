#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "tests/golden/sched/stories.hpp"
#include "tests/support/browser.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

Outcome sched(std::vector<std::string> words) {
  words.insert(words.begin(), "sched");
  return run_on_server_and_hog(words);
}

std::size_t widest_line(std::string_view text) {
  std::size_t widest = 0;
  for (const std::string_view line : split(text, '\n')) widest = std::max(widest, display_width(line));
  return widest;
}

TEST_CASE("sched map has a row for each switch and a column for each CPU", "[sched]") {
  CHECK(printed(sched({"map"})) == R"(
   0   1   (CPU)
  *A0  .   1.004000 secs A0 => server:10
   A0 *B0  1.004600 secs B0 => worker:11
  *C0  B0  1.005000 secs C0 => hog:20
   C0 *A0  1.008000 secs
   C0 *.   1.009000 secs
)");
  CHECK(printed(sched({"map", "--cpus", "1"})) == R"(
   1   (CPU)
  *A0  1.004600 secs A0 => worker:11
  *B0  1.008000 secs B0 => server:10
  *.   1.009000 secs
)");
  CHECK(printed(sched({"map", "--task-name", "work", "--fuzzy-name", "--compact"})) == R"(
   1   (CPU)
  *A0  1.004600 secs A0 => worker:11
  *-   1.008000 secs
)");
  CHECK(printed(sched({"map", "--task-name", "hog", "-E", "1"})) == R"(
   0   1   (CPU)
  *-   .   1.004000 secs

... 1 more switch
)");
  CHECK(printed(sched({"map", "--format", "csv", "-E", "2"})) == R"(
time_ns,cpu,prev_tid,prev_comm,prev_state,next_tid,next_comm
1004000000,0,20,hog,R+,10,server
1004600000,1,0,<idle>,R,11,worker
)");
  CHECK(sched({"map", "--format", "json"}).json()["switches"].items().size() == 5);
  CHECK(sched({"map", "--color-pids", "10", "--color-cpus", "0"}).out == sched({"map"}).out);
  CHECK(sched({"map", "--task-name", "work"}).status == 1);
  CHECK(sched({"map", "--fuzzy-name"}).status == 2);
  CHECK(sched({"map", "--color-cpus", "x"}).status == 2);
}

TEST_CASE("sched map gives each of thousands of threads its own label", "[sched]") {
  Story story;
  for (int tid = 1; tid <= 3000; ++tid) story.run(tid, 0, tid);
  const std::string text = run_on(story, {"sched", "map"}).out;
  std::set<std::string_view> labels;
  for (const std::string_view line : split(text, '\n')) {
    if (contains(line, "=>")) labels.insert(split(line, ' ').front());
  }
  CHECK(labels.size() == 3000);
}

TEST_CASE("sched map shows where events were lost, and a thread's new name", "[sched]") {
  Story story;
  story.thread(5, "sh")
      .thread(6, "a\x1b[2J")
      .begin(0)
      .run(1, 0, 5)
      .run(2, 1, 6)
      .add(3, 1, Lost{{3_us, 4_us}, 7});
  story.thread(5, "ls").run(5, 0, 0).end(6);
  CHECK(printed(run_on(story, {"sched", "map"})) == R"(
   0   1   (CPU)
  *A0  ?   0.000001 secs A0 => sh:5
   A0 *B0  0.000002 secs B0 => a\x1b[2J:6
  (CPU 1 lost events here)
  *.   ?   0.000005 secs A0 => ls:5
)");
}

TEST_CASE("the timeline shows who ran and how many waited", "[sched]") {
  CHECK(printed(sched({"map", "--timeline"})) == R"(
10.0 ms from 1.000000; a column is 125 us

      CPU  |0        |1.25 ms  |2.50 ms  |3.75 ms  |5.00 ms  |6.25 ms  |7.50 ms  |8.75 ms    busy
        0  AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACCCCCCCCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA  100%
  waiting          11111111111111111111111111111111        1111
        1  ....................................bBBBBBBBBBBBBBBBBBBBBBBBBBBBCCCCCCCC........   44%
  waiting                                      1               111111111111

  A  9.00 ms  hog (20)                            B  3.40 ms  worker (11)
  C  2.00 ms  server (10)

A letter is who ran most, in lower case if the CPU was mostly idle. # + others  . idle  ? unknown
Waiting is the mean number of threads in the queue: . under one half  ! ten or more
)");
  const Json cells = sched({"map", "--timeline", "--format", "json"}).json()["timeline"];
  CHECK(
      cells.items().at(10).dump() ==
      R"({"cpu":0,"begin_ns":1001250000,"end_ns":1001375000,"busy_ns":125000,"unknown_ns":0,"waiting_ns":125000,"tid":20,"host_ids":false,"comm":"hog"})");
}

TEST_CASE("the timeline and the picture stay small at 128 CPUs and ten minutes", "[sched]") {
  Story story;
  story.begin(0);
  for (std::int64_t second = 0; second < 600; ++second) {
    for (Cpu cpu = 0; cpu < 128; ++cpu) {
      story.run(second * 1'000'000, cpu, 1000 + 2 * cpu + static_cast<int>(second % 2), TaskState::running);
    }
  }
  story.end(600'000'000);
  const std::string all = run_on(story, {"sched", "map", "--timeline"}).out;
  CHECK(widest_line(all) <= 100);
  CHECK(contains(all, "\n      127  " + std::string(40, '#') + "  100%  " + std::string(40, '1') + "\n"));
  const std::string folded = run_on(story, {"sched", "map", "--timeline", "-E", "32"}).out;
  CHECK(contains(folded, "\n  124-127  "));
  CHECK(std::count(folded.begin(), folded.end(), '\n') < 50);
  const std::string svg = run_on(story, {"sched", "map", "--format", "svg"}).out;
  CHECK(contains(svg, "The 100 most active of 256 threads"));
  CHECK(svg.size() < 5'000'000);
}

TEST_CASE("the picture answers the mouse in a browser, and names stay text", "[sched]") {
  if (!have_browser()) return;
  Story story;
  tell_server_and_hog(story);
  story.thread(20, "<script>]]>&\n\xff", 20);
  const Json seen = run_in_browser(run_on(story, {"sched", "map", "--format", "svg"}).out, R"js(
    const byId = id => document.getElementById(id), surface = byId("surface"), area = surface.getBoundingClientRect();
    const rowOf = name => {
      const box = [...document.querySelectorAll(".name")].find(each => each.textContent === name).getBoundingClientRect();
      return box.top + box.height / 2;
    };
    const mouse = (type, share, name) => surface.dispatchEvent(
        new MouseEvent(type, {clientX: area.left + share * area.width, clientY: rowOf(name), bubbles: true}));
    const tip = (share, name) => {
      mouse("mousemove", share, name);
      return [...byId("tip").querySelectorAll("text")].map(line => line.textContent).join("|");
    };
    const waiting = () => [...document.querySelectorAll("path.runnable")].pop().getBoundingClientRect().width;
    const result = {cpu: tip(0.2, "CPU 0"), thread: tip(0.2, "server (10)"), idle: tip(0.2, "CPU 1")};
    const before = waiting();
    mouse("mousedown", 0.4, "CPU 0");
    mouse("mouseup", 0.5, "CPU 0");
    result.zoomed = tip(0.2, "server (10)");
    result.growth = Math.round(waiting() / before);
    window.dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}));
    result.reset = tip(0.2, "server (10)");
    return result;)js");
  CHECK(seen["cpu"].text() == R"(CPU 0|<script>]]>&\x0a\xff (20)|4 ms from 1.000000)");
  CHECK(seen["thread"].text() == "server (10)|runnable|3 ms from 1.001000");
  CHECK(seen["idle"].text() == "CPU 1|idle|4.6 ms from 1.000000");
  CHECK(seen["zoomed"].text() == "server (10)|running|1 ms from 1.004000");
  CHECK(seen["growth"].integer() == 10);
  CHECK(seen["reset"].text() == seen["thread"].text());
}

TEST_CASE("sched timehist has a row for each run", "[sched]") {
  CHECK(printed(sched({"timehist"})) == R"(
         TIME  CPU  TASK[TID/PID]             WAIT TIME  SCH DELAY  RUN TIME
     1.004000    0  hog[20]                           -          -  >4.00 ms
     1.005000    0  server[10]                 >4.00 ms    3.00 ms   1.00 ms
                      ksys_read <- read <- main
     1.008000    1  worker[11/10]              >4.60 ms     100 us   3.40 ms
     1.009000    1  server[10]                  3.00 ms    2.00 ms   1.00 ms
)");
  CHECK(printed(sched({"timehist", "-wMnI", "--state", "--max-stack", "0"})) == R"(
         TIME  CPU  TASK[TID/PID]             WAIT TIME  SCH DELAY  RUN TIME  ST  NEXT
     1.001000    0  <interrupt>               awakened: server[10]
     1.004000    0  hog[20]                           -          -  >4.00 ms  R+  server[10]
     1.004500    0  server[10]                awakened: worker[11/10]
     1.004600    1  <idle>                            -          -  >4.60 ms  -   worker[11/10]
     1.005000    0  server[10]                 >4.00 ms    3.00 ms   1.00 ms  S   hog[20]
     1.006000    1  worker[11/10]             awakened: server[10]
     1.006500    0  server[10]                migrated: cpu 0 => 1
     1.008000    1  worker[11/10]              >4.60 ms     100 us   3.40 ms  D   server[10]
     1.009000    1  server[10]                  3.00 ms    2.00 ms   1.00 ms  S   <idle>
)");
  CHECK(printed(sched({"timehist", "-w", "-t", "10", "--format", "csv"})) == R"(
event,time_ns,cpu,tid,pid,comm,wait_ns,delay_ns,run_ns,state,other_tid,other_comm,to_cpu,stack
wakeup,1001000000,0,10,10,server,,,,,,<interrupt>,,
wakeup,1004500000,0,11,10,worker,,,,,10,server,,
switch,1005000000,0,10,10,server,,3000000,1000000,S,20,hog,,"main;read;ksys_read;schedule"
wakeup,1006000000,1,10,10,server,,,,,11,worker,,
switch,1009000000,1,10,10,server,3000000,2000000,1000000,S,0,<idle>,,
)");
  CHECK(sched({"timehist", "--format", "json"}).json()["events"].items().at(1)["stack"].dump() ==
        R"(["main","read","ksys_read","schedule"])");
}

TEST_CASE("sched timehist sums up threads and CPUs", "[sched]") {
  CHECK(printed(sched({"timehist", "-s"})) == R"(
Runtime summary
THREAD  TID  PID  SCHED-IN  RUN TIME  MIN RUN  AVG RUN  MAX RUN  STDDEV  MIGR
hog      20   20         1   9.00 ms        -        -        -       -     0
worker   11   10         1   3.40 ms  3.40 ms  3.40 ms  3.40 ms       -     0
server   10   10         2   2.00 ms  1.00 ms  1.00 ms  1.00 ms       0     1
total                    4   14.4 ms                                        1

CPUs
  CPU     BUSY     IDLE  UNKNOWN   BUSY%  SWITCHES
    0  10.0 ms        0        0  100.0%         2
    1  4.40 ms  5.60 ms        0   44.0%         3
total  14.4 ms  5.60 ms        0   72.0%         5
)");
  CHECK(sched({"timehist", "-S"}).out == sched({"timehist"}).out + "\n" + sched({"timehist", "-s"}).out);
  const Json both = sched({"timehist", "-S", "--format", "json"}).json();
  CHECK(both["events"].items().size() == 4);
  CHECK(both["cpus"].items().at(1).dump() ==
        R"({"cpu":1,"busy_ns":4400000,"idle_ns":5600000,"unknown_ns":0,"switches":3})");
  CHECK(sched({"timehist", "-S", "--format", "csv"}).status == 2);
}

TEST_CASE("sched timehist reads a trace of switch records", "[sched]") {
  Story story;
  story.info.features.remove(Feature::wakeups);
  story.thread(5, "app").place(0, 5).add(10, 0, HalfSwitch{true}).add(20, 0, HalfSwitch{false});
  story.add(50, 0, HalfSwitch{true}).add(55, 0, HalfSwitch{false});
  CHECK(printed(run_on(story, {"sched", "timehist"})) == R"(
         TIME  CPU  TASK[TID/PID]             WAIT TIME  SCH DELAY  RUN TIME
     0.000020    0  app[5]                            -          -   10.0 us
     0.000055    0  app[5]                      30.0 us          -   5.00 us
)");
  CHECK(contains(run_on(story, {"sched", "timehist", "-w"}).err, "sched_waking"));
}

}  // namespace
}  // namespace tsuite::test
