#include "tests/support/story.hpp"

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite::test {

Story::Story() {
  info.format = "story";
  info.features = {Feature::switches, Feature::wakeups};
}

Story& Story::thread(int tid, std::string_view comm, int pid, std::string_view cgroup) {
  comms_[tid] = catalog.intern(comm);
  const ThreadInfo facts{
      .pid = Tid{pid == 0 ? tid : pid}, .comm = comms_[tid], .cgroup = catalog.intern(cgroup)};
  events.push_back({.time = events.empty() ? 0_ns : last().time, .tid = Tid{tid}, .payload = facts});
  return *this;
}

Story& Story::begin(std::int64_t us) {
  info.marked_window = true;
  return add(us, no_cpu, Mark{Mark::Kind::begin});
}

Story& Story::end(std::int64_t us) { return add(us, no_cpu, Mark{Mark::Kind::end}); }

Story& Story::run(std::int64_t us, Cpu cpu, int next, TaskState state) {
  const int prev = on_cpu_[cpu];
  add(us, cpu,
      Switch{Tid{next}, comm_of(prev), comm_of(next), 120, 120, prev == 0 ? TaskState::running : state});
  return place(cpu, next);
}

Story& Story::wake(std::int64_t us, Cpu cpu, int wakee, Cpu target) {
  return add(us, cpu, Wakeup{Tid{wakee}, comm_of(wakee), 120, target == no_cpu ? cpu : target});
}

Story& Story::add(std::int64_t us, Cpu cpu, const Payload& payload) {
  if (cpu != no_cpu) info.cpus = std::max(info.cpus, static_cast<Cpu>(cpu + 1));
  const Tid tid = cpu == no_cpu ? Tid::none : Tid{on_cpu_[cpu]};
  events.push_back({.time = 1_us * us, .cpu = cpu, .tid = tid, .payload = payload});
  return *this;
}

Story& Story::place(Cpu cpu, int tid) {
  on_cpu_[cpu] = tid;
  return *this;
}

Story& Story::with_stack(std::string_view folded) {
  last().stack = stack(folded);
  if (last().as<Switch>() != nullptr) info.features.add(Feature::switch_stacks);
  if (last().as<Wakeup>() != nullptr) info.features.add(Feature::waker_stacks);
  return *this;
}

Story& Story::with_call(const Call& call) {
  last().call = catalog.intern(call);
  info.features.add(Feature::calls);
  return *this;
}

Story& Story::in_interrupt() {
  last().context = Context::hardirq;
  return *this;
}

StackId Story::stack(std::string_view folded) {
  std::vector<FrameId> frames;
  for (std::string_view name : split(folded, ';')) {
    const bool kernel = name.ends_with("_[k]");
    if (kernel) name.remove_suffix(4);
    frames.push_back(catalog.intern(Frame{.function = catalog.intern(name),
                                          .module = catalog.intern(kernel ? "[kernel]" : "/usr/bin/app"),
                                          .space = kernel ? Frame::Space::kernel : Frame::Space::user}));
  }
  return catalog.intern(Stack{frames});
}

Timeline& Story::timeline() {
  if (!timeline_) timeline_ = std::make_unique<Timeline>(info, catalog, scope);
  return *timeline_;
}

void Story::play(std::initializer_list<Observer*> observers) {
  for (Observer* observer : observers) timeline().add(*observer);
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.time < b.time; });
  timeline().feed(events);
  timeline().finish();
}

NameId Story::comm_of(int tid) {
  const auto found = comms_.find(tid);
  if (found != comms_.end()) return found->second;
  return catalog.intern(tid == 0 ? "swapper" : "t" + std::to_string(tid));
}

}  // namespace tsuite::test
