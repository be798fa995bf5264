#include "block/requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/event/doubt_table.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::block {
namespace {

using Phase = BlockIo::Phase;

constexpr std::uint64_t sector_bytes = 512;
/// Far more than devices queue. Only a trace that lacks completions gets here.
constexpr std::size_t most_pending = 1U << 18U;
/// How many requests at or beside one sector are looked at, so that no trace makes matching quadratic.
constexpr int most_candidates = 256;

Request take_oldest(std::deque<Request>& requests, Nanos ended, std::int16_t error) {
  Request request = requests.front();
  requests.pop_front();
  request.ended = ended;
  request.error = error;
  return request;
}

}  // namespace

std::string_view operation_name(Operation operation) {
  switch (operation) {
    case Operation::read: return "read";
    case Operation::write: return "write";
    case Operation::flush: return "flush";
    case Operation::discard: return "discard";
    case Operation::other: break;
  }
  return "other";
}

// An F before the operation's letter asks for a flush first, and one after it for forced unit access.
RequestTracker::Letters RequestTracker::read_letters(std::string_view rwbs) {
  Letters letters;
  if (rwbs.size() > 1 && rwbs[0] == 'F' &&
      std::string_view("RWDFN").find(rwbs[1]) != std::string_view::npos) {
    letters.flush_first = true;
    rwbs.remove_prefix(1);
  }
  if (rwbs.starts_with('R')) letters.operation = Operation::read;
  if (rwbs.starts_with('W')) letters.operation = Operation::write;
  if (rwbs.starts_with('D')) letters.operation = Operation::discard;
  if (rwbs.starts_with('F') || (letters.flush_first && rwbs.starts_with('N'))) {
    letters.operation = Operation::flush;
  }
  letters.force_unit_access = rwbs.starts_with("WF");
  return letters;
}

std::optional<Request> RequestTracker::feed(const Event& event, const Thread* thread) {
  if (const auto* named = event.as<DeviceName>()) names_[named->device] = named->name;
  if (const auto* lost = event.as<Lost>()) {
    forget_all();
    hole_end_ = std::max(hole_end_, lost->hole.end);
  }
  const auto* io = event.as<BlockIo>();
  if (io == nullptr) return std::nullopt;
  // A request whose completion fell in a hole would be matched with a later one's.
  if (event.time < hole_end_) {
    if (io->phase == Phase::issue) ++forgotten_;
    return std::nullopt;
  }
  if (pending_.size() >= most_pending) forget_all();

  const Letters letters = read_letters(catalog_.name(io->rwbs));
  // A command without data is issued at sector 0, and completes at sector -1.
  // So is a passthrough command, which gives its length only then.
  const bool unset = io->sector == UINT64_MAX;
  const bool placeless = (io->sectors == 0 || unset) && letters.operation != Operation::write;
  BlockIo placed = *io;
  if (placeless) placed.sectors = 0;
  return on_step({.io = placed,
                  .letters = letters,
                  .key = {io->device, letters.operation, placeless ? 0 : io->sector},
                  .time = event.time,
                  .cpu = event.cpu,
                  .thread = event.context == Context::task ? thread : nullptr});
}

std::optional<Request> RequestTracker::on_step(const Step& step) {
  if (step.key.operation == Operation::flush) return on_flush_step(step);
  if (step.key.operation == Operation::write && step.io.sectors == 0) return on_empty_write_step(step);
  switch (step.io.phase) {
    case Phase::get_request: add(step, Stage::allocated); break;
    case Phase::start: on_start(step); break;
    case Phase::insert: {
      const auto slot = claim(step, Stage::started);
      (slot == pending_.end() ? add(step, Stage::inserted) : slot)->second.stage = Stage::inserted;
      break;
    }
    case Phase::issue: on_issue(step); break;
    case Phase::complete: return on_complete(step);
    case Phase::requeue: {
      const auto slot = find(step.key, Stage::issued, Stage::issued, step.io.sectors);
      if (slot == pending_.end()) break;
      Request& request = slot->second.request;
      request.created = request.began();
      request.issued.reset();
      ++request.requeues;
      slot->second.stage = Stage::started;
      break;
    }
    case Phase::merge:
    case Phase::back_merge:
    case Phase::front_merge: on_merge(step); break;
  }
  return std::nullopt;
}

// A flush that the block layer sends. It is reported through the empty requests that it serves, if any.
std::optional<Request> RequestTracker::on_flush_step(const Step& step) {
  Flushes& flushes = flushes_[step.io.device];
  if (step.io.phase == Phase::issue) {
    if (flushes.sent.size() >= most_pending) flushes.sent.clear();
    Request& flush = flushes.sent.emplace_back(new_request(step));
    flush.issued = step.time;
    flush.submitter = flushes.last_asker;
  }
  if (flushes.sent.empty()) return std::nullopt;
  if (step.io.phase == Phase::requeue) flushes.sent.pop_back();
  if (step.io.phase != Phase::complete) return std::nullopt;

  const Request flush = take_oldest(flushes.sent, step.time, step.io.error);
  flushes.last_issue.reset();
  if (flushes.asked.empty() || flushes.asked.front().began() > *flush.issued) return flush;
  flushes.last_issue = flush.issued;
  return std::nullopt;
}

