#include "page/timeline/timeline_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/base/strings.hpp"
#include "common/frames/wait_classifier.hpp"
#include "page/why/story_json.hpp"

namespace tsuite::page {
namespace {

using State = Piece::State;

constexpr std::size_t most_lanes = 300;
constexpr std::size_t most_slices = 50'000;
constexpr std::size_t most_cpu_stretches = 25'000;
/// Past this many bytes of stacks, further waits have only a reason and a call site.
constexpr std::size_t stacks_budget = 500'000;
constexpr std::int64_t nothing = -1;
constexpr std::int64_t an_interrupt = -2;

std::int64_t thousandths(Nanos part, Span whole) { return std::lround(1000 * ratio(part, whole.length())); }

/// Six numbers for each stretch: the gap before it, its length, its state, and three that depend on that.
class Track {
 public:
  explicit Track(Nanos origin) : end_(origin) {}

  void add(Span span, State state, std::array<std::int64_t, 3> facts = {}) {
    numbers.push(span.begin - end_).push(span.length()).push(raw(state));
    for (const std::int64_t fact : facts) numbers.push(fact);
    end_ = span.end;
  }

  Json numbers = Json::array();

 private:
  Nanos end_;
};

/// A list that stretches refer to by position.
template <typename Key>
struct Numbered {
  template <typename Make>
  std::int64_t number(const Key& key, const Make& make) {
    const auto [entry, fresh] = numbers.try_emplace(key, numbers.size());
    if (fresh) list.push(make());
    return entry->second;
  }

  std::map<Key, std::int64_t> numbers;
  Json list = Json::array();
};

class Encoder {
 public:
  explicit Encoder(const Timeline& timeline)
      : timeline_(timeline), catalog_(timeline.catalog()), classifier_(catalog_) {
    for (const Thread* thread : timeline.threads()) by_index_[thread->index] = thread;
  }

  Json thread_lane(const Thread& thread, std::span<const Slice> slices, const std::vector<Piece>& detail) {
    Track coarse(timeline_.window().begin);
    for (const Slice& slice : slices) {
      if (slice.state != State::mixed) {
        add_piece(coarse, slice);
        continue;
      }
      coarse.add(slice.span, State::mixed,
                 {thousandths(slice.running, slice.span), thousandths(slice.runnable, slice.span),
                  thousandths(slice.blocked, slice.span)});
    }
    Track fine(timeline_.window().begin);
    for (const Piece& piece : detail) add_piece(fine, piece);
    return lane("thread", thread_number(thread.index), coarse, fine);
  }

  Json cpu_lane(std::size_t cpu, std::span<const sched::CpuStretch> stretches,
                const std::vector<Piece>& detail) {
    Track coarse(timeline_.window().begin);
    for (const auto& [span, busy, unknown, top] : stretches) {
      const State state = top[0].time == span.length()      ? State::running
                          : unknown == span.length()        ? State::unknown
                          : busy == 0_ns && unknown == 0_ns ? State::idle
                                                            : State::mixed;
      coarse.add(span, state,
                 {busy > 0_ns ? thread_number(top[0].thread) : nothing, thousandths(busy, span),
                  thousandths(unknown, span)});
    }
    Track fine(timeline_.window().begin);
    for (const Piece& piece : detail) fine.add(piece.span, piece.state, {thread_number(piece.thread)});
    return lane("cpu", static_cast<std::int64_t>(cpu), coarse, fine);
  }

  Json lists() {
    return Json::object()
        .set("threads", std::move(threads_.list))
        .set("waits", std::move(waits_.list))
        .set("sites", std::move(sites_.list));
  }

 private:
  static Json lane(std::string_view key, std::int64_t number, Track& coarse, Track& fine) {
    return Json::object()
        .set(key, number)
        .set("coarse", std::move(coarse.numbers))
        .set("fine", std::move(fine.numbers));
  }

  void add_piece(Track& track, const Piece& piece) {
    const std::int64_t cpu = piece.cpu == no_cpu ? nothing : piece.cpu;
    if (piece.state != State::blocked)
      return track.add(piece.span, piece.state, {cpu, is_runnable(piece.left_as) ? 1 : 0});
    track.add(piece.span, piece.state,
              {wait_number(piece), piece.by_interrupt ? an_interrupt : thread_number(piece.waker),
               piece.waker == no_thread ? nothing : site_number(piece.waker_stack)});
  }

  std::int64_t thread_number(std::uint32_t index) {
    const auto found = by_index_.find(index);
    if (found == by_index_.end()) return nothing;
    return threads_.number(index, [&] {
      return thread_fields(timeline_.name_of(found->second)).add("target", found->second->selected).json();
    });
  }

