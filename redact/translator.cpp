// Frames and calls are built afresh, so a field that is added to either stays empty until it is named here.
#include "redact/translator.hpp"

#include "common/base/strings.hpp"
#include "common/event/event_spelling.hpp"
#include "common/event/thread_name.hpp"
#include "common/frames/names.hpp"

namespace tsuite::redact {
namespace {

/// Names that the kernel makes up itself. Those of volumes are their owners'.
constexpr std::string_view kernel_devices =
    "sd* vd* xvd* nvme* dm-* md* loop* mmcblk* nbd* rbd* zram* ram* sr*";
/// A probe's name and system are its maker's, so only those that the kernel is known to have can stay.
constexpr std::string_view kernel_systems =
    "sched task irq irq_vectors ipi block lock syscalls raw_syscalls timer power workqueue cgroup signal "
    "kmem vmscan "
    "filemap writeback exceptions net napi skb tcp ext4 xfs btrfs rcu kvm ftrace tsuite";
/// Counters, and the same events where a trace leaves the system out.
constexpr std::string_view kernel_events =
    "cycles instructions branches faults cs migrations dummy sched_* irq_handler_* softirq_* block_rq_* "
    "block_bio_* "
    "sys_enter* sys_exit* hrtimer_* cpu_idle cpu_frequency workqueue_* tracing_mark_write";

/// Waits are told apart by these libraries' functions, and every machine has them.
bool is_system_library(std::string_view module) {
  return meaning_of("", Frame::Space::user, module).is(trait::system_library | trait::c_library);
}

/// "[heap]", "[vdso]". A program chooses what follows a colon.
bool is_kernels_label(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']') && text.find_first_of(":/") == std::string_view::npos;
}

/// No probe has a hyphen or a slash in its name, as most counters do.
bool is_kernels_event(std::string_view text) {
  const EventSpelling event(text);
  if (event.is_tracepoint()) return matches(kernel_systems, event.name.substr(0, event.name.find(':')));
  return matches(kernel_events, event.name) || event.name.find_first_of("-/") != std::string_view::npos;
}

template <typename Key, typename Value, typename Make>
Value cached(HashMap<Key, Value>& cache, Key key, const Make& make) {
  if (const auto known = cache.find(key); known != cache.end()) return known->second;
  const Value value = make();
  return cache[key] = value;
}

}  // namespace

NameId Translator::name(NameId id, Use use) {
  if (id == NameId::none) return id;
  return cached(names_, std::uint64_t{raw(id)} << 8U | raw(use),
                [&] { return to_.intern(text_for(from_.name(id), use)); });
}

std::string Translator::text_for(std::string_view text, Use use) {
  const auto unless = [&](bool kept, std::string_view kind) {
    return kept ? std::string(text) : stand_ins_.name(kind, text);
  };
  switch (use) {
    case Use::vocabulary: return std::string(text);
    case Use::thread: return thread_name(text);
    case Use::function:
      return disclosure_.symbols.contains(text) ? stand_ins_.without_folders(text)
                                                : stand_ins_.name("function", text);
    case Use::lock: return lock_name(text);
    case Use::path: return stand_ins_.path(text);
    case Use::program:
      return stand_ins_.path(text, disclosure_.threads.contains(base_name(text).substr(0, longest_comm)));
    case Use::module:
      if (is_kernels_label(text)) return std::string(text);
      return stand_ins_.path(text, disclosure_.modules.contains(text) || is_system_library(text));
    case Use::source_file: return stand_ins_.path(text, true);
    case Use::descriptor: return stand_ins_.descriptor(text);
    case Use::command: return stand_ins_.name("command", text);
    case Use::device: return unless(matches(kernel_devices, text), "device");
    case Use::event:
      if (EventSpelling(text).is_probe()) return "probe:hidden:" + stand_ins_.name("event", text);
      return unless(is_kernels_event(text), "event");
    case Use::message: return without_details(text);
  }
  return {};
}

std::string Translator::thread_name(std::string_view comm) {
  const bool idle = comm == "swapper" || comm.starts_with("swapper/") || comm == "<idle>";
  if (idle || serves_softirqs(comm)) return std::string(comm);
  if (disclosure_.threads.contains(comm) || target_.matches_comm(comm)) {
    std::string kept = stand_ins_.without_places(comm);
    return target_.matches_comm(kept) == target_.matches_comm(comm) ? kept : std::string(comm);
  }
  // A stand-in must not join the target by its name.
  const std::string made = stand_ins_.thread(comm);
  for (const std::string& spelling : {made, "(" + made + ")"}) {
    if (!target_.matches_comm(spelling)) return spelling;
  }
  return "?";
}

// The offset tells the words of one lock from those of the next.
std::string Translator::lock_name(std::string_view symbol) {
  if (disclosure_.symbols.contains(symbol) || holds_gil(symbol)) return std::string(symbol);
  const std::string_view base = symbol.substr(0, symbol.rfind("+0x"));
  return stand_ins_.name("lock", base) + std::string(symbol.substr(base.size()));
}

FrameId Translator::frame(FrameId id) {
  return cached(frames_, id, [&] {
    const Frame& real = from_.frame(id);
    const bool in_file = real.space == Frame::Space::user && real.module != NameId::none;
    const bool common =
        real.space == Frame::Space::kernel || (in_file && is_system_library(from_.name(real.module)));
    const bool shown = common || disclosure_.symbols.contains(from_.name(real.function));
    return to_.intern(Frame{.address = in_file ? real.address : stand_ins_.address(real.address),
                            .function = name(real.function, common ? Use::vocabulary : Use::function),
                            .offset = real.offset,
                            .module = name(real.module, Use::module),
                            .space = real.space,
                            .file = name(real.file, shown ? Use::source_file : Use::path),
                            .line = real.line});
  });
}

StackId Translator::stack(StackId id) {
  if (id == StackId::none) return id;
  return cached(stacks_, id, [&] {
    const Stack real = from_.stack(id);
    std::vector<FrameId> frames;
    frames.reserve(real.frames.size());
    for (const FrameId each : real.frames) frames.push_back(frame(each));
    return to_.intern(Stack{frames, real.quality});
  });
}

CallId Translator::call(CallId id) {
  if (id == CallId::none) return id;
  return cached(calls_, id, [&] {
    const Call& real = from_.call(id);
    const bool shared = real.key_space >> 63U != 0;
    return to_.intern(
        Call{.syscall = name(real.syscall, Use::vocabulary),
             .object = name(real.object, names_a_futex(real, from_) ? Use::lock : Use::descriptor),
             .mapping = name(real.mapping, Use::module),
             .operation = real.operation,
             .expected = real.expected,
             .address = stand_ins_.address(real.address),
             .key_space = real.key_space,
             .key_offset = shared ? real.key_offset : stand_ins_.address(real.key_offset)});
  });
}

}  // namespace tsuite::redact
