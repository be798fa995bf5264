#include "tests/support/traces/scenario.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <deque>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

constexpr std::uint64_t kernel_start = 0xffffffff81000000;
constexpr std::uint64_t function_size = 0x100;

/// Addresses inside the functions, leaf first. Those that are new join the list, which lies from `start` on.
std::vector<std::uint64_t> addresses_of(std::string_view folded, std::vector<std::string>& functions,
                                        std::uint64_t start) {
  std::vector<std::uint64_t> addresses;
  for (const std::string_view name : split(folded, ';')) {
    auto found = std::find(functions.begin(), functions.end(), name);
    if (found == functions.end()) found = functions.emplace(found, name);
    const auto index = static_cast<std::uint64_t>(found - functions.begin());
    addresses.insert(addresses.begin(), start + index * function_size + 0x10);
  }
  return addresses;
}

/// One ELF file's entry in simpleperf's section of symbols.
std::string simpleperf_symbols(const std::string& path, const std::vector<std::string>& functions,
                               bool protobuf) {
  constexpr std::uint32_t elf = 2;
  Packer packed;
  packed.string(path).u32(elf).u64(0).u32(functions.size());
  std::string message;
  protozero::pbf_writer file(message);
  file.add_string(1, path);
  file.add_uint32(2, elf);
  for (std::size_t i = 0; i < functions.size(); ++i) {
    packed.u64(i * function_size).u32(function_size).string(functions[i]);
    protozero::pbf_writer symbol(file, 4);
    symbol.add_uint64(1, i * function_size);
    symbol.add_uint64(2, function_size);
    symbol.add_string(3, functions[i]);
  }
  return Packer().counted(protobuf ? message : packed.u64(0).bytes, 4).bytes;
}

}  // namespace

Scenario& Scenario::run(std::int64_t us, int cpu, const Task& next, State state) {
  const Task previous = std::exchange(on_cpu_[cpu], next);
  trace.push_back(switched(us, cpu, previous, previous.tid == 0 ? 0 : static_cast<int>(state), next));
  return *this;
}

Scenario& Scenario::wake(std::int64_t us, int cpu, const Task& wakee, int target) {
  return add(us, cpu, "sched_waking", {wakee.comm, wakee.tid, 120, target});
}

Scenario& Scenario::add(std::int64_t us, int cpu, std::string name, decltype(Traced::values) values) {
  trace.push_back({us, cpu, on_cpu_[cpu], std::move(name), std::move(values)});
  return *this;
}

Scenario& Scenario::with_stack(std::string_view folded) {
  trace.back().kernel_stack = addresses_of(folded, functions_, kernel_start);
  return *this;
}

Scenario& Scenario::in_interrupt() {
  trace.back().in_interrupt = true;
  return *this;
}

std::string Scenario::kallsyms() const {
  std::string lines;
  for (std::size_t i = 0; i <= functions_.size(); ++i) {
    lines += fmt::format("{:x} T {}\n", kernel_start + i * function_size,
                         i < functions_.size() ? functions_[i] : "_etext");
  }
  return lines;
}

std::string Scenario::text(bool from_perf) const {
  std::string lines;
  for (const Traced& event : trace) {
    const std::string line = text_of({event}, from_perf ? layout::perf : layout::ftrace);
    lines += line;
    if (event.kernel_stack.empty()) continue;
    if (!from_perf) lines += line.substr(0, line.find(event.name)) + "<stack trace>\n";
    for (const std::uint64_t address : event.kernel_stack) {
      const std::string& function = functions_.at((address - kernel_start) / function_size);
      lines += from_perf ? fmt::format("\t{:x} {}+0x10 ([kernel.kallsyms])\n", address, function)
                         : fmt::format(" => {}\n", function);
    }
    if (from_perf) lines += '\n';
  }
  return lines;
}

std::vector<std::string> other_tools_formats() {
  return {"perf.data",   "piped perf.data", "compressed perf.data", "trace.dat 6", "trace.dat 7",
          "ftrace text", "perf text"};
}

std::vector<std::string> all_formats() {
  std::vector<std::string> formats = other_tools_formats();
  formats.emplace_back("tsuite.data");
  return formats;
}

std::string Scenario::bytes(std::string_view format) const {
  if (format.ends_with("text")) return text(format == "perf text");
  if (format == "trace.dat 6") return TraceDatWriter({.kallsyms = kallsyms()}).add(trace).bytes();
  if (format == "trace.dat 7")
    return TraceDatWriter({.version = 7, .compression = "zstd", .kallsyms = kallsyms()}).add(trace).bytes();
  return PerfWriter({.pipe_mode = format == "piped perf.data",
                     .compression = format == "compressed perf.data" ? 81 : 0,
                     .cpus = static_cast<std::uint32_t>(on_cpu_.rbegin()->first + 1)})
      .add(trace)
      .bytes();
}

ScenarioFile::ScenarioFile(const Scenario& scenario, std::string_view format)
    : path_(folder_.write("trace", scenario.bytes(format))) {
  if (format.ends_with("perf.data") || format == "tsuite.data")
    folder_.write("kallsyms", scenario.kallsyms());
  if (format != "tsuite.data") return;
  const Outcome converted = run({"record", "-o", folder_.file("tsuite.data")});
  if (converted.status != 0) throw Error(converted.err);
  path_ = folder_.file("tsuite.data");
}

Outcome ScenarioFile::run(std::vector<std::string> words) const {
  words.insert(words.end(), {"-i", path_});
  // The other formats carry their own names.
  if (path_ == folder_.file("trace") && path_exists(folder_.file("kallsyms")))
    words.insert(words.end(), {"--kallsyms", folder_.file("kallsyms")});
  return run_tsuite(words);
}

