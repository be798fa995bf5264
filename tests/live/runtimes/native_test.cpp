// The native runtimes, each with a program that times its own wait for a lock beside an idle pool.
#include <cstdlib>

#include "common/base/strings.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// Builds it with a shell command, in which $1 is the folder of the sources and $2 the program.
std::string build(const TempDir& folder, const std::string& command) {
  std::string program = folder.file("duel");
  const Outcome outcome = run({"sh", "-c", command, "sh", source_file("tests/workloads/runtimes"), program});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return program;
}

struct Duel {
  TempDir folder;
  std::string recording = folder.file("duel.data");
  double waited = 0;

  Duel(const std::string& program, const std::string& mode) {
    const Outcome outcome =
        run(Precedence().command(tsuite_command({"record", "-o", recording, "--", program, mode})));
    const std::size_t figure = outcome.err.find("waited ");
    INFO(outcome.err);
    REQUIRE(figure != std::string::npos);
    waited = std::strtod(outcome.err.c_str() + figure + 7, nullptr);
  }

  Json report(std::vector<std::string> words) const {
    words.insert(words.end(), {"-i", recording, "--format", "json"});
    return run_tsuite(words).json();
  }
};

/// The lock has the program's own figure, and all other waiting on futexes is idle.
void check_duel(const std::string& program, const std::string& mode, std::string_view kind) {
  const Duel duel(program, mode);
  const Json report = duel.report({"lock", "report", "-Y", "user-mutex,user-rwlock,user-semaphore,futex"});
  const std::vector<Json> locks = report["locks"].items();
  INFO(mode << ": " << report["locks"].dump());
  REQUIRE(!locks.empty());
  CHECK(locks[0]["kind"].text() == kind);
  CHECK(locks[0]["wait_total_ns"].number() == Approx(duel.waited).epsilon(0.05));
  const Json waiter = locks[0]["waiters"].items().at(0);
  CHECK(contains(waiter["caller"].text(), "post_entry"));
  CHECK(!contains(waiter["stack"].dump(), "[truncated]"));
  CHECK(contains(locks[0]["holders"].items().at(0)["caller"].text(), "sync_ledger"));
  if (locks.size() > 1) CHECK(locks[1]["wait_total_ns"].number() < duel.waited / 4);

  // A semaphore that only one thread waits for looks to `why` like a signal.
  if (kind == "user-semaphore") return;
  const std::vector<Json> findings = own_findings(duel.report({"why"}));
  REQUIRE(!findings.empty());
  const auto is_lock = [](const Json& finding) { return finding["kind"].text() == "lock"; };
  const auto lock = std::ranges::find_if(findings, is_lock);
  REQUIRE(lock != findings.end());
  CHECK(contains((*lock)["stack"].dump(), "post_entry"));
  for (const Json& finding : findings) CHECK(!contains(finding["stack"].dump(), "await_job"));
}

bool can_run(std::string_view compiler) { return can_trace() && !emulated() && have_program(compiler); }

bool can_unwind_musl() {
#ifdef __x86_64__
  return can_run("musl-gcc");
#else
  skip("stacks get through musl only on x86-64");
  return false;
#endif
}

TEST_CASE("musl's locks are told from its conditions, and stacks get through it", "[native]") {
  if (!can_unwind_musl()) return;
  const std::string linking = GENERATE("", "-static");
  CAPTURE(linking);
  const TempDir folder;
  const std::string program = build(folder, "musl-gcc -O2 " + linking + R"( "$1/pthread_duel.c" -o "$2")");
  check_duel(program, "mutex", "user-mutex");
  check_duel(program, "rwlock", "user-rwlock");
  check_duel(program, "semaphore", "user-semaphore");
}

TEST_CASE("a musl thread that was already asleep has its whole stack", "[native]") {
  if (!can_unwind_musl()) return;
  const TempDir folder;
  folder.write("duel.c", R"(#include <pthread.h>
static pthread_mutex_t mutex;
static pthread_cond_t condition;
__attribute__((noinline)) void await_job(void) { for (;;) pthread_cond_wait(&condition, &mutex); }
int main(void) { await_job(); })");
  const Process program({build(folder, R"(musl-gcc -O1 "$2.c" -o "$2")")});
  program.await_sleep();
  const Outcome outcome = run_tsuite({"offcpu", "-p", std::to_string(program.pid()), "-d", "200ms"});
  INFO(outcome.out);
  CHECK(contains(outcome.out, ";main;await_job;pthread_cond_timedwait;"));
  CHECK(!contains(outcome.out, "[truncated]"));
}

TEST_CASE("Rust's locks are told from its conditions, barriers, channels and parked threads", "[native]") {
  if (!can_run("rustc")) return;
  const TempDir folder;
  const std::string program = build(folder, R"(rustc --edition 2021 -O "$1/rust/duel.rs" -o "$2")");
  check_duel(program, "mutex", "user-mutex");
  check_duel(program, "rwlock", "user-rwlock");
}

// Hidden, as it compiles for half a minute. It needs librust-parking-lot-dev and librust-tokio-dev.
TEST_CASE("parking_lot's locks are told from its conditions, and from tokio's workers", "[.][crates]") {
  if (!can_run("cargo")) return;
  const TempDir folder;
  const std::string program = build(folder, R"(cp -r "$1/rust" "$2.source" && cd "$2.source" &&
    cargo build --offline --release --config 'source.crates-io.replace-with="debian"' \
      --config 'source.debian.directory="/usr/share/cargo/registry"' && cp target/release/duel "$2")");
  check_duel(program, "mutex", "user-mutex");
  check_duel(program, "rwlock", "user-rwlock");
}

TEST_CASE("Abseil's mutex is told from its conditions, notifications and counters", "[native]") {
  if (!can_run("pkg-config")) return;
  if (run({"pkg-config", "absl_synchronization"}).status != 0) return skip("Abseil is not installed");
  const TempDir folder;
  const std::string program = build(
      folder, R"(c++ -O1 "$1/abseil_duel.cc" -o "$2" $(pkg-config --cflags --libs absl_synchronization))");
  check_duel(program, "writer", "user-mutex");
  check_duel(program, "reader", "user-mutex");
}

TEST_CASE("libgomp's locks are told from its barriers and its idle pool", "[native]") {
  if (!can_run("gcc")) return;
  const TempDir folder;
  const std::string program = build(folder, R"(gcc -O2 -fopenmp "$1/openmp_duel.c" -o "$2")");
  check_duel(program, "critical", "user-mutex");
  check_duel(program, "lock", "user-mutex");
}

}  // namespace
}  // namespace tsuite::test
