// Symbol tables, the kernel's names, and the small formats of /proc.
#include "common/frames/names.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/frames/coverage.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/calls/calls.hpp"
#include "common/symbols/elf/debug_files.hpp"
#include "common/symbols/kernel/kallsyms.hpp"
#include "common/symbols/process/address_space.hpp"
#include "common/symbols/process/process_image.hpp"
#include "common/symbols/symbolizer.hpp"
#include "common/symbols/unwind/machine_code.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

constexpr std::uint64_t text = 0xffffffff81000000;
constexpr std::string_view kallsyms =
    "0000000000001000 A a_per_cpu_variable\n"
    "ffffffff81000000 T _text\n"
    "ffffffff81000000 T startup_64\n"
    "ffffffff81000100 t perf_trace_sched_switch\n"
    "ffffffff81000200 T __traceiter_sched_switch\n"
    "ffffffff81000300 t __schedule\n"
    "ffffffff81000300 T __sched_text_start\n"
    "ffffffff81000400 T __ia32_sys_pause\n"
    "ffffffff81000400 T __x64_sys_pause\n"
    "not a symbol\n"
    "ffffffff81000500 T _etext\n"
    "ffffffff82000000 D tasklist_lock\n"
    "ffffffff82000040 b zone_table\n"
    "ffffffff82001000 B _end\n"
    "ffffffffc0000000 t ext4_sync_file\t[ext4]\n"
    "ffffffffc0100000 t xfs_log_force\t[xfs]\n";

struct Recorded {
  Catalog catalog;

  std::string labels(Symbolizer& symbolizer, std::vector<std::uint64_t> chain,
                     std::uint64_t context = PERF_CONTEXT_KERNEL) {
    chain.insert(chain.begin(), context);
    return join(catalog.labels(symbolizer.resolve({LocalTid{7}, LocalTid{7}, chain}).stack), ";");
  }
};

TEST_CASE("C++ and Rust names are demangled, and each function has one name", "[symbols]") {
  CHECK(readable_name("_ZN6ledger4Book4postEi") == "ledger::Book::post");
  CHECK(readable_name("_ZN12_GLOBAL__N_16workerEPv.cold") == "worker");
  CHECK(readable_name("_Z4nameB5cxx11v") == "name");
  CHECK(readable_name("_ZL12ledger_mutex") == "ledger_mutex");
  CHECK(readable_name("_ZN3std6thread5sleep17h0123456789abcdefE") == "std::thread::sleep");
  CHECK(readable_name("_RNvNtCs1234_7mycrate3foo3bar") == "mycrate::foo::bar");
  CHECK(readable_name("pthread_cond_wait@@GLIBC_2.3.2") == "pthread_cond_wait");
  CHECK(readable_name("flush.part.0.constprop.3") == "flush");
  CHECK(readable_name("main.part.Read") == "main.part.Read");
  CHECK(readable_name("_Znonsense") == "_Znonsense");
}

TEST_CASE("a short symbol that stands for an enormous name is cut off", "[symbols]") {
  std::string symbol = "_Z1fI1AIiiE";
  for (const char earlier : std::string_view("123456789ABCDEFGHIJ"))
    symbol += fmt::format("S0_IS{0}_S{0}_E", earlier);
  const std::string name = readable_name(symbol + "Evv");
  CHECK(name.starts_with("f<A<int, int>, A<A<int, int>, A<int, int> >"));
  CHECK(name.ends_with("..."));
  CHECK(name.size() < 4100);
}

TEST_CASE("an address between symbols has no name, and of aliases the plainest wins", "[symbols]") {
  SymbolTable table;
  table.add(0x100, 0x40, table.add_names("__GI___poll"), true);
  table.add(0x100, 0x40, table.add_names("poll"), false);
  table.add(0x100, 0x40, table.add_names("__poll"), false);
  table.add(0x120, 0, table.add_names("label"), true);
  table.sort();
  CHECK(table.find(0x100)->name == "poll");
  CHECK(table.find(0x13f)->name == "poll");
  CHECK_FALSE(table.find(0x140));
  CHECK_FALSE(table.find(0xff));
}

