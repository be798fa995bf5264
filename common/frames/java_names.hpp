// The names that the reader of a JVM gives its frames, and what a stack with them says of a wait.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/event/catalog.hpp"

namespace tsuite {

struct LockWait;

inline constexpr std::string_view java_module = "[java]";
/// Of frames that are no methods: stubs, and those that name a monitor.
inline constexpr std::string_view jvm_module = "[jvm]";
inline constexpr std::string_view hotspot_runtime = "HotSpot";

/// The names of the waits in which the JVM holds a thread back: at a safepoint, and for an operation that the
/// thread has itself asked for, such as the collection that an allocation needs.
inline constexpr std::string_view jvm_safepoint = "JVM safepoint";
inline constexpr std::string_view jvm_operation = "JVM operation";

/// Whether a function of the JVM has a thread wait for a monitor.
bool is_monitor_entry(std::string_view function);
/// For the frame that follows that function's.
std::string monitor_frame_name(std::string_view class_name);

/// Whether a stack is a JVM's, and has none of the application's methods.
bool is_only_java_runtime(const Catalog& catalog, std::span<const FrameId> frames);
/// Names a monitor after its class, and makes the waits of the JVM's own threads idle.
void refine_java_wait(const Catalog& catalog, StackId id, LockWait& wait);

}  // namespace tsuite
