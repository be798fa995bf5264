#include "tests/support/churn_story.hpp"

#include <fmt/core.h>

#include <vector>

#include "common/base/hash_map.hpp"

namespace tsuite::test {
namespace {

constexpr int server = 1;
constexpr std::uint32_t disk = 254U << 20U;
constexpr std::uint64_t shared_memory = 1ULL << 63U;

struct Child {
  int tid;
  NameId comm;
};

}  // namespace

ChurnStory::ChurnStory(Children children, int ids) : children_(children), ids_(ids) {
  for (const Feature feature : {Feature::block_io, Feature::cpu_samples}) info.features.add(feature);
  thread(server, "server").begin(0).run(0, 0, server);
}

std::int64_t ChurnStory::later(int most_us) {
  return now_ += 1 + static_cast<std::int64_t>(mix(++draws_) % static_cast<std::uint64_t>(most_us));
}

void ChurnStory::switch_to(int tid, NameId comm, TaskState state) {
  add(later(20), 0, Switch{Tid{tid}, NameId::none, comm, 120, 120, state}).place(0, tid);
}

void ChurnStory::wake_up(int tid, NameId comm, Wakeup::Phase phase) {
  add(later(5), 0, Wakeup{Tid{tid}, comm, 120, 0, phase});
}

void ChurnStory::add_rounds(int count) {
  const NameId server_name = catalog.intern("server");
  const Call lock{.syscall = catalog.intern("futex"),
                  .object = catalog.intern("table_lock"),
                  .expected = 2,
                  .address = 0x1000,
                  .key_space = children_ == Children::processes ? shared_memory : server,
                  .key_offset = 0x1000};
  const Fork::Kind kind = children_ == Children::processes ? Fork::Kind::process : Fork::Kind::thread;
  for (int round = 0; round < count; ++round) {
    std::vector<Child> all;
    for (int each = 0; each < children_of_a_round; ++each, ++born_) {
      const std::string name = children_ == Children::numbered_threads ? fmt::format("job-{}", born_)
                                                                       : (each == 0 ? "reader" : "writer");
      all.push_back({100 + born_ % ids_, catalog.intern_thread_name(name)});
      add(later(5), 0, Fork{Tid{all.back().tid}, server_name, kind});
      wake_up(all.back().tid, server_name, Wakeup::Phase::created);
    }
    for (const Child& child : all) {
      switch_to(child.tid, child.comm, TaskState::sleeping);
      if (&child == &all.front()) {
        with_stack("main;reload;nanosleep;do_nanosleep_[k];schedule_[k]");
      } else {
        with_stack("start;serve;pthread_mutex_lock;futex_wait_[k];schedule_[k]").with_call(lock);
      }
    }
    switch_to(0, NameId::none, TaskState::sleeping);
    with_stack("start;serve;pthread_mutex_lock;futex_wait_[k];schedule_[k]").with_call(lock);
    later(4000);
    wake_up(server, server_name);
    switch_to(server, server_name, TaskState::running);
    for (const Child& child : all) {
      wake_up(child.tid, child.comm);
      with_stack(&child == &all.front() ? "main;reload;pthread_mutex_unlock;futex_wake_[k]"
                                        : "start;serve;pthread_mutex_unlock;futex_wake_[k]");
      if (&child == &all.front()) {
        switch_to(child.tid, child.comm, TaskState::preempted);
      } else {
        add(later(5), 0, Exit{});
        switch_to(child.tid, child.comm, TaskState::dead);
      }
      add(later(20), 0, CpuSample{.period = 1, .weight = 1_us, .counter = catalog.intern("cpu-clock")})
          .with_stack("start;serve");
      BlockIo io{.sector = 8,
                 .device = disk,
                 .sectors = 8,
                 .rwbs = catalog.intern("R"),
                 .phase = BlockIo::Phase::get_request};
      for (const BlockIo::Phase phase :
           {BlockIo::Phase::get_request, BlockIo::Phase::issue, BlockIo::Phase::complete}) {
        io.phase = phase;
        add(later(10), 0, io);
      }
    }
    add(later(5), 0, Exit{});
    switch_to(server, server_name, TaskState::dead);
  }
}

}  // namespace tsuite::test
