#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

struct Traced {
  Json report;
  Json measured;  // by the workload itself
};

Traced trace(std::vector<std::string> words, const std::vector<std::string>& workload_words) {
  const TempDir folder;
  words.insert(words.end(), {"-o", folder.file("report.json"), "--", workload("why_waits")});
  words.insert(words.end(), workload_words.begin(), workload_words.end());
  const Json measured = run(Precedence().command(tsuite_command(words))).json();
  return {Json::parse(read_file(folder.file("report.json")).value()), measured};
}

bool is(const Json& value, std::string_view text) { return !value.is_null() && value.text() == text; }

bool passes_through(const Json& item, std::string_view function) {
  if (item["stack"].is_null()) return false;
  const std::vector<Json> frames = item["stack"].items();
  return std::any_of(frames.begin(), frames.end(), [&](const Json& frame) { return is(frame, function); });
}

Json thread_named(const Json& report, std::string_view comm) {
  for (const Json& thread : report["threads"].items()) {
    if (is(thread["comm"], comm)) return thread;
  }
  throw std::runtime_error("no thread is named " + std::string(comm));
}

/// The largest, since waits are sorted.
Json wait_in(const Json& thread, std::string_view function) {
  for (const Json& wait : thread["waits"].items()) {
    if (passes_through(wait, function)) return wait;
  }
  throw std::runtime_error("no wait in " + std::string(function) + ": " + thread.dump());
}

Approx near(const Json& measured) { return Approx(measured.number()).epsilon(emulated() ? 0.15 : 0.05); }

/// A file name on a block device, where there is one for temporary files.
class DiskFile {
 public:
  DiskFile() {
    const char* folder = std::getenv("TMPDIR");
    path_ = std::string(folder != nullptr ? folder : "/var/tmp") + "/tsuite-reads-XXXXXX";
    const Fd file(mkstemp(path_.data()));
    struct stat status {};
    const Fd direct(open(path_.c_str(), O_RDONLY | O_DIRECT));
    // Device-mapper and md pass requests on from their own threads, and other file systems have no one
    // device.
    if (direct && fstat(direct.get(), &status) == 0) {
      const std::string device = "/sys/dev/block/" + std::to_string(major(status.st_dev)) + ":" +
                                 std::to_string(minor(status.st_dev));
      usable_ = path_exists(device + "/mq") ||
                (path_exists(device + "/partition") && path_exists(device + "/../mq"));
    }
    if (!usable_) skip("temporary files are not directly on a block device");
  }
  ~DiskFile() { unlink(path_.c_str()); }
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;

  bool usable() const { return usable_; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  bool usable_ = false;
};

TEST_CASE("each kind of wait has its reason and its length", "[why]") {
  if (!can_trace()) return;
  const Traced run = trace({"why"}, {"kinds"});
  const Json thread = thread_named(run.report, "why_waits");
  const std::pair<const char*, const char*> reasons[] = {{"wait_in_sleep", "sleep"},
                                                         {"wait_in_poll", "poll"},
                                                         {"wait_in_pipe", "pipe"},
                                                         {"wait_in_socket", "network"},
                                                         {"wait_in_child", "child"}};
  for (const auto& reason : reasons) {
    const Json wait = wait_in(thread, reason.first);
    INFO(wait.dump());
    CHECK(wait["reason"].text() == reason.second);
    CHECK(wait["site"].text() == reason.first);
    CHECK(wait["ns"].number() == near(run.measured[reason.first]));
  }
  CHECK(wait_in(thread, "wait_in_pipe")["object"].text().starts_with("pipe:"));
  const Json timeout = wait_in(thread, "wait_in_poll")["causes"].items().at(0);
  CHECK(timeout["doing"].text() == "interrupt");
  CHECK(is(timeout["object"], "timer"));
}

TEST_CASE("a chain of three is traced to the last one's function", "[why]") {
  if (!can_trace()) return;
  const Traced run = trace({"why"}, {"chain"});
  const Json wait = wait_in(thread_named(run.report, "chain-a"), "a_takes_mutex");
  INFO(wait.dump());
  CHECK(wait["reason"].text() == "user-lock");
  CHECK(is(wait["object"], "chain_mutex"));
  CHECK(wait["ns"].number() == near(run.measured["a_takes_mutex"]));

  const Json holder = wait["causes"].items().at(0);
  CHECK(is(holder["comm"], "chain-b"));
  CHECK(holder["doing"].text() == "pipe");
  const Json sleeper = holder["causes"].items().at(0);
  CHECK(is(sleeper["comm"], "chain-c"));
  CHECK(sleeper["doing"].text() == "sleep");
  CHECK(passes_through(sleeper, "c_naps"));

  // On a crowded machine the run queue can outrank it.
  const std::vector<Json> roots = run.report["root_causes"].items();
  const auto root =
      std::find_if(roots.begin(), roots.end(), [](const Json& one) { return is(one["site"], "c_naps"); });
  REQUIRE(root != roots.end());
  CHECK((*root)["kind"].text() == "timer");
  CHECK_FALSE((*root)["idle"].boolean());
  CHECK((*root)["ns"].integer() >= sleeper["ns"].integer());
}

TEST_CASE("a chain leaves the target, by the kernel's frames", "[why]") {
  if (!can_trace()) return;
  const Traced run = trace({"why", "--comm", "chain-a"}, {"chain"});
  REQUIRE(run.report["threads"].items().size() == 1);
  const Json holder = run.report["threads"].items()[0]["waits"].items().at(0)["causes"].items().at(0);
  INFO(holder.dump());
  CHECK(is(holder["comm"], "chain-b"));
  CHECK(holder["causes"].items().at(0)["doing"].text() == "sleep");
}

TEST_CASE("500 direct reads are 500 requests", "[block]") {
  const DiskFile file;
  if (!can_trace() || !file.usable()) return;
  const Traced run = trace({"block", "latency", "--comm", "reader"}, {"reads", file.path()});
  const Json reader = thread_named(run.report, "reader");
  INFO(run.report.dump());
  CHECK(reader["requests"].integer() == 500);
  CHECK(reader["bytes"].integer() == 500 * 4096);
  const Json device = run.report["devices"].items().at(0);
  CHECK(device["requests"].integer() == 500);
  CHECK(path_exists("/sys/block/" + device["name"].text()));
  // The reader sleeps only while a request is out.
  CHECK(reader["total_ns"].number() > 0.5 * run.measured["read_directly"].number());
}

TEST_CASE("a disk wait names its device", "[why]") {
  const DiskFile file;
  if (!can_trace() || !file.usable()) return;
  const Traced run = trace({"why"}, {"reads", file.path()});
  const Json wait = wait_in(thread_named(run.report, "reader"), "read_directly");
  INFO(wait.dump());
  CHECK(wait["reason"].text() == "disk");
  const Json device = wait["devices"].items().at(0);
  CHECK(path_exists("/sys/block/" + device["name"].text()));
  // A request that completes before the reader has left the CPU makes no wait.
  CHECK(device["requests"].integer() <= 500);
  CHECK(device["requests"].number() >= 0.9 * wait["count"].number());
}

}  // namespace
}  // namespace tsuite::test
