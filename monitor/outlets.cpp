#include "monitor/outlets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/capture/cost_meter.hpp"
#include "monitor/metrics/exposition.hpp"
#include "session/renewal.hpp"

namespace tsuite::monitor {
namespace {

constexpr std::size_t most_unwritten_bytes = std::size_t{8} << 20U;
constexpr mode_t readable_by_all = 0644;
constexpr unsigned unavailable = 503;
/// Beyond three periods: starting a trace takes a while on a crowded machine.
constexpr Nanos health_margin = 10_s;

void add_outcomes(Exposition& out, const Labels& labels, const char* success, const Worker::Counts& counts) {
  const auto add = [&](const char* outcome, std::uint64_t count) {
    out.add(label_text({{"outcome", outcome}}, label_text(labels)), count);
  };
  add(success, counts.done);
  add("failed", counts.failed);
  add("dropped", counts.dropped);
}

}  // namespace

Outlets::Outlets(const Settings& settings, const Log& log)
    : longest_silence_(settings.interval * 3 + health_margin) {
  if (settings.profiles && settings.profiles->push) pusher_.emplace(*settings.profiles->push, log);
  if (settings.profiles && settings.profiles->folder) {
    profile_folder_.emplace(*settings.profiles->folder, "profile", ".pb.gz");
    profile_writer_.emplace("tsuite-profiles", most_unwritten_bytes, log);
  }
  if (settings.incidents) incidents_.emplace(*settings.incidents, log);
  if (const std::optional<std::string>& path = settings.textfile) {
    const std::string name(base_name(*path));
    const std::string folder = path->substr(0, path->size() - name.size());
    textfile_.emplace(Textfile{Folder(folder.empty() ? "." : folder), name});
    textfile_writer_.emplace("tsuite-textfile", 0, log);
  }
  if (!settings.listen) return;
  const auto metrics = [this] {
    return HttpServer::Reply{.content_type = Exposition::content_type, .body = page("")};
  };
  server_.emplace(*settings.listen,
                  HttpServer::Routes{{"/metrics", metrics}, {"/healthz", [this] { return health(); }}});
}

std::optional<std::string> Outlets::address() const {
  return server_ ? std::optional(server_->address()) : std::nullopt;
}

void Outlets::publish(std::string metrics) {
  {
    const std::lock_guard lock(mutex_);
    metrics_ = std::move(metrics);
    published_ = monotonic_now();
  }
  if (!textfile_) return;
  // node_exporter has process_ metrics of its own.
  const auto write = [this] { textfile_->folder.write(textfile_->name, page("tsuite_"), readable_by_all); };
  textfile_writer_->post({.run = write, .bytes = 1});
}

void Outlets::send(std::vector<ServiceProfile> profiles, const std::string& hostname) {
  if (pusher_) pusher_->push(profiles, hostname);
  if (!profile_folder_) return;
  for (ServiceProfile& profile : profiles) {
    const std::size_t size = profile.pprof.size();
    auto write = [this, kept = std::move(profile)] {
      const char* kind = kept.kind == ServiceProfile::Kind::on_cpu ? "cpu" : "off-cpu";
      profile_folder_->add(kept.begin, fmt::format("{}.{}", kept.service, kind), kept.pprof);
    };
    profile_writer_->post({std::move(write), size});
  }
}

std::string Outlets::page(std::string_view process_prefix) const {
  Exposition out;
  if (incidents_) {
    out.counter("tsuite_stalls_total", "Stalls over the threshold, by what became of their recordings.");
    add_outcomes(out, {}, "saved", incidents_->counts());
    out.add(label_text({{"outcome", "skipped"}}), incidents_->skipped());
  }
  if (pusher_ || profile_writer_) out.counter("tsuite_profiles_total", "Profiles, by what became of them.");
  if (pusher_) add_outcomes(out, {{"to", "server"}}, "delivered", pusher_->counts());
  if (profile_writer_) add_outcomes(out, {{"to", "folder"}}, "delivered", profile_writer_->counts());
  out.counter(fmt::format("{}process_cpu_seconds_total", process_prefix), "The monitor's own CPU time.");
  out.add("", own_cpu_time());
  out.gauge(fmt::format("{}process_resident_memory_bytes", process_prefix), "The monitor's own memory.");
  out.add("", resident_bytes());
  const std::lock_guard lock(mutex_);
  return metrics_ + out.text();
}

HttpServer::Reply Outlets::health() const {
  const std::lock_guard lock(mutex_);
  if (!published_) return {.status = unavailable, .body = "starting\n"};
  const Nanos silence = monotonic_now() - *published_;
  if (silence <= longest_silence_) return {.body = "ok\n"};
  return {.status = unavailable, .body = fmt::format("no results for {}\n", format_duration(silence))};
}

}  // namespace tsuite::monitor
