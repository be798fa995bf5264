// The stacks of bpftrace and BCC, and the part of many stacks that a picture needs.
#include "tests/support/stack_text.hpp"

#include <fmt/core.h>

#include <random>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/render/profile/folded.hpp"
#include "common/render/svg/flame_layout.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

/// The stacks as folded text, then what else the reader made of them.
std::string folded(std::string_view bytes) {
  CallTree tree;
  try {
    const text::StackTextSummary summary = read_stacks(bytes, tree);
    return render_folded(tree, text::weight_per_count) + summary.unit + join(summary.other_maps, " ") +
           (summary.unreadable == 0 ? "" : fmt::format("{} unreadable", summary.unreadable));
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("bpftrace's keys become roots, and its stacks go from user space into the kernel", "[flame]") {
  const std::string kernel = "\n    schedule+1\n    entry_SYSCALL_64_after_hwframe+68\n";
  const std::string user = "\n    read+20\n    operator++4\n";
  const std::string expected = "app;operator+;read;entry_SYSCALL_64_after_hwframe;schedule 12\n";
  CHECK(folded(fmt::format("Attaching 1 probe...\n^C\n\n@[{}, {}, app]: 12\n", kernel, user)) == expected);
  CHECK(folded(fmt::format("@ns[app, {}, {}]: 12\n", user, kernel)) == expected);
  CHECK(folded("@[, , idle]: 1\n@[]: 2\n@[\n\t55e79dd4264a f(int)+0 (/bin/app)\n\t7f92eda4bb97 "
               "0x7f92eda4bb97 ([unknown])\n]: 3\n") == "0x7f92eda4bb97;f(int) 3\n[unknown] 2\nidle 1\n");
  CHECK(folded("@[\nread+1\nmain+2\n]: 3\n@[\nread+7\nmain+2\n]: 4\n") == "main;read 7\n");
}

TEST_CASE("bpftrace's maps are never added to each other", "[flame]") {
  CHECK(folded("@a[77]: 900\n\n@bytes[\n    f+1\n]: 3\n\n@calls[\n    f+1\n]: 5\n\n@start[12]: "
               "98765\n@total: 8\n") == "f 3\n@calls");
  CHECK(folded("@a[bash]: 3\n@a[sshd]: 4\n\n@b[bash]: 900\n") == "bash 3\nsshd 4\n@b");
  CHECK(folded("@us[\n    f+1\n]:\n[4, 8)     2 |@@@@|\n") ==
        "the map @us of the file has no single number for each stack");
}

TEST_CASE("BCC's plain stacks read as its folded ones do", "[flame]") {
  CHECK(folded("Tracing off-CPU time (us) of all threads by user + kernel stack... Hit Ctrl-C to end.\n^C\n"
               "    schedule\n    --\n    main\n    -                my app (100)\n        900\n\n"
               "    schedule\n    -                kworker/0:1 (9)\n        100\n") ==
        "kworker/0:1;schedule 100\nmy app;main;-;schedule 900\nus");
  CHECK(folded("    waker:           client 8\n    write\n    try_to_wake_up\n    --               --\n"
               "    ffffffff81785085 schedule\n    read\n    target:          app 7\n        56\n") ==
        "app;read;schedule;--;try_to_wake_up;write;client 56\n");
  CHECK(folded("  b'submit_bio'\n  kthread+0x10\n    app [7]\n    2\n") == "app;kthread;submit_bio 2\n");
}

TEST_CASE("a stack that is torn or cut off is left out whole", "[flame]") {
  CHECK(folded("@[\n    a+1\nLost 3 events\n    b+1\n]: 1\n@[\n    c+1\n]: 2\n@[\n    d+1\n") ==
        "c 2\n2 unreadable");
  CHECK(folded("    x\nWARNING: lost\n    y\n        1\n\n    z\n        2\n\n    w\n") ==
        "z 2\n2 unreadable");
  std::string log = "a;b 1\n";
  for (int line = 0; line < 10; ++line) log += "a line of some log\n";
  CHECK(folded(log).starts_with("most of the file was not understood: 10 lines, against 1"));
}

TEST_CASE("the heaviest part of a list of stacks gives the picture that the whole tree does", "[flame]") {
  const auto seed = GENERATE(0U, 1U, 2U);
  std::mt19937 random(seed);
  StackList list;
  CallTree whole;
  for (int count = 0; count < 6000; ++count) {
    std::vector<std::string> names(1 + random() % 14);
    CallTree::Index node = CallTree::root;
    for (std::string& name : names) {
      name = fmt::format("f{}", random() % (seed == 1 ? 3000 : 9));
      if (seed == 1) name.resize(300, 'x');
      node = whole.child(node, name, ProfileFrame::Kind::user);
    }
    const auto weight = static_cast<std::int64_t>(1 + random() % 9);
    const auto before = static_cast<std::int64_t>(random() % (seed + 1));
    list.add(std::vector<std::string_view>(names.begin(), names.end()), weight, before);
    whole.node(node).self += weight;
    whole.node(node).before += before;
  }
  const FlameOptions options{.min_width = seed == 2 ? std::optional(0.2) : std::nullopt,
                             .compare = seed != 0};
  CallTree part;
  list.fill(part, flame_room(list.total(), options));
  CHECK(part.nodes().size() < whole.nodes().size());
  const bool same = render_flame_graph(part, options) == render_flame_graph(whole, options);
  CHECK(same);
}

}  // namespace
}  // namespace tsuite::test
