#include "common/kernel_abi/tracepoint_decoder.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/kernel_abi/entry_records.hpp"
#include "common/kernel_abi/task_states.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite {
namespace {

using Kind = Tracepoint::Kind;

/// Names by their 16 raw bytes. Threads that share a name share an entry, so it suits any number of them.
class CommCache {
 public:
  static constexpr std::size_t comm_size = 16;

  NameId intern(const std::byte* comm, Catalog& catalog) {
    const auto low = ByteOrder().load<std::uint64_t>(comm);
    const auto high = ByteOrder().load<std::uint64_t>(comm + 8);
    Entry& entry = entries_[(low + high) * 0x9e3779b97f4a7c15ULL >> (64 - index_bits)];
    if (entry.low != low || entry.high != high || entry.name == NameId::none) [[unlikely]] {
      entry = {low, high, intern_anew(comm, catalog)};
    }
    return entry.name;
  }

 private:
  [[gnu::noinline]] static NameId intern_anew(const std::byte* comm, Catalog& catalog) {
    return catalog.intern_thread_name(c_string({comm, comm_size}));
  }

  struct Entry {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    NameId name = NameId::none;
  };
  static constexpr unsigned index_bits = 12;
  std::array<Entry, 1U << index_bits> entries_;
};

bool is_whole_comm(const Field& field) {
  return field.size == CommCache::comm_size && field.storage == Field::Storage::in_place;
}

/// One format, with the fields that its kind reads looked up.
struct TracepointFields {
  Tracepoint tracepoint;
  std::size_t least_size = 0;
  bool usual = false;  // see has_usual_fields()
  NameId full_name = NameId::none;
  Field flags, common_pid;
  Field pid, comm, priority;                  // the thread that the event is about
  Field next_pid, next_comm, next_priority;   // sched_switch
  Field state, cpu, from_cpu, old_pid, text;  // `text` is a path, a name or a request's letters
  Field address, code, device, sectors;       // `code` is flags or a result; `address` also a sector
  std::optional<EntryFormat> entry;
  EventFormat format;
};

/// Looks up the fields of the layout's kind. False if one that it cannot do without is missing.
bool resolve(TracepointFields& layout) {
  bool complete = true;
  const auto optional = [&](std::string_view name) {
    const Field field = layout.format.field(name);
    layout.least_size = std::max(layout.least_size, field.end());
    return field;
  };
  const auto required = [&](std::string_view name) {
    const Field field = optional(name);
    if (!field) complete = false;
    return field;
  };
  const auto subject = [&](const std::string& prefix) {
    layout.pid = required(prefix + "pid");
    layout.comm = required(prefix + "comm");
    layout.priority = optional(prefix + "prio");
  };
  layout.flags = optional("common_flags");
  layout.common_pid = required("common_pid");
  switch (layout.tracepoint.kind) {
    case Kind::context_switch:
      subject("prev_");
      layout.state = required("prev_state");
      layout.next_pid = required("next_pid");
      layout.next_comm = required("next_comm");
      layout.next_priority = optional("next_prio");
      break;
    case Kind::wakeup:
      subject("");
      layout.cpu = optional("target_cpu");
      break;
    case Kind::migrate:
      subject("");
      layout.from_cpu = optional("orig_cpu");
      layout.cpu = required("dest_cpu");
      break;
    case Kind::fork: subject("child_"); break;
    case Kind::new_task:
      subject("");
      layout.code = required("clone_flags");
      break;
    case Kind::exec:
      layout.old_pid = required("old_pid");
      layout.text = required("filename");
      break;
    case Kind::exit: subject(""); break;
    case Kind::rename:
      layout.pid = optional("pid");
      layout.comm = required("newcomm");
      layout.text = required("oldcomm");
      break;
    case Kind::cgroup_attach:
      layout.pid = required("pid");
      layout.code = required("dst_root");
      layout.text = required("dst_path");
      break;
    case Kind::lock_begin: layout.code = required("flags"); [[fallthrough]];
    case Kind::lock_release: layout.address = required("lock_addr"); break;
    case Kind::lock_end:
      layout.address = required("lock_addr");
      layout.code = required("ret");
      break;
    case Kind::block:
      layout.device = required("dev");
      layout.address = required("sector");
      layout.sectors = required("nr_sector");
      layout.text = required("rwbs");
      layout.code = optional(layout.format.field("errors") ? "errors" : "error");
      break;
    case Kind::syscall_enter:
    case Kind::syscall_exit:
    case Kind::interrupt:
    case Kind::other: break;
  }
  return complete;
}

/// Whether it is of one of the commonest kinds, with each field of the size that today's kernels give it.
bool has_usual_fields(const TracepointFields& layout) {
  const auto are_ints = [](const auto&... fields) { return ((fields.size == 4) && ...); };
  if (layout.flags.size != 1 || !are_ints(layout.common_pid)) return false;
  const Kind kind = layout.tracepoint.kind;
  if (kind == Kind::other) return true;
  if (!are_ints(layout.pid, layout.priority) || !is_whole_comm(layout.comm)) return false;
  if (kind == Kind::wakeup) return are_ints(layout.cpu);
  return kind == Kind::context_switch && are_ints(layout.next_pid, layout.next_priority) &&
         is_whole_comm(layout.next_comm);
}

constexpr Context context_of(std::uint64_t flags) {
  if ((flags & 0x58U) == 0) return Context::task;
  if ((flags & 0x40U) != 0) return Context::nmi;
  return (flags & 0x08U) != 0 ? Context::hardirq : Context::softirq;
}

/// The fields of one record that is long enough for its layout. If that is `Usual`, no size is looked at.
template <bool Usual>
struct RecordFields {
  ByteSpan record;
  ByteOrder order;
  Catalog& catalog;
  CommCache& comms;
  bool valid = true;

