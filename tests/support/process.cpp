#include "tests/support/process.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "common/base/error.hpp"
#include "tests/support/paths.hpp"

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

Outcome Process::wait(Nanos timeout) {
  const Nanos deadline = monotonic_now() + timeout;
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) != pid_) {
    if (monotonic_now() > deadline) throw Error("the program did not end: " + err());
    sleep_for(5_ms);
  }
  reaped_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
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

void sleep_for(Nanos duration) {
  timespec left{duration.count() / 1'000'000'000, duration.count() % 1'000'000'000};
  while (nanosleep(&left, &left) != 0) continue;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace tsuite::test
