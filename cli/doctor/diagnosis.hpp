// What the probes mean: for each setting, and for each command.
#pragma once

#include <string>
#include <vector>

#include "cli/doctor/probes.hpp"
#include "common/render/report/report.hpp"

namespace tsuite::cli {

struct Finding {
  enum class Status : std::uint8_t { ok, limited, fails };
  std::string subject;
  Status status = Status::ok;
  std::string detail;
  std::string fix;
};

struct Diagnosis {
  std::vector<Finding> checks;
  std::vector<Finding> commands;

  bool any_command_fails() const;
};

Diagnosis diagnose(const Probes& probes);
Report render_diagnosis(const Diagnosis& diagnosis, std::size_t width);

}  // namespace tsuite::cli
