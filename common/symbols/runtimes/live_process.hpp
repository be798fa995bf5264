// A process on this machine, as the reader of a runtime sees it.
#pragma once

#include <memory>
#include <optional>

#include "common/base/hash_map.hpp"
#include "common/symbols/process/address_space.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite {

class LiveProcess final : public RuntimeProcess {
 public:
  /// `code` is a mapping of the binary's code.
  LiveProcess(LocalTid pid, Region code, Catalog& catalog)
      : pid_(pid), reader_(pid), code_(std::move(code)), catalog_(catalog) {}

  const Region& code() const { return code_; }

  Catalog& catalog() override { return catalog_; }
  LocalTid pid() const override { return pid_; }
  std::string_view path() const override { return code_.mapping.path; }
  Binary* binary() override { return code_.binary.get(); }
  std::uint64_t loaded(std::uint64_t linked) override;
  std::optional<std::uint64_t> symbol(std::string_view name) override;
  std::optional<LocalTid> thread(std::int32_t own_id) override;
  std::optional<std::int32_t> own_id(LocalTid thread) override;
  std::size_t read(std::uint64_t address, std::span<std::byte> into) override;

 private:
  bool in_container();
  void list_new_threads();

  LocalTid pid_;
  LocalTid reader_;  // a thread that has the memory: the first one, unless that has exited
  Nanos next_reader_search_;
  Region code_;
  Catalog& catalog_;
  std::optional<bool> in_container_;
  HashMap<std::int32_t, LocalTid> threads_;
  HashMap<LocalTid, std::int32_t> own_ids_;
  Nanos next_listing_;
};

}  // namespace tsuite
