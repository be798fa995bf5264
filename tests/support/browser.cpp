#include "tests/support/browser.hpp"

#include <unistd.h>

#include <stdexcept>
#include <vector>

#include "common/base/strings.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// Runs before the picture's own scripts.
constexpr std::string_view watcher = R"(
window.faults = [];
window.addEventListener("error", event => faults.push(event.message));
for (const dialog of ["alert", "confirm", "prompt"]) window[dialog] = () => { faults.push(dialog); };
)";

/// The answer replaces the picture, in hexadecimal, which survives the printing of the document.
constexpr std::string_view reporter = R"(
window.addEventListener("load", () => {
  let value = null;
  try { value = probe() ?? null; } catch (error) { faults.push(String(error.stack)); }
  const bytes = new TextEncoder().encode(JSON.stringify({ value, faults }));
  const digits = Array.from(bytes, byte => byte.toString(16).padStart(2, "0")).join("");
  document.documentElement.textContent = "answer" + ":" + digits + ".";
});
)";

bool is_page(std::string_view document) { return document.starts_with("<!DOCTYPE html>"); }

std::string with_probe(std::string_view document, std::string_view script) {
  const bool page = is_page(document);
  const std::size_t opening = document.find('>', document.find(page ? "<body" : "<svg"));
  const std::size_t closing = document.rfind(page ? "</body>" : "</svg>");
  if (opening == std::string_view::npos || closing == std::string_view::npos) {
    throw std::runtime_error("this is neither an SVG nor a page");
  }
  const auto element = [&](const std::string& code) {
    return page ? "<script>" + code + "</script>" : "<script><![CDATA[" + code + "]]></script>";
  };
  std::string text(document);
  text.insert(closing, element("function probe() {\n" + std::string(script) + "\n}" + std::string(reporter)));
  return text.insert(opening + 1, element(std::string(watcher)));
}

std::string printed_document(const TempDir& folder, const std::string& path) {
  std::vector<std::string> words = {"chromium",
                                    "--headless",
                                    "--disable-gpu",
                                    "--disable-quic",
                                    "--no-first-run",
                                    "--disable-background-networking",
                                    "--disable-component-update",
                                    "--disable-sync",
                                    "--window-size=1200,800",
                                    "--user-data-dir=" + folder.file("profile"),
                                    "--dump-dom",
                                    "file://" + path};
  if (geteuid() == 0) words.emplace_back("--no-sandbox");  // Chromium will not start as root otherwise
  const Outcome outcome = run(words);
  if (outcome.status != 0) throw std::runtime_error("chromium failed: " + outcome.err);
  return outcome.out;
}

}  // namespace

bool have_browser() { return have_program("chromium"); }

Json run_in_browser(std::string_view svg, std::string_view script) {
  const TempDir folder;
  const std::string document = printed_document(
      folder, folder.write(is_page(svg) ? "page.html" : "picture.svg", with_probe(svg, script)));
  constexpr std::string_view label = "answer:";
  const std::size_t start = document.rfind(label);
  if (start == std::string::npos) {
    throw std::runtime_error("the picture or the script is not well formed: " + document.substr(0, 1000));
  }
  std::string text;
  for (std::size_t at = start + label.size(); document.at(at) != '.'; at += 2) {
    text += static_cast<char>(parse_integer<unsigned>(document.substr(at, 2), 16).value());
  }
  const Json answer = Json::parse(text);
  if (!answer["faults"].items().empty())
    throw std::runtime_error("in the browser: " + answer["faults"].dump());
  return answer["value"];
}

}  // namespace tsuite::test
