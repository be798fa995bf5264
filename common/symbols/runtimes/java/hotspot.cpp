#include "common/symbols/runtimes/java/hotspot.hpp"

#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/symbols/runtimes/java/monitor_frames.hpp"
#include "common/symbols/runtimes/java/pauses.hpp"
#include "common/symbols/runtimes/java/unwinder.hpp"

namespace tsuite::java {
namespace {

constexpr int oldest_version = 11;
constexpr int newest_version = 25;

/// Each part notes in the Vm what it needs and cannot find.
struct Parts {
  Parts(Vm tables, Turnover& turnover) : vm(std::move(tables)), unwinder(vm, classes, threads, turnover) {}

  Vm vm;
  Classes classes{vm};
  Heap heap{vm, classes};
  Threads threads{vm, heap};
  Unwinder unwinder;
  MonitorFrames monitors{vm.process().catalog(), threads};
  Pauses pauses{vm};
};

class HotSpot final : public Runtime {
 public:
  explicit HotSpot(RuntimeProcess& process) : process_(process) {}

  bool name_frame(const Cursor& cursor, const CodeSite& site, ThreadMemory& memory,
                  std::vector<FrameId>& frames) override {
    // The JVM has set itself up by the time that it runs any code of its own making.
    if (!tried_ && process_.catalog().frame(site.frame).space == Frame::Space::jit) start();
    if (!parts_) return false;
    return parts_->unwinder.covers(cursor) ? parts_->unwinder.name_frame(cursor, memory, frames)
                                           : parts_->monitors.name_frame(cursor, site.frame, frames);
  }

  std::optional<Step> leave_frame(const Cursor& cursor, const CodeSite& /*site*/,
                                  ThreadMemory& memory) override {
    if (!parts_ || !parts_->unwinder.covers(cursor)) return std::nullopt;
    return parts_->unwinder.leave_frame(cursor, memory);
  }

  std::vector<NamedThread> thread_names() override {
    turnover_.read();
    return parts_ ? parts_->threads.names() : std::vector<NamedThread>();
  }

  std::optional<LocalTid> lock_owner(LocalTid waiter, const SyscallState& /*call*/) override {
    return parts_ ? parts_->threads.lock_owner(waiter) : std::nullopt;
  }

  void read_waits(Nanos now, std::vector<Event>& events) override {
    if (parts_) parts_->pauses.read(now, events);
  }

  std::vector<Warning> doubts() override {
    std::vector<Warning> found = doubts_;
    if (parts_ && parts_->threads.has_virtual_threads()) found.push_back(doubt("invisible_tasks:java"));
    if (parts_ && parts_->unwinder.out_of_names()) found.push_back(doubt("too_many_names"));
    return found;
  }

 private:
  void start() {
    tried_ = true;
    if (const std::string refusal = read_parts(); !refusal.empty()) {
      parts_.reset();
      doubts_.push_back(doubt("unknown_runtime:java", refusal));
    } else if (!process_.symbol("_ZN20SafepointSynchronize6_stateE")) {
      doubts_.push_back(doubt("missing_symbols:jvm"));
    }
  }

  /// Why it cannot be read, if it cannot.
  std::string read_parts() {
    const Architecture* machine = Architecture::host();
    if (machine == nullptr || machine->kind != Architecture::Kind::x86_64) return "it is not on x86-64";
    std::optional<Vm> vm = Vm::read(process_);
    if (!vm) return "it has ended, or is not HotSpot";
    if (vm->version() < oldest_version || vm->version() > newest_version)
      return vm->version() < oldest_version ? "it is too old" : fmt::format("it is Java {}", vm->version());
    parts_ = std::make_unique<Parts>(*std::move(vm), turnover_);
    return parts_->vm.missing().empty() ? "" : "it does not describe " + parts_->vm.missing();
  }

  RuntimeProcess& process_;
  Turnover turnover_{process_};
  bool tried_ = false;
  std::unique_ptr<Parts> parts_;
  std::vector<Warning> doubts_;
};

}  // namespace

std::unique_ptr<Runtime> find_hotspot(RuntimeProcess& process) {
  return base_name(process.path()) == "libjvm.so" ? std::make_unique<HotSpot>(process) : nullptr;
}

}  // namespace tsuite::java
