// Folded text, written and read, and the layout of flame graphs.
#include "common/render/profile/profile.hpp"

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/render/profile/folded.hpp"
#include "common/render/svg/flame_layout.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/stack_text.hpp"

namespace tsuite::test {
namespace {

using Kind = ProfileFrame::Kind;
using Frames = std::vector<ProfileFrame>;
using namespace std::string_literals;

/// What the reader made of `text`, written again.
std::string reread(std::string_view text, bool reverse = false) {
  CallTree tree;
  read_stacks(text, tree, reverse);
  return render_folded(tree, text::weight_per_count);
}

/// A line for each box of the still picture: its depth, name, left edge and width.
std::string picture(std::string_view folded, double min_width) {
  CallTree tree;
  read_stacks(folded, tree);
  const FlameFrames frames = select_flame_frames(tree, {});
  std::string text;
  for (const FlameBox& box : lay_out_flame(frames.kept, min_width)) {
    text += std::to_string(box.depth) + " " +
            (box.frame != nullptr ? tree.frames()[box.frame->frame].name : "...") + " " +
            std::to_string(box.left / text::weight_per_count) + "+" +
            std::to_string(box.width / text::weight_per_count) + "\n";
  }
  return text;
}

TEST_CASE("folded text is sorted, merged and in microseconds", "[profile]") {
  Profile profile("", Profile::Unit::nanoseconds, {Format::folded});
  profile.add(Frames{{"b", Kind::thread}, {"read"}, {"vfs_read", Kind::kernel}}, 2'000);
  profile.add(Frames{{"a", Kind::thread}, {"main"}}, 1'000);
  profile.add(Frames{{"b", Kind::thread}, {"read"}, {"vfs_read", Kind::kernel}}, 3'000);
  profile.add(Frames{{"c", Kind::thread}}, 0);
  CHECK(profile.render({.warnings = {{.message = "a note"}}}) == "a;main 1\nb;read;vfs_read_[k] 5\n");
}

TEST_CASE("rounding keeps the total of many short lines", "[profile]") {
  Profile profile("", Profile::Unit::nanoseconds, {Format::folded});
  for (const char* name : {"a", "b", "c", "d", "e"}) profile.add(Frames{{name}}, 1'400);
  CHECK(profile.render({}) == "a 1\nb 2\nc 1\nd 2\ne 1\n");
}

TEST_CASE("no name can break a folded line or reach a terminal as a control code", "[profile]") {
  Profile profile("", Profile::Unit::samples, {Format::folded});
  for (const char* name :
       {"a;b", "a:b", "line\nbreak", "\x1b[2J", "c1\xc2\x9b", "half\xe2\x82", "", "x\xe2\x80\xaey"}) {
    profile.add(Frames{{name, Kind::thread}, {"f"}}, 1);
  }
  const std::string text = profile.render({});
  CHECK(text.starts_with(" [2J;f 1\n;f 1\na:b;f 2\nc1 ;f 1\nhalf\ufffd"));
  CHECK(text.ends_with("\ufffd;f 1\nline break;f 1\nx y;f 1\n"));
}

TEST_CASE("a folded file reads the same however it was saved", "[profile]") {
  const std::string expected = "a b;caf\u00e9 12\nmain;read_[k] 30\n";
  CHECK(reread(expected) == expected);
  CHECK(reread("\xef\xbb\xbfmain;read_[k] 30\r\n\r\na b;caf\u00e9 12\r\n\x1a") == expected);
  CHECK(reread("# taken in 2024\r  main; read_[k]\t30  \ra b;caf\u00e9;   12") == expected);
  CHECK(reread("main;read_[k] 29.5\nmain;read_[k] 0.5\na b;caf\u00e9 1.2e1\n") == expected);
  CHECK(reread("\xff\xfe"s
               "a\0;\0\xe9\0 \0"s
               "7\0\r\0\n\0"s) == "a;\u00e9 7\n");
  CHECK(reread("\0a\0;\0\xe9\0 \0"s
               "7\0\n"s) == "a;\u00e9 7\n");
}

TEST_CASE("lines that cannot be read are counted, and never guessed at", "[profile]") {
  CallTree tree;
  const text::StackTextSummary summary =
      read_stacks("a 1\n\nA title\nb 1,234\nc -5\nd nan\n42\ne;f\ng 0x10\nh 2\n", tree);
  CHECK(summary.stacks == 2);
  CHECK(summary.unreadable == 7);
  CHECK(summary.first_unreadable == 3);
  CHECK(render_folded(tree, text::weight_per_count) == "a 1\nh 2\n");
}

TEST_CASE("counts that would overflow are an error", "[profile]") {
  CHECK(reread("a 999999999999999\n") == "a 999999999999999\n");
  CHECK_THROWS_AS(reread("a 1e300\n"), Error);
  CHECK_THROWS_AS(reread("a 2000000000000000\nb 2000000000000000\n"), Error);
}

TEST_CASE("the reader tells frames apart as offcpu wrote them, and can turn stacks over", "[profile]") {
  CallTree tree;
  read_stacks("app;main;wait_[k];--;wake_[k];post;client 9\napp;main;[runqueue] 1\n", tree);
  std::vector<Kind> kinds;
  for (const ProfileFrame& frame : tree.frames()) kinds.push_back(frame.kind);
  CHECK(kinds == std::vector{Kind::thread, Kind::thread, Kind::user, Kind::kernel, Kind::label,
                             Kind::waker_kernel, Kind::waker_user, Kind::thread, Kind::run_queue});
  CHECK(reread("a;b;c_[k] 1\nd;c_[k] 2\n", true) == "c_[k];b;a 1\nc_[k];d 2\n");
}

TEST_CASE("callees stand on their caller in order of name, and narrow ones merge", "[profile]") {
  const std::string folded = "main;z 40\nmain;a;x 30\nmain 10\nmain;m 6\nmain;n 6\nother 8\n";
  CHECK(picture(folded, 1) ==
        "0 all 0+100\n1 main 0+92\n2 a 0+30\n3 x 0+30\n2 m 30+6\n2 n 36+6\n2 z 42+40\n1 other 92+8\n");
  CHECK(picture(folded, flame_width / 10) ==
        "0 all 0+100\n1 main 0+92\n2 a 0+30\n3 x 0+30\n2 z 30+40\n2 ... 70+12\n");
}

TEST_CASE("a flame graph of 100,000 distinct stacks is small, and keeps the wide ones", "[profile]") {
  Profile profile("", Profile::Unit::samples, {Format::svg});
  for (int index = 0; index < 100'000; ++index) {
    profile.add(Frames{{"module" + std::to_string(index % 997)}, {"function" + std::to_string(index)}},
                1 + index % 7);
  }
  profile.add(Frames{{"main"}, {"the_wide_one"}}, 100'000);
  const std::string svg = profile.render({});
  CHECK(svg.size() < 1'000'000);
  CHECK(contains(svg, "<title>the_wide_one (100,000 samples, 20.0%)</title>"));
  CHECK(contains(svg, "narrowest or deepest frames are merged, to keep this file small"));
}

TEST_CASE("a stack 200,000 frames deep overflows nothing", "[profile]") {
  const auto size_in = [](Format format) {
    Profile profile("", Profile::Unit::samples, {format});
    profile.add(Frames(200'000, {"f"}), 1);
    return profile.render({}).size();
  };
  CHECK(size_in(Format::folded) == 400'002);
  CHECK(size_in(Format::svg) < 1'500'000);
  CHECK(size_in(Format::pprof) < 10'000);
}

TEST_CASE("a flame graph shows its notes and the kinds that it holds, and says when it is empty",
          "[profile]") {
  Profile profile("A <title>", Profile::Unit::nanoseconds, {Format::svg});
  CHECK(contains(profile.render({}), ">There are no stacks to draw.<"));
  profile.add(Frames{{"main"}, {"[runqueue]", Kind::run_queue}}, 1'500'000);
  const std::string svg = profile.render({.warnings = {{.message = "12 events were lost"}}});
  for (const char* text : {">A &lt;title&gt;<", ">12 events were lost<", ">user<", ">run queue<",
                           "<title>main (1.50 ms, 100.0%)</title>"}) {
    CHECK(contains(svg, text));
  }
  CHECK_FALSE(contains(svg, ">kernel<"));
}

}  // namespace
}  // namespace tsuite::test