  std::uint64_t u64(const Field& field) const { return field.number(record, order); }
  std::uint64_t flags(const Field& field) const { return sized<std::uint8_t>(field); }
  std::uint32_t u32(const Field& field) const {
    return static_cast<std::uint32_t>(sized<std::uint32_t>(field));
  }
  std::int32_t i32(const Field& field) const { return static_cast<std::int32_t>(u32(field)); }
  Cpu cpu(const Field& field) const { return Usual || field ? to_cpu(sized<std::uint32_t>(field)) : no_cpu; }
  Priority priority(const Field& field) const {
    return Usual || field ? to_priority(i32(field)) : no_priority;
  }
  Tid tid(const Field& field) {
    const std::int32_t number = i32(field);
    if (!is_tid(number)) valid = false;
    return Tid{number};
  }
  NameId name(const Field& field) const {
    if (Usual || is_whole_comm(field)) return comms.intern(record.data() + field.offset, catalog);
    return catalog.intern(c_string(field.data(record, order)));
  }

 private:
  template <typename Unsigned>
  std::uint64_t sized(const Field& field) const {
    return Usual ? order.load<Unsigned>(record.data() + field.offset) : u64(field);
  }
};
using Fields = RecordFields<false>;

}  // namespace

struct TracepointDecoder::State {
  Machine machine;
  Catalog& catalog;
  std::vector<std::unique_ptr<TracepointFields>> layouts;  // by id
  Features features;
  TaskStates states;
  CommCache comms;

  /// A switch, a wakeup or an Other; and of any record, the common fields.
  template <bool Usual>
  void decode_common(Kind kind, const TracepointFields& layout, RecordFields<Usual>& fields, Event& event);
  /// Each kind has a function of its own, so that a short one need not save the registers of a long one.
  template <Kind kind>
  [[gnu::noinline, gnu::flatten]] bool decode_usual(const TracepointFields& layout, ByteSpan record,
                                                    Event& event) {
    RecordFields<true> fields{record, ByteOrder::native(), catalog, comms};
    decode_common(kind, layout, fields, event);
    return fields.valid;
  }
  [[gnu::noinline]] bool decode_rare(TracepointFields& layout, ByteSpan record, Event& event);
};

TracepointDecoder::TracepointDecoder(const Machine& machine, Catalog& catalog)
    : state_(new State{.machine = machine, .catalog = catalog}) {}

TracepointDecoder::~TracepointDecoder() = default;

bool TracepointDecoder::add_format(std::string_view system, std::string_view text) {
  std::optional<EventFormat> parsed = parse_event_format(system, text);
  if (!parsed) return false;
  auto layout = std::make_unique<TracepointFields>();
  layout->format = std::move(*parsed);
  const EventFormat& added = layout->format;
  if (const Tracepoint& known = find_tracepoint(added.name); known.system == system)
    layout->tracepoint = known;
  if (const Kind kind = entry_kind(system, added.name);
      kind != Kind::other &&
      state_->machine.wants.has(kind == Kind::interrupt ? Feature::interrupts : Feature::syscalls)) {
    layout->entry = EntryFormat::of(added, state_->machine.architecture, state_->catalog);
    if (!layout->entry) return false;
    layout->tracepoint.kind = kind;
    layout->least_size = layout->entry->least_size();
  }
  if (!resolve(*layout)) return false;
  layout->usual = state_->machine.big_endian == ByteOrder::native().big && has_usual_fields(*layout);
  layout->full_name = state_->catalog.intern(added.system + ":" + added.name);
  if (layout->tracepoint.kind == Kind::context_switch) {
    state_->states = TaskStates(state_->machine.kernel, added.print_format);
  }
  add_features(state_->features, layout->tracepoint.kind, false);
  const std::size_t id = added.id;
  if (id >= state_->layouts.size()) state_->layouts.resize(id + 1);
  state_->layouts[id] = std::move(layout);
  return true;
}

Features TracepointDecoder::features() const { return state_->features; }

const EventFormat* TracepointDecoder::format(std::uint64_t id) const {
  return id < state_->layouts.size() && state_->layouts[id] ? &state_->layouts[id]->format : nullptr;
}

Kind TracepointDecoder::kind(std::uint64_t id) const {
  return format(id) != nullptr ? state_->layouts[id]->tracepoint.kind : Kind::other;
}

