#include "lock/report/render.hpp"

namespace tsuite::lock {
namespace {

Json thread_json(const ThreadTime& thread) {
  return Json::object().set("tid", thread.tid).set("pid", thread.pid).set("comm", thread.comm);
}

Json parties_json(const std::vector<Party>& parties, const Catalog& catalog, Side side) {
  Json list = Json::array();
  for (const Party& party : parties) {
    Json threads = Json::array();
    for (const ThreadTime& thread : party.threads) threads.push(thread_json(thread).set("ns", thread.time));
    Json entry = Json::object().set("stack", catalog.labels(party.stack)).set("ns", party.time);
    if (side == Side::holders) entry.set("inferred", party.inferred);
    entry.set("caller", party.path.empty() ? Json() : Json(party.path.front()))
        .set("threads", std::move(threads));
    list.push(std::move(entry));
  }
  return list;
}

Json row_json(const LockRow& row, const Catalog& catalog, const LockView& layout, bool delays) {
  Json json = Json::object()
                  .set("name", row.name)
                  .set("kind", row.kind ? Json(kind_name(*row.kind)) : Json())
                  .set("access", row.access == LockAccess::plain
                                     ? Json()
                                     : Json(row.access == LockAccess::read ? "read" : "write"))
                  .set("address", row.address ? Json::address(*row.address) : Json())
                  .set("runtime", row.runtime.empty() ? Json() : Json(row.runtime));
  if (row.thread) json.merge(thread_json(*row.thread));
  json.set("idle", row.idle)
      .set("lock_count", row.lock_count)
      .set("contended", row.waits.count())
      .set("failed", row.failed)
      .set("open_ended", row.open_ended)
      .set("wait_total_ns", row.total)
      .set("wait_spin_ns", row.spinning)
      .set("wait_sleep_ns", row.total - row.spinning)
      .set("wait_queued_ns", delays ? Json(row.queued) : Json())
      .set("wait_mean_ns", row.waits.mean())
      .set("wait_min_ns", row.waits.min())
      .set("wait_p50_ns", row.waits.percentile(50))
      .set("wait_p99_ns", row.waits.percentile(99))
      .set("wait_max_ns", row.longest())
      .set("estimated", row.estimated > 0_ns)
      .set("estimated_ns", row.estimated)
      .set("waiters", parties_json(row.waiters, catalog, Side::waiters))
      .set("holders", parties_json(row.holders, catalog, Side::holders));
  if (layout.histograms) json.set("histogram", histogram_json(row.waits));
  return json;
}

}  // namespace

Json lock_json(const LockResult& result, const Catalog& catalog, const LockView& layout) {
  Json locks = Json::array();
  for (const LockRow& row : top_rows(result, layout.row_limit))
    locks.push(row_json(row, catalog, layout, result.delays));
  Json idle;
  if (result.user_locks) {
    idle = Json::object()
               .set("waits", result.idle.waits)
               .set("threads", result.idle.threads)
               .set("total_ns", result.idle.time);
  }
  return Json::object()
      .set("by", view_names()[raw(result.view)])
      .set("locks", std::move(locks))
      .set("idle", std::move(idle));
}

}  // namespace tsuite::lock
