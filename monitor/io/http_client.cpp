#include "monitor/io/http_client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "common/base/file.hpp"

namespace tsuite::monitor {
namespace {

constexpr long connect_timeout_s = 10;
constexpr long request_timeout_s = 30;
constexpr std::size_t most_reply_bytes = 300;

void check_url(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_DISALLOW_USER);
  if (code == CURLUE_USER_NOT_ALLOWED) {
    throw UsageError("--push has credentials in its URL, where any user could read them",
                     "put them in a file for --push-credentials, or in TSUITE_PUSH_CREDENTIALS");
  }
  const bool is_http = url.starts_with("http://") || url.starts_with("https://");
  if (code != CURLUE_OK || !is_http || url.find_first_of("?#") != std::string::npos)
    throw UsageError("--push takes the URL of a server", "such as https://pyroscope.example.com:4040");
}

std::size_t keep_start(char* bytes, std::size_t /*one*/, std::size_t size, void* kept) {
  std::string& text = *static_cast<std::string*>(kept);
  text.append(bytes, std::min(size, most_reply_bytes - text.size()));
  return size;
}

int ask_to_give_up(void* give_up, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                   curl_off_t /*sent*/) {
  return (*static_cast<const std::function<bool()>*>(give_up))() ? 1 : 0;
}

void set_credentials(CURL* handle, const std::string& credentials) {
  const bool basic = credentials.find(':') != std::string::npos;
  const bool bearer = !basic && !credentials.empty();
  curl_easy_setopt(handle, CURLOPT_HTTPAUTH, bearer ? CURLAUTH_BEARER : CURLAUTH_BASIC);
  curl_easy_setopt(handle, CURLOPT_USERPWD, basic ? credentials.c_str() : nullptr);
  curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, bearer ? credentials.c_str() : nullptr);
}

}  // namespace

HttpClient::HttpClient(const std::string& url, const std::string& authorities_file)
    : handle_(curl_easy_init(), curl_easy_cleanup) {
  CURL* handle = handle_.get();
  if (handle == nullptr) throw Error("cannot start the HTTP client");
  check_url(url);
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "tsuite");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, connect_timeout_s);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT, request_timeout_s);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_start);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, ask_to_give_up);
  if (authorities_file.empty()) return;
  if (!read_file(authorities_file))
    throw errno_error("cannot read " + authorities_file, "--push-ca takes a file of PEM certificates");
  curl_easy_setopt(handle, CURLOPT_CAINFO, authorities_file.c_str());
  curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
}

HttpClient::~HttpClient() = default;

HttpClient::Response HttpClient::post(std::string_view body, const std::vector<std::string>& headers,
                                      const std::string& credentials, const std::function<bool()>& give_up) {
  CURL* handle = handle_.get();
  curl_slist* lines = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) lines = curl_slist_append(lines, header.c_str());
  Response response;
  std::array<char, CURL_ERROR_SIZE> failure{};
  set_credentials(handle, credentials);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, lines);
  curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &response.text);
  curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &give_up);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, failure.data());
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(handle);
  // The handle outlives what these point to.
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 1L);
  curl_slist_free_all(lines);
  if (code != CURLE_OK) return {0, failure[0] != '\0' ? failure.data() : curl_easy_strerror(code)};
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  return response;
}

}  // namespace tsuite::monitor
