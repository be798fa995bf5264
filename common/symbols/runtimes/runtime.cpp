#include "common/symbols/runtimes/runtime.hpp"

#include "common/symbols/runtimes/go/go_runtime.hpp"
#include "common/symbols/runtimes/java/hotspot.hpp"
#include "common/symbols/runtimes/node/node.hpp"
#include "common/symbols/runtimes/python/python.hpp"

namespace tsuite {
namespace {

/// Each is asked of every binary that a target maps, so it goes by the path before it looks inside.
using Finder = std::unique_ptr<Runtime> (*)(RuntimeProcess&);

const std::vector<Finder>& finders() {
  static const std::vector<Finder> all = {java::find_hotspot, find_python, find_node, find_go};
  return all;
}

}  // namespace

std::unique_ptr<Runtime> find_runtime(RuntimeProcess& process) {
  for (const Finder find : finders()) {
    if (std::unique_ptr<Runtime> runtime = find(process)) return runtime;
  }
  return nullptr;
}

}  // namespace tsuite
