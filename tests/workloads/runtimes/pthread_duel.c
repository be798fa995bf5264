/* pthread_duel mutex|rwlock|semaphore: a contended lock beside a pool that idles on a condition. */
#include <pthread.h>
#include <semaphore.h>

#include "duel.h"

pthread_mutex_t ledger_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t ledger_rwlock = PTHREAD_RWLOCK_INITIALIZER;
sem_t ledger_semaphore;
pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static int jobs;
static char mode;

static inline __attribute__((always_inline)) void take(void) {
  if (mode == 'm') pthread_mutex_lock(&ledger_mutex);
  if (mode == 'r') pthread_rwlock_wrlock(&ledger_rwlock);
  if (mode == 's') sem_wait(&ledger_semaphore);
}

static inline __attribute__((always_inline)) void give(void) {
  if (mode == 'm') pthread_mutex_unlock(&ledger_mutex);
  if (mode == 'r') pthread_rwlock_unlock(&ledger_rwlock);
  if (mode == 's') sem_post(&ledger_semaphore);
}

APART void await_job(void) {
  pthread_mutex_lock(&queue_mutex);
  while (jobs == 0) pthread_cond_wait(&has_job, &queue_mutex);
  --jobs;
  pthread_mutex_unlock(&queue_mutex);
}

APART void sync_ledger(int round) {
  take();
  hold(round);
  give();
  await_round(&done_with_round, round);
}

APART void post_entry(int round) {
  begin_wait(round);
  take();
  end_wait();
  give();
  end_round(round);
}

static void* serve(void* unused) {
  for (;;) await_job();
  return unused;
}

static void* post_entries(void* unused) {
  for (int round = 1; round <= rounds; ++round) post_entry(round);
  return unused;
}

static void* sync_ledgers(void* unused) {
  for (int round = 1; round <= rounds; ++round) {
    sync_ledger(round);
    pthread_mutex_lock(&queue_mutex);
    ++jobs;
    pthread_mutex_unlock(&queue_mutex);
    pthread_cond_signal(&has_job);
  }
  return unused;
}

int main(int count, char** words) {
  mode = count > 1 ? words[1][0] : 'm';
  sem_init(&ledger_semaphore, 0, 1);
  pthread_t thread;
  for (int index = 0; index < pool_size; ++index) pthread_create(&thread, NULL, serve, NULL);
  pthread_create(&thread, NULL, post_entries, NULL);
  pthread_create(&thread, NULL, sync_ledgers, NULL);
  pthread_join(thread, NULL);
  report();
}
