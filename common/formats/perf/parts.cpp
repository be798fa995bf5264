#include "common/formats/perf/parts.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"

namespace tsuite::perf {

std::vector<std::unique_ptr<Input>> open_parts(const Input& header) {
  namespace fs = std::filesystem;
  constexpr std::string_view prefix = "data.";
  const fs::path path = header.name();
  std::set<std::size_t> numbers;
  std::error_code failure;
  for (fs::directory_iterator entry(fs::absolute(path, failure).parent_path(), failure);
       path.filename() == "data" && !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parse_integer<std::size_t>(std::string_view(name).substr(prefix.size())))
      numbers.insert(*number);
  }
  if (numbers.empty()) {
    throw Error(header.name() + " is only one part of what `perf record --threads` wrote",
                "name the folder that holds all the parts");
  }
  std::vector<std::unique_ptr<Input>> parts;
  for (std::size_t number = 0; number < numbers.size(); ++number) {
    const std::string name = fmt::format("{}.{}", header.name(), number);
    if (!numbers.contains(number)) throw Error(name + " is missing", "copy the whole folder again");
    parts.push_back(Input::open(name));
  }
  return parts;
}

}  // namespace tsuite::perf