// Either a request for a flush, or the second completion of a write that was sequenced with one.
std::optional<Request> RequestTracker::on_empty_write_step(const Step& step) {
  Flushes& flushes = flushes_[step.io.device];
  std::deque<Request>& asked = flushes.asked;
  const bool just_allocated = !asked.empty() && asked.back().submitter == step.thread;
  if (step.io.phase == Phase::get_request || (step.io.phase == Phase::start && !just_allocated)) {
    if (asked.size() >= most_pending) asked.clear();
    Request& request = asked.emplace_back(new_request(step));
    request.operation = Operation::flush;
    request.sector = 0;
    request.created = step.time;
  }
  if (step.io.phase != Phase::complete) return std::nullopt;

  if (const auto slot = find(step.key, Stage::flushing, Stage::flushing, 0); slot != pending_.end()) {
    Request write = pending_.extract(slot).mapped().request;
    write.ended = step.time;
    if (step.io.error != 0) write.error = step.io.error;
    return write;
  }
  if (asked.empty()) return std::nullopt;
  Request request = take_oldest(asked, step.time, step.io.error);
  if (flushes.last_issue >= request.created) request.issued = flushes.last_issue;
  return request;
}

// block_io_start follows block_getrq in the same thread, where both are traced.
void RequestTracker::on_start(const Step& step) {
  auto slot = pending_.upper_bound(step.key);
  for (int tried = 0; slot != pending_.begin() && tried < most_candidates; ++tried) {
    if ((--slot)->first != step.key) break;
    if (slot->second.stage == Stage::allocated && slot->second.request.submitter == step.thread) {
      slot->second.stage = Stage::started;
      return;
    }
  }
  add(step, Stage::started);
}

void RequestTracker::on_issue(const Step& step) {
  auto slot = claim(step, Stage::inserted);
  if (slot == pending_.end()) {
    slot = add(step, Stage::issued);
    slot->second.request.created.reset();
  }
  Pending& pending = slot->second;
  pending.stage = Stage::issued;
  pending.request.issued = step.time;
  if (pending.request.requeues == 0) {
    pending.request.sector = step.key.sector;
    pending.request.bytes = step.io.sectors * sector_bytes;
  }
  // The block layer strips the flags that it serves with flushes of its own.
  pending.completes_twice = (pending.letters.flush_first && !step.letters.flush_first) ||
                            (pending.letters.force_unit_access && !step.letters.force_unit_access);
}

void RequestTracker::on_merge(const Step& step) {
  if (step.io.phase == Phase::front_merge) {
    const Key behind{step.key.device, step.key.operation, step.key.sector + step.io.sectors};
    const auto slot = find(behind, Stage::allocated, Stage::inserted, 0);
    if (slot == pending_.end()) return;
    slot->second.sectors += step.io.sectors;
    ++move_to(slot, step.key.sector)->second.request.merges;
    return;
  }
  Pending merged{.sectors = step.io.sectors};
  if (step.io.phase == Phase::merge) {
    const auto slot = find(step.key, Stage::allocated, Stage::inserted, step.io.sectors);
    if (slot != pending_.end()) merged.request = pending_.extract(slot).mapped().request;
  }
  if (const auto slot = find_ending_at(step.key); slot != pending_.end()) absorb(slot->second, merged);
}

std::optional<Request> RequestTracker::on_complete(const Step& step) {
  auto slot = find(step.key, Stage::issued, Stage::issued, step.io.sectors);
  // A request can fail before it is issued.
  if (slot == pending_.end() && step.io.error != 0) {
    slot = find(step.key, Stage::allocated, Stage::inserted, step.io.sectors);
  }
  if (slot == pending_.end()) return std::nullopt;
  Pending& pending = slot->second;
  if (step.io.error != 0) pending.request.error = step.io.error;
  if (step.io.sectors < pending.sectors) {
    pending.sectors -= step.io.sectors;
    move_to(slot, step.key.sector + step.io.sectors);
    return std::nullopt;
  }
  if (pending.completes_twice) {
    pending.stage = Stage::flushing;
    return std::nullopt;
  }
  pending.request.ended = step.time;
  return pending_.extract(slot).mapped().request;
}

Request RequestTracker::new_request(const Step& step) {
  return {.device = step.key.device,
          .operation = step.key.operation,
          .sector = step.key.sector,
          .bytes = step.io.sectors * sector_bytes,
          .submitter = step.thread,
          .cpu = step.cpu};
}

