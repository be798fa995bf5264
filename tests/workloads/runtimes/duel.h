/* A holder keeps a lock for 25 ms in each round, and a waiter times its wait for it. For C and C++. */
#pragma once

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { rounds = 16, pool_size = 3, hold_us = 25000, poll_us = 500 };

static int held_in_round;
static int done_with_round;
static long long waited;

static inline long long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline void await_round(const int* counter, int round) {
  while (__atomic_load_n(counter, __ATOMIC_SEQ_CST) < round) usleep(poll_us);
}

/* The holder calls it with the lock. */
static inline void hold(int round) {
  __atomic_store_n(&held_in_round, round, __ATOMIC_SEQ_CST);
  usleep(hold_us);
}

/* The waiter calls these before it asks for the lock, and once it has it. */
static inline void begin_wait(int round) {
  await_round(&held_in_round, round);
  waited -= now_ns();
}

static inline void end_wait(void) { waited += now_ns(); }

/* The waiter calls it once it has let the lock go. */
static inline void end_round(int round) { __atomic_store_n(&done_with_round, round, __ATOMIC_SEQ_CST); }

static inline void report(void) { fprintf(stderr, "waited %lld\n", waited); }
