#include "session/session.hpp"

#include "common/capture/live_source.hpp"
#include "common/event/read_ahead.hpp"
#include "common/linux/cgroups.hpp"
#include "session/checks.hpp"
#include "session/open_trace.hpp"

namespace tsuite {
namespace {

std::unique_ptr<Source> open_file(const FileRequest& file, Features wants, Catalog& catalog) {
  constexpr Features with_stacks = {Feature::switch_stacks, Feature::waker_stacks, Feature::calls,
                                    Feature::kernel_locks, Feature::cpu_samples};
  const ReadOptions options{file.kallsyms,       file.symfs,   (wants.bits & with_stacks.bits) != 0,
                            file.describe_other, file.counted, wants};
  std::unique_ptr<Source> source = open_trace(file.path, options, catalog);
  // Only a file on disk can tell its progress, and only that is sure not to keep its reader waiting.
  return source->progress() >= 0 ? read_ahead(std::move(source)) : std::move(source);
}

}  // namespace

Session::Session(SessionRequest request) : request_(std::move(request)) {
  request_.wants.bits |= request_.needs.bits;
  std::visit(
      Overloaded{[&](const CaptureRequest& capture) { start_capture(capture); },
                 [&](const FileRequest& file) { read_from(open_file(file, request_.wants, catalog_)); },
                 [&](const SourceFactory& make) { read_from(make(catalog_)); }},
      request_.source);
  timeline_.emplace(info(), catalog_, request_.scope);
}

void Session::start_capture(CaptureRequest capture) {
  capture.wants = request_.wants;
  capture.needs = request_.needs;
  capture.target = request_.scope.target;
  auto source = open_live_source(capture, catalog_);
  live_ = source.get();
  source_ = std::move(source);
  check_features(info(), request_.needs);
  live_->start(request_.on_start);
  request_.scope.target = recorded_target();
}

void Session::read_from(std::unique_ptr<Source> source) {
  source_ = std::move(source);
  first_events_ = source_->next();
  Scope& scope = request_.scope;
  for (std::string& cgroup : scope.target.cgroups) cgroup = plain_cgroup_path(cgroup);
  if (scope.target.everything()) scope.target = recorded_target();
  if (scope.cpus.empty() && request_.recorded_scope != SessionRequest::Recorded::ignored)
    scope.cpus = info().shown_cpus;
}

Target Session::recorded_target() const {
  using enum SessionRequest::Recorded;
  const auto use = request_.recorded_scope;
  return use == ignored || (use == unless_a_command && info().target_is_command) ? Target() : info().target;
}

std::span<const Event> Session::read() {
  if (stopped_) return {};
  const std::span<const Event> batch = first_events_ ? *first_events_ : source_->next();
  first_events_.reset();
  events_ += batch.size();
  if (!batch.empty()) request_.on_progress(events_, source_->progress());
  return batch;
}

void Session::play(std::initializer_list<Observer*> observers, const std::function<bool()>& found_target) {
  played_ = true;
  for (Observer* observer : observers) timeline().add(*observer);
  for (auto batch = read(); !batch.empty(); batch = read()) timeline().feed(batch);
  if ((info().features.bits & request_.instead.bits) == 0) check_features(info(), request_.needs);
  timeline().finish();
  check_scope(timeline(), found_target && found_target());
}

std::span<const Event> Session::next() {
  const std::span<const Event> batch = read();
  for (const Event& event : batch) {
    if (const Lost* lost = event.as<Lost>()) doubts_.add(*lost);
    if (const Doubt* doubt = event.as<Doubt>()) doubts_.add(*doubt, catalog_);
  }
  return batch;
}

void Session::stop() {
  if (live()) return live_->stop();
  stopped_ = true;
}

TraceSummary Session::summary() const {
  TraceSummary summary = timeline_->summary();
  if (!played_) {
    summary.warnings.clear();
    doubts_.write_to(summary, info());
  }
  if (live()) summary.cost = live_->cost();
  return summary;
}

int Session::command_status() const { return live() ? live_->command_status() : 0; }

}  // namespace tsuite
