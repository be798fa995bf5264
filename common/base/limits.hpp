// What a trace file may ask of tsuite. Each is well above real use; docs/formats.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tsuite::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// CPU numbers are below max_cpus, in event/ids.hpp.

/// The kernel's own PID_MAX_LIMIT.
inline constexpr std::int64_t tid = 1 << 22;
/// The threads of a file: those that the scheduler has at once, and all that a report must keep apart.
inline constexpr std::size_t living_threads = 200'000;
inline constexpr std::size_t held_threads = 1'000'000;
/// Frames in one stack. The kernel's default is 127.
inline constexpr std::size_t stack_depth = 4096;
/// One line of text. A binary record has a 16-bit length, or lies within a ring page.
inline constexpr std::size_t line_size = 1 * mib;
/// Counted stacks, for `flame`: the whole text, a line, which may be a whole stack, and a stack's frames.
inline constexpr std::uint64_t stack_text_size = 1024 * mib;
inline constexpr std::size_t stack_line_size = 4 * mib;
inline constexpr std::size_t stack_text_depth = 65536;
inline constexpr std::size_t ring_page_size = 16 * mib;
/// The description of one tracepoint.
inline constexpr std::size_t format_size = 256 * kib;
/// Distinct tracepoints, or perf events, in one file.
inline constexpr std::size_t event_types = 65536;
/// One part of a file's header, such as its kernel symbols, after decompression.
inline constexpr std::size_t section_size = 256 * mib;
/// Data held in memory so as to put events in order.
inline constexpr std::size_t reorder_memory = 768 * mib;
/// A zstd window: 128 MiB, which `zstd --long` and `--ultra -22` use.
inline constexpr int zstd_window_log = 27;
/// Compressed data may grow to `free_expansion`, and past that by a factor of `expansion_ratio`.
inline constexpr std::uint64_t free_expansion = 64 * mib;
inline constexpr std::uint64_t expansion_ratio = 1000;
/// Compression inside compression.
inline constexpr int compression_layers = 3;

}  // namespace tsuite::limits
