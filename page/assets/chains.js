// Waits and the chains of causes behind them, as trees.
/* global el, duration, percent, stemOf, toneOf */
/* exported chip, bar, chainTree, stackList */
"use strict";

const chip = (/** @type {string} */ word) => el("span", `chip ${toneOf(word)}`, word);

/** @param {{ns: number, doing: string}[]} parts @param {number} whole */
function bar(parts, whole) {
  return el("span", "bar", ...parts.map(({ ns, doing }) => el("i", {
    class: toneOf(doing), style: `width: ${Math.min(100, 100 * ns / whole)}%`, title: `${doing}: ${duration(ns)}`,
  })));
}

/**
 * Innermost first, as a debugger has it.
 * @param {string[]} stack
 */
const stackList = stack => el("ol", "stack", ...[...stack].reverse().map(name => el("li", {}, name)));

/** @param {Line} line */
function wordsOf(line) {
  if (line.text !== undefined) return line.text || line.doing;
  if (line.doing === "interrupt") return `woken by ${line.object ? `a ${line.object}` : "an"} interrupt`;
  // Without samples, all that is known of a running thread is where it ended the wait.
  const wakes = line.doing === "running" && !line.hottest?.length;
  const where = [line.object && `on ${line.object}`, line.site && (wakes ? `(wakes it in ${line.site})` : `in ${line.site}`)];
  // It stands for all threads of that name, and has the id of only one.
  return [stemOf(line), ...where].filter(Boolean).join(" ") || "no thread is known";
}

/** @param {Line} line @param {number} whole @param {number} least @returns {HTMLElement} */
function chainItem(line, whole, least) {
  const parts = [el("span", "amount", duration(line.ns)), el("span", "share", percent(line.ns, whole)), chip(line.doing),
                 el("span", "words", wordsOf(line))];
  const stack = line.stack ?? [];
  const head = stack.length === 0 ? el("div", "line", ...parts)
    : el("details", {}, el("summary", { class: "line", title: "Show the stack" }, ...parts), stackList(stack));
  // That a timer ends a sleep, or a disk a read, goes without saying.
  const causes = (line.causes ?? []).filter(cause => cause.doing !== "interrupt" || !["sleep", "disk"].includes(line.doing));
  return el("li", {}, head, chainTree(causes, whole, least));
}

/**
 * Lines under `least` are left out.
 * @param {Line[]} lines @param {number} whole @returns {HTMLElement | null}
 */
function chainTree(lines, whole, least = whole / 100) {
  const shown = lines.filter(line => line.ns >= least).sort((a, b) => b.ns - a.ns);
  return shown.length === 0 ? null : el("ul", "chain", ...shown.map(line => chainItem(line, whole, least)));
}
