// `tsuite flame`, and its pictures in a browser.
#include "tests/support/browser.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/traced.hpp"

namespace tsuite::test {
namespace {

constexpr std::string_view server =
    "app;main;read;vfs_read_[k] 6000\n"
    "app;main;read;vfs_read_[k];[runqueue] 1000\n"
    "app;main;walk;walk;stat 2999\n"
    "app;main;walk;tiny 1\n";

/// What a user does and sees, for the scripts below.
constexpr std::string_view user = R"js(
const frames = () => [...document.querySelectorAll("#frames g")];
const find = name => frames().find(g => g.querySelector("title").textContent.startsWith(name + " ("));
const width = name => find(name)?.querySelector("rect").getBoundingClientRect().width ?? 0;
const share = name => Math.round(100 * width(name) / width("all"));
const mouse = (type, element) => element.dispatchEvent(new MouseEvent(type, { bubbles: true }));
const click = name => mouse("click", find(name).querySelector("rect"));
const text = id => document.getElementById(id).textContent;
const hover = frame => (mouse("mouseover", frame.querySelector("rect")), text("details"));
const search = pattern => {
  const input = document.getElementById("search");
  input.value = pattern;
  input.dispatchEvent(new Event("input"));
  return `${document.querySelectorAll(".match").length}: ${text("matched")}`;
};
)js";

std::string draw(std::vector<std::string> arguments, std::string_view folded = {}) {
  arguments.insert(arguments.begin(), "flame");
  const Outcome outcome = run_tsuite(arguments, folded);
  CHECK(outcome.err.empty());
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

std::vector<std::string> seen_in_browser(std::string_view svg, std::string_view script) {
  std::vector<std::string> seen;
  for (const Json& item : run_in_browser(svg, std::string(user) + std::string(script)).items()) {
    seen.push_back(item.text());
  }
  return seen;
}

TEST_CASE("a flame graph answers hover, zoom, search and reset", "[flame]") {
  if (!have_browser()) return;
  const std::vector<std::string> seen = seen_in_browser(draw({}, server), R"js(
    const widths = () => ["main", "read", "walk"].map(share).join() + (find("tiny") ? " and tiny" : "");
    const seen = [widths(), hover(find("read"))];
    click("walk");
    seen.push(widths());
    mouse("click", document.getElementById("reset"));
    seen.push(widths(), search("WALK"), search("^(read|stat)$"), search("[runqueue]"), search("(nothing"));
    click("read");
    window.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    return [...seen, widths(), text("matched")];
  )js");
  CHECK(seen == std::vector<std::string>{"100,70,30", "read (7.00 ms, 70.0%)", "100,0,100", "100,70,30",
                                         "2: Matched 3.00 ms, 30.0%", "2: Matched 10.0 ms, 100.0%",
                                         "1: Matched 1.00 ms, 10.0%", "0: No match", "100,70,30", ""});
}

TEST_CASE("hostile names stay text, and a zoom shows what was too narrow", "[flame]") {
  if (!have_browser()) return;
  const std::string folded =
      "</text></metadata><script>alert(1)</script> 100000\n"
      "]]><!-- 100000\n"
      "\" onmouseover=\"alert(2) 100000\n"
      "&amp&#0 100000\n"
      "\x1b[2J\xff\xef\xbf\xbf 100000\n"
      "__proto__;wide 2000\n"
      "__proto__;needle 10\n";
  const std::string svg = draw({"--title", "<script>alert(3)</script>", "--unit", "\"<b>"}, folded);
  const std::vector<std::string> seen = seen_in_browser(svg, R"js(
    const seen = frames().slice(1, 7).map(hover).map(line => line.slice(0, line.lastIndexOf(" (")));
    seen.push(text("heading"), `${share("needle")} ${!!find("needle")}`, search("needle"));
    click("__proto__");
    return [...seen, hover(find("needle"))];
  )js");
  CHECK(seen == std::vector<std::string>{"\\x1b[2J\\xff\\xef\\xbf\\xbf", "\" onmouseover=\"alert(2)",
                                         "&amp&#0", "</text></metadata><script>alert(1)</script>", "]]><!--",
                                         "__proto__", "<script>alert(3)</script>", "0 false",
                                         "0: Matched 10 \"<b>, 0.0%", "needle (10 \"<b>, 0.0%)"});
}

TEST_CASE("a file and standard input give the same picture, on standard output or in a file", "[flame]") {
  const TempDir folder;
  const std::string svg = draw({"-"}, server);
  CHECK(draw({folder.write("a.folded", server), "-o", folder.file("a.svg")}).empty());
  CHECK(read_file(folder.file("a.svg")) == svg);
  CHECK(contains(svg, "<title>vfs_read (7.00 ms, 70.0%)</title>"));
}

TEST_CASE("another tool's counts get no unit until one is given", "[flame]") {
  CHECK(contains(draw({}, "a 1234.5\n"), "<title>a (1,234.5, 100.0%)</title>"));
  CHECK(contains(draw({"--unit", "bytes"}, "a 1234\n"), "<title>a (1,234 bytes, 100.0%)</title>"));
  CHECK(contains(draw({"--unit", "us"}, "a 1234\n"), "<title>a (1.23 ms, 100.0%)</title>"));
}

TEST_CASE("--reverse merges leaves, and --min-width drops frames from the file", "[flame]") {
  CHECK(contains(draw({"--reverse"}, "a;x 1\nb;x 2\nc;y 1\n"), "<title>x (3, 75.0%)</title>"));
  CHECK(contains(draw({}, server), "tiny"));
  CHECK_FALSE(contains(draw({"--min-width", "1"}, server), "tiny"));
  CHECK(contains(draw({"--min-width", "9%"}, server), "[runqueue]"));
  CHECK_FALSE(contains(draw({"--min-width", "11%"}, server), "[runqueue]"));
}

TEST_CASE("--diff shows what grew, shrank, came and went", "[flame]") {
  const TempDir folder;
  const std::string before = folder.write("before", "m;grew 10\nm;shrank 40\nm;went 50\n");
  const std::string after = folder.write("after", "m;grew 150\nm;shrank 20\nm;came 30\n");
  const std::string svg = draw({"--diff", before, after, "--title", "Change"});
  for (const char* title :
       {"m (100 \u2192 200, +100.0%)", "grew (10 \u2192 150, +1400.0%)", "shrank (40 \u2192 20, -50.0%)",
        "went (50 \u2192 0, gone)", "came (0 \u2192 30, new)"}) {
    CHECK(contains(svg, title));
  }
  CHECK(draw({"--diff", "--title", "Change"}, "m;grew 10 150\nm;shrank 40 20\nm;went 50 0\nm;came 0 30\n") ==
        svg);
  CHECK(contains(draw({"--diff", "--normalize", before, after}), "shrank (80 \u2192 20, -75.0%)"));

  if (!have_browser()) return;
  CHECK(seen_in_browser(svg, R"js(
    const hue = name => {
      const [red, , blue] = getComputedStyle(find(name).querySelector("rect")).fill.match(/\d+/g).map(Number);
      return red > blue ? "red" : "blue";
    };
    return ["grew", "shrank", "went"].map(name => `${hover(find(name))} ${hue(name)} ${share(name)}`);
  )js") == std::vector<std::string>{"grew (10 \u2192 150, +1400.0%) red 53",
                                    "shrank (40 \u2192 20, -50.0%) blue 20",
                                    "went (50 \u2192 0, gone) blue 17"});
}

TEST_CASE("lines that are not understood are counted, on standard error and in the picture", "[flame]") {
  const Outcome outcome = run_tsuite({"flame"}, "a 1\nTracing... Hit Ctrl-C\nb\n");
  const std::string note =
      "2 lines of standard input were not understood and are left out; the first is line 2";
  CHECK(outcome.status == 0);
  CHECK(outcome.err == "tsuite: warning: " + note + "\n");
  CHECK(contains(outcome.out, note));
}

TEST_CASE("a trace is drawn by its samples, or else by its waits", "[flame]") {
  const TempDir folder;
  const std::string samples =
      "app 7 0.001000: 1000000 cpu-clock:\n\t401100 work (/bin/app)\n\n"
      "app 7 0.004000: 3000000 cpu-clock:\n\t401200 parse (/bin/app)\n\n";
  const Task app{7, "app"};
  const std::string waits =
      text_of({switched(1000, 0, app, 1, {})}, layout::perf) + "\t401300 nap (/bin/app)\n\n" +
      text_of({switched(3000, 0, {}, 0, app), switched(3001, 0, app, 16, {})}, layout::perf);
  CHECK(contains(draw({}, samples), "<title>parse (3.00 ms, 75.0%)</title>"));
  CHECK(draw({}, gzipped(samples)) == draw({}, samples));
  CHECK(contains(draw({}, waits), "<title>nap (2.00 ms, 100.0%)</title>"));
  CHECK(contains(draw({}, waits), ">Off-CPU time<"));

  CHECK(contains(
      draw({}, "app 7 0.001000: syscalls:sys_enter_brk: brk: 0x00000000           401100 grow (/bin/app)\n"),
      "<title>grow (1 syscalls:sys_enter_brk, 100.0%)</title>"));

  const std::string profile = folder.write("profile", samples);
  const std::string recording = folder.file("recording");
  REQUIRE(run_tsuite({"record", "-i", profile, "-o", recording}).status == 0);
  CHECK(contains(draw({"--diff", profile, recording}), "parse (3.00 ms \u2192 3.00 ms"));
  CHECK(contains(run_tsuite({"flame", "--diff", profile, "-"}, waits).err, "measure different things"));
}

TEST_CASE("compressed stacks are drawn, and so are BCC's in their unit", "[flame]") {
  CHECK(draw({}, gzipped(std::string(server))) == draw({}, server));
  CHECK(contains(
      draw({}, "Tracing off-CPU time (us) of PID 7 by stack\n    read\n    -   app (7)\n        1500\n"),
      "<title>read (1.50 ms, 100.0%)</title>"));
}

TEST_CASE("what cannot be drawn is refused, with the reason", "[flame]") {
  const TempDir folder;
  const std::string good = folder.write("good", server);
  const auto refusal = [](const std::vector<std::string>& words, std::string_view input, int status,
                          std::string_view reason) {
    const Outcome outcome = run_tsuite(words, input);
    INFO(outcome.err);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    CHECK(contains(outcome.err, reason));
  };
  refusal({"flame"}, "", 1, "standard input is empty");
  refusal({"flame"}, "hello\n", 1, "holds no folded stacks");
  refusal({"flame"}, std::string("PERFILE2\0\0\na 1\n", 15), 1, "standard input is damaged");
  refusal({"flame"}, std::string("PNG\0\0\na 1\n", 10), 1, "is neither text nor a trace");
  refusal({"flame"}, text_of(varied_trace()), 1, "neither samples nor waits with stacks");
  refusal({"flame", folder.file("absent")}, "", 1, "No such file or directory");
  refusal({"flame", "--diff", good}, "", 1, "two counts on each line");
  refusal({"flame", good, good}, "", 2, "--diff");
  refusal({"flame", good, "--min-width", "wide"}, "", 2, "--min-width");
  refusal({"flame", good, "-o", good}, "", 2, "is also the input");
  CHECK(read_file(good) == server);
}

}  // namespace
}  // namespace tsuite::test
