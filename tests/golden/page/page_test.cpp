// The HTML page, in a browser.
#include <algorithm>

#include "tests/golden/page/ledger.hpp"
#include "tests/support/browser.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

/// What the probes share. Each acts as a reader would, and answers with what the page then says.
const std::string helpers = R"(
  const go = link => { location.hash = link; route(); return main.textContent; };
  const all = selector => [...main.querySelectorAll(selector)];
  const follow = text => go(all("a").find(link => link.textContent === text).getAttribute("href"));
  const press = key => main.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const type = text => { all("input")[0].value = text; all("input")[0].dispatchEvent(new Event("input")); };
)";

Json data_of(const std::string& page) {
  const std::size_t begin = page.find('{', page.find(R"(id="data")"));
  return Json::parse(page.substr(begin, page.find("</script>", begin) - begin));
}

TEST_CASE("The page opens on the findings, and each leads to its evidence", "[page]") {
  if (!have_browser()) return;
  const Json seen = run_in_browser(LedgerFile().page({"why"}), helpers + R"(
    const seen = { first: all(".finding")[0].textContent };
    follow("Its longest stall");
    seen.stall = all(".picked")[0].textContent;
    seen.lifted = shown.lifted.map(lane => lane.label).join();
    const span = shown.to - shown.from;
    press("w");
    seen.zoomed = (shown.to - shown.from) / span;
    go("");
    follow("Who waits for whom");
    seen.edges = all(".edges .line:first-child").map(line => line.textContent).join("|");
    go("");
    seen.locks = follow("Locks");
    go("#flames?of=off-cpu");
    type("post_entry");
    seen.found = all(".status")[0].textContent;
    seen.flames = report.flames.map(({ id }) => go(`#flames?of=${id}`) && all(".status")[0].textContent).join("|");
    seen.about = go("#about");
    const light = colourOf("page");
    press("t");
    seen.themed = colourOf("page") !== light;
    return seen;)");
  CAPTURE(seen.dump(true));
  CHECK(contains(seen["first"].text(), "300 ms lost"));
  CHECK(contains(seen["first"].text(), "worker (11) lost 60% of its time to ledger_mutex in post_entry"));
  CHECK(contains(seen["stall"].text(), "worker (11) stalled for 6.00 ms"));
  CHECK(contains(seen["stall"].text(), "flusher (12) woken by signer (20) in sign_batch"));
  CHECK(seen["lifted"].text() == "worker (11),flusher (12),signer (20)");
  CHECK(seen["zoomed"].number() == Approx(2.0 / 3));
  CHECK(contains(seen["edges"].text(), "300 msworker (11) → ledger_mutex"));
  CHECK(contains(seen["edges"].text(), "300 msledger_mutex → flusher (12)"));
  CHECK(contains(seen["edges"].text(), "flusher (12) → signer (20)"));
  CHECK(contains(seen["locks"].text(), "ledger_mutexuser-mutex50300 ms"));
  CHECK(seen["found"].text().starts_with("Found: 300 ms"));
  // Off the CPU, the worker has 8.7 ms a round and the flusher 5.8. Both live for 500 ms.
  CHECK(
      seen["flames"].text() ==
      "all: 725 ms, 100% of all|all: 50.0 ms, 100% of all|all: 1.00 s, 100% of all|all: 1.00 s, 100% of all");
  CHECK(contains(seen["about"].text(), "Hostsecret-host"));
  CHECK(seen["themed"].boolean());
}

TEST_CASE("A page's tables sort, filter and have links", "[page]") {
  if (!have_browser()) return;
  const Json seen = run_in_browser(LedgerFile({.cache_us = 900}).page({"lock", "report"}), helpers + R"(
    const names = () => all("tbody tr").filter(row => !row.matches(".details")).map(row => row.cells[1].textContent).join();
    const sort = () => all("th button").find(one => /total/i.test(one.textContent)).click();
    const orders = [names()];
    sort();
    sort();
    orders.push(names());
    type("read_cache");
    orders.push(names());
    go("#locks?sort=1");
    orders.push(names());
    return orders.join("|");)");
  CHECK(seen.text() ==
        "ledger_mutex,cache_mutex|cache_mutex,ledger_mutex|cache_mutex|cache_mutex,ledger_mutex");
}

