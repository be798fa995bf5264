#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_reader.hpp>

#include "tests/golden/sched/stories.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

/// A protobuf message, read without its schema.
struct Message {
  explicit Message(std::string_view bytes) {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      const std::uint32_t tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        numbers[tag] = reader.get_int64();
      } else {
        texts[tag].push_back(reader.get_string());
      }
    }
  }
  std::vector<Message> all(std::uint32_t tag) const {
    std::vector<Message> messages;
    if (texts.count(tag) == 0) return messages;
    for (const std::string& bytes : texts.at(tag)) messages.emplace_back(bytes);
    return messages;
  }
  const std::string& text(std::uint32_t tag) const { return texts.at(tag).front(); }

  std::map<std::uint32_t, std::int64_t> numbers;
  std::map<std::uint32_t, std::vector<std::string>> texts;
};

std::string told_event(Message event) {
  std::string text = fmt::format("by {}", event.numbers[2]);
  for (const Message& change : event.all(4)) {
    text += fmt::format(" switch {}:{} state {:#x} to {}:{}", change.text(1), change.numbers.at(2),
                        change.numbers.at(4), change.text(5), change.numbers.at(6));
  }
  for (const Message& waking : event.all(20)) {
    text += fmt::format(" waking {}:{} for {} flags {}", waking.text(1), waking.numbers.at(2),
                        waking.numbers.at(5), event.numbers[5]);
  }
  for (const Message& birth : event.all(235))
    text += fmt::format(" birth {} flags {:#x}", birth.numbers.at(1), birth.numbers.at(3));
  return text;
}

/// The ftrace events in order of time, and then the process tree.
std::string told(const Outcome& outcome) {
  std::multimap<std::int64_t, std::string> lines;
  std::string tree;
  for (const Message& packet : Message(outcome.out).all(1)) {
    for (const Message& bundle : packet.all(1)) {
      for (const Message& event : bundle.all(2)) {
        lines.emplace(event.numbers.at(1), fmt::format("{} cpu {} {}\n", event.numbers.at(1),
                                                       bundle.numbers.at(1), told_event(event)));
      }
    }
    for (const Message& each : packet.all(2)) {
      for (const Message& process : each.all(1))
        tree += fmt::format("process {}:{} child of {}\n", process.text(3), process.numbers.at(1),
                            process.numbers.at(2));
      for (const Message& thread : each.all(2))
        tree +=
            fmt::format("thread {}:{} of {}\n", thread.text(2), thread.numbers.at(1), thread.numbers.at(3));
    }
  }
  std::string text = "\n";
  for (const auto& line : lines) text += line.second;
  return text + tree;
}

TEST_CASE("export writes the switches and wakeups that rebuild the timeline", "[sched]") {
  const Outcome outcome = run_on_server_and_hog({"export"});
  CHECK(told(outcome) == R"(
1000000000 cpu 0 by 0 switch swapper:0 state 0x0 to hog:20
1001000000 cpu 0 by 0 waking server:10 for 0 flags 8
1004000000 cpu 0 by 20 switch hog:20 state 0x100 to server:10
1004500000 cpu 0 by 10 waking worker:11 for 1 flags 0
1004600000 cpu 1 by 0 switch swapper:0 state 0x0 to worker:11
1005000000 cpu 0 by 10 switch server:10 state 0x1 to hog:20
1006000000 cpu 1 by 11 waking server:10 for 1 flags 0
1008000000 cpu 1 by 11 switch worker:11 state 0x2 to server:10
1009000000 cpu 1 by 10 switch server:10 state 0x1 to swapper:0
1010000000 cpu 0 by 20 switch hog:20 state 0x0 to swapper:0
process server:10 child of 0
process hog:20 child of 0
thread worker:11 of 10
)");
  // Without a release, Perfetto would read the states as those of Linux 4.4.
  CHECK(Message(outcome.out).all(1).at(0).all(45).at(0).all(1).at(0).text(3) == "5.0.0-assumed");
}

TEST_CASE("export shows neither a hole nor a thread outside the target as idle", "[sched]") {
  Story story;
  story.thread(5, "app").thread(6, "neighbour").begin(0).run(0, 0, 5);
  story.add(1, 0, Fork{.child = Tid{7}, .kind = Fork::Kind::thread});
  story.add(2, 0, Wakeup{.wakee = Tid{7}, .target = 0, .phase = Wakeup::Phase::created})
      .thread(7, "child", 5);
  story.run(3, 0, 7).run(4, 0, 6).add(5, 0, Lost{{5_us, 6_us}, 1}).run(7, 0, 0).end(8);
  CHECK(told(run_on(story, {"export", "-p", "5"})) == R"(
0 cpu 0 by 0 switch swapper:0 state 0x0 to app:5
2000 cpu 0 by 5 birth 7 flags 0x10000
3000 cpu 0 by 5 switch app:5 state 0x1 to child:7
4000 cpu 0 by 7 switch child:7 state 0x1 to [other]:8000000
5000 cpu 0 by 8000000 switch [other]:8000000 state 0x1 to [unknown]:9000000
7000 cpu 0 by 9000000 switch [unknown]:9000000 state 0x1 to swapper:0
process app:5 child of 0
thread child:7 of 5
)");
}

}  // namespace
}  // namespace tsuite::test
