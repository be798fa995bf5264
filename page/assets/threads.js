// Each group of like threads: its time by reason and call site, and what lay behind each wait.
/* global report, el, legend, linkTo, remember, searchBox, duration, percent, counted, bar, chainTree */
/* exported threadsView, toneLegend */
"use strict";

const toneLegend = () => legend([["running", "running"], ["runnable", "waiting for a CPU"], ["lock", "lock"], ["disk", "disk"],
                                 ["peer", "socket, pipe, child"], ["rest", "sleep, poll, other"], ["unknown", "unknown"]]);

/** @param {Group} group @param {boolean} open */
function groupCard(group, open) {
  return el("details", { class: "card group", open: open ? "" : undefined },
    el("summary", {}, el("b", "name", group.name), bar([...group.lines].sort((a, b) => b.ns - a.ns), group.wall_ns),
      el("span", "figures", group.idle ? "idle" : `${percent(group.held_ns, group.wall_ns)} held up`,
        ` · ${duration(group.wall_ns)} wall`)),
    chainTree(group.lines, group.wall_ns, 0));
}

/** @param {URLSearchParams} state @returns {Shown} */
function threadsView(state) {
  const openAtFirst = 3;
  const { list, left_out } = report.groups ?? { list: [], left_out: 0 };
  const cards = el("div");
  const show = (/** @type {string} */ name) => {
    const groups = list.filter(group => group.name.toLowerCase().includes(name.toLowerCase()));
    cards.replaceChildren(...groups.map((group, index) => groupCard(group, index < openAtFirst && (!group.idle || index === 0))));
    if (groups.length === 0) cards.append(el("p", "note", "No thread here has that in its name."));
    remember(linkTo("threads", { name }));
  };
  const box = searchBox("Filter by name", state.get("name") ?? "", show);
  show(box.value);
  return {
    element: el("div", "document", el("div", "tools", box, toneLegend()), cards,
      el("p", "note",
        "Shares are of a group's wall time. Under each wait is what its waker was doing; click a line for its stack.",
        left_out > 0 && ` ${counted(left_out, "less busy group")} did not fit.`)),
  };
}