Json ScenarioFile::report(std::vector<std::string> words) const {
  words.insert(words.end(), {"--format", "json"});
  return run(words).json();
}

Crowd::Crowd() {
  constexpr std::size_t cpus = 8;
  constexpr int steps = 500;
  const std::array<std::string_view, 3> stacks = {"ksys_read;pipe_read;schedule", "do_nanosleep;schedule",
                                                  "do_sys_poll;schedule"};
  const auto task = [](int tid) {
    return tid == 0 ? Task{} : Task{tid, fmt::format("crowd-worker-{}", tid % 40)};
  };
  std::minstd_rand random;  // the same trace every time
  std::deque<int> asleep;
  for (int tid = 4'000'000; tid < 4'000'080; ++tid) asleep.push_back(tid);
  const std::size_t everyone = asleep.size();
  std::array<std::deque<int>, cpus> queues;
  std::array<int, cpus> running{};
  std::map<int, std::int64_t> since;
  std::int64_t us = 86'400'000'000;

  const auto lap_ns = [&](int tid) { return 1000 * (us - std::exchange(since[tid], us)); };
  const auto take = [](std::deque<int>& tids) {
    const int tid = tids.front();
    tids.pop_front();
    return tid;
  };
  for (int step = 0; step < steps || asleep.size() < everyone; ++step) {
    us += static_cast<std::int64_t>(1 + random() % 90);
    const std::size_t here = random() % cpus;
    const std::size_t there = random() % cpus;
    const auto cpu = static_cast<int>(here);
    const auto choice = step < steps ? random() % 10 : 9;
    if (choice < 4 && !asleep.empty()) {
      const int tid = queues[there].emplace_back(take(asleep));
      since[tid] = us;
      scenario.wake(us, cpu, task(tid), static_cast<int>(there));
    } else if (choice == 4 && here != there && !queues[here].empty()) {
      const int tid = queues[there].emplace_back(take(queues[here]));
      scenario.add(us, cpu, "sched_migrate_task", {task(tid).comm, tid, 120, cpu, static_cast<int>(there)});
    } else if (running[here] != 0 || !queues[here].empty()) {
      const int next = queues[here].empty() ? 0 : take(queues[here]);
      const int previous = std::exchange(running[here], next);
      const bool preempted = choice == 5 && next != 0;
      scenario.run(us, cpu, task(next), preempted ? Scenario::preempted : Scenario::sleeping);
      scenario.with_stack(stacks.at(random() % stacks.size()));
      if (next != 0) threads[next].delay_ns += lap_ns(next);
      if (previous == 0) continue;
      const std::int64_t ran = threads[previous].runs_ns.emplace_back(lap_ns(previous));
      threads[previous].runtime_ns += ran;
      busy_ns[cpu] += ran;
      (preempted ? queues[here] : asleep).push_back(previous);
    }
  }
  for (const Traced& event : scenario.trace) ++counts[event.name];
  duration_ns = 1000 * (scenario.trace.back().us - scenario.trace.front().us);
}

std::string simpleperf_file(bool protobuf) {
  constexpr std::uint64_t start = 0x7000000000;
  const std::string library = "/apex/com.android.runtime/lib64/bionic/libc.so";
  std::vector<std::string> functions;
  const auto chain = [&](std::string_view folded) {
    std::vector<std::uint64_t> addresses = addresses_of(folded, functions, start);
    addresses.insert(addresses.begin(), PERF_CONTEXT_USER);
    return addresses;
  };
  PerfWriter file({.recorder = {.kernel = "4.19.113"}});
  PerfWriter::Stamp now{1'000'000, 0, 7, 7};
  file.comm(now, "app").mapping(now, start, 0x10000, library).switch_record(now, PerfWriter::in);
  for (const auto& [milliseconds, stack] :
       {std::pair(100, "main;android::Looper::pollInner;__epoll_pwait"),
        {50, "main;pthread_cond_wait;__futex_wait_ex;syscall"},
        {20, "main;std::__1::mutex::lock;NonPI::MutexLockWithTimeout;__futex_wait_ex;syscall"},
        {10, "main;ioctl;__ioctl"}}) {
    for (int i = 0; i < 13; ++i) {
      now.us += 1000;
      file.bare_sample(now, "cpu-clock", 1'000'000, chain("main;draw"));
    }
    file.bare_sample(now, "sched_switch", 1, chain(stack));
    now.us += 5;
    file.switch_record(now, PerfWriter::out);
    now.us += std::int64_t{1000} * milliseconds;
    file.switch_record(now, PerfWriter::in);
  }
  file.feature(protobuf ? 132 : 128, simpleperf_symbols(library, functions, protobuf));
  return file.feature(129, Packer().string("timestamp").string("1700000000").bytes).bytes();
}

std::string profile_file(int compression) {
  PerfWriter file({.recorder = {.long_size = 4}, .pipe_mode = compression == 83, .compression = compression});
  file.comm({0, 0, 7, 7}, "gzip")
      .comm({0, 0, 8, 8}, "tar")
      .mapping({0, 0, 8, 8}, 0x8000, 0x1000, "/nowhere/tar");
  for (std::int64_t i = 0; i < 700; ++i) {
    const int tid = i % 7 == 0 ? 0 : (i % 7 < 3 ? 7 : 8);
    const auto offset = static_cast<std::uint64_t>(i % 5 * 4);
    using Chain = std::vector<std::uint64_t>;
    file.bare_sample({1000 + 250 * i, 0, tid, tid}, "cycles", 100'000,
                     tid == 8 ? Chain{PERF_CONTEXT_USER, 0x8100 + offset}
                              : Chain{PERF_CONTEXT_KERNEL, 0xc0008000 + offset});
  }
  return file.bytes();
}

}  // namespace tsuite::test
