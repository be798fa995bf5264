#include "common/symbols/runtimes/node/node.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/names.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/runtimes/node/event_loops.hpp"
#include "common/symbols/runtimes/node/v8_frames.hpp"

namespace tsuite {
namespace {

using namespace node;

bool may_be_polling(LocalTid pid, LocalTid thread, std::int32_t descriptor) {
  const std::string text = read_file(thread_file(pid, thread, "syscall")).value_or("");
  const auto call = parse_syscall_state(text);
  if (!call) return !text.starts_with("running");
#ifdef SYS_epoll_wait
  if (call->number == SYS_epoll_wait && static_cast<std::int32_t>(call->arguments[0]) == descriptor)
    return true;
#endif
  return call->number == SYS_epoll_pwait && static_cast<std::int32_t>(call->arguments[0]) == descriptor;
}

class Node final : public Runtime {
 public:
  Node(RuntimeProcess& process, V8Version version, const Architecture& architecture)
      : catalog_(process.catalog()),
        version_(version),
        supported_(architecture.kind == Architecture::Kind::x86_64),
        loops_(process, [pid = process.pid()](LocalTid thread, std::int32_t descriptor) {
          return may_be_polling(pid, thread, descriptor);
        }) {
    if (const auto layout = supported_ ? read_v8_layout(process, version) : std::nullopt)
      frames_.emplace(process, *layout, architecture);
  }

  bool name_frame(const Cursor& cursor, const CodeSite& site, ThreadMemory& memory,
                  std::vector<FrameId>& frames) override {
    if (supported_ && !loops_.knows(memory.thread)) seek_loop(cursor, site, memory.thread);
    return frames_ && frames_->name_frame(cursor, site, memory, frames);
  }

  std::optional<Step> leave_frame(const Cursor& cursor, const CodeSite& site, ThreadMemory& memory) override {
    return frames_ ? frames_->leave_frame(cursor, site, memory) : std::nullopt;
  }

  void read_waits(Nanos now, std::vector<Event>& events) override {
    read_for_waits_ = true;
    loops_.read(now, events);
  }

  std::vector<Warning> doubts() override {
    std::vector<Warning> found;
    if (!frames_) found.push_back(doubt("unknown_runtime:node", version_.major, version_.minor));
    if (frames_) count_doubt(found, "unknown_js_frames", frames_->unknown_frames());
    if (frames_ && frames_->out_of_names()) found.push_back(doubt("too_many_names"));
    if (read_for_waits_) found.push_back(doubt("invisible_tasks:node"));
    return found;
  }

 private:
  /// A thread's loop is the one that SpinEventLoop runs: a synchronous call may run another inside it.
  void seek_loop(const Cursor& cursor, const CodeSite& site, LocalTid thread) {
    const NameId function = catalog_.frame(site.frame).function;
    const auto callee =
        std::exchange(in_uv_run_, function == uv_run_ ? std::optional(cursor.registers) : std::nullopt);
    if (!callee || !catalog_.name(function).starts_with("node::SpinEventLoop")) return;
    for (const std::uint8_t number : x86_64_preserved_registers) {
      if (const auto value = callee->get(number); value && loops_.add(thread, *value)) return;
    }
  }

  Catalog& catalog_;
  V8Version version_;
  bool supported_;
  std::optional<V8Frames> frames_;
  EventLoops loops_;
  NameId uv_run_ = catalog_.intern("uv_run");
  std::optional<Registers> in_uv_run_;  // if the frame before was its
  bool read_for_waits_ = false;
};

/// V8 maps a part of its binary a second time, and that mapping tells nothing of where the rest lies.
bool is_whole_binary(RuntimeProcess& process) {
  Binary* binary = process.binary();
  if (binary == nullptr || binary->layout().segments.empty()) return binary == nullptr;
  const LoadLayout::Segment& first = binary->layout().segments.front();
  return process.bytes(process.loaded(first.address - first.file_offset), SELFMAG) == ELFMAG;
}

}  // namespace

std::unique_ptr<Runtime> find_node(RuntimeProcess& process) {
  if (!matches("node* libnode.so*", base_name(process.path())) || Architecture::host() == nullptr ||
      !is_whole_binary(process))
    return nullptr;
  // Where V8 is in libnode, the program has none of its symbols.
  const auto version = read_v8_version(process);
  return version ? std::make_unique<Node>(process, *version, *Architecture::host()) : nullptr;
}

}  // namespace tsuite
