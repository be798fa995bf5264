// Reads the Python stacks of all of a process's threads, again and again.
#pragma once

#include <atomic>

#include "common/symbols/runtimes/heap_stacks.hpp"
#include "common/symbols/runtimes/python/functions.hpp"

namespace tsuite::python {

class Stacks final : public HeapStacks {
 public:
  Stacks(const Layout& layout, NameId loop) : layout_(layout), loop_(loop) {}

  NameId loop() const override { return loop_; }
  void read(RuntimeProcess& process, std::vector<HeapReading>& readings) override;

  // Any thread may ask these.

  /// Its memory has never made sense, though it has had time to start.
  bool baffled() const { return baffled_; }
  bool saw_event_loop() const { return saw_event_loop_; }
  bool saw_too_deep() const { return saw_too_deep_; }
  bool out_of_names() const { return functions_.names().spent(); }

 private:
  struct Known {
    LocalTid tid = LocalTid::none;
    std::shared_ptr<const HeapFrames> frames;  // null if it has none
    bool torn = false;                         // it has some that could not be read
  };

  Known read_thread(RuntimeProcess& process, const ThreadState& state);
  bool read_frames(RuntimeProcess& process, std::uint64_t innermost);
  std::optional<LocalTid> tid_of(RuntimeProcess& process, const ThreadState& state);
  void read_all(RuntimeProcess& process, std::uint64_t except, std::vector<HeapReading>& readings);

  const Layout layout_;
  const NameId loop_;
  Functions functions_{layout_};
  HashMap<std::uint64_t, Known> threads_;  // by their states' addresses
  HashMap<std::int32_t, LocalTid> tids_;
  std::uint64_t gil_address_ = 0;
  Gil gil_;  // as the last round began
  std::uint64_t rounds_ = 0;
  std::uint64_t next_listing_ = 0;  // a round
  std::size_t frames_left_ = 0;     // in this round
  bool gil_found_ = false;
  bool understood_ = false;
  std::uint64_t failures_ = 0;
  std::vector<RawFrame> raw_;
  HeapFrames frames_;
  std::atomic<bool> baffled_ = false;
  std::atomic<bool> saw_event_loop_ = false;
  std::atomic<bool> saw_too_deep_ = false;
};

}  // namespace tsuite::python
