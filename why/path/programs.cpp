#include "why/path/programs.hpp"

#include <algorithm>

namespace tsuite::why {

void Programs::on_event(const Event& event, const Thread* thread) {
  if (const Fork* fork = event.as<Fork>()) {
    const Thread* child = timeline_.find(fork->child);
    if (thread == nullptr || child == nullptr) return;
    std::size_t process = index_of(*thread);
    if (fork->kind != Fork::Kind::thread) {
      processes_.push_back({{0_ns, processes_[process].back().command}});
      process = processes_.size() - 1;
    }
    born_into_[*child] = process;
  } else if (const Exec* exec = event.as<Exec>(); exec != nullptr && thread != nullptr) {
    const std::size_t process = index_of(*thread);
    processes_[process].push_back({timeline_.now(), add_command(exec->path)});
  } else if (const CommandLine* line = event.as<CommandLine>()) {
    const Thread* owner = timeline_.find(event.tid);
    if (owner == nullptr) return;
    const std::size_t process = index_of(*owner);
    commands_[processes_[process].back().command] = line->text;
  }
}

Programs::Running Programs::before(const Thread& thread, Nanos time) const {
  const std::optional<std::size_t> process = find(thread);
  if (!process) return {};
  const Process& changes = processes_[*process];
  const auto next = std::ranges::lower_bound(changes.begin() + 1, changes.end(), time, {}, &Change::time);
  return {(next - 1)->time, commands_[(next - 1)->command]};
}

std::optional<std::size_t> Programs::find(const Thread& thread) const {
  if (const auto* born = born_into_.find(thread); born != nullptr && *born) return *born;
  const auto found = by_pid_.find(thread.process_key());
  return found == by_pid_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Programs::index_of(const Thread& thread) {
  if (const std::optional<std::size_t> known = find(thread)) return *known;
  processes_.push_back({{0_ns, add_command(NameId::none)}});
  return by_pid_[thread.process_key()] = processes_.size() - 1;
}

std::size_t Programs::add_command(NameId text) {
  commands_.push_back(text);
  return commands_.size() - 1;
}

}  // namespace tsuite::why
