#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite {

std::string RuntimeProcess::some_bytes(std::uint64_t address, std::size_t most) {
  std::string found(most, '\0');
  found.resize(read(address, std::as_writable_bytes(std::span(found))));
  return found;
}

std::vector<std::uint64_t> RuntimeProcess::words(std::uint64_t address, std::size_t most) {
  std::vector<std::uint64_t> found(most);
  found.resize(read(address, std::as_writable_bytes(std::span(found))) / sizeof(std::uint64_t));
  return found;
}

std::optional<std::string> RuntimeProcess::bytes(std::uint64_t address, std::size_t size) {
  std::string found = some_bytes(address, size);
  if (found.size() != size) return std::nullopt;
  return found;
}

std::optional<std::string> RuntimeProcess::text(std::uint64_t address, std::size_t most) {
  std::string found = some_bytes(address, most);
  const std::size_t end = found.find('\0');
  if (end == std::string::npos) return std::nullopt;
  found.resize(end);
  return found;
}

}  // namespace tsuite
