#include "lock/user/futex_classifier.hpp"

#include <fmt/core.h>

#include "lock/patterns.hpp"

namespace tsuite::lock {

/// What the frames between the system call and the application say.
struct FutexClassifier::Reading {
  const Rule* rule = nullptr;
  const Rule* library_rule = nullptr;  // the best of those that are no runtime's
  FrameId site = FrameId::none;
  int user_frames = 0;
  int nameless_library_frames = 0;
  bool in_kernel_futex = false;
  bool raw_syscall = false;  // made by other code than the C library's own
  bool called_by_cpython = false;
  bool timed = false;
  bool python_with = false;

  void add(const Rule& found) {
    if (rule == nullptr || &found < rule) rule = &found;
    if (found.runtime.empty() && (library_rule == nullptr || &found < library_rule)) library_rule = &found;
  }
  Kind library_kind() const { return library_rule == nullptr ? Kind::futex : library_rule->kind; }

  Kind kind_by_call(const Call& call) const;
  bool is_gil(std::string_view symbol) const;
};

namespace {

enum class Command : std::uint8_t {
  wait = 0,
  lock_pi = 6,
  wait_bitset = 9,
  wait_requeue_pi = 11,
  lock_pi2 = 13
};
constexpr std::uint32_t private_flag = 128;
constexpr std::uint32_t many = 3;  // see Call::expected

Command command_of(const Call& call) { return static_cast<Command>(call.operation & 0x7fU); }
bool is_pi(const Call& call) {
  return command_of(call) == Command::lock_pi || command_of(call) == Command::lock_pi2;
}
bool is_glibc_mutex(const Call& call) { return command_of(call) == Command::wait && call.expected == 2; }

bool is_futex_wait(std::string_view syscall, const Call& call) {
  if (syscall == "futex_wait" || syscall == "futex_waitv") return true;
  if (syscall != "futex" && syscall != "futex_time64") return false;
  const Command command = command_of(call);
  return command == Command::wait || command == Command::wait_bitset || command == Command::wait_requeue_pi ||
         is_pi(call);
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

std::uint32_t offset_in_lock(const FutexWait& wait, const Call& call, const Symbol& symbol) {
  const auto second_word = static_cast<std::uint32_t>(call.address & 4U);
  std::uint32_t offset = 0;
  if (wait.kind == Kind::user_rwlock && wait.runtime == "Rust") {
    offset = wait.access == Access::write ? 4 : 0;
  } else if (wait.kind == Kind::user_rwlock && command_of(call) == Command::wait_bitset) {
    offset = 8 + second_word;  // glibc's phase and writer words
  } else if (wait.kind == Kind::condition && wait.runtime != "Rust") {
    // glibc alternates between two words near the end of a condition's 48 bytes.
    offset =
        !symbol.name.empty() && symbol.offset < 48 ? static_cast<std::uint32_t>(symbol.offset) : second_word;
  }
  return !symbol.name.empty() && symbol.offset < offset ? 0 : offset;
}

void give_name(FutexWait& wait, const Catalog& catalog, const Call& call, std::string_view rule_name) {
  const Symbol symbol = parse_symbol(catalog.name(call.object));
  if (wait.identity == Identity::address) wait.offset = offset_in_lock(wait, call, symbol);
  wait.named =
      wait.identity == Identity::process || (wait.identity == Identity::address && !symbol.name.empty());
  if (wait.identity == Identity::process) {
    wait.name = rule_name;
  } else if (wait.named) {
    wait.name = symbol.name;
    if (symbol.offset != wait.offset) wait.name += fmt::format("+{:#x}", symbol.offset - wait.offset);
  } else {
    wait.name = rule_name.empty() ? base_name(catalog.name(call.mapping)) : rule_name;
    if (wait.name.empty()) wait.name = kind_name(wait.kind);
    // The interpreter's own functions tell a Python programmer nothing.
    if (wait.site == FrameId::none || wait.runtime == "CPython") return;
    const Frame& site = catalog.frame(wait.site);
    // The bare address of compiled Java or JavaScript changes from one compilation to the next.
    if (site.function != NameId::none || (site.space == Frame::Space::user && site.module != NameId::none)) {
      wait.name += " in " + catalog.label(wait.site);
    }
  }
}

}  // namespace

Kind FutexClassifier::Reading::kind_by_call(const Call& call) const {
  if (is_pi(call)) return Kind::user_mutex;
  if (command_of(call) == Command::wait_requeue_pi) return Kind::condition;
  if (raw_syscall) return Kind::futex;
  if (is_glibc_mutex(call)) return Kind::user_mutex;
  // sem_wait and pthread_join jump to static functions, so a stripped glibc shows no name for them.
  // Its other waits leave an exported name on the stack.
  if (command_of(call) != Command::wait_bitset || nameless_library_frames < 2 || site == FrameId::none)
    return Kind::futex;
  if (call.expected == 0) return Kind::user_semaphore;
  return call.expected == many && (call.operation & private_flag) == 0 ? Kind::join : Kind::futex;
}

/// On Linux the interpreter has no mutex or condition but the GIL's: its other locks are semaphores.
bool FutexClassifier::Reading::is_gil(std::string_view symbol) const {
  if (rule != library_rule) return rule == &gil_rule();
  if (holds_gil(symbol)) return library_kind() != Kind::user_semaphore;
  return called_by_cpython && library_kind() == Kind::condition;
}

FrameRole FutexClassifier::role(FrameId frame) {
  const auto found = roles_.find(frame);
  if (found != roles_.end()) return found->second;
  return roles_[frame] = role_of(catalog_, catalog_.frame(frame));
}

FutexClassifier::Reading FutexClassifier::read(StackId stack) {
  Reading reading;
  bool in_library = true;
  const auto frames = catalog_.stack(stack).frames;
  for (auto id = frames.rbegin(); id != frames.rend() && reading.site == FrameId::none; ++id) {
    const Frame& frame = catalog_.frame(*id);
    const std::string_view name = without_underscores(catalog_.name(frame.function));
    if (frame.space == Frame::Space::kernel) {
      reading.in_kernel_futex |= name.starts_with("futex_wait") || name.starts_with("futex_do_wait") ||
                                 name.starts_with("futex_lock_pi");
      continue;
    }
    const FrameRole found = role(*id);
    if (reading.user_frames++ == 0) reading.raw_syscall = !found.c_library || name == "syscall";
    if (found.c_library && name.empty()) ++reading.nameless_library_frames;
    if (in_library && !found.c_library) {
      reading.called_by_cpython = found.cpython;
      in_library = false;
    }
    reading.timed |= found.timed;
    reading.python_with |= found.python_with;
    if (found.waits != nullptr) reading.add(*found.waits);
    if (!found.locking_code) reading.site = *id;
  }
  return reading;
}

std::optional<Kind> FutexClassifier::woken_as(StackId waker) {
  if (waker == StackId::none) return std::nullopt;
  if (const auto found = wakers_.find(waker); found != wakers_.end()) return found->second;
  std::optional<Kind> kind;
  for (const FrameId frame : catalog_.stack(waker).frames) {
    const std::optional<Kind> wakes = role(frame).wakes;
    if (wakes && kind != Kind::join) kind = wakes;
  }
  return wakers_[waker] = kind;
}

const FutexWait* FutexClassifier::answer(const Question& question) {
  const Call& call = catalog_.call(question.call);
  const std::string_view syscall = catalog_.name(call.syscall);
  const bool has_arguments = is_futex_wait(syscall, call);
  if (!has_arguments && !syscall.empty() && syscall != "restart_syscall") return nullptr;
  const Reading reading = read(question.stack);
  if (!has_arguments && !reading.in_kernel_futex) return nullptr;

  Rule rule = reading.is_gil(catalog_.name(call.object)) ? gil_rule()
              : reading.rule != nullptr                  ? *reading.rule
                                                         : Rule{};
  // A condition wait ends by taking its mutex again.
  const bool on_mutex = has_arguments && (is_pi(call) || (is_glibc_mutex(call) && !reading.raw_syscall));
  if (rule.kind == Kind::condition && rule.runtime.empty() && on_mutex) rule.kind = Kind::user_mutex;
  if (rule.kind == Kind::futex && has_arguments) rule.kind = reading.kind_by_call(call);
  if (rule.kind == Kind::futex) rule.kind = question.woken_as.value_or(Kind::futex);
  if (rule.kind == Kind::user_semaphore && question.woken_as == Kind::join)
    rule = {.kind = Kind::join, .runtime = rule.runtime};
  if (rule.identity == Identity::address && call.address == 0) rule.identity = Identity::site;

  FutexWait& wait = answers_.emplace_back(FutexWait{.kind = rule.kind,
                                                    .access = rule.access,
                                                    .identity = rule.identity,
                                                    .site = reading.site,
                                                    .runtime = rule.runtime});
  if (wait.kind == Kind::gil) {
    if (on_mutex || reading.library_kind() == Kind::user_mutex) {
      wait.step = FutexWait::Step::internal;
    } else if (reading.library_kind() == Kind::condition && !reading.timed) {
      wait.step = FutexWait::Step::hand_over;
    }
  }
  wait.maybe_signal = wait.runtime == "CPython" && wait.kind == Kind::user_semaphore && !reading.python_with;
  give_name(wait, catalog_, call, rule.name);
  return &wait;
}

const FutexWait* FutexClassifier::classify(StackId stack, CallId call, StackId waker) {
  const auto cached = [this](const Question& question) {
    const auto found = answered_.find(question);
    if (found != answered_.end()) return found->second;
    return answered_[question] = answer(question);
  };
  const FutexWait* wait = cached({stack, call, std::nullopt});
  if (wait == nullptr || (wait->kind != Kind::futex && wait->kind != Kind::user_semaphore)) return wait;
  const std::optional<Kind> hint = woken_as(waker);
  return hint && hint != wait->kind ? cached({stack, call, hint}) : wait;
}

FrameId FutexClassifier::release_site(StackId stack) { return read(stack).site; }

}  // namespace tsuite::lock
