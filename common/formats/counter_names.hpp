// The names under which a file's samples are added up.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "common/event/catalog.hpp"

namespace tsuite {

/// A counter goes by its bare name, so that the kinds of core of a hybrid CPU add up. Where a file has it
/// twice, as "cycles:u" and "cycles:k", each keeps its own spelling and its own samples.
class CounterNames {
 public:
  explicit CounterNames(Catalog& catalog) : catalog_(catalog) {}

  /// Show it all the spellings that are known before asking for a name.
  void declare(std::string_view spelled);
  NameId name_of(std::string_view spelled);

 private:
  Catalog& catalog_;
  std::map<std::pair<std::string, std::string>, std::string> first_spellings_;  // by name and core
  std::set<std::string, std::less<>> repeated_;
  std::map<std::string, NameId, std::less<>> names_;
};

}  // namespace tsuite
