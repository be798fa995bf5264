#include "monitor/io/http_client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/shared_library.hpp"

namespace tsuite::monitor {
namespace {

constexpr long connect_timeout_s = 10;
constexpr long request_timeout_s = 30;
constexpr std::size_t most_reply_bytes = 300;

/// It brings in thirty libraries, which would double every command's start and memory.
class Curl {
  template <typename Function>
  Function* find(const char* name) const {
    if (Function* const found = library_.find<Function>(name)) return found;
    throw Error("--push needs libcurl.so.4, of version 7.62 or later", "install libcurl4");
  }
  SharedLibrary library_{"libcurl.so.4"};

 public:
  decltype(&curl_url) url = find<decltype(curl_url)>("curl_url");
  decltype(&curl_url_set) url_set = find<decltype(curl_url_set)>("curl_url_set");
  decltype(&curl_url_cleanup) url_cleanup = find<decltype(curl_url_cleanup)>("curl_url_cleanup");
  decltype(&curl_easy_init) easy_init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_cleanup) easy_cleanup = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_setopt) easy_setopt = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) easy_perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) easy_getinfo = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_strerror) easy_strerror = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_slist_append) slist_append = find<decltype(curl_slist_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) slist_free_all = find<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

void check_url(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl().url(), curl().url_cleanup);
  const CURLUcode code = curl().url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_DISALLOW_USER);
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
  curl().easy_setopt(handle, CURLOPT_HTTPAUTH, bearer ? CURLAUTH_BEARER : CURLAUTH_BASIC);
  curl().easy_setopt(handle, CURLOPT_USERPWD, basic ? credentials.c_str() : nullptr);
  curl().easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, bearer ? credentials.c_str() : nullptr);
}

}  // namespace

HttpClient::HttpClient(const std::string& url, const std::string& authorities_file)
    : handle_(curl().easy_init(), curl().easy_cleanup) {
  CURL* handle = handle_.get();
  if (handle == nullptr) throw Error("cannot start the HTTP client");
  check_url(url);
  curl().easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl().easy_setopt(handle, CURLOPT_USERAGENT, "tsuite");
  curl().easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl().easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, connect_timeout_s);
  curl().easy_setopt(handle, CURLOPT_TIMEOUT, request_timeout_s);
  curl().easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_start);
  curl().easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, ask_to_give_up);
  if (authorities_file.empty()) return;
  if (!read_file(authorities_file))
    throw errno_error("cannot read " + authorities_file, "--push-ca takes a file of PEM certificates");
  curl().easy_setopt(handle, CURLOPT_CAINFO, authorities_file.c_str());
  curl().easy_setopt(handle, CURLOPT_CAPATH, nullptr);
}

HttpClient::~HttpClient() = default;

HttpClient::Response HttpClient::post(std::string_view body, const std::vector<std::string>& headers,
                                      const std::string& credentials, const std::function<bool()>& give_up) {
  CURL* handle = handle_.get();
  curl_slist* lines = curl().slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) lines = curl().slist_append(lines, header.c_str());
  Response response;
  std::array<char, CURL_ERROR_SIZE> failure{};
  set_credentials(handle, credentials);
  curl().easy_setopt(handle, CURLOPT_HTTPHEADER, lines);
  curl().easy_setopt(handle, CURLOPT_POSTFIELDS, body.data());
  curl().easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl().easy_setopt(handle, CURLOPT_WRITEDATA, &response.text);
  curl().easy_setopt(handle, CURLOPT_XFERINFODATA, &give_up);
  curl().easy_setopt(handle, CURLOPT_ERRORBUFFER, failure.data());
  curl().easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl().easy_perform(handle);
  // The handle outlives what these point to.
  curl().easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  curl().easy_setopt(handle, CURLOPT_NOPROGRESS, 1L);
  curl().slist_free_all(lines);
  if (code != CURLE_OK) return {0, failure[0] != '\0' ? failure.data() : curl().easy_strerror(code)};
  curl().easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  return response;
}

}  // namespace tsuite::monitor
