#include "cli/pages.hpp"

#include "cli/inspect/inventory.hpp"

namespace tsuite::cli {

page::Page begin_page(std::string command, CommandSession& session,
                      const std::optional<Comparison>& comparison) {
  page::Page page(std::move(command), trace_fields(session.timeline()));
  if (comparison) page.add_comparison(*comparison);
  return page;
}

int finish_page(page::Page page, CommandSession& session, const page::View& view, const Report& tables,
                const std::vector<std::pair<page::View, Profile>>& flames) {
  page.add_tables(view, tables);
  page.warn(tables.warnings);
  for (const auto& [flame_view, profile] : flames) page.add_flame(flame_view, profile);
  return session.finish(std::move(page).report());
}

}  // namespace tsuite::cli
