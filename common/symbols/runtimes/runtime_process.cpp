#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite {

std::optional<std::string> RuntimeProcess::bytes(std::uint64_t address, std::size_t size) {
  std::string found(size, '\0');
  if (read(address, std::as_writable_bytes(std::span(found))) != size) return std::nullopt;
  return found;
}

std::optional<std::string> RuntimeProcess::text(std::uint64_t address, std::size_t most) {
  std::string found(most, '\0');
  found.resize(read(address, std::as_writable_bytes(std::span(found))));
  const std::size_t end = found.find('\0');
  if (end == std::string::npos) return std::nullopt;
  found.resize(end);
  return found;
}

}  // namespace tsuite
