// Polls the target's interpreters, once it turns out to have any, and puts their frames into the stream.
#pragma once

#include "common/capture/stream/capture_state.hpp"

namespace tsuite {

class HeapJoiner;
class HeapPoller;

class HeapWatch {
 public:
  explicit HeapWatch(CaptureState& state);
  ~HeapWatch();

  /// Takes note of the interpreters that have started and ended.
  void follow_runtimes();
  /// For each batch of the stream, last of all.
  void insert_into(std::vector<Event>& events);
  void stop();

 private:
  LocalTid local_id(Tid id) const;

  CaptureState& state_;
  std::unique_ptr<HeapPoller> poller_;
  std::unique_ptr<HeapJoiner> joiner_;
};

}  // namespace tsuite
