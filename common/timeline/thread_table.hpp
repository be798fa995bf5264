// Who is who: the identity of threads through births, execs and namespaces, and which ones the target
// selects.
#pragma once

#include <set>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/tid_index.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite {

class ThreadTable {
 public:
  ThreadTable(const TraceInfo& info, const Catalog& catalog, const Scope& scope);

  /// The latest thread with this id, living or not.
  Tracked* find(Tid tid) const { return by_tid_.find(tid); }
  const TidIndex& index() const { return by_tid_; }
  /// The living thread with this id, which is new if there was none.
  Tracked& get(Tid tid) {
    Tracked* thread = find(tid);
    return thread != nullptr && !thread->dead ? *thread : create(tid, thread);
  }

  void rename(Tracked& thread, NameId comm) {
    if (comm == thread.kernel_comm || comm == NameId::none) return;
    set_kernel_name(thread, comm);
    select(thread);
  }
  /// The name holds until the kernel's changes to one that it does not begin with.
  void give_runtime_name(Tid tid, NameId name);
  void describe(Tid tid, const ThreadInfo& facts);
  /// `parent` is null if the trace does not say.
  void inherit(Tracked& child, const Tracked* parent, Fork::Kind kind);
  /// When a thread other than the leader execs, it takes the leader's id, and the leader takes its own.
  void exchange_ids(Tracked& thread, Tid other_tid);
  void on_exec(Tracked& thread);
  /// Gives a slot to a thread that no id leads to.
  Tracked& occupy(Tracked fresh);
  void retire(Tracked& thread);
  void forget_retired_children();

  /// Includes vacant slots.
  StableVector<Tracked>& slots() { return slots_; }
  const StableVector<Tracked>& slots() const { return slots_; }

 private:
  void set_kernel_name(Tracked& thread, NameId comm);
  Tracked& create(Tid tid, const Tracked* predecessor);
  Tracked& bind(Tid tid, LocalTid local);
  void count_threads();
  void set_pid(Tracked& thread, Tid pid);
  void join_family(Tracked& thread);
  void select(Tracked& thread);
  bool matches(const Tracked& thread) const;

  const TraceInfo& info_;
  const Catalog& catalog_;
  const Scope& scope_;
  StableVector<Tracked> slots_;
  std::vector<std::uint32_t> vacancies_;
  std::size_t births_before_count_ = 0;
  TidIndex by_tid_;
  std::set<LocalTid> family_;
  /// Threads whose parent process is not in the family, or not yet known to be.
  HashMap<LocalTid, std::vector<Tid>> children_;
};

}  // namespace tsuite
