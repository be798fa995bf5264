// What the functions of Go's runtime mean.
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule functions[] = {
    {.names = "runtime.lock2 runtime.lock runtime.lockWithRank",
     .takes = user_mutex,
     .lock_name = "Go runtime lock",
     .runtime = "Go",
     .identity = site},
    {.names = "runtime.notesleep runtime.notetsleep* runtime.futexsleep runtime.futex",
     .takes = park,
     .runtime = "Go"},
    {.names = "runtime.semasleep runtime.semawakeup runtime.futexwakeup runtime.unlock*", .traits = locking},
    {.names = "runtime.goexit runtime.mstart runtime.mcall runtime.morestack runtime.rt0_go",
     .traits = entry | switches_stacks},
    {.names = "runtime.systemstack runtime.asmcgocall", .traits = switches_stacks},
    {.names = "runtime.* syscall.*", .traits = library},
};

}  // namespace

std::span<const NameRule> go_rules() { return functions; }

}  // namespace tsuite
