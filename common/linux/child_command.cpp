#include "common/linux/child_command.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/signals.hpp"

namespace tsuite {
namespace {

void tell(int fd, std::int64_t number) {
  write_all(fd, {reinterpret_cast<const char*>(&number), sizeof number});
}

/// What the parent sends through the gate.
constexpr std::string_view just_go = "g";
constexpr std::string_view tell_delay_and_go = "d";

std::int64_t own_run_queue_delay() {
  const std::string text = read_file("/proc/self/schedstat").value_or("");
  const auto fields = split(text, ' ');
  return fields.size() < 2 ? 0 : parse_integer<std::int64_t>(fields[1]).value_or(0);
}

[[noreturn]] void run_when_told(std::vector<char*>& argv, int gate, int news, bool divert_output) {
  char go = 0;
  ssize_t got = 0;
  do {
    got = read(gate, &go, 1);
  } while (got < 0 && errno == EINTR);
  if (got != 1) _exit(1);
  restore_inherited_signals();
  // The command does not outlive a tracer that is killed.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (divert_output) dup2(STDERR_FILENO, STDOUT_FILENO);
  tell(news, monotonic_now().count());
  tell(news, go == tell_delay_and_go[0] ? own_run_queue_delay() : 0);
  execvp(argv[0], argv.data());
  tell(news, errno);
  _exit(127);
}

}  // namespace

ChildCommand::ChildCommand(const std::vector<std::string>& words, bool divert_output)
    : program_(words.at(0)) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  Pipe gate = make_pipe();
  Pipe news = make_pipe();
  remember_inherited_signals();
  // An inherited SIG_IGN would throw the exit status away.
  std::signal(SIGCHLD, SIG_DFL);
  monotonic_now();
  const pid_t pid = fork();
  if (pid < 0) throw errno_error("cannot start " + program_);
  if (pid == 0) {
    gate.write.close();
    run_when_told(argv, gate.read.get(), news.write.get(), divert_output);
  }
  pid_ = LocalTid{pid};
  gate_ = std::move(gate.write);
  news_ = std::move(news.read);
  constexpr long pidfd_open = 434;  // on every architecture; RHEL 8's headers lack it
  exit_fd_ = Fd(static_cast<int>(syscall(pidfd_open, pid, 0)));
}

ChildCommand::~ChildCommand() {
  if (gate_) kill(raw(pid_), SIGKILL);
  terminate();
}

Nanos ChildCommand::start(Nanos* earlier_delay) {
  write_all(gate_.get(), earlier_delay != nullptr ? tell_delay_and_go : just_go);
  gate_.close();
  const std::string news = read_all(news_.get()).value_or("");
  std::int64_t numbers[3] = {monotonic_now().count(), 0, 0};
  std::memcpy(numbers, news.data(), std::min(news.size(), sizeof numbers));
  const auto [time, delay, error] = numbers;
  if (error != 0) {
    errno = static_cast<int>(error);
    throw errno_error("cannot run " + program_,
                      errno == ENOENT ? "check its name, or give its path: sudo has a PATH of its own" : "");
  }
  if (earlier_delay != nullptr) *earlier_delay = Nanos(delay);
  return Nanos(time);
}

std::optional<int> ChildCommand::status() {
  int state = 0;
  if (!status_ && waitpid(raw(pid_), &state, WNOHANG) != 0) {
    status_ = WIFEXITED(state) ? WEXITSTATUS(state) : 128 + WTERMSIG(state);
  }
  return status_;
}

void ChildCommand::terminate() {
  if (status()) return;
  for (const LocalTid pid : with_descendants({pid_})) {
    kill(raw(pid), SIGTERM);
    kill(raw(pid), SIGCONT);
  }
  const Nanos deadline = monotonic_now() + 3_s;
  while (!status()) {
    if (monotonic_now() > deadline) kill(raw(pid_), SIGKILL);
    // One that is stuck in the kernel must not keep the report back.
    if (monotonic_now() > deadline + 2_s) return;
    usleep(2000);
  }
}

}  // namespace tsuite
