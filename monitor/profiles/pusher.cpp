#include "monitor/profiles/pusher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cstdlib>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/render/report/json.hpp"

namespace tsuite::monitor {
namespace {

/// The older /ingest would file off_cpu as CPU time, going by its name.
constexpr std::string_view push_path = "/push.v1.PusherService/Push";
constexpr std::size_t most_queued_bytes = std::size_t{8} << 20U;
constexpr std::size_t batch_bytes = std::size_t{512} << 10U;
/// The server refuses a profile that is an hour old.
constexpr Nanos longest_wait = 60_s * 55;
constexpr Nanos first_pause = 1_s;
constexpr Nanos longest_pause = 60_s;
/// At exit, what is queued has this long to go out.
constexpr Nanos last_chance = 2_s;

std::string push_url(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url.ends_with(push_path) ? url : url.append(push_path);
}

bool fits_a_header(std::string_view text) {
  return std::ranges::all_of(text, [](char character) { return character >= ' ' && character <= '~'; });
}

std::vector<std::string> headers_for(const std::string& tenant) {
  if (!fits_a_header(tenant)) throw UsageError("--push-tenant may hold only printable ASCII");
  std::vector<std::string> headers{"Content-Type: application/json"};
  if (!tenant.empty()) headers.push_back("X-Scope-OrgID: " + tenant);
  return headers;
}

std::string base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Digits(bytes.data()), Digits(bytes.data() + bytes.size()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::string new_uuid() { return std::string(trim(read_file("/proc/sys/kernel/random/uuid").value_or(""))); }

Json series_of(const ServiceProfile& profile, const std::string& hostname) {
  Labels labels{{"__name__", profile.kind == ServiceProfile::Kind::on_cpu ? "process_cpu" : "off_cpu"},
                {"service_name", profile.service},
                {"hostname", group_name(hostname)}};
  append(labels, profile.labels);
  Json pairs = Json::array();
  for (const auto& [name, value] : labels) pairs.push(Json::object().set("name", name).set("value", value));
  Json samples = Json::array();
  samples.push(Json::object().set("ID", new_uuid()).set("rawProfile", base64(profile.pprof)));
  return Json::object().set("labels", std::move(pairs)).set("samples", std::move(samples));
}

/// Any other refusal would only be repeated.
bool may_pass(long status) { return status == 0 || status == 408 || status == 429 || status >= 500; }

}  // namespace

Pusher::Pusher(const PushSettings& settings, Log log)
    : settings_(settings),
      headers_(headers_for(settings.tenant)),
      client_(push_url(settings.url), settings.authorities_file),
      worker_("tsuite-push", most_queued_bytes, std::move(log)) {
  credentials();
}

// The file is read each time, as a secret may be replaced.
std::string Pusher::credentials() const {
  const std::string& path = settings_.credentials_file;
  const char* variable = std::getenv("TSUITE_PUSH_CREDENTIALS");
  const std::optional<std::string> text =
      path.empty() ? (variable != nullptr ? variable : "") : read_file(path);
  constexpr const char* hint = "give one line: USER:PASSWORD, or a bearer token";
  if (!text) throw errno_error("cannot read the credentials in " + path, hint);
  const std::string_view line = trim(*text);
  if (!fits_a_header(line) || (line.empty() && !path.empty()))
    throw Error("the credentials for --push are empty, or not one line of ASCII", hint);
  return std::string(line);
}

void Pusher::push(const std::vector<ServiceProfile>& profiles, const std::string& hostname) {
  const Nanos deadline = monotonic_now() + longest_wait;
  for (auto next = profiles.begin(); next != profiles.end();) {
    Json series = Json::array();
    std::uint64_t count = 0;
    for (std::size_t bytes = 0; next != profiles.end() && bytes < batch_bytes; ++next, ++count) {
      series.push(series_of(*next, hostname));
      bytes += next->pprof.size();
    }
    std::string body = Json::object().set("series", std::move(series)).dump();
    const std::size_t size = body.size();
    worker_.post({[this, deadline, text = std::move(body)] { deliver(text, deadline); }, size, count});
  }
}

void Pusher::deliver(const std::string& body, Nanos deadline) {
  const auto give_up = [&] { return monotonic_now() > deadline || worker_.ending_for() > last_chance; };
  for (Nanos pause = first_pause; !give_up(); pause = std::min(pause * 2, longest_pause)) {
    const auto [status, text] = client_.post(body, headers_, credentials(), give_up);
    if (status / 100 == 2) return;
    const std::string failure = fmt::format("cannot push to {}: {}{}", settings_.url,
                                            status == 0 ? "" : fmt::format("HTTP {} ", status), trim(text));
    if (!may_pass(status)) throw Error(failure, "those profiles are dropped");
    worker_.complain(failure + "; it will be tried again");
    // Hosts that failed together must not all come back together.
    const Nanos jitter(
        static_cast<std::int64_t>(mix(static_cast<std::uint64_t>(monotonic_now().count())) >> 1U) %
        (pause.count() / 2));
    if (!worker_.rest(pause - jitter)) break;
  }
  throw Error("gave up on profiles that could not be pushed to " + settings_.url);
}

}  // namespace tsuite::monitor
