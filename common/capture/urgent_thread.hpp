// For the tracer's threads that do little, but must do it on time.
#pragma once

namespace tsuite {

/// Names the calling thread, and leaves signals to the others.
void become_helper_thread(const char* name);
/// That, and raises its priority where that is allowed.
void become_urgent_thread(const char* name);

}  // namespace tsuite
