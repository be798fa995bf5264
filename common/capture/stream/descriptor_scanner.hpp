// Reads what the descriptors in the target's system calls are.
#pragma once

#include <deque>

#include "common/capture/stream/capture_state.hpp"
#include "common/kernel_abi/descriptor_table.hpp"
#include "common/symbols/calls/descriptors.hpp"

namespace tsuite {

/// It only chooses what to read. A reading enters the stream at the time when it was made, and whoever uses
/// it checks it against the calls up to then.
class DescriptorScanner {
 public:
  explicit DescriptorScanner(CaptureState& state) : state_(state) {}

  void follow(std::span<const Event> events);

 private:
  struct Unread {
    LocalTid thread = LocalTid::none;
    LocalTid process = LocalTid::none;
    DescriptorTable::File file;
  };

  void follow(const Event& event);
  void read_some();

  CaptureState& state_;
  SyscallTraitsCache traits_{state_.catalog};
  HashMap<LocalTid, DescriptorTable> tables_;
  std::deque<Unread> unread_;
  DescriptorNames names_;
  HashMap<std::size_t, bool> seen_;  // the hashes of names
};

}  // namespace tsuite
