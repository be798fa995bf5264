// abseil_duel writer|reader: a contended absl::Mutex beside threads that idle in each of Abseil's ways.
#include <absl/synchronization/blocking_counter.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <thread>

#include "duel.h"

absl::Mutex ledger;
absl::Mutex queue;
absl::CondVar has_job;
absl::Notification finished;
bool never = false;

APART void await_job() {
  const absl::MutexLock lock(&queue);
  while (!never) has_job.Wait(&queue);
}

APART void await_condition(bool with_lock) {
  if (with_lock) queue.Lock();
  with_lock ? queue.Await(absl::Condition(&never)) : queue.LockWhen(absl::Condition(&never));
  queue.Unlock();
}

APART void sync_ledger(int round) {
  ledger.Lock();
  hold(round);
  ledger.Unlock();
  await_round(&done_with_round, round);
}

APART void post_entry(int round, bool reader) {
  begin_wait(round);
  reader ? ledger.ReaderLock() : ledger.Lock();
  end_wait();
  reader ? ledger.ReaderUnlock() : ledger.Unlock();
  end_round(round);
}

int main(int count, char** words) {
  const bool reader = count > 1 && words[1][0] == 'r';
  std::thread(await_job).detach();
  for (const bool with_lock : {true, false}) std::thread(await_condition, with_lock).detach();
  std::thread([] { finished.WaitForNotification(); }).detach();
  std::thread([] { absl::BlockingCounter(1).Wait(); }).detach();
  std::thread waiter([&] {
    for (int round = 1; round <= rounds; ++round) post_entry(round, reader);
  });
  for (int round = 1; round <= rounds; ++round) {
    sync_ledger(round);
    has_job.Signal();
  }
  waiter.join();
  report();
  _exit(0);
}
