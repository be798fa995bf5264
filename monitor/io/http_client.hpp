// Posts to one URL. libcurl stays behind this header.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tsuite::monitor {

/// It speaks only HTTP and HTTPS, always verifies the server's certificate, and follows no redirect.
class HttpClient {
 public:
  struct Response {
    long status = 0;   // 0 if none came
    std::string text;  // the start of its body, or else what went wrong
  };

  /// `authorities_file` is empty for the system's. Make it before any thread that uses it. Throws UsageError.
  HttpClient(const std::string& url, const std::string& authorities_file);
  ~HttpClient();

  /// `credentials` are "USER:PASSWORD", a bearer token, or empty. `give_up` is asked about once a second.
  Response post(std::string_view body, const std::vector<std::string>& headers,
                const std::string& credentials, const std::function<bool()>& give_up);

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace tsuite::monitor
