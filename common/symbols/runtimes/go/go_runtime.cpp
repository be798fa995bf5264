#include "common/symbols/runtimes/go/go_runtime.hpp"

#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/symbols/elf/binary.hpp"
#include "common/symbols/runtimes/go/goroutine_sampler.hpp"

namespace tsuite {
namespace {

/// A runtime has its first goroutine within milliseconds, unless the machine is crowded.
constexpr Nanos first_retry = 10_ms;
constexpr Nanos longest_start = 500_ms;

class GoRuntime final : public Runtime {
 public:
  GoRuntime(RuntimeProcess& process, const GoProgram& program)
      : process_(process), program_(program), list_(process, program) {}

  void read_waits(Nanos now, std::vector<Event>& events) override { read(now, false, events); }
  void read_all_waits(Nanos now, std::vector<Event>& events) override { read(now, true, events); }

  std::vector<Warning> doubts() override {
    const std::string_view name = base_name(process_.path());
    const std::string version = program_.version.empty() ? "an unknown release of Go" : program_.version;
    constexpr int oldest = GoProgram::oldest_release;
    constexpr int newest = GoProgram::newest_release;
    if (!program_.table) return {doubt("unknown_runtime:go_table", name, version, oldest, newest)};
    if (!program_.is_known_release())
      return {doubt("unknown_runtime:go_release", name, version, oldest, newest)};
    const std::string obstacle = asked_ ? why_unread() : "";
    if (obstacle.empty()) return {};
    return {doubt("unknown_runtime:goroutines", name, obstacle)};
  }

 private:
  std::string why_unread() const {
    if (!program_.x86_64) return "that is done only on x86-64";
    if (list_.overflowed())
      return fmt::format("only the first {} were followed", go::GoroutineList::most_goroutines);
    return !list_.found() && retry_ > longest_start ? "the runtime's list of them was not found" : "";
  }

  void read(Nanos now, bool whole, std::vector<Event>& events) {
    asked_ = true;
    const std::size_t before = events.size();
    if (sampler_ || start(now)) sampler_->take(now, whole, events);
    // A sample of none tells the reports that the goroutines were not just overlooked.
    if (events.size() == before) events.push_back({.payload = TaskSample{}});
  }

  bool start(Nanos now) {
    if (!program_.table || !program_.is_known_release() || !program_.x86_64 || now < next_try_) return false;
    next_try_ = now + std::exchange(retry_, retry_ * 2);
    if (list_.find()) sampler_.emplace(process_, program_, list_);
    return sampler_.has_value();
  }

  RuntimeProcess& process_;
  const GoProgram& program_;
  go::GoroutineList list_;
  std::optional<go::GoroutineSampler> sampler_;
  bool asked_ = false;
  Nanos next_try_;
  Nanos retry_ = first_retry;
};

}  // namespace

std::unique_ptr<Runtime> read_go(RuntimeProcess& process, const GoProgram& program) {
  return std::make_unique<GoRuntime>(process, program);
}

std::unique_ptr<Runtime> find_go(RuntimeProcess& process) {
  const GoProgram* program = process.binary() == nullptr ? nullptr : process.binary()->go_program();
  return program == nullptr ? nullptr : read_go(process, *program);
}

}  // namespace tsuite
