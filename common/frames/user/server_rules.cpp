// What the functions of database servers mean.
#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;
using enum LockKind;
using enum LockIdentity;

constexpr NameRule server_functions[] = {
    // PostgreSQL.
    {.names = "LWLockAcquire* LWLockWaitForVar LWLockDequeueSelf PGSemaphoreLock",
     .takes = lwlock,
     .lock_name = "LWLock",
     .runtime = "PostgreSQL",
     .identity = site},
    {.names = "LWLockRelease* LWLockWakeup LWLockUpdateVar PGSemaphoreUnlock", .traits = locking},
    {.names = "WaitEventSetWait* WaitLatch* PGSemaphore*", .traits = library},
    {.names = "ProcSleep", .intent = Intent::lock},

    // MariaDB. A stripped server has no names inside InnoDB, so its row locks and latches are known by the
    // calls into the storage engine.
    {.names = "MDL_context::acquire_lock handler::ha_index_read_map handler::ha_index_next "
              "handler::ha_rnd_next handler::ha_write_row",
     .intent = Intent::lock},
    // An engine whose tables are on another server.
    {.names = "server_mysql_real_query", .intent = Intent::reply},
};

}  // namespace

std::span<const NameRule> server_rules() { return server_functions; }

}  // namespace tsuite
