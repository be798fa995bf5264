#include "tests/golden/page/ledger.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/base/ranges.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

constexpr int worker_tid = 11;
constexpr int flusher = 12;
constexpr int signer = 20;
constexpr int bystander = 30;
constexpr std::int64_t start_us = 1'000'000;
constexpr std::int64_t round_us = 10'000;

void wait_for_mutex(Story& story, std::int64_t us, Cpu cpu, const std::string& site, std::string_view name,
                    std::uint64_t address) {
  story.run(us, cpu, 0).with_stack(site + ";pthread_mutex_lock;futex_wait_[k]");
  story.with_call({.syscall = story.catalog.intern("futex"),
                   .object = story.catalog.intern(name),
                   .operation = 128,
                   .expected = 2,
                   .address = address,
                   .key_space = 10,
                   .key_offset = address});
}

void read_from(Story& story, std::int64_t us, Cpu cpu, std::string_view stack, std::string_view object) {
  story.run(us, cpu, 0).with_stack(stack);
  story.with_call({.syscall = story.catalog.intern("read"), .object = story.catalog.intern(object)});
}

void tell_bystander(Story& story, std::int64_t us) {
  const auto back = [&](std::int64_t at) {
    story.wake(at, 3, bystander).in_interrupt().run(at, 3, bystander);
  };
  read_from(story, us + 1'000, 3, "main;secret_login;tcp_recvmsg_[k]",
            "tcp 10.9.8.7:40112->203.0.113.9:5432");
  back(us + 2'000);
  read_from(story, us + 3'000, 3, "main;secret_load;io_schedule_[k]", "/home/secret-user/secret.db");
  back(us + 4'000);
  wait_for_mutex(story, us + 5'000, 3, "main;secret_update", "secret_mutex", 0x7f5ec2e7'0040);
  back(us + 6'000);
}

}  // namespace

void Ledger::tell(Story& story) const {
  story.info.hostname = "secret-host";
  story.info.command_line = "tsuite record -- ledger --password secret";
  story.info.features.add(Feature::cpu_samples);
  story.info.features.add(Feature::block_io);
  if (targeted) story.info.target.pids = {LocalTid{10}};
  story.thread(worker_tid, worker, 10, "/secret-team/ledger-secret")
      .thread(flusher, "flusher", 10, "/secret-team/ledger-secret");
  story.thread(signer, "signer")
      .thread(bystander, "secret-daemon", 0, "/secret-team/other-secret")
      .begin(start_us);
  story.run(start_us, 0, worker_tid)
      .run(start_us, 1, flusher)
      .run(start_us, 2, signer)
      .run(start_us, 3, bystander);
  story.add(start_us, 0, CommandLine{story.catalog.intern("ledger --password secret")});
  for (std::int64_t us = start_us; us < start_us + rounds * round_us; us += round_us) {
    story.add(us + 50, 0, CpuSample{1'000'000, 1_ms, story.catalog.intern("cpu-clock")})
        .with_stack("main;serve;parse");
    wait_for_mutex(story, us + 100, 0, "main;serve;" + site, "ledger_mutex", 0x55aa'1000);
    read_from(story, us + 200, 1, "main;flush_ledger;get_signature;pipe_read_[k]", "pipe:[77]");
    story.wake(us + hold_us, 2, flusher, 1)
        .with_stack("main;sign_batch;pipe_write_[k]")
        .run(us + hold_us, 1, flusher);
    const auto unlock = [&](std::int64_t at) {
      story.wake(at, 1, worker_tid, 0)
          .with_stack("main;flush_ledger;pthread_mutex_unlock;do_futex_[k]")
          .run(at, 0, worker_tid);
    };
    unlock(us + 100 + hold_us);
    if (cache_us > 0) {
      wait_for_mutex(story, us + 200 + hold_us, 0, "main;serve;read_cache", "cache_mutex", 0x55aa'2000);
      unlock(us + 200 + hold_us + cache_us);
    }
    story.run(us + 300 + hold_us + cache_us, 0, 0).with_stack("main;serve;rest;do_nanosleep_[k]");
    story.wake(us + 9'000, 0, worker_tid).in_interrupt().run(us + 9'000, 0, worker_tid);
    tell_bystander(story, us);
  }
  story.end(start_us + rounds * round_us);
  std::ranges::stable_sort(story.events, {}, &Event::time);
}

LedgerFile::LedgerFile(const Ledger& ledger) {
  Story story;
  ledger.tell(story);
  path_ = folder_.write("ledger.data", recording_of(story));
}

LedgerFile::LedgerFile(const Story& story) : path_(folder_.write("story.data", recording_of(story))) {}

Outcome LedgerFile::run(std::vector<std::string> words) const {
  return run_tsuite(append(words, {"-i", path_}));
}

Json LedgerFile::report(std::vector<std::string> words) const {
  return run(append(words, {"--format", "json"})).json();
}

std::string LedgerFile::page(std::vector<std::string> words) const {
  const Outcome outcome = run(append(words, {"--format", "html"}));
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return outcome.out;
}

}  // namespace tsuite::test
