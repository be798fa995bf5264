#include "common/symbols/locks/lock_words.hpp"

#include "common/linux/file_locks.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

constexpr FutexWait on_mutex{0x1000, 128, 2};
constexpr FutexWait on_rwlock{0x100c, 128 + 256 + 9, 3};

TEST_CASE("Locks that record an owner give it", "[owners]") {
  CHECK(recorded_owner(on_mutex, {2, 0, 77, 1}) == 77);
  CHECK(recorded_owner(on_mutex, {2, 3, 77, 1, 1}) == 77);
  CHECK(recorded_owner({0x1000, 0, 0x8000'004d}, {0x8000'004d, 1, 77, 1, 16 + 128, 0, 9, 9, 9, 9}) == 77);
  CHECK(recorded_owner({0x1004, 128 + 6, 0}, {0x8000'004d}) == 77);
  CHECK(recorded_owner(on_rwlock, {3, 1, 1, 3, 0, 0, 77}) == 77);
  CHECK(on_rwlock.lock_address() == 0x1000);
}

TEST_CASE("Words that only resemble such a lock give no owner", "[owners]") {
  // A stream's lock, with a count and a pointer; malloc's, with flags behind it; a mutex between owners.
  CHECK_FALSE(recorded_owner(on_mutex, {2, 1, 77, 0x7f12}));
  CHECK_FALSE(recorded_owner(on_mutex, {2, 0, 1, 0}));
  CHECK_FALSE(recorded_owner(on_mutex, {2, 0, 0, 1}));
  // Data behind a bare futex.
  CHECK_FALSE(recorded_owner(on_mutex, {2, 0, 77, 1, 0, 0, 5}));
  CHECK_FALSE(recorded_owner({0x1004, 128, 2}, {2, 0, 77, 1}));
  CHECK_FALSE(recorded_owner({0x1000, 0, 2}, {2, 0, 77, 1}));
  // A join, and a writer behind readers.
  CHECK_FALSE(recorded_owner({0x1000, 256 + 9, 77}, {77, 0, 77, 1}));
  CHECK_FALSE(recorded_owner(on_rwlock, {10, 1, 2, 3, 0, 0, 77}));
}

TEST_CASE("Each waiter in /proc/locks is behind the lock above it", "[owners]") {
  CHECK(parse_file_lock_waits("1: FLOCK  ADVISORY  WRITE 359 00:13:116 0 EOF\n"
                              "1: -> FLOCK  ADVISORY  WRITE 360 00:13:116 0 EOF\n"
                              "1:  -> FLOCK  ADVISORY  READ 361 00:13:116 0 EOF\n"
                              "2: OFDLCK ADVISORY  WRITE -1 08:01:7 0 9\n"
                              "2: -> POSIX  ADVISORY  WRITE 400 08:01:7 5 5\n"
                              "3: POSIX  ADVISORY  READ 12 08:01:8 0 EOF\nnonsense\n") ==
        std::vector<FileLockWait>{{LocalTid{360}, LocalTid{359}, "00:13:116"},
                                  {LocalTid{361}, LocalTid{359}, "00:13:116"},
                                  {LocalTid{400}, LocalTid::none, "08:01:7"}});
}

}  // namespace
}  // namespace tsuite::test