TEST_CASE_METHOD(Recorded, "kernel frames are named, less the tracer's, and never across a gap",
                 "[symbols]") {
  Symbolizer symbolizer({}, catalog);
  symbolizer.set_kernel_symbols(std::string(kallsyms));
  CHECK(labels(symbolizer, {text + 0x110, text + 0x210, text + 0x310, text + 0x500}) ==
        "__x64_sys_pause;__schedule");
  CHECK(labels(symbolizer, {text}) == "startup_64");
  CHECK(labels(symbolizer, {text + 0x500}) == "0xffffffff81000500");
  CHECK(labels(symbolizer, {0xffffffffc0000010}) == "ext4_sync_file");
  CHECK(labels(symbolizer, {0xffffffffc0080000}) == "0xffffffffc0080000");
  CHECK(labels(symbolizer, {0xffffffffc0200000}) == "0xffffffffc0200000");
  CHECK(catalog.name(symbolizer.kernel_data_symbol(0xffffffff82000000)) == "tasklist_lock");
  CHECK(catalog.name(symbolizer.kernel_data_symbol(0xffffffff82000050)) == "zone_table+0x10");
  CHECK(symbolizer.kernel_data_symbol(0xffffffff82001010) == NameId::none);
  CHECK(symbolizer.kernel_data_symbol(0xffff888004000000) == NameId::none);
  CHECK(symbolizer.doubts().empty());
}

TEST_CASE("an interrupt has one stack, wherever it lands", "[symbols]") {
  Catalog catalog;
  Symbolizer symbolizer({}, catalog);
  symbolizer.set_kernel_symbols(
      "ffffffff81000100 t hrtimer_wakeup\nffffffff81000200 T asm_sysvec_apic_timer_interrupt\n"
      "ffffffff81000300 T vfs_read\nffffffff81000400 T _etext\n");
  const auto landed_on = [&](std::uint64_t address, bool of_interrupt) {
    const std::array<std::uint64_t, 4> chain{PERF_CONTEXT_KERNEL, text + 0x110, text + 0x210, address};
    return symbolizer.resolve({.callchain = chain, .of_interrupt = of_interrupt}).stack;
  };
  CHECK(landed_on(text + 0x310, true) == landed_on(text + 0x320, true));
  CHECK(catalog.labels(landed_on(text + 0x310, true)) ==
        std::vector<std::string>{"asm_sysvec_apic_timer_interrupt", "hrtimer_wakeup"});
  CHECK(catalog.labels(landed_on(text + 0x310, false)).front() == "vfs_read");
}

TEST_CASE("a kernel that lists no variables has no names for its data", "[symbols]") {
  CHECK_FALSE(Kallsyms("ffffffff82000000 D init_stack\nffffffff82100000 D __stop___bug_table\n")
                  .find(0xffffffff820f08c0));
}

TEST_CASE_METHOD(Recorded, "symbols from another boot are moved to fit, and their modules dropped",
                 "[symbols]") {
  const TempDir folder;
  Symbolizer symbolizer({.kallsyms = folder.write("kallsyms", kallsyms)}, catalog);
  symbolizer.set_recorded_kernel({.reference_symbol = "_text", .reference_address = text + 0x200000});
  CHECK(labels(symbolizer, {text + 0x200310}) == "__schedule");
  CHECK(labels(symbolizer, {0xffffffffc0200010}) == "0xffffffffc0200010");
}

TEST_CASE_METHOD(Recorded, "this machine's symbols are used only for this machine's kernel", "[symbols]") {
  const Kallsyms own(read_file("/proc/kallsyms").value_or(""));
  if (own.empty()) return skip("kernel addresses are hidden");
  const std::uint64_t start = own.address_of("_stext").value();
  const std::uint64_t schedule = own.address_of("schedule").value();
  utsname machine{};
  uname(&machine);
  const auto named = [&](const RecordedKernel& kernel) {
    Symbolizer symbolizer({}, catalog);
    symbolizer.set_recorded_kernel(kernel);
    const bool found = labels(symbolizer, {schedule}) == "schedule";
    CHECK(symbolizer.doubts().empty() == found);
    return found;
  };
  CHECK(named({machine.release, "", "_stext", start}));
  CHECK_FALSE(named({machine.release, "", "_stext", start + 0x200000}));
  CHECK_FALSE(named({machine.release, std::string(40, 'a'), "_stext", start}));
  CHECK_FALSE(named({"2.6.32", "", "_stext", start}));
  CHECK_FALSE(named({}));
}

