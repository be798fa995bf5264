#include "common/linux/watchdog.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"

namespace tsuite {
namespace {

[[noreturn]] void keep_watch(const std::string& folder, const std::function<void()>& tidy, int lifeline) {
  setsid();
  prctl(PR_SET_NAME, "tsuite-watchdog");
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2}) std::signal(number, SIG_IGN);
  // It must hold none of the owner's pipes open. The folder's path may lead through one of its descriptors.
  if (chdir(folder.c_str()) != 0) _exit(1);
  dup2(lifeline, STDIN_FILENO);
  // glibc has closefrom() only from 2.34.
  for (const std::string& name : list_directory("/proc/self/fd")) {
    if (const int fd = parse_integer<int>(name).value_or(STDIN_FILENO); fd != STDIN_FILENO) close(fd);
  }
  read_all(STDIN_FILENO);
  tidy();
  _exit(0);
}

}  // namespace

Watchdog::Watchdog(const std::string& folder, const std::function<void()>& tidy) {
  Pipe lifeline = make_pipe();
  pid_ = fork();
  if (pid_ < 0) throw errno_error("cannot start the watchdog");
  if (pid_ == 0) {
    lifeline.write.close();
    keep_watch(folder, tidy, lifeline.read.get());
  }
  lifeline_ = std::move(lifeline.write);
}

Watchdog::~Watchdog() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace tsuite
