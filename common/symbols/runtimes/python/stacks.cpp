#include "common/symbols/runtimes/python/stacks.hpp"

#include <algorithm>

namespace tsuite::python {
namespace {

/// A running thread's frames change under the reader. Starting again from the thread at once would favour
/// the functions that last over generators, so the same frame is tried a few times first.
constexpr int tries_of_a_frame = 4;
constexpr int tries_of_a_thread = 2;
constexpr std::size_t most_frames_in_a_round = 200'000;
constexpr std::uint64_t rounds_between_listings = 64;
constexpr std::uint64_t failures_that_baffle = 30;

}  // namespace

bool Stacks::read_frames(RuntimeProcess& process, std::uint64_t innermost) {
  const bool whole = Interpreter(process, layout_).walk(innermost, raw_);
  frames_left_ -= std::min(frames_left_, raw_.size() + 1);
  if (!whole) return false;
  frames_.clear();
  for (auto frame = raw_.rbegin(); frame != raw_.rend(); ++frame) {
    const std::optional<Functions::Found> found = functions_.find(process, *frame);
    // A generator that has just yielded has lost its caller.
    if (!found || (found->resumable && frames_.empty())) return false;
    if (frame->first) frames_.push_back(FrameId::none);
    if (found->frame != FrameId::none) frames_.push_back(found->frame);
  }
  return true;
}

std::optional<LocalTid> Stacks::tid_of(RuntimeProcess& process, const ThreadState& state) {
  if (tids_.size() > Interpreter::most_threads) tids_.clear();
  return Interpreter(process, layout_).tid_of(state, [&](std::int32_t id) -> std::optional<LocalTid> {
    if (const auto known = tids_.find(id); known != tids_.end()) return known->second;
    const std::optional<LocalTid> tid = id > 0 ? process.thread(id) : std::nullopt;
    if (tid) tids_[id] = *tid;
    return tid;
  });
}

Stacks::Known Stacks::read_thread(RuntimeProcess& process, const ThreadState& state) {
  const Interpreter interpreter(process, layout_);
  std::uint64_t innermost = interpreter.innermost_frame(state);
  for (int tries = 1; !read_frames(process, innermost); ++tries) {
    if (raw_.size() == Interpreter::most_frames) {
      saw_too_deep_ = true;
      return {};
    }
    if (tries == tries_of_a_frame * tries_of_a_thread || frames_left_ == 0) return {.torn = true};
    if (tries % tries_of_a_frame == 0)
      innermost = interpreter.innermost_frame(interpreter.thread(state.address));
  }
  if (frames_.empty()) return {};
  const std::optional<LocalTid> tid = tid_of(process, state);
  if (!tid) return {.torn = true};
  understood_ = true;
  const auto before = threads_.find(state.address);
  const bool same = before != threads_.end() && before->second.frames && *before->second.frames == frames_;
  return {*tid, same ? before->second.frames : std::make_shared<const HeapFrames>(frames_)};
}

void Stacks::read_all(RuntimeProcess& process, std::uint64_t except, std::vector<HeapReading>& readings) {
  const Nanos began = monotonic_now();
  const Interpreter interpreter(process, layout_);
  const Interpreter::Threads threads = interpreter.threads();
  gil_address_ = threads.gil;
  // Where there are several GILs, or this build has its GIL elsewhere, any thread may be running.
  const bool gil_tells = gil_address_ != 0 && (gil_found_ || rounds_ < rounds_between_listings);
  next_listing_ = rounds_ + rounds_between_listings;
  HashMap<std::uint64_t, Known> living;
  living.reserve(threads.states.size());
  for (const ThreadState& state : threads.states) {
    if (state.address == except || frames_left_ == 0) {
      living[state.address] = state.address == except ? threads_[except] : Known{.torn = true};
      continue;
    }
    const Known& known = living[state.address] = read_thread(process, state);
    const bool has_gil = state.address == gil_.last_holder && gil_.locked == 1;
    if (known.frames)
      readings.push_back({known.tid, {began, monotonic_now()}, known.frames, has_gil || !gil_tells});
  }
  threads_ = std::move(living);
}

// Only the GIL's holder can change its frames. While the GIL stays with one thread, the others are not read.
void Stacks::read(RuntimeProcess& process, std::vector<HeapReading>& readings) {
  ++rounds_;
  functions_.begin_round();
  frames_left_ = most_frames_in_a_round;
  const Nanos began = monotonic_now();
  const Gil before = std::exchange(gil_, process.get<Gil>(gil_address_).value_or(Gil{}));
  const std::uint64_t holder = threads_.contains(gil_.last_holder) ? gil_.last_holder : 0;
  if (holder != 0) {
    gil_found_ = true;
    const Known known = read_thread(process, Interpreter(process, layout_).thread(holder));
    if (known.frames)
      readings.push_back({known.tid, {began, monotonic_now()}, known.frames, gil_.locked == 1});
    threads_[holder] = known;
  }

  const auto is_torn = [](const auto& entry) { return entry.second.torn; };
  const bool settled = holder != 0 && holder == before.last_holder && gil_.switches == before.switches;
  if (settled && rounds_ < next_listing_ && std::ranges::none_of(threads_, is_torn)) {
    const Span span{began, monotonic_now()};
    for (const auto& [address, known] : threads_) {
      if (address != holder && known.frames) readings.push_back({known.tid, span, known.frames});
    }
  } else {
    read_all(process, holder, readings);
  }
  const bool started = !threads_.empty() || process.pointer(layout_.first_interpreter) != 0;
  if (started && (threads_.empty() || std::ranges::any_of(threads_, is_torn))) ++failures_;
  baffled_ = !understood_ && failures_ >= failures_that_baffle;
  saw_event_loop_ = functions_.saw_event_loop();
}

}  // namespace tsuite::python
