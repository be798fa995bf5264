#include "tests/support/report_formats.hpp"

#include <protozero/pbf_reader.hpp>

#include "common/base/strings.hpp"
#include "common/formats/input.hpp"

namespace tsuite::test {
namespace {

std::vector<std::string> csv_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  for (const char letter : line) {
    if (letter == ',') {
      fields.emplace_back();
    } else if (letter != '"') {
      fields.back() += letter;
    }
  }
  return fields;
}

/// A message's fields by number, as profile.proto has them.
struct Message {
  explicit Message(std::string_view bytes) {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      const auto tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        numbers[tag] = reader.get_uint64();
      } else {
        parts[tag].push_back(reader.get_string());
      }
    }
  }

  std::vector<std::uint64_t> packed(std::uint32_t tag) {
    std::vector<std::uint64_t> values;
    for (const std::string& bytes : parts[tag]) {
      const char* end = bytes.data() + bytes.size();
      for (const char* at = bytes.data(); at != end;) values.push_back(protozero::decode_varint(&at, end));
    }
    return values;
  }

  std::map<std::uint32_t, std::uint64_t> numbers;
  std::map<std::uint32_t, std::vector<std::string>> parts;
};

std::string_view text_between(std::string_view text, std::string_view before, std::string_view after) {
  text.remove_prefix(text.find(before) + before.size());
  return text.substr(0, text.find(after));
}

}  // namespace

std::vector<std::map<std::string, std::string>> csv_rows(std::string_view csv) {
  const std::vector<std::string_view> lines = split(csv, '\n');
  const std::vector<std::string> names = csv_fields(lines.at(0));
  std::vector<std::map<std::string, std::string>> rows;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> fields = csv_fields(lines[line]);
    auto& row = rows.emplace_back();
    for (std::size_t column = 0; column < names.size(); ++column) row[names[column]] = fields.at(column);
  }
  return rows;
}

Weights folded_weights(std::string_view folded) {
  Weights weights;
  for (const std::string_view line : split(folded, '\n')) {
    std::string stack(line.substr(0, line.rfind(' ')));
    for (std::size_t at = 0; (at = stack.find("_[k]")) != std::string::npos;) stack.erase(at, 4);
    weights[stack] += parse_integer<std::int64_t>(line.substr(line.rfind(' ') + 1)).value();
  }
  return weights;
}

Weights pprof_weights(std::string_view pprof) {
  const auto input = Input::from_bytes("pprof", as_byte_span(pprof));
  Message profile(as_text(input->peek(1U << 26U)));
  const std::vector<std::string>& strings = profile.parts[6];
  std::map<std::uint64_t, std::string> functions;
  for (const std::string& bytes : profile.parts[5]) {
    Message function(bytes);
    functions[function.numbers[1]] = strings.at(function.numbers[2]);
  }
  std::map<std::uint64_t, std::string> locations;
  for (const std::string& bytes : profile.parts[4]) {
    Message location(bytes);
    locations[location.numbers[1]] = functions.at(Message(location.parts[4].at(0)).numbers[1]);
  }
  Weights weights;
  for (const std::string& bytes : profile.parts[2]) {
    Message sample(bytes);
    std::vector<std::string> names;
    for (const std::uint64_t id : sample.packed(1)) names.insert(names.begin(), locations.at(id));
    if (const std::uint64_t weight = sample.packed(2).back(); weight != 0)
      weights[join(names, ";")] += static_cast<std::int64_t>(weight);
  }
  return weights;
}

std::map<std::string, double> svg_shares(std::string_view svg) {
  std::map<std::string, double> shares;
  for (const std::string_view line : split(svg, '\n')) {
    if (!line.starts_with("<g><title>")) continue;
    // A box of more than two pixels is drawn narrower, to leave a gap.
    const double width = std::stod(std::string(text_between(line, "width=\"", "\"")));
    shares[std::string(text_between(line, "<title>", " ("))] += width > 1.4 ? width + 0.6 : width;
  }
  const double whole = shares.at("all");
  for (auto& [name, share] : shares) share /= whole;
  return shares;
}

}  // namespace tsuite::test
