// Real servers for the tests to trace. Each has a temporary folder, and listens only on a Unix socket in it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {

/// A database's own client, which keeps one connection open and is given its statements one by one.
class SqlSession {
 public:
  explicit SqlSession(const std::vector<std::string>& client);

  /// Does not wait for the answer.
  void send(std::string_view statements) const;
  /// Waits for the statements to finish, and returns what they printed, without the last newline.
  std::string ask(std::string_view statements) const;

 private:
  TempDir folder_;
  Fd input_;
  std::optional<Process> client_;
};

class Postgres {
 public:
  /// As have_program().
  static bool installed();

  Postgres();
  ~Postgres();
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;

  const Process& process() const { return *server_; }
  /// The command for an SqlSession.
  std::vector<std::string> client() const;

 private:
  TempDir folder_;
  std::optional<Process> server_;
};

class MariaDb {
 public:
  static bool installed();

  /// `io` is a value of innodb_linux_aio, which an older server ignores.
  explicit MariaDb(const std::string& io = "auto");

  const Process& process() const { return *server_; }
  std::vector<std::string> client() const;

 private:
  TempDir folder_;
  std::optional<Process> server_;
};

class Redis {
 public:
  static bool installed();

  explicit Redis(int cpu);

  const Process& process() const { return server_; }
  std::string socket() const { return folder_.file("socket"); }

 private:
  TempDir folder_;
  Process server_;
};

}  // namespace tsuite::test
