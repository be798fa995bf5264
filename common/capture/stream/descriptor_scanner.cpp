#include "common/capture/stream/descriptor_scanner.hpp"

namespace tsuite {
namespace {

constexpr Nanos longest_reading = 4_ms;  // for each batch
constexpr std::size_t most_unread = 65536;
/// The catalog keeps names for good.
constexpr std::size_t most_descriptor_names = 250'000;

}  // namespace

void DescriptorScanner::follow(std::span<const Event> events) {
  if (!state_.plan.features.has(Feature::descriptor_names)) return;
  for (const Event& event : events) follow(event);
  erase_where(tables_, [&](LocalTid pid, const auto& /*table*/) { return !state_.known.has_process(pid); });
  std::erase_if(unread_, [](const Unread& unread) { return unread.file->closed; });
  read_some();
}

void DescriptorScanner::follow(const Event& event) {
  if (event.as<Lost>() != nullptr) tables_.clear();
  const auto* enter = event.as<SyscallEnter>();
  const auto* exit = event.as<SyscallExit>();
  if (enter == nullptr && exit == nullptr) return;
  const LocalTid thread = state_.known.local_id(event.tid);
  const KnownThreads::Member* member = state_.known.find(thread);
  if (member == nullptr || member->pid == state_.host.own_pid || !state_.follows(member->pid)) return;
  DescriptorTable& table = tables_[member->pid];
  const DescriptorTable::File file =
      enter != nullptr ? table.on_enter(event.tid, *enter, traits_.of(enter->name, enter->parameters))
                       : table.on_exit(event.time, event.tid, *exit, traits_.of(exit->name));
  if (!file || file->sought || unread_.size() >= most_unread) return;
  file->sought = true;
  unread_.push_back({thread, member->pid, file});
}

void DescriptorScanner::read_some() {
  const Nanos deadline = state_.kernel.now() + longest_reading;
  for (; !unread_.empty() && state_.kernel.now() < deadline; unread_.pop_front()) {
    const auto& [user, process, file] = unread_.front();
    const LocalTid thread = state_.known.find(user) != nullptr ? user : process;
    const Nanos since = state_.kernel.now();
    const std::string name = names_.present_name(thread, file->descriptor);
    // It may yet be opened by a call that does not return it, such as pipe.
    if (name.empty()) file->sought = false;
    const std::size_t hash = hash_text(name);
    if (name.empty() || (seen_.size() >= most_descriptor_names && !seen_.contains(hash))) continue;
    seen_.emplace(hash, true);
    state_.merger.add({.time = state_.kernel.now(),
                       .tid = state_.known.stream_id(thread),
                       .payload = DescriptorName{since, file->descriptor, state_.catalog.intern(name)}});
  }
}

}  // namespace tsuite
