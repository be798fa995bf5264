// A process for the readers of runtimes, made of bytes that a test or a fuzzer chooses.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::test {

class FakeProcess : public RuntimeProcess {
 public:
  /// Its only memory is `size` bytes at `base`.
  FakeProcess(std::string path, std::uint64_t base, std::size_t size)
      : memory(size, '\0'), path_(std::move(path)), base_(base) {}

  void put_bytes(std::uint64_t address, std::string_view bytes) {
    memory.replace(address - base_, bytes.size(), bytes);
  }
  template <typename Value>
  void put(std::uint64_t address, const Value& value) {
    put_bytes(address, {reinterpret_cast<const char*>(&value), sizeof value});
  }

  Catalog& catalog() override { return catalog_; }
  LocalTid pid() const override { return LocalTid{100}; }
  std::string_view path() const override { return path_; }
  std::uint64_t loaded(std::uint64_t linked) override { return linked; }
  std::optional<std::uint64_t> symbol(std::string_view name) override {
    const auto found = symbols.find(name);
    return found == symbols.end() ? std::nullopt : std::optional(found->second);
  }
  std::optional<LocalTid> thread(std::int32_t own_id) override {
    return own_id > 0 ? std::optional(LocalTid{own_id}) : std::nullopt;
  }
  std::optional<std::int32_t> own_id(LocalTid thread) override { return raw(thread); }
  std::size_t read(std::uint64_t address, std::span<std::byte> into) override {
    ++reads;
    if (address - base_ >= memory.size() || into.empty()) return 0;
    const std::size_t size = std::min<std::size_t>(into.size(), memory.size() - (address - base_));
    std::memcpy(into.data(), memory.data() + (address - base_), size);
    return size;
  }

  std::string memory;
  std::map<std::string, std::uint64_t, std::less<>> symbols;
  std::uint64_t reads = 0;  // so far, for checking that a walk is bounded

 private:
  std::string path_;
  std::uint64_t base_;
  Catalog catalog_;
};

}  // namespace tsuite::test
