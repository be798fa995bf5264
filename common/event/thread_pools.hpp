// Which threads are of one pool, by their names.
#pragma once

#include <string_view>

namespace tsuite {

/// A name without its number: "worker" for "worker-12", and "kworker" for all of the kernel's workers.
inline std::string_view name_stem(std::string_view comm) {
  if (comm.starts_with("kworker/")) return "kworker";
  const std::size_t last = comm.find_last_not_of("0123456789*");
  if (last == std::string_view::npos || last + 1 == comm.size()) return comm;
  const std::size_t end = comm.substr(0, last + 1).find_last_not_of("-_/#:. ");
  return end == std::string_view::npos ? comm : comm.substr(0, end + 1);
}

}  // namespace tsuite
