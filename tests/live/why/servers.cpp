#include "tests/live/why/servers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "common/base/error.hpp"
#include "tests/support/live.hpp"

namespace tsuite::test {
namespace {

constexpr unsigned nobody = 65534;

/// Debian keeps PostgreSQL's programs off the PATH.
std::string postgres_program(std::string_view name) {
  for (const std::string& version : list_directory("/usr/lib/postgresql")) {
    const std::string folder = fmt::format("/usr/lib/postgresql/{}/bin", version);
    if (path_exists(folder + "/initdb")) return fmt::format("{}/{}", folder, name);
  }
  return std::string(name);
}

/// PostgreSQL refuses to run as root.
std::vector<std::string> as_nobody(std::vector<std::string> words) {
  words.insert(words.begin(), {"setpriv", fmt::format("--reuid={}", nobody),
                               fmt::format("--regid={}", nobody), "--clear-groups"});
  return words;
}

}  // namespace

SqlSession::SqlSession(const std::vector<std::string>& client) {
  const std::string fifo = folder_.file("input");
  if (mkfifo(fifo.c_str(), 0600) == 0) input_ = Fd(open(fifo.c_str(), O_RDWR | O_CLOEXEC));
  if (!input_) throw errno_error("cannot create " + fifo);
  std::vector<std::string> words = {"sh", "-c", R"(exec "$@" <"$0")", fifo};
  words.insert(words.end(), client.begin(), client.end());
  client_.emplace(words);
}

void SqlSession::send(std::string_view statements) const {
  if (!write_all(input_.get(), fmt::format("{}\n", statements))) throw errno_error("cannot send a statement");
}

std::string SqlSession::ask(std::string_view statements) const {
  const std::size_t before = client_->out().size();
  const std::string mark = fmt::format("end of {}", before);
  send(fmt::format("{}\nSELECT '{}';", statements, mark));
  client_->await(mark + "\n");
  std::string answer = client_->out().substr(before);
  answer.resize(answer.find(mark));
  if (answer.ends_with('\n')) answer.pop_back();
  return answer;
}

bool Postgres::installed() {
  return have_program("setpriv") && (path_exists(postgres_program("initdb")) || have_program("initdb"));
}

Postgres::Postgres() {
  if (chown(folder_.path().c_str(), nobody, nobody) != 0) throw errno_error("cannot give away a folder");
  const Outcome made = run(as_nobody({postgres_program("initdb"), "--no-sync", "--no-locale", "--auth=trust",
                                      "--username=test", "data"}),
                           {}, folder_.path());
  if (made.status != 0) throw Error("initdb failed: " + made.err);
  server_.emplace(as_nobody({postgres_program("postgres"), "-D", "data", "-k", folder_.path(), "-c",
                             "listen_addresses=", "-c", "fsync=off"}),
                  "", folder_.path());
  server_->await("ready to accept connections");
}

// Killing it would leave its shared memory behind.
Postgres::~Postgres() {
  server_->signal(SIGQUIT);
  try {
    server_->wait(30_s);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
}

std::vector<std::string> Postgres::client() const {
  return {postgres_program("psql"), "--no-psqlrc", "--quiet",      "--tuples-only", "--no-align",
          "--set=ON_ERROR_STOP=1",  "--host",      folder_.path(), "postgres",      "test"};
}

bool MariaDb::installed() { return have_program("mariadbd") && have_program("mariadb"); }

// Without grant tables, it starts in an empty folder.
MariaDb::MariaDb(const std::string& io) {
  server_.emplace(std::vector<std::string>{
      "mariadbd", "--no-defaults", "--user=root", "--datadir=" + folder_.path(),
      "--socket=" + folder_.file("socket"), "--skip-networking", "--skip-grant-tables",
      "--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0", "--loose-innodb-linux-aio=" + io});
  server_->await("ready for connections");
}

std::vector<std::string> MariaDb::client() const {
  return {"mariadb", "--no-defaults", "--socket=" + folder_.file("socket"),
          "--batch", "--unbuffered",  "--skip-column-names"};
}

bool Redis::installed() {
  return have_program("redis-server") && have_program("redis-benchmark") && have_program("taskset");
}

Redis::Redis(int cpu)
    : server_({"taskset", "-c", std::to_string(cpu), "redis-server", "--port", "0", "--unixsocket", socket(),
               "--save", ""},
              {}, folder_.path()) {
  server_.await("eady to accept connections");  // its first letter differs between versions
}

}  // namespace tsuite::test
