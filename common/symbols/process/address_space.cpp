#include "common/symbols/process/address_space.hpp"

#include <algorithm>
#include <optional>

#include "common/base/strings.hpp"
#include "common/symbols/elf/binary.hpp"

namespace tsuite {
namespace {

/// Removes the text up to `separator`, and that too, and returns the text.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

std::optional<Mapping> parse_line(std::string_view line) {
  const auto start = parse_integer<std::uint64_t>(take_until(line, '-'), 16);
  const auto end = parse_integer<std::uint64_t>(take_until(line, ' '), 16);
  const std::string_view permissions = take_until(line, ' ');
  const auto offset = parse_integer<std::uint64_t>(take_until(line, ' '), 16);
  const auto major = parse_integer<std::uint32_t>(take_until(line, ':'), 16);
  const auto minor = parse_integer<std::uint32_t>(take_until(line, ' '), 16);
  const auto inode = parse_integer<std::uint64_t>(take_until(line, ' '));
  if (!start || !end || *end <= *start || permissions.size() != 4 || !offset || !major || !minor || !inode) {
    return std::nullopt;
  }
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  return Mapping{*start, *end - *start, *offset, std::string(line),     {},
                 *major, *minor,        *inode,  permissions[2] == 'x', permissions[3] == 's'};
}

}  // namespace

std::optional<std::uint64_t> Region::load_bias() const {
  for (const LoadLayout::Segment& segment : binary->layout().segments) {
    if (segment.executable && segment.file_offset < mapping.file_offset + mapping.length &&
        segment.file_offset + segment.size > mapping.file_offset) {
      return mapping.start - mapping.file_offset + segment.file_offset - segment.address;
    }
  }
  return std::nullopt;
}

void AddressSpace::split_at(std::uint64_t address) {
  const auto next = regions_.lower_bound(address);
  if (next == regions_.begin()) return;
  Region& lower = std::prev(next)->second;
  if (lower.end() <= address) return;
  Region upper = lower;
  upper.mapping.file_offset = lower.file_offset(address);
  upper.mapping.length = lower.end() - address;
  upper.mapping.start = address;
  lower.mapping.length -= upper.mapping.length;
  regions_.emplace_hint(next, address, std::move(upper));
}

void AddressSpace::map(Region region) {
  const std::uint64_t start = region.mapping.start;
  region.mapping.length = std::min(region.mapping.length, UINT64_MAX - start);
  if (region.mapping.length == 0) return;
  split_at(start);
  split_at(region.end());
  const auto next = regions_.erase(regions_.lower_bound(start), regions_.lower_bound(region.end()));
  regions_.emplace_hint(next, start, std::move(region));
}

const Region* AddressSpace::find(std::uint64_t address) const {
  const auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return nullptr;
  const Region& region = std::prev(next)->second;
  return address < region.end() ? &region : nullptr;
}

const Region* AddressSpace::binary_below(std::uint64_t address) const {
  constexpr int most_regions_after_code = 8;
  auto at = regions_.upper_bound(address);
  for (int passed = 0; passed < most_regions_after_code && at != regions_.begin(); ++passed) {
    if ((--at)->second.binary) return &at->second;
  }
  return nullptr;
}

std::vector<Mapping> parse_maps(std::string_view text) {
  std::vector<Mapping> mappings;
  while (!text.empty()) {
    if (auto mapping = parse_line(take_until(text, '\n'))) mappings.push_back(*std::move(mapping));
  }
  return mappings;
}

}  // namespace tsuite
