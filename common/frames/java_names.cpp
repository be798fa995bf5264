#include "common/frames/java_names.hpp"

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/frames/wait_classifier.hpp"

namespace tsuite {
namespace {

constexpr std::string_view monitor_prefix = "[monitor of ";

bool is_in_jvm(const Catalog& catalog, FrameId id) {
  return base_name(catalog.name(catalog.frame(id).module)) == "libjvm.so";
}

bool is_jdks(std::string_view name) { return has_trait(name, Frame::Space::jit, trait::library); }

/// The collector's, the compiler's and the like, which run no Java code.
bool is_jvms_own_thread(const Catalog& catalog, Stack stack) {
  const auto is_java = [&](FrameId id) { return catalog.frame(id).space == Frame::Space::jit; };
  return stack.quality != Stack::Quality::truncated && std::ranges::none_of(stack.frames, is_java) &&
         std::ranges::any_of(stack.frames, [&](FrameId id) { return is_in_jvm(catalog, id); });
}

std::string_view monitor_class(const Catalog& catalog, Stack stack) {
  for (const FrameId id : stack.frames) {
    const std::string_view name = catalog.name(catalog.frame(id).function);
    if (name.starts_with(monitor_prefix) && name.ends_with(']'))
      return name.substr(monitor_prefix.size(), name.size() - monitor_prefix.size() - 1);
  }
  return {};
}

}  // namespace

bool is_monitor_entry(std::string_view function) {
  if (!function.starts_with("ObjectMonitor::")) return false;
  const NameRule* rule = meaning_of(function, Frame::Space::user).takes;
  return rule != nullptr && rule->takes == LockKind::monitor;
}

std::string monitor_frame_name(std::string_view class_name) {
  return std::string(monitor_prefix) + std::string(class_name) + ']';
}

bool is_only_java_runtime(const Catalog& catalog, std::span<const FrameId> frames) {
  const auto is_applications = [&](FrameId id) {
    const Frame& frame = catalog.frame(id);
    return frame.space == Frame::Space::jit && catalog.name(frame.module) != jvm_module &&
           !is_jdks(catalog.name(frame.function));
  };
  return std::ranges::any_of(frames, [&](FrameId id) { return is_in_jvm(catalog, id); }) &&
         std::ranges::none_of(frames, is_applications);
}

void refine_java_wait(const Catalog& catalog, StackId id, LockWait& wait) {
  const Stack stack = catalog.stack(id);
  if (is_jvms_own_thread(catalog, stack)) {
    wait = {.kind = LockKind::park, .name = "a JVM thread's own wait", .runtime = hotspot_runtime};
  }
  const std::string_view class_name = wait.kind == LockKind::monitor ? monitor_class(catalog, stack) : "";
  if (class_name.empty()) return;
  // A class of the JDK's, such as Object, serves for many unrelated locks, which their sites tell apart.
  const std::size_t site = wait.name.find(" in ");
  wait.name = "monitor of " + std::string(class_name) +
              (site != std::string::npos && is_jdks(class_name) ? wait.name.substr(site) : "");
}

}  // namespace tsuite