TEST_CASE("Names from a trace stay text on the page", "[page]") {
  if (!have_browser()) return;
  const std::string attack = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!--";
  Story story;
  int tid = 100;
  for (const char* name : {"a b", "[x 0]", "7", "a 12 [003]", "a ==> b", "a;b", "", "\xe2\x82", "\x1b[2J",
                           "=1+1", "<script>", "__proto__", "\"'&\\", "{}"})
    story.thread(++tid, name, 10);
  Ledger{.worker = "\xe2\x80\xae\x1b" + attack, .site = "<b>x</b>"}.tell(story);
  story.info.hostname = attack;
  for (int each = 101; each <= tid; ++each)
    story.run(1'000'000 + 1'000 * each, 4, each, TaskState::preempted);
  std::ranges::stable_sort(story.events, {}, &Event::time);
  const std::string page = LedgerFile(story).page({"why"});
  CHECK(!contains(page, "<img"));
  const Json seen = run_in_browser(page, helpers + R"(
    const links = [...tabs.map(tab => `#${tab.id}`), ...report.stalls.map((_, at) => `#timeline?stall=${at + 1}`),
                   "#timeline?stall=x&lane=99999&at=-1&from=9&to=1e99", "#flames?of=nothing&zoom=-1", "#delay?sort=99,x", "#%"];
    const texts = links.map(link => [go(link), document.querySelectorAll("img, main script").length]);
    return { text: texts.map(([text]) => text).join(), elements: texts.reduce((sum, [, count]) => sum + count, 0) };)");
  const std::string text = seen["text"].text();
  CHECK(seen["elements"].integer() == 0);
  CHECK(contains(text, "\\x1b" + attack));
  CHECK(contains(text, "a ==> b"));
  CHECK(contains(text, "__proto__"));
  CHECK(!contains(text, "\x1b"));
  CHECK(!contains(text, "\xe2\x80\xae"));
}

TEST_CASE("Each report writes its part as a page that needs nothing else", "[page]") {
  const LedgerFile file;
  const auto parts = [&](const std::vector<std::string>& words) {
    const std::string page = file.page(words);
    CHECK(contains(page, "default-src 'none'"));
    const Json data = data_of(page);
    std::string ids = data.has("timeline") ? "timeline" : "";
    for (const char* list : {"sheets", "flames"}) {
      for (const Json& view : data[list].items()) ids += " " + view["id"].text();
    }
    return ids;
  };
  CHECK(parts({"why"}) == "timeline locks delay disks off-cpu on-cpu wall chains");
  CHECK(parts({"sched", "latency"}) == "timeline delay");
  CHECK(parts({"lock", "report"}) == " locks waiters holders");
  CHECK(parts({"offcpu", "--wall"}) == " stacks wall");
  CHECK(parts({"block", "latency", "--over", "1ms"}) == " disks");
  CHECK(parts({"cpu", "report"}) == " functions on-cpu");
  CHECK(parts({"offcpu", "--baseline", file.path()}) == " changes stacks difference off-cpu");
  CHECK(parts({"cpu", "report", "--baseline", file.path()}) == " changes difference on-cpu");

  const TempDir folder;
  CHECK(file.run({"why", "-o", folder.file("report.html")}).status == 0);
  CHECK(read_file(folder.file("report.html")) == file.page({"why"}));
  CHECK(file.run({"sched", "latency", "--interval", "1s", "--format", "html"}).status == 2);
}

TEST_CASE("A long trace's page keeps every switch around an early stall", "[page]") {
  // Two threads take turns of 10 us on CPU 0. On CPU 1, a third is kept waiting once, for 3 ms.
  constexpr std::int64_t switches = 160'000;
  constexpr std::int64_t stall_us = 50'000;
  Story story;
  story.thread(1, "ping").thread(2, "pong").thread(3, "victim").thread(4, "hog").begin(0).run(0, 1, 3);
  for (std::int64_t turn = 0; turn < switches; ++turn) {
    story.run(10 * turn, 0, 1 + static_cast<int>(turn % 2), TaskState::preempted);
    if (10 * turn == stall_us) story.run(stall_us, 1, 4, TaskState::preempted);
    if (10 * turn == stall_us + 3'000) story.run(stall_us + 3'000, 1, 3);
  }
  const std::string page = LedgerFile(story.end(10 * switches)).page({"why"});
  CHECK(page.size() < 3'000'000);
  if (!have_browser()) return;
  const Json seen = run_in_browser(page, helpers + R"(
    go("#timeline?stall=1");
    const ping = shown.lanes.find(lane => lane.thread?.comm === "ping");
    const turns = [...ping.fine.within(50e6, 53e6)].filter(one => one.state === State.running && one.end - one.begin === 10e3);
    const far = ping.at(1e9);
    return { stall: all(".picked")[0].textContent, turns: turns.length, merged: far.state === State.mixed, running: far.facts[0] };)");
  CHECK(contains(seen["stall"].text(), "victim (3) stalled for 3.00 ms"));
  CHECK(contains(seen["stall"].text(), "behind hog (4) on CPU 1"));
  CHECK(seen["turns"].integer() == 150);
  CHECK(seen["merged"].boolean());
  CHECK(seen["running"].number() == Approx(500).margin(170));
}

}  // namespace
}  // namespace tsuite::test