// The merged request is as old as its oldest part, and belongs to that part's submitter.
void RequestTracker::absorb(Pending& into, const Pending& other) {
  into.sectors += other.sectors;
  into.request.merges += other.request.merges + 1;
  if (!other.request.created || other.request.created >= into.request.created) return;
  into.request.created = other.request.created;
  into.request.submitter = other.request.submitter;
  into.request.cpu = other.request.cpu;
}

RequestTracker::Slot RequestTracker::add(const Step& step, Stage stage) {
  Pending pending{
      .request = new_request(step), .letters = step.letters, .stage = stage, .sectors = step.io.sectors};
  pending.request.created = step.time;
  if (step.letters.flush_first || step.letters.force_unit_access) {
    flushes_[step.io.device].last_asker = step.thread;
  }
  return pending_.emplace(step.key, pending);
}

// The oldest request at `key` in one of those stages; one of the same size if there is any.
RequestTracker::Slot RequestTracker::find(const Key& key, Stage first, Stage last, std::uint32_t sectors) {
  auto found = pending_.end();
  auto slot = pending_.lower_bound(key);
  for (int tried = 0; slot != pending_.end() && slot->first == key && tried < most_candidates;
       ++slot, ++tried) {
    if (slot->second.stage < first || slot->second.stage > last) continue;
    if (slot->second.sectors == sectors) return slot;
    if (found == pending_.end()) found = slot;
  }
  return found;
}

RequestTracker::Slot RequestTracker::find_ending_at(const Key& key) {
  auto slot = pending_.lower_bound(key);
  for (int tried = 0; slot != pending_.begin() && tried < most_candidates; ++tried) {
    const auto& [at, pending] = *--slot;
    if (at.device != key.device || at.operation != key.operation) break;
    if (pending.stage <= Stage::inserted && at.sector + pending.sectors == key.sector) return slot;
  }
  return pending_.end();
}

// The queued request that an insert or issue is about. Where merges were not traced it has grown unseen,
// so it takes in the queued requests that now lie inside it.
RequestTracker::Slot RequestTracker::claim(const Step& step, Stage last) {
  auto whole = find(step.key, Stage::allocated, last, step.io.sectors);
  if (whole != pending_.end() && whole->second.sectors == step.io.sectors) return whole;

  const Key end{step.key.device, step.key.operation, step.key.sector + step.io.sectors};
  std::uint64_t covered = step.key.sector + (whole == pending_.end() ? 0 : whole->second.sectors);
  auto slot = pending_.upper_bound(step.key);
  for (int tried = 0; slot != pending_.end() && slot->first < end && tried < most_candidates; ++tried) {
    const auto part = slot++;
    const std::uint64_t part_end = part->first.sector + part->second.sectors;
    if (part->second.stage > last || part->first.sector < covered || part_end > end.sector) continue;
    covered = part_end;
    if (whole == pending_.end()) {
      whole = move_to(part, step.key.sector);
    } else {
      absorb(whole->second, pending_.extract(part).mapped());
    }
  }
  if (whole != pending_.end()) whole->second.sectors = step.io.sectors;
  return whole;
}

RequestTracker::Slot RequestTracker::move_to(Slot slot, std::uint64_t sector) {
  auto node = pending_.extract(slot);
  node.key().sector = sector;
  return pending_.insert(std::move(node));
}

void RequestTracker::forget_all() {
  forgotten_ += pending_.size();
  for (const auto& [device, flushes] : flushes_) {
    forgotten_ += std::max(flushes.asked.size(), flushes.sent.size());
  }
  pending_.clear();
  flushes_.clear();
}

std::vector<Request> RequestTracker::unfinished(Nanos now) const {
  std::vector<Request> requests;
  for (const auto& [key, pending] : pending_) requests.push_back(pending.request);
  for (const auto& [device, flushes] : flushes_) {
    const std::deque<Request>& open = flushes.asked.empty() ? flushes.sent : flushes.asked;
    requests.insert(requests.end(), open.begin(), open.end());
  }
  std::erase_if(requests, [now](const Request& request) { return request.began() > now; });
  for (Request& request : requests) request.ended = now;
  std::stable_sort(requests.begin(), requests.end(),
                   [](const Request& a, const Request& b) { return a.began() < b.began(); });
  return requests;
}

std::string RequestTracker::device_name(std::uint32_t device) const {
  const auto named = names_.find(device);
  if (named != names_.end()) return std::string(catalog_.name(named->second));
  return fmt::format("{}:{}", device >> 20U, device & 0xfffffU);
}

std::vector<Warning> RequestTracker::warnings() const {
  std::vector<Warning> warnings;
  count_doubt(warnings, "block_requests_dropped", forgotten_);
  return warnings;
}

void RequestTracker::fold(const Folding& folding) {
  for (auto& [key, pending] : pending_) folding.redirect(pending.request.submitter);
  for (auto& [device, flushes] : flushes_) {
    for (Request& request : flushes.asked) folding.redirect(request.submitter);
    for (Request& request : flushes.sent) folding.redirect(request.submitter);
    folding.redirect(flushes.last_asker);
  }
}

}  // namespace tsuite::block
