// The first view: what held threads up, with links to the evidence.
/* global report, el, linkTo, duration, percent, counted, threadLabel, toneOf, stemOf, chip, bar, chainTree, stackList */
/* global doubtsBanner, toneLegend */
/* exported findingsView, stallList */
"use strict";

const laidOutFields = new Set(["kind", "summary", "advice", "ns", "estimated", "unsure", "object", "stack", "victims",
                               "victim_count", "culprit", "causes"]);

/**
 * Any value of JSON.
 * @param {string} key @param {unknown} value @returns {Child}
 */
function shownValue(key, value) {
  if (typeof value === "number") return /(^|_)ns$/.test(key) ? duration(value) : String(Math.round(value * 100) / 100);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (!Array.isArray(value)) return typeof value === "object" ? fieldList(Object.entries(value ?? {})) : String(value);
  if (key === "stack") return el("details", {}, el("summary", {}, counted(value.length, "frame")), stackList(value));
  return el("div", {}, ...value.map(item => el("div", "item", shownValue("", item))));
}

/** @param {[string, unknown][]} fields @returns {HTMLElement | null} */
function fieldList(fields) {
  const known = fields.filter(([key, value]) => value !== null && !key.endsWith("host_ids"));
  return known.length === 0 ? null : el("dl", "facts", ...known.flatMap(([key, value]) =>
    [el("dt", {}, key === "ns" ? "time" : key.replace(/_ns$/, "").replaceAll("_", " ")), el("dd", {}, shownValue(key, value))]));
}

/** Goroutines and their like have only a process. */
const holdsUpThreads = (/** @type {Finding} */ { victims }) => victims.some(({ tid, folded_threads }) => tid || folded_threads);

/**
 * The longest stall that is surely this finding's, or -1.
 * @param {Finding} finding
 */
function stallOf(finding) {
  return (report.stalls ?? []).findIndex(stall => {
    const alike = (report.findings ?? [])
      .filter(one => one.kind === stall.kind && one.victims.some(({ tid }) => tid === stall.tid));
    const [cause] = stall.chain[0]?.causes ?? [];
    const fitting = alike.length === 1 ? alike : alike.filter(one => stall.object && one.object ? stall.object === one.object
      : cause?.comm && one.culprit && stemOf(cause) === stemOf(one.culprit));
    return fitting.length === 1 && fitting[0] === finding;
  });
}

/** @param {Finding} finding */
function evidenceOf(finding) {
  const tone = toneOf(finding.kind);
  const stall = stallOf(finding);
  const victim = holdsUpThreads(finding) ? stemOf(finding.victims[0]) : undefined;
  const sheet = report.sheets.find(({ id }) => id === { lock: "locks", runnable: "delay", disk: "disks" }[tone]);
  const names = (/** @type {Row} */ row) => row.cells.some(([text]) => text === finding.object);
  const filter = sheet?.tables.some(table => table.rows.some(names)) ? finding.object ?? "" : "";
  const computing = tone === "running" && report.flames.some(({ id }) => id === "on-cpu");
  const flame = report.flames.find(({ id }) => id === (computing ? "on-cpu" : "chains"));
  const clues = [tone === "runnable" && "[runqueue]", tone === "lock" && finding.object, finding.culprit?.site];
  const search = clues.find(clue => clue && flame?.names.some(name => name.includes(clue))) || "";
  /** @type {[string, string | false][]} */
  const links = [
    ["Its longest stall", stall >= 0 && linkTo("timeline", { stall: stall + 1 })],
    ["Who waits for whom", victim !== undefined && linkTo("graph", { name: victim })],
    ["The threads' time", victim !== undefined && linkTo("threads", { name: victim })],
    ["Flame graph", linkTo("flames", { of: flame?.id, search })],
    [sheet?.title ?? "", sheet !== undefined && linkTo(sheet.id, { filter })],
  ];
  return el("nav", "evidence", ...links.map(([text, href]) => href && el("a", { href }, text)));
}

/** @param {Finding} finding */
function victimsOf(finding) {
  const rest = finding.victim_count - finding.victims.length;
  return holdsUpThreads(finding) && el("details", {}, el("summary", {}, `${counted(finding.victim_count, "thread")} held up`),
    el("div", "rows", ...finding.victims.map(victim => el("div", "row", el("span", "name", threadLabel(victim)),
      bar([{ ns: victim.ns, doing: finding.kind }], finding.victims[0].ns), el("span", "amount", duration(victim.ns))))),
    rest > 0 && el("p", "note", `And ${counted(rest, "more thread")}.`));
}

/** @param {Finding} finding @param {number} index */
function findingCard(finding, index) {
  const culprit = finding.culprit && chainTree([{ ...finding.culprit, causes: finding.causes }], finding.ns);
  return el("article", `card finding ${toneOf(finding.kind)}`,
    el("header", {}, el("span", "rank", String(index + 1)), chip(finding.kind),
      finding.estimated && el("span", { class: "flag", title: "Some of it rests on sampled stacks or wakers" }, "estimated"),
      finding.unsure && el("span", { class: "flag", title: "It rests on the pattern of wakeups alone" }, "unsure"),
      el("span", { class: "lost", title: "Summed over the threads that were held up" }, el("b", {}, duration(finding.ns)),
        " lost")),
    el("h2", {}, finding.summary),
    finding.advice && el("p", "advice", el("b", {}, "Try: "), finding.advice),
    culprit && el("section", {}, el("h3", {}, "Its largest cause"), culprit),
    fieldList(Object.entries(finding).filter(([key]) => !laidOutFields.has(key))),
    el("div", "folds", victimsOf(finding),
      finding.stack && el("details", {}, el("summary", {}, "Where they wait"), stackList(finding.stack))),
    evidenceOf(finding));
}

/** @param {number} picked its rank, or 0 */
function stallList(picked) {
  const stalls = report.stalls ?? [];
  return el("div", "rows", ...stalls.map((stall, index) =>
    el("a", { class: "row", href: linkTo("timeline", { stall: index + 1 }),
      "aria-current": index + 1 === picked ? "true" : undefined },
      el("span", "name", threadLabel(stall)), el("span", "kind", stall.kind),
        bar([{ ns: stall.ns, doing: stall.kind }], stalls[0].ns),
      el("span", "amount", (stall.open_ended ? ">" : "") + duration(stall.ns)))));
}

function timeSummary() {
  const mostGroups = 8;
  const groups = (report.groups?.list ?? []).filter(group => !group.idle).slice(0, mostGroups);
  return groups.length > 0 && el("section", "card", el("h3", {}, "Where the time went, and how much was hold-ups"),
    el("div", "rows", ...groups.map(group => el("a", { class: "row", href: linkTo("threads", { name: group.stem }) },
      el("span", "name", group.name), bar(group.lines, group.wall_ns),
        el("span", "amount", percent(group.held_ns, group.wall_ns))))),
    toneLegend());
}

/** @returns {Shown} */
function findingsView() {
  const findings = report.findings ?? [];
  const none = el("article", "card finding rest", el("h2", {}, report.no_findings),
    el("nav", "evidence", el("a", { href: linkTo("threads") }, "The threads' time")));
  return {
    element: el("div", "document", doubtsBanner(report.doubts), el("div", "columns",
      el("div", {}, ...(findings.length > 0 ? findings.map(findingCard) : [none])),
      el("aside", {}, timeSummary(),
        Boolean(report.stalls?.length) && el("section", "card", el("h3", {}, "The longest stalls"), stallList(0))))),
  };
}