TEST_CASE_METHOD(Recorded, "symbol options that cannot work are refused", "[symbols]") {
  const TempDir folder;
  CHECK_THROWS_AS(Symbolizer({.kallsyms = folder.file("missing")}, catalog), Error);
  CHECK_THROWS_AS(Symbolizer({.kallsyms = folder.write("hidden", "0000000000000000 T _text\n")}, catalog),
                  Error);
  CHECK_THROWS_AS(Symbolizer({.symfs = folder.write("file", "x")}, catalog), Error);
}

TEST_CASE_METHOD(Recorded, "symbols that a file carries name a binary that is not at hand", "[symbols]") {
  Symbolizer symbolizer({}, catalog);
  symbolizer.add_carried_symbols({"/system/lib64/libx.so", 0x5000, 0x4000, {{0x5100, 0x20, "_Z4workv"}}});
  symbolizer.on_mapping(LocalTid{7}, {0x70000000, 0x1000, 0x4000, "/system/lib64/libx.so"});
  CHECK(labels(symbolizer, {0x70000110, 0x70000200}, PERF_CONTEXT_USER) == "[truncated];libx.so+0x4200;work");
}

TEST_CASE_METHOD(Recorded, "a thread that has left its old program in an exec has no user frames",
                 "[symbols]") {
  Symbolizer symbolizer({}, catalog);
  symbolizer.set_kernel_symbols("ffffffff81000000 T __x64_sys_execve\nffffffff81000100 T do_syscall_64\n");
  symbolizer.on_mapping(LocalTid{7}, {0x1000, 0x1000, 0, "/bin/old"});
  const std::vector<std::uint64_t> chain = {text + 0x10, text + 0x110, PERF_CONTEXT_USER, 0x1010};
  CHECK(labels(symbolizer, chain) == "[truncated];old+0x10;do_syscall_64;__x64_sys_execve");
  symbolizer.on_exec(LocalTid{7});
  CHECK(labels(symbolizer, chain) == "do_syscall_64;__x64_sys_execve");
}

TEST_CASE("the system call is read from the kernel's stack", "[symbols]") {
  Catalog catalog;
  SyscallFinder finder(catalog);
  const auto syscall = [&](std::string_view stack) {
    std::vector<FrameId> frames;
    for (const std::string_view name : split(stack, ';')) {
      frames.insert(frames.begin(), catalog.intern(Frame{.function = catalog.intern(name)}));
    }
    return std::string(catalog.name(finder.in_stack(frames).name));
  };
  const std::string x86 = "entry_SYSCALL_64_after_hwframe;do_syscall_64;";
  const std::string arm =
      "el0t_64_sync;el0t_64_sync_handler;el0_svc;do_el0_svc;el0_svc_common.constprop.0;invoke_syscall;";
  CHECK(syscall(x86 + "__x64_sys_futex;do_futex;futex_wait;schedule") == "futex");
  CHECK(syscall(x86 + "__se_sys_clock_nanosleep;hrtimer_nanosleep") == "clock_nanosleep");
  CHECK(syscall(x86 + "ksys_read;vfs_read;pipe_read") == "read");
  CHECK(syscall(x86 + "do_writev;vfs_writev") == "writev");
  CHECK(syscall(x86 + "__x64_sys_futex_wake;futex_wake") == "futex");
  CHECK(syscall(x86 + "futex_wait_restart;futex_wait") == "futex");
  CHECK(syscall(arm + "__arm64_sys_restart_syscall;do_restart_poll") == "poll");
  CHECK(syscall(arm + "__arm64_sys_epoll_pwait;do_epoll_wait") == "epoll_pwait");
  CHECK(syscall("asm_fred_entrypoint_user;do_syscall_64;__x64_sys_futex;do_futex") == "futex");
  CHECK(syscall("asm_fred_exit_user;fred_entry_from_user;do_syscall_64;ksys_read") == "read");
  CHECK(syscall("asm_fred_entrypoint_user;exc_page_fault;handle_mm_fault").empty());
  CHECK(syscall("asm_fred_entrypoint_user;fred_extint;irqentry_exit;schedule").empty());
  // On its way out the call is over, and its arguments may be gone.
  CHECK(syscall(x86 + "syscall_exit_to_user_mode;get_signal;do_exit;do_futex").empty());
  CHECK(syscall("asm_exc_page_fault;handle_mm_fault").empty());
  CHECK(syscall("ret_from_fork;io_wq_worker;__sys_connect").empty());
}

