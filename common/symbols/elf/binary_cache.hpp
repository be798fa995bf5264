// One Binary for each file, however many processes map it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "common/symbols/elf/binary.hpp"

namespace tsuite {

class BinaryCache {
 public:
  BinaryCache(bool live, std::string symfs, Catalog& catalog);

  void add_carried_symbols(const CarriedSymbols& symbols);
  /// Null for code that is in no binary: a JIT compiler's.
  std::shared_ptr<Binary> binary_of(LocalTid pid, const Mapping& mapping);

 private:
  void limit_open_files(const std::shared_ptr<Binary>& newest);
  void forget_unmapped();

  bool live_;
  std::string symfs_;
  Catalog& catalog_;
  std::map<std::string, CarriedSymbols> carried_;
  HashMap<std::string, std::shared_ptr<Binary>> binaries_;
  std::size_t forget_at_;
  std::deque<std::weak_ptr<Binary>> holding_;  // oldest first
};

}  // namespace tsuite
