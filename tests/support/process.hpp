// Running programs from tests.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/units.hpp"
#include "common/render/report/json.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {

struct Outcome {
  int status = 0;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;

  /// Standard output as JSON. Throws, quoting standard error, unless the status is 0.
  Json json() const;
};

/// A program in the background, in its own process group, which is killed with the object.
class Process {
 public:
  explicit Process(const std::vector<std::string>& words, std::string_view input = {},
                   const std::string& folder = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// What it has written so far.
  std::string out() const;
  std::string err() const;
  /// Waits until either output holds `text`. A live tsuite says "tracing" once it is. Throws on a timeout.
  void await(std::string_view text, Nanos timeout = 60_s) const;
  /// Waits until all of its threads are asleep and stay so. Throws on a timeout.
  void await_sleep() const;
  /// Throws on a timeout.
  Outcome wait(Nanos timeout = 180_s);

 private:
  pid_t pid_ = -1;
  bool reaped_ = false;
  Fd out_;
  Fd err_;
};

Outcome run(const std::vector<std::string>& words, std::string_view input = {},
            const std::string& folder = {});
/// The words of a tsuite command.
std::vector<std::string> tsuite_command(std::vector<std::string> arguments);
Outcome run_tsuite(std::vector<std::string> arguments, std::string_view input = {},
                   const std::string& folder = {});

/// Runs a copy of tsuite, in a folder that any user can reach, behind a program that takes something away.
class Restricted {
 public:
  explicit Restricted(std::vector<std::string> prefix);
  /// As the user nobody. It needs setpriv.
  static Restricted nobody();

  /// Puts a program into the folder, and returns the copy's path.
  std::string copy(const std::string& program) const;
  Outcome run_tsuite(std::vector<std::string> arguments) const;

 private:
  TempDir folder_;
  std::vector<std::string> command_;
};

/// Whether the condition comes to hold within a minute.
bool eventually(const std::function<bool()>& condition);
void sleep_for(Nanos duration);
bool contains(std::string_view text, std::string_view part);

}  // namespace tsuite::test
