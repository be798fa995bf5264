// The page of each command that writes one.
#pragma once

#include <optional>

#include "cli/command_session.hpp"
#include "page/page.hpp"

namespace tsuite::cli {

/// A page that has how the trace was made, and any comparison.
page::Page begin_page(std::string command, CommandSession& session,
                      const std::optional<Comparison>& comparison = {});

/// One whose own report is these tables, with any flame graphs.
int finish_page(page::Page page, CommandSession& session, const page::View& view, const Report& tables,
                const std::vector<std::pair<page::View, Profile>>& flames = {});

}  // namespace tsuite::cli
