// What the page draws of `why` beyond its JSON, in the words and groups of its screen.
#pragma once

#include "common/event/catalog.hpp"
#include "common/render/report/json.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::page {

/// Each group of like threads, with its time and the chains behind its waits.
Json groups_json(const why::WhyResult& result, const Catalog& catalog, bool fold);
/// For each stall, its parts and the chains behind them.
Json stall_chains_json(const why::WhyResult& result, const Catalog& catalog);
/// The same, of one wait for a CPU.
Json delay_chain_json(Nanos time, const sched::Explanation& meanwhile);
/// Who waits for whom: `nodes`, and `edges` with the time that the target lost along each.
Json graph_json(const why::WhyResult& result);

}  // namespace tsuite::page
