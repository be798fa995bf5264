#include "tests/support/process.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "tests/support/report_collector.hpp"

namespace tsuite::test {
namespace {

Fd memory_file(std::string_view bytes) {
  Fd fd(memfd_create("test", MFD_CLOEXEC));
  if (!fd || !write_all(fd.get(), bytes)) throw errno_error("cannot create a file in memory");
  lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

/// Opens it anew, so that the writer's offset is left alone.
std::string contents(const Fd& fd) { return read_file(fmt::format("/proc/self/fd/{}", fd.get())).value(); }

}  // namespace

Json Outcome::json() const {
  if (status != 0) throw Error(fmt::format("exit status {}: {}", status, err));
  return Json::parse(out);
}

Process::Process(const std::vector<std::string>& words, std::string_view input, const std::string& folder)
    : out_(memory_file({})), err_(memory_file({})) {
  const Fd in = memory_file(input);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw errno_error("cannot fork");
  if (pid_ == 0) {
    setpgid(0, 0);
    // A shell ignores these in background jobs, and children would inherit that.
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGQUIT, SIG_DFL);
    dup2(in.get(), STDIN_FILENO);
    dup2(out_.get(), STDOUT_FILENO);
    dup2(err_.get(), STDERR_FILENO);
    if (folder.empty() || chdir(folder.c_str()) == 0) execvp(argv[0], argv.data());
    _exit(127);
  }
  setpgid(pid_, pid_);
  expect_report(pid_, words, folder);
}

Process::~Process() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const { kill(pid_, number); }

std::string Process::out() const { return contents(out_); }

std::string Process::err() const { return contents(err_); }

void Process::await(std::string_view text, Nanos timeout) const {
  const Nanos deadline = monotonic_now() + timeout;
  while (!contains(out(), text) && !contains(err(), text)) {
    if (monotonic_now() > deadline) throw Error(fmt::format("never saw \"{}\" in: {}{}", text, out(), err()));
    sleep_for(10_ms);
  }
}

void Process::await_sleep() const {
  const LocalTid pid{pid_};
  const auto asleep = [&] {
    std::vector<Sleeper> sleepers;
    for (const LocalTid tid : list_threads(pid)) {
      const auto sleeper = Sleeper::find(pid, tid);
      if (!sleeper || !contains(read_file(thread_file(pid, tid, "stat")).value_or(""), ") S ")) return false;
      sleepers.push_back(*sleeper);
    }
    sleep_for(5_ms);
    return std::all_of(sleepers.begin(), sleepers.end(), std::mem_fn(&Sleeper::still_asleep));
  };
  if (!eventually(asleep)) throw Error("the program did not go to sleep");
}

Outcome Process::wait(Nanos timeout) {
  const Nanos deadline = monotonic_now() + timeout;
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) != pid_) {
    if (monotonic_now() > deadline) throw Error("the program did not end: " + err());
    sleep_for(5_ms);
  }
  reaped_ = true;
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
  if (outcome.status == 0) collect_report(pid_, outcome.out);
  return outcome;
}

Outcome run(const std::vector<std::string>& words, std::string_view input, const std::string& folder) {
  return Process(words, input, folder).wait();
}

std::vector<std::string> tsuite_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), tsuite_program());
  return arguments;
}

Outcome run_tsuite(std::vector<std::string> arguments, std::string_view input, const std::string& folder) {
  return run(tsuite_command(std::move(arguments)), input, folder);
}

Restricted::Restricted(std::vector<std::string> prefix) : command_(std::move(prefix)) {
  chmod(folder_.path().c_str(), 0755);
  command_.push_back(copy(tsuite_program()));
}

Restricted Restricted::nobody() {
  return Restricted({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
}

std::string Restricted::copy(const std::string& program) const {
  std::string path = folder_.write(base_name(program), read_file(program).value());
  chmod(path.c_str(), 0755);
  return path;
}

Outcome Restricted::run_tsuite(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), command_.begin(), command_.end());
  return run(arguments, {}, folder_.path());
}

bool eventually(const std::function<bool()>& condition) {
  for (const Nanos deadline = monotonic_now() + 60_s; monotonic_now() < deadline; sleep_for(10_ms)) {
    if (condition()) return true;
  }
  return false;
}

void sleep_for(Nanos duration) {
  timespec left{duration.count() / 1'000'000'000, duration.count() % 1'000'000'000};
  while (nanosleep(&left, &left) != 0) continue;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace tsuite::test
