// Filters waits, and adds them up in the groups of a view.
#pragma once

#include <deque>

#include "common/timeline/timeline.hpp"
#include "lock/contention.hpp"
#include "lock/report/result.hpp"
#include "lock/report/unsure_time.hpp"

namespace tsuite::lock {

/// A row before its names are known: those of threads can change until the end.
struct Group {
  struct Waiter {
    const Origin* origin = nullptr;
    const Thread* thread = nullptr;
    bool borrowed = false;

    bool operator==(const Waiter&) const = default;
    std::size_t hash() const {
      return hash_of(reinterpret_cast<std::uintptr_t>(origin), reinterpret_cast<std::uintptr_t>(thread));
    }
  };

  LockRow figures;
  HashMap<Waiter, Nanos> waiters;
  HashMap<Holder, Nanos> holders;

  void merge(const Group& other);
};

class LockTotals : public ContentionSink {
 public:
  LockTotals(const Timeline& timeline, Settings settings)
      : timeline_(timeline), settings_(std::move(settings)) {}

  void add(const Contention& contention) override;
  void add_unsure(const Wait& wait, bool in_kernel) override;
  void fold(const Folding& folding);

  const Settings& settings() const { return settings_; }
  /// Named and sorted, once the timeline has finished.
  std::vector<LockRow> rows() const;
  LockResult::Idle idle() const {
    return {idle_waits_, idle_threads_.size() + folded_idle_threads_, idle_time_};
  }
  /// Whether there were waits, and the filters let none of them in.
  bool filtered_out() const;

 private:
  struct Key {
    LockKey lock;
    bool idle = false;

    bool operator==(const Key&) const = default;
    std::size_t hash() const { return lock.hash(); }
  };
  /// What follows from the origin alone.
  struct Verdict {
    bool admitted = false;
    LockKey group;
  };

  const Verdict& verdict_on(const Origin& origin);
  bool admits(const Origin& origin) const;
  bool is_placed_by_stack(const Origin& origin) const;
  Leeway leeway_of(const Group& group) const;
  Group& group_of(const Key& key);
  void add_by_holder(const Contention& contention);
  void add_to(const LockKey& key, const Contention& contention);

  const Timeline& timeline_;
  Settings settings_;
  HashMap<std::uintptr_t, Verdict> verdicts_;
  HashMap<Key, Group*> groups_by_key_;
  std::deque<Group> groups_;       // in the order of their first waits
  std::vector<Group*> vacancies_;  // among them: those of folded threads, which have no waiters
  NameNumbers names_;
  HashMap<std::uint32_t, bool> idle_threads_;
  std::size_t folded_idle_threads_ = 0;
  std::uint64_t idle_waits_ = 0;
  Nanos idle_time_;
  UnsureTime unsure_;
};

}  // namespace tsuite::lock
