// What the functions of Node, V8 and libuv mean.
#include "common/frames/user/node_rules.hpp"

#include <algorithm>

#include "common/frames/user/tables.hpp"

namespace tsuite {
namespace {

using namespace trait;

constexpr NameRule node_functions[] = {
    // The helper threads, and the end of the program.
    {.names = "uv_cond_wait node::PlatformWorkerThread node::TaskQueue::BlockingPop "
              "node::*DelayedTaskScheduler::* "
              "node::NodePlatform::DrainTasks node::DisposePlatform "
              "node::Environment::Exit node::FreeEnvironment node::TearDownOncePerProcess",
     .intent = Intent::work},
    {.names = "node::inspector::StartIoThreadMain", .takes = LockKind::park, .runtime = "Node"},
    // The modules that are built in. The one that the application called names the call.
    {.names = "node:*.*", .traits = library | system_library},
    {.names = "v8::* Builtins_*", .traits = library},
};

}  // namespace

std::span<const NameRule> node_rules() { return node_functions; }

bool has_own_javascript(const Catalog& catalog, std::span<const FrameId> frames) {
  return std::ranges::any_of(frames, [&](FrameId id) {
    const Frame& frame = catalog.frame(id);
    return frame.space == Frame::Space::jit && catalog.name(frame.module) == js_module &&
           !catalog.name(frame.function).starts_with("node:");
  });
}

}  // namespace tsuite
