// What a thread that sleeps on a futex is waiting for.
#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/event/futex.hpp"
#include "common/frames/java_names.hpp"
#include "common/frames/python_frames.hpp"
#include "common/frames/wait_classifier.hpp"

namespace tsuite {
namespace {

using futex::Command;

constexpr std::uint32_t many = 3;  // see Call::expected

Command command_of(const Call& call) { return futex::command_of(call.operation); }
bool is_glibc_mutex(const Call& call) { return command_of(call) == Command::wait && call.expected == 2; }

bool is_futex_wait(std::string_view syscall, const Call& call) {
  if (syscall == "futex_wait" || syscall == "futex_waitv") return true;
  if (syscall != "futex" && syscall != "futex_time64") return false;
  return futex::waits_on_value(call.operation) || futex::inherits_priority(call.operation);
}

/// A stripped libgomp names none of its waits. Its locks wait on -1, and its barriers on a generation.
const NameRule* openmp_rule(const Catalog& catalog, StackId stack, const Call& call, bool from_program) {
  static constexpr NameRule lock{.takes = LockKind::user_mutex, .runtime = "OpenMP"};
  static constexpr NameRule barrier{.takes = LockKind::barrier, .runtime = "OpenMP"};
  static constexpr NameRule pool{.takes = LockKind::park, .runtime = "OpenMP"};
  const std::span<const FrameId> frames = catalog.stack(stack).frames;
  const auto leaf = std::find_if(frames.rbegin(), frames.rend(), [&](FrameId frame) {
    return catalog.frame(frame).space != Frame::Space::kernel;
  });
  if (leaf == frames.rend() || !base_name(catalog.name(catalog.frame(*leaf).module)).starts_with("libgomp"))
    return nullptr;
  if (call.expected == UINT32_MAX) return &lock;
  return from_program ? &barrier : &pool;
}

struct Symbol {
  std::string_view name;
  std::uint64_t offset = 0;
};

Symbol parse_symbol(std::string_view text) {
  const std::size_t plus = text.rfind("+0x");
  if (plus == std::string_view::npos) return {text};
  const auto offset = parse_integer<std::uint64_t>(text.substr(plus + 3), 16);
  return offset ? Symbol{text.substr(0, plus), *offset} : Symbol{text};
}

std::uint32_t offset_in_lock(const LockWait& wait, const Call& call, const Symbol& symbol) {
  const auto second_word = static_cast<std::uint32_t>(call.address & 4U);
  std::uint32_t offset = 0;
  if (wait.kind == LockKind::user_rwlock && wait.runtime == "Rust") {
    offset = wait.access == LockAccess::write ? 4 : 0;
  } else if (wait.kind == LockKind::user_rwlock && command_of(call) == Command::wait_bitset) {
    offset = 8 + second_word;  // glibc's phase and writer words
  } else if (wait.kind == LockKind::user_mutex && wait.runtime.empty() && symbol.offset == 4) {
    offset = 4;  // musl's mutex starts with its type
  } else if (wait.kind == LockKind::condition && wait.runtime != "Rust") {
    // glibc alternates between two words near the end of a condition's 48 bytes.
    offset =
        !symbol.name.empty() && symbol.offset < 48 ? static_cast<std::uint32_t>(symbol.offset) : second_word;
  }
  return !symbol.name.empty() && symbol.offset < offset ? 0 : offset;
}

void give_name(LockWait& wait, const Catalog& catalog, const Call& call, std::string_view rule_name) {
  const Symbol symbol = parse_symbol(catalog.name(call.object));
  if (wait.identity == LockIdentity::address) wait.offset = offset_in_lock(wait, call, symbol);
  wait.named = wait.identity == LockIdentity::process ||
               (wait.identity == LockIdentity::address && !symbol.name.empty());
  if (wait.identity == LockIdentity::process) {
    wait.name = rule_name;
  } else if (wait.named) {
    wait.name = symbol.name;
    if (symbol.offset != wait.offset) wait.name += fmt::format("+{:#x}", symbol.offset - wait.offset);
  } else {
    wait.name = rule_name.empty() ? base_name(catalog.name(call.mapping)) : rule_name;
    if (wait.name.empty()) wait.name = kind_name(wait.kind);
    if (wait.site == FrameId::none) return;
    const Frame& site = catalog.frame(wait.site);
    // The interpreter's own functions tell a Python programmer nothing.
    if (wait.runtime == "CPython" && catalog.name(site.module) != python_module) return;
    // The bare address of compiled Java or JavaScript changes from one compilation to the next.
    if (site.function != NameId::none || (site.space == Frame::Space::user && site.module != NameId::none)) {
      wait.name += " in " + catalog.label(wait.site);
    }
  }
}

}  // namespace

void WaitClassifier::LockingFrames::add(FrameId frame, const FunctionMeaning& function) {
  const bool c_library = function.is(trait::c_library);
  if (count++ == 0) raw_syscall = !c_library || function.is(trait::raw_syscall);
  if (c_library && function.name.empty()) ++nameless_library_frames;
  if (in_library && !c_library) {
    called_by_cpython = function.is(trait::cpython);
    in_library = false;
  }
  timed |= function.is(trait::timed);
  python_with |= function.is(trait::python_with) && function.is(trait::cpython);
  if (const NameRule* found = function.takes) {
    if (rule == nullptr || found < rule) rule = found;
    if (found->runtime.empty() && (library_rule == nullptr || found < library_rule)) library_rule = found;
  }
  if (!function.is(trait::locking)) site = frame;
}

LockKind WaitClassifier::LockingFrames::kind_by_call(const Call& call) const {
  if (futex::inherits_priority(call.operation)) return LockKind::user_mutex;
  if (command_of(call) == Command::wait_requeue_pi) return LockKind::condition;
  if (raw_syscall) return LockKind::futex;
  if (is_glibc_mutex(call)) return LockKind::user_mutex;
  // sem_wait and pthread_join jump to static functions, so a stripped glibc shows no name for them.
  // Its other waits leave an exported name on the stack.
  if (command_of(call) != Command::wait_bitset || nameless_library_frames < 2 || site == FrameId::none)
    return LockKind::futex;
  if (call.expected == 0) return LockKind::user_semaphore;
  return call.expected == many && !futex::is_private(call.operation) ? LockKind::join : LockKind::futex;
}

/// On Linux the interpreter has no mutex or condition but the GIL's: its other locks are semaphores.
bool WaitClassifier::LockingFrames::is_gil(std::string_view symbol) const {
  if (rule == &gil_rule() || (called_by_cpython && library_kind() == LockKind::condition)) return true;
  if (!holds_gil(symbol)) return false;
  return library_rule != nullptr ? library_kind() != LockKind::user_semaphore : rule == nullptr;
}

std::optional<LockWait> WaitClassifier::futex_wait(const Question& question, bool in_futex_code) {
  const Call& call = catalog_.call(question.call);
  const std::string_view syscall = catalog_.name(call.syscall);
  const bool has_arguments = is_futex_wait(syscall, call);
  if (!has_arguments && !(in_futex_code && (syscall.empty() || syscall == "restart_syscall")))
    return std::nullopt;

  const LockingFrames& reading = read(question.stack).locking;
  NameRule rule = reading.is_gil(catalog_.name(call.object)) ? gil_rule()
                  : reading.rule != nullptr                  ? *reading.rule
                                                             : NameRule{};
  if (const NameRule* openmp =
          has_arguments ? openmp_rule(catalog_, question.stack, call, reading.site != FrameId::none)
                        : nullptr)
    rule = *openmp;
  LockKind kind = rule.takes.value_or(LockKind::futex);
  // A condition wait ends by taking its mutex again.
  const bool on_mutex = has_arguments && (futex::inherits_priority(call.operation) ||
                                          (is_glibc_mutex(call) && !reading.raw_syscall));
  if (kind == LockKind::condition && rule.runtime.empty() && on_mutex) kind = LockKind::user_mutex;
  if (kind == LockKind::futex && has_arguments) kind = reading.kind_by_call(call);
  const bool on_semaphore =
      kind == LockKind::user_semaphore || (rule.runtime == "CPython" && kind != LockKind::gil) ||
      (kind == LockKind::futex && reading.called_by_cpython && command_of(call) == Command::wait_bitset);
  const NameRule* in_python = on_semaphore ? python_wait(catalog_, question.stack) : nullptr;
  if (in_python != nullptr) {
    const bool own_futex = rule.identity == LockIdentity::site;
    rule = *in_python;
    kind = rule.takes.value_or(kind);
    if (own_futex) rule.identity = LockIdentity::site;
  }
  if (kind == LockKind::user_semaphore && catalog_.name(call.mapping) == python_module)
    rule.identity = LockIdentity::address;
  if (kind == LockKind::futex) kind = question.woken_as;
  if (kind == LockKind::user_semaphore && question.woken_as == LockKind::join) {
    kind = LockKind::join;
    rule = {.runtime = rule.runtime};
  }
  if (rule.identity == LockIdentity::address && call.address == 0) rule.identity = LockIdentity::site;

  LockWait wait{.kind = kind,
                .access = rule.access,
                .identity = rule.identity,
                .site = reading.site,
                .runtime = rule.runtime};
  if (wait.kind == LockKind::gil) {
    if (on_mutex || reading.library_kind() == LockKind::user_mutex) {
      wait.step = LockWait::Step::internal;
    } else if (reading.library_kind() == LockKind::condition && !reading.timed) {
      wait.step = LockWait::Step::hand_over;
    }
  }
  wait.maybe_signal = wait.runtime == "CPython" && wait.kind == LockKind::user_semaphore &&
                      !reading.python_with && in_python == nullptr;
  give_name(wait, catalog_, call, rule.lock_name);
  refine_java_wait(catalog_, question.stack, wait);
  return wait;
}

}  // namespace tsuite
