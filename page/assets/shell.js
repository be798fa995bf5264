// The frame around the views: tabs, links, the theme and the keys. It comes last, and starts the page.
/* global report, el, button, linkTo, hideTip, duration */
/* global findingsView, graphView, timelineView, flameView, threadsView, sheetView, aboutView */
"use strict";

/** @typedef {{id: string, title: string, show: (state: URLSearchParams) => Shown}} Tab */

/**
 * The page opens on the first.
 * @returns {Tab[]}
 */
function tabsOfReport() {
  const sheets = report.sheets.map(sheet =>
    ({ ...sheet, show: (/** @type {URLSearchParams} */ state) => sheetView(sheet, state) }));
  const flames = report.flames.length > 0 && { id: "flames", title: "Flame graphs", show: flameView };
  const timeline = report.timeline && report.duration_ns > 0 && { id: "timeline", title: "Timeline", show: timelineView };
  const [changes, tables] = [sheets.filter(({ id }) => id === "changes"), sheets.filter(({ id }) => id !== "changes")];
  const pictureFirst = report.command === "offcpu" || report.command === "cpu report";
  const views = report.findings
    ? [{ id: "findings", title: "Findings", show: findingsView }, { id: "graph", title: "Who waits", show: graphView }, timeline,
      flames,
       { id: "threads", title: "Threads", show: threadsView }, ...tables]
    : pictureFirst ? [flames, ...tables] : [...tables, timeline, flames];
  return [...changes, ...views, { id: "about", title: "Doubts and trace", show: aboutView }].flatMap(tab => tab ? [tab] : []);
}

const tabs = tabsOfReport();
const seriousDoubts = report.doubts.filter(doubt => !doubt.minor).length;
const tabLinks = tabs.map(({ id, title }, at) => el("a", { href: linkTo(id), title: at < 9 ? `Key: ${at + 1}` : undefined },
  title, id === "about" && seriousDoubts > 0 && el("span", "count", String(seriousDoubts))));
const main = el("main", { tabindex: -1 });
/** @type {Shown} */
let shown;

function route() {
  const [id, query] = location.hash.slice(1).split("?");
  const at = Math.max(0, tabs.findIndex(tab => tab.id === id));
  tabLinks.forEach((link, index) => link.setAttribute("aria-current", index === at ? "page" : "false"));
  document.title = `${tabs[at].title} · tsuite ${report.command}`;
  hideTip();
  shown = tabs[at].show(new URLSearchParams(query));
  main.replaceChildren(shown.element);
  main.scrollTop = 0;
  main.focus();
  shown.draw?.();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  shown?.draw?.();
}
const switchTheme = () => setTheme(!document.documentElement.classList.contains("dark"));

/**
 * Says whether it used the key.
 * @param {KeyboardEvent} event
 */
function useKey(event) {
  if (event.target instanceof HTMLInputElement && event.target.type === "search") {
    if (event.key === "Escape" || event.key === "Enter") main.focus();
    return false;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  const tab = event.key === "?" ? tabs.at(-1) : tabs[Number(event.key) - 1];
  const box = main.querySelector("input[type=search]");
  if (tab) location.hash = linkTo(tab.id);
  else if (event.key === "/" && box instanceof HTMLInputElement) box.focus();
  else if (event.key.toLowerCase() === "t") switchTheme();
  else return shown.key?.(event) ?? false;
  return true;
}

const subject = [report.about.Command ?? report.about.Target, report.about.Host,
  report.duration_ns > 0 && duration(report.duration_ns)];
document.body.append(
  el("header", "top",
    el("div", "title", el("h1", {}, "tsuite ", el("span", {}, report.command)),
      el("span", "subject", subject.filter(Boolean).join("  ·  ")),
      button("Light or dark", "Key: T", switchTheme)),
    el("nav", { class: "tabs", "aria-label": "Views" }, ...tabLinks)),
  main);
setTheme(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
addEventListener("hashchange", route);
addEventListener("resize", () => shown.draw?.());
addEventListener("keydown", event => useKey(event) && event.preventDefault());
route();
