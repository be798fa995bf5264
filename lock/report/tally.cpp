#include "lock/report/tally.hpp"

namespace tsuite::lock {

Tally tally(const LockResult& result, const Catalog& catalog, Nanos duration, Side side) {
  Tally tally{"Lock waits", duration, lock_profile(result, catalog, side, {.format = Format::svg})};
  tally.unplaced_anywhere = result.unread_matters ? result.unread : 0_ns;
  for (const LockRow& row : result.rows) {
    for (const Party& waiter : row.waiters) {
      tally.entries.push_back(
          {.name = row.thread ? row.thread->comm.value_or("?") : row.name,
           // A row of another view may have several kinds in one run, and one in the next.
           .kind = std::string(result.view == View::lock && row.kind ? kind_name(*row.kind) : "lock"),
           .site = site_text(waiter.path),
           .time = waiter.time,
           .harmful = !row.idle,
           .exact = row.kind && is_kernel(*row.kind) && result.kernel_locks});
    }
  }
  tally.warnings = lock_report(result, catalog, {}, {.format = Format::csv, .row_limit = 0}).warnings;
  return tally;
}

}  // namespace tsuite::lock