TEST_CASE("the newer futex calls are read as the old one's operations", "[symbols]") {
  Catalog catalog;
  ProcessTable processes(false, "", catalog);
  CallNamer namer(catalog);
  const std::array<std::uint64_t, 3> vector = {1, 0x5000, FUTEX_PRIVATE_FLAG | 2};
  ThreadMemory memory(0x9000, std::as_bytes(std::span(vector)));
  const auto call = [&](Syscall::Shape shape, const CallNamer::Arguments& arguments) {
    const LocalTid pid{7};
    const Call& found = catalog.call(
        namer.name({catalog.intern("futex"), shape}, arguments, processes.find(pid, pid), pid, memory));
    return fmt::format("{:#x} {} {}", found.address, found.operation, found.expected);
  };
  CHECK(call(Syscall::Shape::futex, {0x5000, 0xdead00000080, 77}) == "0x5000 128 3");
  CHECK(call(Syscall::Shape::futex, {0x5000, FUTEX_WAKE_PRIVATE, 1}) == "0x5000 129 0");
  CHECK(call(Syscall::Shape::futex_wait, {0x5000, 2, ~0U, FUTEX_PRIVATE_FLAG | 2}) == "0x5000 137 2");
  CHECK(call(Syscall::Shape::futex_wake, {0x5000, ~0U, 1, 2}) == "0x5000 10 0");
  CHECK(call(Syscall::Shape::futex_vector, {0x9000, 1}) == "0x5000 137 1");
  CHECK(call(Syscall::Shape::futex_vector, {0x9000, 2}) == "0x0 9 0");
}

TEST_CASE("a new mapping replaces just the part that it covers", "[symbols]") {
  AddressSpace space;
  for (const Mapping& mapping : parse_maps("1000-9000 r-xp 00010000 fe:01 42     /opt/my app (deleted)\n"
                                           "junk\n"
                                           "3000-4000 rw-p 00000000 00:00 0 \n")) {
    space.map({mapping});
  }
  CHECK(space.find(0x2fff)->mapping.path == "/opt/my app (deleted)");
  CHECK(space.find(0x2fff)->mapping.device_major == 0xfe);
  CHECK_FALSE(space.find(0x3000)->mapping.executable);
  CHECK(space.find(0x4000)->file_offset(0x4010) == 0x13010);
  CHECK(space.find(0x9000) == nullptr);
}

TEST_CASE("a later line of a JIT map replaces those that it overlaps", "[symbols]") {
  JitSymbols symbols;
  const std::string_view lines =
      "1000 100 old\n0x1080 0x10 new one\r\nffffffffffffffff 10 wraps\nzz\n2000 10 half";
  CHECK(symbols.add_lines(lines) == lines.rfind('\n') + 1);
  CHECK(symbols.find(0x1085)->name == "new one");
  CHECK_FALSE(symbols.find(0x1000));
  CHECK_FALSE(symbols.find(0x1090));
  CHECK_FALSE(symbols.find(0x2000));
}

