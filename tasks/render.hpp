// The waits of tasks, as every report shows them.
#pragma once

#include <functional>

#include "common/render/profile/profile.hpp"
#include "tasks/task_waits.hpp"

namespace tsuite::tasks {

/// Gives a stack's frames, root first.
using StackNamer = std::function<std::vector<ProfileFrame>(StackId)>;
StackNamer plain_namer(const Catalog& catalog);

/// "18.6", "0.25", "100000".
std::string format_mean(double tasks);
/// "server (812)".
std::string process_label(const Waiting& waiting);

/// The `tasks` array.
Json tasks_json(const TaskTimes& times, const StackNamer& namer, std::optional<std::size_t> most = {});
/// A row for each stack, which is written under it. Nothing is added if there are none.
void list_stacks(Report& report, const TaskTimes& times, const StackNamer& namer);
/// A table for each process, with a line for each of its `most` busiest call sites.
std::vector<Table> site_tables(const TaskTimes& times, std::size_t most);
/// `process [goroutines];stack;[reason]`.
void add_to_profile(Profile& profile, const TaskTimes& times, const StackNamer& namer,
                    std::optional<std::size_t> most = {});

}  // namespace tsuite::tasks
