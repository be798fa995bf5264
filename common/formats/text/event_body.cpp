#include "common/formats/text/event_body.hpp"

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite::text {
namespace {

using Kind = Tracepoint::Kind;

/// "SPIN|MUTEX", or "0x21" from a tool that could not work the names out.
std::uint32_t lock_flags(std::string_view text) {
  std::uint32_t flags = 0;
  for (const std::string_view word : split(text, '|')) {
    const auto found = std::find(lock_flag_names.begin(), lock_flag_names.end(), word);
    if (found != lock_flag_names.end()) flags |= 1U << (found - lock_flag_names.begin());
    if (word.starts_with("0x")) flags |= parse_integer<std::uint32_t>(word.substr(2), 16).value_or(0);
  }
  return flags;
}

/// What follows the last `label`, up to one of `ends`.
std::string_view after(std::string_view text, std::string_view label, std::string_view ends = " ") {
  const std::size_t at = text.rfind(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  return text.substr(0, text.find_first_of(ends));
}

}  // namespace

Tid BodyParser::tid(std::size_t piece) {
  if (is_tid(match_.number(piece))) return static_cast<Tid>(match_.number(piece));
  valid_ = false;
  return Tid::none;
}

bool BodyParser::parse(const Tracepoint& tracepoint, std::string_view body, Event& event) {
  valid_ = true;
  // libtraceevent prints the raw fields of an event whose print format it cannot follow.
  if (constexpr std::string_view excuse = "[FAILED TO PARSE] "; body.starts_with(excuse))
    body.remove_prefix(excuse.size());
  switch (tracepoint.kind) {
    case Kind::context_switch: return parse_switch(body, event) && valid_;
    case Kind::wakeup: return parse_wakeup(body, tracepoint.wakeup_phase, event) && valid_;
    case Kind::lock_begin:
    case Kind::lock_end:
    case Kind::lock_release: return parse_lock(tracepoint.kind, body, event);
    case Kind::block: return parse_block(body, tracepoint.block_phase, event);
    default: return parse_task(tracepoint.kind, body, event) && valid_;
  }
}

bool BodyParser::parse_switch(std::string_view body, Event& event) {
  if (!match_(
          body,
          "prev_comm=%n prev_pid=%d prev_prio=%d prev_state=%w ==> next_comm=%n next_pid=%d next_prio=%d") &&
      !match_(body,
              "prev_comm=%n prev_pid=%d prev_prio=%d prev_state=%w next_comm=%n next_pid=%d next_prio=%d") &&
      !match_(body, "%n:%d [%d] %w ==> %n:%d [%d]")) {
    return false;
  }
  event.tid = tid(1);
  const std::optional<TaskState> state = states_.from_text(match_.text(3), event.tid, match_.text(0));
  if (state) event.payload = Switch{tid(5), name(0), name(4), priority(2), priority(6), *state};
  return state.has_value();
}

bool BodyParser::parse_wakeup(std::string_view body, Wakeup::Phase phase, Event& event) {
  const bool plain =
      match_(body, "comm=%n pid=%d prio=%d target_cpu=%d") || match_(body, "%n:%d [%d] CPU:%d");
  // Kernels before 4.3, and their plugins, have a field between. The last is a plugin that misses that field.
  if (!plain && !match_(body, "comm=%n pid=%d prio=%d %w target_cpu=%d") &&
      !match_(body, "%n:%d [%d] %w CPU:%d") && !match_(body, "%n:%d [%d]<CANT FIND FIELD %w CPU:%d")) {
    return false;
  }
  event.payload = Wakeup{tid(1), name(0), priority(2), cpu(plain ? 3 : 4), phase};
  return true;
}

bool BodyParser::parse_task(Kind kind, std::string_view body, Event& event) {
  if (kind == Kind::migrate && match_(body, "comm=%n pid=%d prio=%d orig_cpu=%d dest_cpu=%d")) {
    event.payload = Migrate{tid(1), name(0), priority(2), cpu(3), cpu(4)};
  } else if (kind == Kind::fork &&
             (match_(body, "comm=%n pid=%d child_comm=%n child_pid=%d") ||
              match_(body, "parent_comm=%n parent_pid=%d child_comm=%n child_pid=%d"))) {
    event.tid = tid(1);
    event.payload = Fork{tid(3), name(2)};
  } else if (kind == Kind::new_task && match_(body, "pid=%d comm=%n clone_flags=%x")) {
    event.payload = Fork{tid(0), name(1), fork_kind(match_.bits(2))};
  } else if (kind == Kind::exec && match_(body, "filename=%s pid=%d old_pid=%d")) {
    event.tid = tid(1);
    event.payload = Exec{tid(2), name(0)};
  } else if (kind == Kind::exit && match_(body, "comm=%n pid=%d prio=%d")) {
    event.tid = tid(1);
    event.payload = Exit{name(0), priority(2)};
  } else if (kind == Kind::rename && match_(body, "pid=%d oldcomm=%n newcomm=%n oom_score_adj=%d")) {
    event.tid = tid(0);
    event.payload = ThreadInfo{.comm = name(2)};
  } else if (kind == Kind::rename && match_(body, "oldcomm=%n newcomm=%n oom_score_adj=%d")) {
    event.payload = Rename{name(0), name(1)};
  } else if (kind == Kind::cgroup_attach && match_(body, "dst_root=%d %w %w dst_path=%s pid=%d comm=%s")) {
    // A move in another hierarchy than cgroup v2 stays the event that it was.
    if (match_.number(0) != 0) return true;
    event.tid = tid(4);
    event.payload = ThreadInfo{.cgroup = name(3)};
  } else {
    return kind == Kind::cgroup_attach;
  }
  return true;
}

bool BodyParser::parse_lock(Kind kind, std::string_view body, Event& event) {
  if (body.starts_with("lock_addr=")) body.remove_prefix(body.find('=') + 1);
  if (kind == Kind::lock_begin && match_(body, "%x (flags=%s)")) {
    event.payload = LockBegin{match_.bits(0), lock_flags(match_.text(1))};
  } else if (kind == Kind::lock_begin && (match_(body, "%x flags=%d") || match_(body, "%x flags=%x"))) {
    event.payload = LockBegin{match_.bits(0), static_cast<std::uint32_t>(match_.bits(1))};
  } else if (kind == Kind::lock_end && (match_(body, "%x (ret=%d)") || match_(body, "%x ret=%d"))) {
    event.payload = LockEnd{match_.bits(0), static_cast<std::int32_t>(match_.number(1))};
  } else if (kind == Kind::lock_release && match_(body, "%x")) {
    event.payload = LockRelease{match_.bits(0)};
  } else {
    return false;
  }
  return true;
}

bool BodyParser::parse_block(std::string_view body, BlockIo::Phase phase, Event& event) {
  BlockIo io{.phase = phase};
  std::string_view error;
  // A request, unlike a bio, has its bytes and command before its place.
  const bool bio = match_(body, "%d,%d %w %d + %d");
  if (bio || match_(body, "%d,%d %w %s) %d + %d")) {
    const std::size_t place = bio ? 3 : 4;
    io.device = static_cast<std::uint32_t>(match_.bits(0) << 20U | match_.bits(1));
    io.rwbs = name(2);
    io.sector = match_.bits(place);
    io.sectors = static_cast<std::uint32_t>(match_.bits(place + 1));
    error = after(body, "[", "]");
    if (!body.ends_with(']')) return false;
  } else if (match_(body, "dev=%d sector=%d nr_sector=%d") || match_(body, "dev=%x sector=%x nr_sector=%d")) {
    io.device = static_cast<std::uint32_t>(match_.bits(0));
    io.sector = match_.bits(1);
    io.sectors = static_cast<std::uint32_t>(match_.bits(2));
    io.rwbs = catalog_.intern(after(body, " rwbs="));
    error = after(body, " error=");
  } else {
    return false;
  }
  if (phase == BlockIo::Phase::complete) io.error = parse_integer<std::int16_t>(error).value_or(0);
  event.payload = io;
  return true;
}

}  // namespace tsuite::text
