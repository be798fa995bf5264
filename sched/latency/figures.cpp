#include "sched/latency/figures.hpp"

namespace tsuite::sched {

void Figures::consider(Span delay, bool open_ended) {
  const bool ties = delay.length() == worst.length();
  if (delays.count() > 0 && (ties ? delay.begin >= worst.begin : delay.length() < worst.length())) return;
  worst = delay;
  worst_open_ended = open_ended;
}

void Figures::merge(const Figures& other) {
  runtime += other.runtime;
  blocked += other.blocked;
  unknown += other.unknown;
  wakeup_delay += other.wakeup_delay;
  preempt_delay += other.preempt_delay;
  switches += other.switches;
  migrations += other.migrations;
  if (other.delays.count() > 0) consider(other.worst, other.worst_open_ended);
  delays.merge(other.delays);
}

}  // namespace tsuite::sched
