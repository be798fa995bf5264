// The constants of the recording format, which docs/recording-format.md describes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tsuite::recording {

inline constexpr std::string_view magic = "TSUITE\r\n";
/// Raised only for a change that an older reader could not skip.
inline constexpr std::uint32_t version = 1;

inline constexpr std::size_t file_header_size = magic.size() + 4;
inline constexpr std::size_t chunk_header_size = 16;

enum class ChunkType : std::uint32_t { info = 1, catalog = 2, events = 3, end = 4 };

// A reader refuses what passes these limits, and a writer keeps within them.
inline constexpr std::size_t max_chunk_size = std::size_t{32} << 20U;
inline constexpr std::size_t max_chunk_events = 65536;
inline constexpr std::size_t max_tables = 256;
inline constexpr std::size_t max_columns = 256;
inline constexpr std::size_t max_text_size = std::size_t{1} << 20U;
inline constexpr std::size_t max_stack_depth = 65536;
inline constexpr std::size_t max_list_size = 1U << 20U;
/// What the catalog may take in memory: its text and frame lists, and `catalog_entry_cost` an entry.
inline constexpr std::size_t max_catalog_size = std::size_t{1} << 30U;
inline constexpr std::size_t catalog_entry_cost = 192;

/// What a reader passed over: the additions of a later release, and values out of range.
struct Skipped {
  std::uint64_t events = 0;
  std::uint64_t parts = 0;  // chunks, columns, entries and fields
};

}  // namespace tsuite::recording
