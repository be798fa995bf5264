// Which moment's Python frames each wait, sample and waker gets. Times are in microseconds.
#include "common/capture/stream/heap/heap_joiner.hpp"

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view asleep = "start;loop;nap;do_nanosleep_[k]";

struct Scene : Observer {
  Scene() { story.thread(1, "python").thread(2, "other", 1).begin(0).run(0, 0, 1); }

  /// "|" begins each call of the loop.
  void read(std::int64_t begin, std::int64_t end, std::string_view functions, bool interpreting = false) {
    HeapFrames frames;
    for (const std::string_view name : split(functions, ' '))
      frames.push_back(name == "|" ? FrameId::none : frame(name, "[python]"));
    joiner.add(LocalTid{1},
               {LocalTid{1}, {1_us * begin, 1_us * end}, std::make_shared<HeapFrames>(frames), interpreting});
  }

  FrameId frame(std::string_view function, std::string_view module) {
    return story.catalog.intern(
        Frame{.function = story.catalog.intern(function),
              .module = story.catalog.intern(module),
              .space = module == "[kernel]" ? Frame::Space::kernel : Frame::Space::user});
  }

  /// Of the last event. "loop" and "call" are the interpreter's, and any other function is a library of its
  /// own.
  void set_stack(std::string_view folded) {
    std::vector<FrameId> frames;
    for (const std::string_view name : split(folded, ';')) {
      const bool own = name == "loop" || name == "call";
      frames.push_back(name.ends_with("_[k]") ? frame("kernel", "[kernel]")
                                              : frame(name, own ? "python3" : name));
    }
    story.last().stack = story.catalog.intern(Stack{frames});
  }

  void sleep(std::int64_t from, std::int64_t to, std::string_view stack = asleep) {
    story.run(from, 0, 0);
    set_stack(stack);
    story.wake(to, 0, 1).run(to, 0, 1);
  }

  void sample(std::int64_t time, std::string_view stack) {
    story.add(time, 0, CpuSample{});
    set_stack(stack);
  }

  std::string text(StackId stack) const { return join(story.catalog.labels(stack), ";"); }

  void on_wait(const Wait& wait) override {
    if (wait.stack != StackId::none) seen.push_back(text(wait.stack) + (wait.estimated ? "?" : ""));
    if (wait.waker.stack != StackId::none) seen.push_back(text(wait.waker.stack));
  }
  void on_event(const Event& event, const Thread* /*thread*/) override {
    if (event.as<CpuSample>() != nullptr) seen.push_back(text(event.stack));
  }

  Lines play() {
    story.end(1'000'000);
    joiner.join(story.events);
    story.play({this});
    return seen;
  }

  Story story;
  HeapJoiner joiner{story.catalog, story.catalog.intern("loop"), [](Tid id) { return LocalTid{raw(id)}; }};
  Lines seen;
};

TEST_CASE("only a reading that lies inside a wait is exact", "[python]") {
  Scene scene;
  scene.read(90, 110, "| before");
  scene.read(150, 160, "| inside");
  scene.read(190, 210, "| after");
  scene.sleep(100, 200);
  scene.read(390, 410, "| after");
  scene.sleep(300, 400, "start;loop;read;kernel_[k]");
  CHECK(scene.play() == Lines{"start;inside;nap;kernel", "start;after;read;kernel?"});
}

TEST_CASE("lost events may hide a run, so a reading after them is not the wait's", "[python]") {
  Scene scene;
  scene.read(500, 510, "| later");
  scene.story.run(100, 0, 0);
  scene.set_stack(asleep);
  scene.story.add(200, 1, Lost{{200_us, 300_us}});
  scene.play();
  for (const Event& event : scene.story.events) CHECK(event.as<SleeperStack>() == nullptr);
}

TEST_CASE("a wait that was not read borrows from one of its length", "[python]") {
  Scene scene;
  scene.read(150, 160, "| brief");
  scene.sleep(100, 200);
  scene.read(5000, 5010, "| long");
  scene.sleep(1000, 9000);
  scene.sleep(10'000, 10'110);
  scene.sleep(20'000, 27'000);
  CHECK(scene.play() == Lines{"start;brief;nap;kernel", "start;long;nap;kernel", "start;brief;nap;kernel?",
                              "start;long;nap;kernel?"});
}

TEST_CASE("Python frames take their places around an extension's", "[python]") {
  Scene scene;
  scene.read(150, 160, "| main sort | key");
  scene.sleep(100, 200, "start;call;loop;call;qsort;call;loop;call;nap;kernel_[k]");
  CHECK(scene.play() == Lines{"start;main;sort;qsort;key;call;nap;kernel"});
}

TEST_CASE("a sample takes the frames last seen at the same kind of work, and is marked", "[python]") {
  Scene scene;
  scene.read(1020, 1030, "| main pack");
  scene.sample(1000, "loop;deflate");
  scene.read(2020, 2030, "| main parse", true);
  scene.sample(2000, "loop");
  scene.sample(3000, "loop;deflate");
  scene.read(4020, 4030, "| main sleep");
  scene.sample(4000, "loop");
  CHECK(scene.play() == Lines{"[inferred];main;pack;deflate", "[inferred];main;parse",
                              "[inferred];main;pack;deflate", "[inferred];main;parse"});
}

TEST_CASE("a waker has the frames that it had both before and after", "[python]") {
  Scene scene;
  scene.read(100, 110, "| main feed think");
  scene.read(300, 310, "| main feed rest");
  scene.story.run(10, 1, 2).run(20, 1, 0).wake(200, 0, 2, 1);
  scene.set_stack("loop;write;kernel_[k]");
  scene.story.run(200, 1, 2);
  CHECK(scene.play() == Lines{"[inferred];main;feed;write;kernel"});
}

}  // namespace
}  // namespace tsuite::test
