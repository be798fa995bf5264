// Debian's libcurl needs Kerberos, which has no static form. Nor should a copied file freeze a TLS library.
#include "common/base/error.hpp"
#include "monitor/io/http_client.hpp"

namespace tsuite::monitor {
namespace {

[[noreturn]] void refuse() {
  throw UsageError("this tsuite is the static build, which has no HTTP client for --push",
                   "keep the profiles in a folder with --profiles DIR, or build tsuite from source");
}

}  // namespace

HttpClient::HttpClient(const std::string& /*url*/, const std::string& /*authorities_file*/)
    : handle_(nullptr, nullptr) {
  refuse();
}

HttpClient::~HttpClient() = default;

HttpClient::Response HttpClient::post(std::string_view /*body*/, const std::vector<std::string>& /*headers*/,
                                      const std::string& /*credentials*/,
                                      const std::function<bool()>& /*give_up*/) {
  refuse();
}

}  // namespace tsuite::monitor
