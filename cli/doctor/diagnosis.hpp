// What the probes mean: for each setting, and for each command.
#pragma once

#include <string>
#include <vector>

#include "cli/doctor/probes.hpp"
#include "common/render/report/report.hpp"

namespace tsuite::cli {

struct Check {
  enum class Status : std::uint8_t { ok, limited, fails };
  std::string subject;
  Status status = Status::ok;
  std::string detail;
  std::string fix;
};

struct Diagnosis {
  std::vector<Check> checks;
  std::vector<Check> commands;

  bool any_command_fails() const;
};

Diagnosis diagnose(const Probes& probes);

}  // namespace tsuite::cli
