// `tsuite top`: a period's hold-ups, by process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/render/report/report.hpp"
#include "why/analysis/obstacle.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::monitor {

struct ProcessRow {
  ThreadName process;                // with no tid
  std::vector<std::size_t> threads;  // in the result
  Nanos held;
  Nanos running;
  std::optional<why::FindingKind> kind;  // of most of `held`
  Nanos of_kind;
  // These are of its largest finding, where that is of `kind`.
  std::string object;
  std::string culprit;
  std::string summary;
};

class HeldProcesses {
 public:
  explicit HeldProcesses(why::WhyResult result);

  /// The most held up first. Kernel threads are left out of a whole machine's, and so are the idle.
  const std::vector<ProcessRow>& rows() const { return rows_; }
  Report list(const ReportStyle& style) const;
  /// The screen of `why`, for one of them.
  Report page(std::size_t row);

 private:
  template <typename Use>
  auto with_only(const ProcessRow& row, const Use& use);
  void explain(ProcessRow& row);

  why::WhyResult result_;
  std::vector<ProcessRow> rows_;
};

}  // namespace tsuite::monitor
