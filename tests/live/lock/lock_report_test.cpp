#include <cstdlib>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// A report on a program that prints "waited NANOSECONDS".
struct Trial {
  std::vector<Json> locks;
  Json idle;
  double waited = 0;

  /// `prefix` is a program to run tsuite with.
  explicit Trial(const std::vector<std::string>& program, const std::vector<std::string>& prefix = {}) {
    std::vector<std::string> words = {"lock", "report", "--format", "json", "--"};
    words.insert(words.end(), program.begin(), program.end());
    words = tsuite_command(words);
    words.insert(words.begin(), prefix.begin(), prefix.end());
    // The programs time their waits by the wall clock, which other work on their CPUs would add to.
    const Outcome outcome = run(Precedence().command(words));
    const Json report = outcome.json();
    // Another tracer that comes or goes holds up the birth and exit of traced threads.
    for (const Json& lock : report["locks"].items()) {
      if (!contains(lock["holders"].dump(), R"("comm":"tsuite)")) locks.push_back(lock);
    }
    idle = report["idle"];
    const std::size_t figure = outcome.err.find("waited ");
    REQUIRE(figure != std::string::npos);
    waited = std::strtod(outcome.err.c_str() + figure + 7, nullptr);
    REQUIRE(!locks.empty());
  }

  Json first_of(std::string_view kind) const {
    for (const Json& lock : locks) {
      if (lock["kind"].text() == kind) return lock;
    }
    FAIL("no lock of the kind " << kind);
    return {};
  }

  Approx measured(double tolerance = 0.05) const {
    return Approx(waited).epsilon(emulated() ? 0.2 : tolerance);
  }
};

/// "comm in caller", of a lock's first waiter or holder.
std::string top(const Json& lock, std::string_view side) {
  const Json party = lock[side].items().at(0);
  return party["threads"].items().at(0)["comm"].text() + " in " + party["caller"].text();
}

TEST_CASE("a contended user lock leads by name, with its measured wait and both call sites", "[lock]") {
  if (!can_trace()) return;
  const auto [mode, kind, name] = GENERATE(table<std::string, std::string, std::string>({
      {"mutex", "user-mutex", "ledger_mutex"},
      {"pi", "user-mutex", "ledger_mutex"},
      {"nameless", "user-mutex", "[anon] in post_entry"},
      {"rwlock", "user-rwlock", "index_rwlock"},
      {"semaphore", "user-semaphore", "slot_semaphore"},
  }));
  const Trial trial({workload("lock_duel"), mode});
  const Json& lock = trial.locks[0];
  INFO(mode << ": " << lock.dump());
  CHECK(lock["name"].text() == name);
  CHECK(lock["kind"].text() == kind);
  CHECK(lock["wait_total_ns"].number() == trial.measured());
  CHECK(top(lock, "waiters") == "worker in post_entry");
  CHECK(top(lock, "holders") == "flusher in sync_ledger");
  CHECK(lock["holders"].items().at(0)["inferred"].boolean());
  CHECK(trial.idle["total_ns"].number() > trial.waited);
}

#ifdef __x86_64__
// Without CAP_SYSLOG the kernel usually hides its addresses, as it does from everyone at kptr_restrict=2.
TEST_CASE("user locks are found and named without the kernel's symbols", "[lock]") {
  if (!can_trace() || !have_program("setpriv")) return;
  const auto [mode, name] = GENERATE(table<std::string, std::string>({{"mutex", "ledger_mutex"},
                                                                      {"rwlock", "index_rwlock"},
                                                                      {"semaphore", "slot_semaphore"},
                                                                      {"bare", "bare_word"}}));
  const Trial trial({workload("lock_duel"), mode},
                    {"setpriv", "--bounding-set", "-syslog", "--inh-caps", "-syslog"});
  const Json& lock = trial.locks[0];
  INFO(mode << ": " << lock.dump());
  CHECK(lock["name"].text() == name);
  CHECK(lock["wait_total_ns"].number() == trial.measured());
  CHECK(top(lock, "waiters") == "worker in post_entry");
  CHECK(top(lock, "holders") == "flusher in sync_ledger");
}

TEST_CASE("a lock is found without the kernel's symbols after its program has gone", "[lock]") {
  if (!can_trace() || !have_program("setpriv")) return;
  // The shell stops tsuite, its parent, for as long as the program runs.
  const Trial trial({"sh", "-c", "kill -STOP $PPID; \"$0\" bare; kill -CONT $PPID", workload("lock_duel")},
                    {"setpriv", "--bounding-set", "-syslog", "--inh-caps", "-syslog"});
  const auto lock =
      std::ranges::find(trial.locks, "bare_word", [](const Json& row) { return row["name"].text(); });
  REQUIRE(lock != trial.locks.end());
  CHECK((*lock)["kind"].text() == "futex");
  CHECK((*lock)["wait_total_ns"].number() == trial.measured());
}
#endif

TEST_CASE("a mutex that two processes map at different addresses is one lock", "[lock]") {
  if (!can_trace()) return;
  const Trial trial({workload("lock_duel"), "shared"});
  CHECK(trial.locks[0]["wait_total_ns"].number() == trial.measured());
  CHECK(trial.locks[0]["waiters"].items().at(0)["caller"].text() == "post_entry");
}

TEST_CASE("a kernel mutex has its measured wait, its caller and its holder", "[lock]") {
  if (!can_trace()) return;
  const Trial trial({workload("lock_duel"), "pipe"});
  const Json& lock = trial.locks[0];
  INFO(lock.dump());
  CHECK(lock["name"].text() == "pipe lock");
  CHECK(lock["wait_total_ns"].number() == trial.measured());
  CHECK(lock["wait_sleep_ns"].number() > lock["wait_spin_ns"].number());
  CHECK(top(lock, "waiters") == "worker in pipe_ioctl");
  CHECK(top(lock, "holders").starts_with("flusher in "));
}

// A thread that only computes is waiting for the GIL whenever it is neither running nor preempted.
constexpr std::string_view python_program = R"(
import sys, threading, time
waited: list[int] = []
def crunch() -> None:
    start, used = time.monotonic_ns(), time.thread_time_ns()
    while time.monotonic_ns() - start < 600_000_000:
        sum(range(1000))
    waited.append(time.monotonic_ns() - start - (time.thread_time_ns() - used))
threads = [threading.Thread(target=crunch) for _ in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print("waited", sum(waited), file=sys.stderr)
)";

TEST_CASE("Python threads that compute contend for the GIL, and hold it against each other", "[lock]") {
  if (!can_trace() || !have_program("python3")) return;
  const Trial trial({"python3", "-c", std::string(python_program)});
  const Json& lock = trial.locks[0];
  INFO(lock.dump());
  CHECK(lock["name"].text() == "CPython GIL");
  // Two of the three wait at any time. The program's figure also holds the time that the third was preempted.
  CHECK(lock["wait_total_ns"].number() > 0.5 * trial.waited);
  CHECK(lock["wait_total_ns"].number() < 1.25 * trial.waited);
  double held = 0;
  for (const Json& holder : lock["holders"].items()) held += holder["ns"].number();
  CHECK(held > 0.8 * lock["wait_total_ns"].number());
}

constexpr std::string_view java_program = R"(
public class Bank {
  static final Object ledger = new Object();
  static long waited;
  static void pay() {
    for (int i = 0; i < 15; i++) {
      long start = System.nanoTime();
      synchronized (ledger) {
        waited += System.nanoTime() - start;
        try { Thread.sleep(20); } catch (InterruptedException e) { return; }
      }
    }
  }
  public static void main(String[] args) throws Exception {
    Thread[] tellers = new Thread[3];
    for (int i = 0; i < 3; i++) (tellers[i] = new Thread(Bank::pay, "teller")).start();
    for (Thread teller : tellers) teller.join();
    System.err.println("waited " + waited);
  }
}
)";

TEST_CASE("Java threads that fight for a monitor show their measured wait and a holder", "[lock]") {
  if (!can_trace() || !have_program("javac")) return;
  const TempDir folder;
  REQUIRE(run({"javac", "-J-XX:TieredStopAtLevel=1", folder.write("Bank.java", java_program)}).status == 0);
  const Trial trial({"java", "-cp", folder.path(), "Bank"});
  const Json lock = trial.first_of("monitor");
  INFO(lock.dump());
  CHECK(lock["wait_total_ns"].number() == trial.measured());
  CHECK(lock["waiters"].items().at(0)["threads"].items().at(0)["comm"].text() == "teller");
  CHECK(lock["holders"].items().at(0)["threads"].items().at(0)["comm"].text() == "teller");
}

}  // namespace
}  // namespace tsuite::test
