// What a thread was doing, on what, and where in its code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/frames/wait_classifier.hpp"

namespace tsuite::why {

/// Why a stretch of time has no explanation.
enum class Unexplained : std::uint8_t {
  none,
  no_waker,    // the trace does not show the wakeup
  unfinished,  // the wait outlasted the window
  gap,         // events were lost
  unborn,      // the thread had not been created
  cut,         // a limit on the length or number of chains was reached
};

enum class PlaceId : std::uint32_t {};

struct Place {
  Activity doing = Activity::unknown;
  std::string object;  // the lock, file, pipe or socket; may be empty
  std::string label;   // the same for people: short, and empty if it would tell them nothing
  /// For Activity::running, the stack and site are those at which it woke the waiter.
  StackId stack = StackId::none;
  CallSite site;
  /// A wait here is a hold-up whatever else is seen: a lock, a disk, a fault. WaitJudge decides for the rest.
  bool held_up = false;
  std::optional<LockKind> lock;
  LockWait::Step step = LockWait::Step::acquire;
  Intent intent = Intent::unknown;  // as the rules, or the socket, tell
  Intent hint = Intent::unknown;    // as the names of the site suggest
  NameId peer = NameId::none;       // the socket that the wait was on, where Sockets knows it
  std::uint64_t code = 0;           // the same for stacks with the same names
  PlaceId like{};                   // the first that differs from it only in its object
  bool for_one_use = false;  // a condition that may be new for each wait, and whose stack tells its purpose
  bool for_work = false;     // its stack alone shows that, as in accept()
  bool wants_work = false;   // an idle kernel thread
  bool unsure = false;       // a futex whose waker may tell what it is for
  bool of_one_process = false;  // a futex that no other process can reach
  /// Waits with the same value, unless 0, stand in one queue.
  std::uint64_t queue = 0;
  InterruptSource source = InterruptSource::unknown;  // for Activity::interrupt
  std::size_t foreign_frames = 0;  // those at the root of an interrupt's stack, which it landed on
  Unexplained unexplained = Unexplained::none;  // for Activity::unknown
};

/// Whether a wait ended with a block request: that of another thread, or its own.
enum class RequestMatch : std::uint8_t { none, foreign, own };

/// The places that every analysis starts with.
constexpr PlaceId unexplained_place(Unexplained unexplained) { return PlaceId{raw(unexplained)}; }
inline constexpr PlaceId running_place{raw(Unexplained::cut) + 1};
inline constexpr PlaceId runnable_place{raw(Unexplained::cut) + 2};

}  // namespace tsuite::why
