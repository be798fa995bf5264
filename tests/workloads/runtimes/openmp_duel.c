/* openmp_duel critical|lock: two threads contend, while the rest idle at a barrier or between regions. */
#include <omp.h>

#include "duel.h"

omp_lock_t ledger_lock;
static char mode;

APART void sync_ledger(int round) {
  if (mode == 'c') {
#pragma omp critical(ledger)
    hold(round);
  } else {
    omp_set_lock(&ledger_lock);
    hold(round);
    omp_unset_lock(&ledger_lock);
  }
  await_round(&done_with_round, round);
}

APART void post_entry(int round) {
  begin_wait(round);
  if (mode == 'c') {
#pragma omp critical(ledger)
    end_wait();
  } else {
    omp_set_lock(&ledger_lock);
    end_wait();
    omp_unset_lock(&ledger_lock);
  }
  end_round(round);
}

int main(int count, char** words) {
  mode = count > 1 ? words[1][0] : 'c';
  omp_init_lock(&ledger_lock);
  for (int round = 1; round <= rounds; ++round) {
#pragma omp parallel num_threads(2 + pool_size)
    {
      if (omp_get_thread_num() == 1) sync_ledger(round);
      if (omp_get_thread_num() == 2) post_entry(round);
      if (round % 2 == 0) {
#pragma omp barrier
        usleep(poll_us);
      }
    }
    usleep(hold_us / 2);
  }
  report();
}
