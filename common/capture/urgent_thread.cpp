#include "common/capture/urgent_thread.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

namespace tsuite {
namespace {

/// The highest ordinary priority keeps up with a full machine, and unlike real time cannot starve it.
/// From Linux 6.12, a short slice also gets a waking thread its CPU sooner.
void take_priority() {
  struct {
    std::uint32_t size = 48;
    std::uint32_t policy = SCHED_OTHER;
    std::uint64_t flags = 0;
    std::int32_t nice = -20;
    std::uint32_t priority = 0;
    std::uint64_t slice_ns = 300'000;
    std::uint64_t unused[2] = {};
  } attributes;
  if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

void become_helper_thread(const char* name) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  prctl(PR_SET_NAME, name);
}

void become_urgent_thread(const char* name) {
  become_helper_thread(name);
  take_priority();
}

}  // namespace tsuite