std::optional<Event> TracepointDecoder::more_arguments(std::span<const std::byte> record,
                                                       const Event& entry) const {
  if (!state_->machine.wants.has(Feature::syscall_arguments)) return std::nullopt;
  const ByteOrder order{state_->machine.big_endian};
  const std::optional<EntryFormat>& format = state_->layouts[order.load<std::uint16_t>(record.data())]->entry;
  const std::optional<SyscallArguments> more = format ? format->more_arguments(record, order) : std::nullopt;
  if (!more) return std::nullopt;
  return Event{.time = entry.time, .cpu = entry.cpu, .tid = entry.tid, .payload = *more};
}

bool TracepointDecoder::states_shifted() const { return state_->states.shifted(); }

template <bool Usual>
void TracepointDecoder::State::decode_common(Kind kind, const TracepointFields& layout,
                                             RecordFields<Usual>& fields, Event& event) {
  event.context = context_of(fields.flags(layout.flags));
  event.tid = fields.tid(layout.common_pid);
  if (kind == Kind::context_switch) {
    event.tid = fields.tid(layout.pid);
    const NameId comm = fields.name(layout.comm);
    const std::uint64_t number = fields.u64(layout.state);
    // Only the unusual states can depend on the thread's name.
    const TaskState left = states.from_number(number, event.tid, number > 2 ? catalog.name(comm) : "");
    event.payload.emplace<Switch>(Switch{fields.tid(layout.next_pid), comm, fields.name(layout.next_comm),
                                         fields.priority(layout.priority),
                                         fields.priority(layout.next_priority), left});
  } else if (kind == Kind::wakeup) {
    event.payload.emplace<Wakeup>(Wakeup{fields.tid(layout.pid), fields.name(layout.comm),
                                         fields.priority(layout.priority), fields.cpu(layout.cpu),
                                         layout.tracepoint.wakeup_phase});
  } else if (kind == Kind::other) {
    event.payload.emplace<Other>(Other{layout.full_name});
  }
}

bool TracepointDecoder::decode(std::span<const std::byte> record, Event& event) {
  State& state = *state_;
  if (record.size() < 2) return false;
  const std::size_t id = ByteOrder{state.machine.big_endian}.load<std::uint16_t>(record.data());
  if (id >= state.layouts.size() || !state.layouts[id]) return false;
  TracepointFields& layout = *state.layouts[id];
  if (record.size() < layout.least_size) return false;
  if (!layout.usual) return state.decode_rare(layout, record, event);
  switch (layout.tracepoint.kind) {
    case Kind::context_switch: return state.decode_usual<Kind::context_switch>(layout, record, event);
    case Kind::wakeup: return state.decode_usual<Kind::wakeup>(layout, record, event);
    default: return state.decode_usual<Kind::other>(layout, record, event);
  }
}

bool TracepointDecoder::State::decode_rare(TracepointFields& layout, ByteSpan record, Event& event) {
  Fields fields{record, {machine.big_endian}, catalog, comms};
  decode_common(layout.tracepoint.kind, layout, fields, event);
  if (layout.entry) layout.entry->decode(record, fields.order, event.payload);
  switch (layout.tracepoint.kind) {
    case Kind::migrate:
      event.payload =
          Migrate{fields.tid(layout.pid), fields.name(layout.comm), fields.priority(layout.priority),
                  fields.cpu(layout.from_cpu), fields.cpu(layout.cpu)};
      break;
    case Kind::fork: event.payload = Fork{fields.tid(layout.pid), fields.name(layout.comm)}; break;
    case Kind::new_task:
      event.payload =
          Fork{fields.tid(layout.pid), fields.name(layout.comm), fork_kind(fields.u64(layout.code))};
      break;
    case Kind::exec: event.payload = Exec{fields.tid(layout.old_pid), fields.name(layout.text)}; break;
    case Kind::exit: event.payload = Exit{fields.name(layout.comm), fields.priority(layout.priority)}; break;
    case Kind::rename:
      if (layout.pid) {
        event.tid = fields.tid(layout.pid);
        event.payload = ThreadInfo{.comm = fields.name(layout.comm)};
      } else {
        event.payload = Rename{fields.name(layout.text), fields.name(layout.comm)};
      }
      break;
    case Kind::cgroup_attach:
      if (fields.i32(layout.code) == machine.cgroup_hierarchy) {
        event.tid = fields.tid(layout.pid);
        event.payload = ThreadInfo{.cgroup = fields.name(layout.text)};
      } else {
        event.payload = Other{layout.full_name};
      }
      break;
    case Kind::lock_begin:
      event.payload = LockBegin{fields.u64(layout.address), fields.u32(layout.code)};
      break;
    case Kind::lock_end: event.payload = LockEnd{fields.u64(layout.address), fields.i32(layout.code)}; break;
    case Kind::lock_release: event.payload = LockRelease{fields.u64(layout.address)}; break;
    case Kind::block:
      event.payload = BlockIo{fields.u64(layout.address),
                              fields.u32(layout.device),
                              fields.u32(layout.sectors),
                              fields.name(layout.text),
                              static_cast<std::int16_t>(fields.i32(layout.code)),
                              layout.tracepoint.block_phase};
      break;
    default: break;
  }
  return fields.valid;
}

}  // namespace tsuite
