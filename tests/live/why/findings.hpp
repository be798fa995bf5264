#pragma once

#include <vector>

#include "common/render/report/json.hpp"

namespace tsuite::test {

/// A report's findings, but for those that a crowded machine really does give any workload.
inline std::vector<Json> own_findings(const Json& report) {
  std::vector<Json> findings = report["findings"].items();
  std::erase_if(findings, [](const Json& finding) {
    return finding["kind"].text() == "run-queue" || finding["kind"].text() == "interrupts";
  });
  return findings;
}

}  // namespace tsuite::test
