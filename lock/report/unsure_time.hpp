// Waiting whose lock is not certain, as it has an estimated stack or none.
#pragma once

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite::lock {

class UnsureTime {
 public:
  /// `process` may be `none`.
  void add_user(Tid process, Nanos time) {
    user_ += time;
    const bool has_room = by_process_.size() < most_processes || by_process_.count(process) != 0;
    (process != Tid::none && has_room ? by_process_[process] : of_any_process_) += time;
  }
  void add_kernel(Nanos time) { kernel_ += time; }

  /// What may have been for a lock that only `process` can reach; with `none`, for any user lock.
  Nanos user(Tid process) const {
    if (process == Tid::none) return user_;
    const auto found = by_process_.find(process);
    return of_any_process_ + (found != by_process_.end() ? found->second : 0_ns);
  }
  Nanos kernel() const { return kernel_; }

 private:
  static constexpr std::size_t most_processes = 4096;

  HashMap<Tid, Nanos> by_process_;
  Nanos of_any_process_;
  Nanos user_;
  Nanos kernel_;
};

}  // namespace tsuite::lock
