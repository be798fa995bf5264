// What the functions of Go's runtime and standard library mean.
#include "common/frames/names.hpp"
#include "common/frames/user/go_names.hpp"
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule go_functions[] = {
    {.names = "runtime.lock2 runtime.lock runtime.lockWithRank",
     .takes = user_mutex,
     .lock_name = "Go runtime lock",
     .runtime = "Go",
     .identity = site},
    {.names = "runtime.notesleep runtime.notetsleep* runtime.futexsleep runtime.futex",
     .takes = park,
     .runtime = "Go"},
    {.names = "runtime.semasleep runtime.semawakeup runtime.futexwakeup runtime.unlock*", .traits = locking},
    {.names = "runtime.goexit runtime.mstart runtime.mcall runtime.morestack runtime.rt0_go",
     .traits = entry | switches_stacks | boilerplate},
    {.names = "runtime.systemstack runtime.asmcgocall", .traits = switches_stacks},
    {.names = "_rt0_*", .traits = entry},
    {.names = "runtime.main", .traits = boilerplate},
    // Threads with no goroutine to run, and goroutines with no request to serve.
    {.names = "runtime.stopm runtime.stoplockedm runtime.netpoll runtime.sysmon runtime.templateThread "
              "runtime.notetsleepg internal/poll.(*FD).Accept net/http.(*connReader).* "
              "net/http.(*persistConn).readLoop net/http.(*persistConn).writeLoop",
     .intent = Intent::work},
    {.names = "net/http.(*persistConn).roundTrip", .intent = Intent::reply},
    {.names = "internal/poll.(*FD).Write", .intent = Intent::room},
    {.names = "database/sql.(*DB).conn", .intent = Intent::resource},
};

constexpr go::WaitRule waits[] = {
    {"sync.(*Mutex).lockSlow internal/sync.(*Mutex).lockSlow", TaskWait::mutex, 4},
    {"sync.(*RWMutex).Lock", TaskWait::write_lock, 8},
    {"sync.(*RWMutex).RLock", TaskWait::read_lock, 12},
    {"internal/poll.(*FD).writeLock", TaskWait::mutex, 12},
    {"sync.(*WaitGroup).Wait", TaskWait::wait_group, 8},
    {"sync.runtime_notifyListWait", TaskWait::condition},
    {"runtime.chansend", TaskWait::send},
    {"runtime.chanrecv", TaskWait::receive},
    {"runtime.selectgo runtime.block", TaskWait::select},
    {"internal/poll.runtime_pollWait", TaskWait::network},
    {"time.Sleep", TaskWait::sleep},
};

/// The first part of an import path. A module of the program's own may lack a dot too, so there is a list.
constexpr std::string_view standard_packages =
    "archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar "
    "flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp "
    "runtime slices sort strconv strings sync syscall testing text time type type: unicode unique vendor "
    "weak";

}  // namespace

std::span<const NameRule> go_rules() { return go_functions; }

bool go::is_library(std::string_view function) {
  const std::size_t end = function.find_first_of("./");
  if (end == std::string_view::npos || function.starts_with('_')) return false;
  // A dot before a slash is part of a host's name, as in "go.uber.org/zap".
  const bool has_host = function[end] == '.' && function.find('/') != std::string_view::npos;
  return (!has_host && matches(standard_packages, function.substr(0, end))) ||
         matches("golang.org/x/sys/* golang.org/x/sync/* golang.org/x/net/*", function);
}

bool go::is_runtime(std::string_view function) { return function.starts_with("runtime."); }

bool go::is_scheduler(std::string_view function) { return function == "runtime.schedule"; }

bool go::is_injected(std::string_view function) {
  return function == "runtime.asyncPreempt" || function == "runtime.sigpanic";
}

bool go::is_callback(std::string_view function) { return function == "runtime.cgocallback"; }

const go::WaitRule* go::wait_rule(std::string_view function) {
  for (const WaitRule& rule : waits) {
    if (matches(rule.names, function)) return &rule;
  }
  return nullptr;
}

bool go::takes_object(std::string_view function) {
  return matches("runtime.semacquire1 runtime.chansend runtime.chanrecv", function);
}

}  // namespace tsuite
