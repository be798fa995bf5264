// The words in which the screen tells of threads, waits and causes. All of the text is printable.
#pragma once

#include <string>
#include <vector>

#include "why/report/cause_lines.hpp"
#include "why/report/root_causes.hpp"

namespace tsuite::why {

/// "71%", "<1%".
std::string percent(Nanos part, Nanos whole);
/// "worker", for threads named "worker-1" and "worker-2".
std::string shared_name(const std::vector<const Participant*>& threads);
/// "flusher (907)" or "worker x8".
std::string threads_phrase(const std::vector<const Participant*>& threads);
/// "ledger_mutex", "a.log and 2 more", or nothing.
std::string object_phrase(const CauseLine& line);
/// "vda 912 us a request", or nothing.
std::string device_phrase(const CauseLine& line);
/// "in fdatasync < sync_ledger < main", with `count` functions of the site.
std::string site_phrase(const CauseLine& line, std::size_t count, bool with_call);
/// "waiting on disk in sync_ledger". Of a running thread it tells where it `wakes` the waiter.
std::string activity_phrase(const CauseLine& line, std::string_view wakes, std::size_t functions = 1);
/// A thread's own wait: "ledger.dat, in fdatasync < sync_ledger; vda 912 us a request". Callers are left out
/// to make it fit `width`, unless they tell it from another.
std::string wait_phrase(const CauseLine& line, std::size_t width);
/// A cause of a wait at `waiter`: "held by flusher (907), which was waiting on disk in sync_ledger".
std::string cause_phrase(const CauseLine& line, const Place& waiter);
/// "flusher (907) waiting on disk in sync_ledger: ledger.dat, vda 912 us a request".
std::string root_phrase(const RootCause& root);
/// "behind encoder (1440) on CPU 1".
std::string delay_phrase(const sched::Culprit& delay);

/// A delay's cause is known for a thread's whole time only, so this is empty unless there is a usual one.
std::string usual_delay_phrase(const std::vector<const Participant*>& threads, bool with_cpu);

}  // namespace tsuite::why