TEST_CASE("the small formats of /proc are read", "[symbols]") {
  CHECK_FALSE(parse_syscall_state("running\n"));
  CHECK(parse_syscall_state("-1 0x7ffc0 0x401000\n")->pc == 0x401000);
  CHECK(parse_syscall_state("202 0x10 0x80 0x2 0x0 0x0 0x0 0x7ffc0 0x401000\n")->arguments[1] == 0x80);
  CHECK(parse_syscall_state("0 0x0 0x0 0x0 0x0 0x0 0x0 0x0 0x0\n")->number == -1);

  const auto inet = parse_inet_sockets(
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
      "   0: 0100007F:1538 00000000:0000 0A 00000000:00000000 00:00000000 00000000   104 0 901 1\n"
      "   1: 00000000000000000000000001000000:0050 0000000000000000FFFF00000100007F:9C40 01 0:0 0:0 0 0 0 "
      "902 1\n");
  REQUIRE(inet.size() == 2);
  CHECK(inet[0].addresses == "127.0.0.1:5432");
  CHECK(inet[1].addresses == "[::1]:80->127.0.0.1:40000");
  const auto local =
      parse_unix_sockets("0: 00000002 00000000 00010000 0001 01  903 /run/a b.sock\n0: 2 0 0 1 03 904\n");
  REQUIRE(local.size() == 1);
  CHECK(local[0].inode == 903);
  CHECK(local[0].addresses == "/run/a b.sock");
}

TEST_CASE("build ids match as perf pads and cuts them", "[symbols]") {
  CHECK(same_build_id("abcd1234", "abcd1234" + std::string(32, '0')));
  CHECK(same_build_id(std::string(64, 'a'), std::string(40, 'a')));
  CHECK_FALSE(same_build_id("abcd1234", "abcd12345678"));
  CHECK_FALSE(same_build_id("", ""));
}

TEST_CASE("arm64's calls and PLT entries are recognised", "[symbols]") {
  const Architecture& arm = *Architecture::named("aarch64");
  const auto bytes = [](const std::vector<std::uint32_t>& words) {
    return std::string(reinterpret_cast<const char*>(words.data()), 4 * words.size());
  };
  // bl .-8; ret; blr x1; b .+16
  const auto branches = find_branches(arm, bytes({0x97fffffe, 0xd65f03c0, 0xd63f0020, 0x14000004}), 0x1000);
  REQUIRE(branches.size() == 3);
  CHECK((branches[0].call && branches[0].target == 0xff8 && branches[0].end == 0x1004));
  CHECK((branches[1].call && branches[1].kind == Branch::Kind::computed));
  CHECK((!branches[2].call && branches[2].target == 0x101c));
  // adrp x16, 0x20000; ldr x17, [x16, #16]
  CHECK(stub_slot(arm, bytes({0x90000110, 0xf9400a11}), 0x640) == 0x20010);
}

TEST_CASE("the user is told which module lacks names, and how much is cut short", "[symbols]") {
  Catalog catalog;
  const FrameId named = catalog.intern(Frame{.function = catalog.intern("main")});
  const FrameId server = catalog.intern(Frame{.address = 0x10, .module = catalog.intern("/usr/bin/server")});
  const FrameId rare =
      catalog.intern(Frame{.address = 0x10, .module = catalog.intern("/usr/lib/librare.so")});
  StackCoverage coverage(catalog);
  coverage.add(catalog.intern(Stack{std::array{named}}), 48_ms);
  CHECK(coverage.warnings().empty());
  coverage.add(catalog.intern(Stack{std::array{named, server}, Stack::Quality::truncated}), 50_ms);
  coverage.add(catalog.intern(Stack{std::array{named, rare}}), 2_ms);
  const auto warnings = coverage.warnings();
  REQUIRE(warnings.size() == 2);
  CHECK(warnings[0].text().starts_with("1 stack is cut short and marked [truncated], 50% of the time;"));
  CHECK(
      warnings[1].text() ==
      "25% of the frames are in /usr/bin/server and have no name; install its -dbgsym or -debuginfo package, "
      "set DEBUGINFOD_URLS, or use --symfs");
}

}  // namespace
}  // namespace tsuite::test
