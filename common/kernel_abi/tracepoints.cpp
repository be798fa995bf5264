#include "common/kernel_abi/tracepoints.hpp"

#include <fmt/core.h>

namespace tsuite {
namespace {

using Kind = Tracepoint::Kind;

constexpr Tracepoint block(std::string_view name, BlockIo::Phase phase) {
  return {.system = "block", .name = name, .kind = Kind::block, .block_phase = phase};
}

constexpr Tracepoint unknown;
constexpr Tracepoint known[] = {
    {"sched", "sched_switch", Kind::context_switch},
    {"sched", "sched_waking", Kind::wakeup, Wakeup::Phase::waking},
    {"sched", "sched_wakeup", Kind::wakeup, Wakeup::Phase::enqueued},
    {"sched", "sched_wakeup_new", Kind::wakeup, Wakeup::Phase::created},
    {"sched", "sched_migrate_task", Kind::migrate},
    {"sched", "sched_process_fork", Kind::fork},
    {"sched", "sched_process_exec", Kind::exec},
    {"sched", "sched_process_exit", Kind::exit},
    {"task", "task_newtask", Kind::new_task},
    {"task", "task_rename", Kind::rename},
    {"cgroup", "cgroup_attach_task", Kind::cgroup_attach},
    {"lock", "contention_begin", Kind::lock_begin},
    {"lock", "contention_end", Kind::lock_end},
    {"lock", "contended_release", Kind::lock_release},
    block("block_getrq", BlockIo::Phase::get_request),
    block("block_io_start", BlockIo::Phase::start),
    block("block_rq_insert", BlockIo::Phase::insert),
    block("block_rq_issue", BlockIo::Phase::issue),
    block("block_rq_complete", BlockIo::Phase::complete),
    block("block_rq_requeue", BlockIo::Phase::requeue),
    block("block_rq_merge", BlockIo::Phase::merge),
    block("block_bio_backmerge", BlockIo::Phase::back_merge),
    block("block_bio_frontmerge", BlockIo::Phase::front_merge),
};

}  // namespace

const Tracepoint& find_tracepoint(std::string_view name) {
  for (const Tracepoint& tracepoint : known) {
    if (tracepoint.name == name) return tracepoint;
  }
  return unknown;
}

const Tracepoint& tracepoint_of(const Payload& payload) {
  const Tracepoint wanted = std::visit(
      Overloaded{
          [](const Switch&) { return Tracepoint{.kind = Kind::context_switch}; },
          [](const Wakeup& wakeup) { return Tracepoint{.kind = Kind::wakeup, .wakeup_phase = wakeup.phase}; },
          [](const Migrate&) { return Tracepoint{.kind = Kind::migrate}; },
          [](const Fork& fork) {
            return Tracepoint{.kind = fork.kind == Fork::Kind::unknown ? Kind::fork : Kind::new_task};
          },
          [](const Exec&) { return Tracepoint{.kind = Kind::exec}; },
          [](const Exit&) { return Tracepoint{.kind = Kind::exit}; },
          [](const LockBegin&) { return Tracepoint{.kind = Kind::lock_begin}; },
          [](const LockEnd&) { return Tracepoint{.kind = Kind::lock_end}; },
          [](const LockRelease&) { return Tracepoint{.kind = Kind::lock_release}; },
          [](const BlockIo& io) { return block({}, io.phase); },
          [](const auto&) { return unknown; },
      },
      payload);
  for (const Tracepoint& tracepoint : known) {
    if (tracepoint.kind == wanted.kind && tracepoint.wakeup_phase == wanted.wakeup_phase &&
        tracepoint.block_phase == wanted.block_phase) {
      return tracepoint;
    }
  }
  return unknown;
}

std::string tracepoint_name(const Payload& payload, const Catalog& catalog) {
  const auto of_call = [&](std::string_view edge, bool numbered, NameId name) {
    return numbered ? fmt::format("raw_syscalls:sys_{}", edge)
                    : fmt::format("syscalls:sys_{}_{}", edge, catalog.name(name));
  };
  return std::visit(
      Overloaded{
          [&](const SyscallEnter& call) {
            return of_call("enter", call.parameters == NameId::none, call.name);
          },
          [&](const SyscallExit& call) { return of_call("exit", call.numbered, call.name); },
          [&](const Interrupt& interrupt) { return std::string(catalog.name(interrupt.tracepoint)); },
          [&](const Other& other) { return std::string(catalog.name(other.name)); },
          [&](const auto&) {
            const Tracepoint& found = tracepoint_of(payload);
            return found.name.empty() ? std::string() : fmt::format("{}:{}", found.system, found.name);
          },
      },
      payload);
}

void add_features(Features& features, Kind kind, bool with_stacks) {
  switch (kind) {
    case Kind::context_switch:
      features.add(Feature::switches);
      if (with_stacks) features.add(Feature::switch_stacks);
      break;
    case Kind::wakeup:
      features.add(Feature::wakeups);
      if (with_stacks) features.add(Feature::waker_stacks);
      break;
    case Kind::lock_begin: features.add(Feature::kernel_locks); break;
    case Kind::lock_release: features.add(Feature::lock_releases); break;
    case Kind::block: features.add(Feature::block_io); break;
    case Kind::syscall_exit: features.add(Feature::syscalls); break;
    case Kind::interrupt: features.add(Feature::interrupts); break;
    default: break;
  }
}

}  // namespace tsuite