  std::int64_t site_number(StackId waker) {
    if (waker == StackId::none) return nothing;
    const CallSite site = classifier_.waker_site(waker);
    if (site.in_kernel || site.functions.empty()) return nothing;
    return sites_.number(site.functions.front(), [&] { return Json(site.functions.front()); });
  }

  std::int64_t wait_number(const Piece& piece) {
    const WaitMeaning& meaning =
        classifier_.classify(piece.stack, piece.call, piece.left_as, piece.waker_stack);
    const bool room = stack_bytes_ < stacks_budget;
    std::string_view object = meaning.object_in(catalog_.call(piece.call), catalog_);
    if (meaning.lock) object = meaning.lock->named ? std::string_view(meaning.lock->name) : "";
    WaitKey key{meaning.activity, object, piece.stack, piece.estimated};
    if (!room && !waits_.numbers.contains(key)) key = {meaning.activity, "", StackId::none, false};
    return waits_.number(key, [&] {
      const StackId stack = std::get<StackId>(key);
      Json wait = Fields()
                      .add("reason", activity_name(meaning.activity))
                      .add("object", Cell::known(std::get<std::string_view>(key)))
                      .add("site", Cell::known(join(classifier_.call_site(stack, meaning).functions, " < ")))
                      .add("estimated", std::get<bool>(key))
                      .json_only("stack", catalog_.labels(stack))
                      .json();
      stack_bytes_ += wait.dump().size();
      return wait;
    });
  }

  using WaitKey = std::tuple<Activity, std::string_view, StackId, bool>;

  const Timeline& timeline_;
  const Catalog& catalog_;
  WaitClassifier classifier_;
  HashMap<std::uint32_t, const Thread*> by_index_;
  Numbered<std::uint32_t> threads_;
  Numbered<WaitKey> waits_;
  Numbered<std::string> sites_;
  std::size_t stack_bytes_ = 0;
};

}  // namespace

Json timeline_json(const ActivityLog& activity, const Timeline& timeline, const std::vector<Span>& stalls) {
  const std::vector<const Thread*> threads = activity.ranked_threads(most_lanes);
  std::vector<std::size_t> indices;
  indices.reserve(threads.size());
  for (const Thread* thread : threads) indices.push_back(thread->index);
  sched::Lanes<Slice> slices = activity.threads().select(indices);
  slices.shrink_to(most_slices);
  sched::Lanes<sched::CpuStretch> cpus = activity.cpus();
  cpus.shrink_to(most_cpu_stretches);

  std::map<std::size_t, std::vector<Piece>> by_thread;
  std::map<std::size_t, std::vector<Piece>> by_cpu;
  const std::span<const Span> longest = first_of(stalls, most_stalls);
  for (const Piece& piece : activity.detail({longest.begin(), longest.end()})) {
    if (slices.grain() > 0_ns) by_thread[piece.thread].push_back(piece);
    if (cpus.grain() > 0_ns && piece.of_cpu) by_cpu[piece.cpu].push_back(piece);
  }

  Encoder encoder(timeline);
  Json lanes = Json::array();
  for (std::size_t cpu = 0; cpu < cpus.count(); ++cpu) {
    if (!cpus[cpu].empty()) lanes.push(encoder.cpu_lane(cpu, cpus[cpu], by_cpu[cpu]));
  }
  for (std::size_t at = 0; at < threads.size(); ++at)
    lanes.push(encoder.thread_lane(*threads[at], slices[at], by_thread[indices[at]]));
  const auto in_target = [](const std::vector<const Thread*>& some) {
    std::uint64_t count = 0;
    for (const Thread* thread : some) count += thread->selected ? thread->stands_for() : 0;
    return count;
  };
  return encoder.lists()
      .set("lanes", std::move(lanes))
      .set("grain_ns", std::max(slices.grain(), cpus.grain()))
      .set("left_out", in_target(timeline.threads()) - in_target(threads));
}

void add_delays(Page& page, const ActivityLog& activity, const Timeline& timeline,
                const std::vector<sched::Outlier>& delays) {
  std::vector<Span> spans;
  Json stalls = Json::array();
  for (const sched::Outlier& delay : first_of(delays, most_stalls)) {
    spans.push_back(delay.span);
    stalls.push(thread_fields(delay.thread)
                    .add("begin_ns", delay.span.begin)
                    .add("ns", delay.span.length())
                    .add("kind", "run-queue")
                    .add("open_ended", delay.open_ended)
                    .json_only("chain", delay_chain_json(delay.span.length(), delay.meanwhile))
                    .json());
  }
  page.set("stalls", std::move(stalls));
  page.set("timeline", timeline_json(activity, timeline, spans));
}

}  // namespace tsuite::page
