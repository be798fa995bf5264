// What the stages of a live capture share. They all run on one thread at a time.
#pragma once

#include <iterator>
#include <utility>

#include "common/base/hash_map.hpp"
#include "common/capture/plan.hpp"
#include "common/capture/stream/event_merger.hpp"
#include "common/event/ids.hpp"
#include "common/kernel_abi/tracepoint_decoder.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite {

/// The live machine's threads: both of their ids, their processes, and which of them are the target.
class KnownThreads {
 public:
  struct Member {
    LocalTid pid = LocalTid::none;
    bool target = false;
    bool kernel = false;  // known only of those that were there before the trace
  };

  /// With `two_ids`, tracepoints and /proc number the same thread differently.
  explicit KnownThreads(bool two_ids) : two_ids_(two_ids) {}

  /// An id by which the timeline knows the thread, whether or not it has been bound.
  Tid stream_id(LocalTid local) const {
    if (raw(local) <= 0) return Tid::none;
    return two_ids_ ? placeholder_tid(local) : Tid{raw(local)};
  }
  /// `none` for a thread outside the namespace, or not yet bound.
  LocalTid local_id(Tid tid) const {
    if (!two_ids_) return LocalTid{raw(tid)};
    const auto found = bound_.find(tid);
    return found == bound_.end() ? LocalTid::none : found->second;
  }
  /// False if that was known.
  bool bind(Tid tid, LocalTid local) {
    if (bound_.size() > 2 * bindings_kept_ + most_stale_bindings) drop_stale_bindings();
    return std::exchange(bound_[tid], local) != local;
  }
  bool two_ids() const { return two_ids_; }

  /// Null for a thread that is not known to be alive.
  const Member* find(LocalTid tid) const {
    const auto found = members_.find(tid);
    return found == members_.end() ? nullptr : &found->second;
  }
  bool is_target(LocalTid tid) const { return find(tid) != nullptr && find(tid)->target; }
  bool is_kernel(LocalTid tid) const { return find(tid) != nullptr && find(tid)->kernel; }
  bool has_process(LocalTid pid) const { return processes_.contains(pid); }
  /// Whether the process has had a thread in the target.
  bool holds_target(LocalTid pid) const { return processes_.contains(pid) && processes_.at(pid).target; }

  void add(LocalTid pid, LocalTid tid, bool target, bool kernel = false) {
    Process& process = processes_[pid];
    process.threads += members_.contains(tid) ? 0 : 1;
    process.target = process.target || target;
    members_[tid] = {pid, target, kernel};
  }
  /// True if that was its process's last thread.
  bool remove(LocalTid pid, LocalTid tid) {
    if (members_.erase(tid) == 0 || --processes_[pid].threads > 0) return false;
    processes_.erase(pid);
    return true;
  }

 private:
  struct Process {
    int threads = 0;
    bool target = false;
  };

  /// A thread switches again after its exit record, so its binding cannot go with that.
  static constexpr std::size_t most_stale_bindings = 16384;
  void drop_stale_bindings() {
    erase_where(bound_, [&](Tid /*host_id*/, LocalTid tid) { return !members_.contains(tid); });
    bindings_kept_ = bound_.size();
  }

  bool two_ids_;
  HashMap<Tid, LocalTid> bound_;
  std::size_t bindings_kept_ = 0;
  HashMap<LocalTid, Member> members_;
  HashMap<LocalTid, Process> processes_;
};

struct CaptureState {
  Kernel& kernel;
  const Kernel::Host& host;
  const CapturePlan& plan;
  const Target& target;
  Catalog& catalog;
  TracepointDecoder decoder;
  Symbolizer symbolizer;
  KnownThreads known;
  EventMerger merger;
  /// Threads that have joined the target, and whose events are yet to be opened.
  std::vector<LocalTid> to_attach;
  /// Threads born in the target before this may have been born to one that the drainer did not know to be in
  /// it.
  Nanos attached;
  /// The traced command, until its exec. Its user frames are the tracer's.
  LocalTid launching = LocalTid::none;

  /// For a thread that joins the target other than by birth.
  void attach(LocalTid thread) {
    to_attach.push_back(thread);
    attached = kernel.now() + 50_ms;
  }
  bool follows(LocalTid pid) const { return target.everything() || known.holds_target(pid); }
  bool follows_thread(LocalTid tid) const { return target.everything() || known.is_target(tid); }

  void warn(Nanos time, Warning warning, std::uint64_t count) {
    warning.count = count;
    merger.add({.time = time, .payload = warning.for_stream(catalog)});
  }
};

}  // namespace tsuite
