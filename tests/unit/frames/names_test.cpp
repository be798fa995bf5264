#include "common/frames/names.hpp"

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

using Space = Frame::Space;

TEST_CASE("a star in a pattern stands for any text, and nothing else is special", "[frames]") {
  CHECK(matches("read write", "write"));
  CHECK_FALSE(matches("read write", "writev"));
  CHECK(matches("ext4_*_checks", "ext4_dio_write_checks"));
  CHECK_FALSE(matches("ext4_*_checks", "ext4_checks"));
  CHECK(matches("*lock*slow", "lock_lock_slow"));
  CHECK_FALSE(matches("*lock*slow", "slow_lock"));
  CHECK(matches("[vdso]", "[vdso]"));
  CHECK_FALSE(matches("[vdso]", "v"));
  CHECK_FALSE(matches("*", ""));
}

TEST_CASE("leading underscores count only where the pattern has them", "[frames]") {
  CHECK(matches("lll_lock_wait", "__GI___lll_lock_wait"));
  CHECK(matches("_start", "_start"));
  CHECK_FALSE(matches("_start", "start"));
  CHECK_FALSE(matches("__folio_lock*", "folio_lock_anon_vma_read"));
}

TEST_CASE("a function has one plain name, however a tool spelled it", "[frames]") {
  CHECK(plain_name("__mutex_lock.constprop.0", Space::kernel) == "__mutex_lock");
  CHECK(plain_name("__arm64_compat_sys_epoll_pwait$cfi", Space::kernel) == "sys_epoll_pwait");
  CHECK(plain_name("__do_softirq", Space::kernel) == "__do_softirq");
  CHECK(plain_name("pthread_cond_wait@@GLIBC_2.3.2", Space::user) == "pthread_cond_wait");
  CHECK(plain_name("std::__1::mutex::lock()", Space::user) == "std::mutex::lock");
  CHECK(plain_name("runtime.futex.abi0", Space::user) == "runtime.futex");
  CHECK(plain_name("main.coldStart", Space::user) == "main.coldStart");
  CHECK(plain_name("void Bank.pay(int)", Space::jit) == "Bank.pay");
  CHECK(plain_name("JS:*run /app/@scope/a.js:1", Space::jit) == "JS:*run /app/@scope/a.js:1");
}

TEST_CASE("a name has the meaning of every row that it matches, and of its file", "[frames]") {
  const FunctionMeaning epoll = meaning_of("do_epoll_wait.isra.0", Space::kernel);
  REQUIRE((epoll.reason != nullptr && epoll.uses != nullptr));
  CHECK(epoll.reason->activity == Activity::poll);
  CHECK(epoll.uses->lock_name == "epoll lock");
  CHECK(epoll.syscall == "epoll_wait");
  CHECK(meaning_of("", Space::user, "/lib/libc.musl-x86_64.so.1").is(trait::system_library));
  CHECK(meaning_of("do_epoll_wait", Space::user, "/bin/app").reason == nullptr);
  CHECK(has_trait("runtime.goexit.abi0", Space::user, trait::entry));
  CHECK(is_interrupt_entry("asm_sysvec_apic_timer_interrupt"));
  CHECK_FALSE(is_interrupt_entry("handle_softirqs"));
}

TEST_CASE("no rule holds a pattern that a plain name cannot have", "[frames]") {
  for (const Space space : {Space::kernel, Space::user}) {
    for (const NameRule& rule : space == Space::kernel ? kernel_rules() : user_rules()) {
      for (const std::string_view pattern : split(rule.names, ' '))
        CHECK(plain_name(pattern, space) == pattern);
      if (rule.uses) CHECK_FALSE(rule.lock_name.empty());
    }
  }
  CHECK(gil_rule().takes == LockKind::gil);
}

}  // namespace
}  // namespace tsuite
