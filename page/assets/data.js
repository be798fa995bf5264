// The report's data, as page/page.cpp writes it, and how its figures and names read.
/* exported report, duration, percent, counted, threadLabel, plain, toneOf, stemOf */
"use strict";

/** @typedef {{tid?: number | null, comm?: string | null, host_ids?: boolean, folded_threads?: number}} Named */
/**
 * A wait or one of its causes. Without `text` it is worded from its other fields.
 * @typedef {Named & {doing: string, ns: number, text?: string, object?: string | null, site?: string | null,
 *   held?: boolean, hottest?: unknown[], stack?: string[] | null, causes?: Line[]}} Line
 */
/**
 * It may have more fields, which are shown by their names.
 * @typedef {{kind: string, summary: string, advice: string, ns: number, estimated: boolean, unsure: boolean,
 *   object: string | null, stack: string[] | null, victims: (Named & {ns: number})[], victim_count: number,
 *   culprit: Line | null, causes: Line[]}} Finding
 */
/** @typedef {Named & {begin_ns: number, ns: number, kind: string, open_ended: boolean, object?: string, chain: Line[]}} Stall */
/** @typedef {{name: string, stem: string, idle: boolean, wall_ns: number, held_ns: number, lines: Line[]}} Group */
/** @typedef {{kind: string, name: string, caption?: string, stem?: string, target?: boolean, running_ns?: number}} GraphNode */
/** @typedef {{from: number, to: number, ns: number, doing: string, text: string}} GraphEdge */
/** @typedef {{reason: string, object: string | null, site: string | null, estimated: boolean, stack: string[]}} WaitKind */
/**
 * Tracks have six numbers for each stretch: see lanes.js.
 * @typedef {{threads: (Named & {target: boolean})[], waits: WaitKind[], sites: string[], grain_ns: number,
 *   left_out: number, lanes: {cpu?: number, thread?: number, coarse: number[], fine: number[]}[]}} TimelineData
 */
/**
 * `frames` has a depth, a name, a total and the baseline's part of that for each frame, callers before callees.
 * @typedef {{id: string, title: string, heading: string, unit: string, compare: boolean, notes: string[],
 *   left_out: number, names: string[], kinds: number[], frames: number[]}} FlameData
 */
/** @typedef {[text: string, value: number | boolean | null]} Cell */
/** @typedef {{cells: Cell[], details: string[]}} Row */
/**
 * @typedef {{title: string, columns: {title: string, key: string, text: boolean}[], rows: Row[], totals: Cell[],
 *   left_out: number}} TableData
 */
/** @typedef {{name: string, text: string, minor: boolean}} Doubt */
/** @typedef {{id: string, title: string, tables: TableData[], notes: string[], doubts: Doubt[]}} Sheet */
/**
 * @typedef {{command: string, start_ns: number, duration_ns: number, about: Record<string, string>, doubts: Doubt[],
 *   sheets: Sheet[], flames: FlameData[], findings?: Finding[], no_findings?: string, stalls?: Stall[],
 *   groups?: {list: Group[], left_out: number}, graph?: {nodes: GraphNode[], edges: GraphEdge[], left_out: number},
 *   idle_names?: string[], timeline?: TimelineData}} ReportData
 */

/** @type {ReportData} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * Three significant digits, as in the terminal.
 * @param {number} ns
 */
function duration(ns) {
  /** @type {[size: number, name: string][]} */
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const unit = units.find(([size]) => ns >= size * 0.9995);
  if (!unit) return `${Math.round(ns)} ns`;
  const value = ns / unit[0];
  return `${value >= 99.95 ? value.toFixed(0) : value.toPrecision(3)} ${unit[1]}`;
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const share = whole > 0 ? 100 * part / whole : 0;
  return part > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(share < 9.95 && part > 0 ? 1 : 0)}%`;
}

const counted = (/** @type {number} */ count, /** @type {string} */ noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Named} thread */
function threadLabel({ tid, comm, host_ids, folded_threads }) {
  if (folded_threads) return `${comm ?? "?"} (${folded_threads} dead)`;
  return (comm ?? "?") + (typeof tid === "number" ? ` (${tid}${host_ids ? "*" : ""})` : "");
}

/** Control codes and direction overrides are spelled out, so that a name cannot disguise its neighbours. */
const plain = (/** @type {string} */ text) =>
  text.replace(/[\p{Cc}\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu, letter => {
    const code = letter.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });

/** "worker" for "worker-12". */
const stemOf = (/** @type {Named} */ thread) => (thread.comm ?? "").replace(/[-_/#:. ]*[\d*]+$/, "") || (thread.comm ?? "");

/** The colours of theme.css, with the activities and kinds of finding that have each. */
const tones = Object.entries({
  running: "running cpu-work on-cpu",
  runnable: "runnable run-queue runqueue preempted cpu-quota interrupts",
  lock: "user-lock kernel-lock lock deadlock gil pool",
  disk: "disk page-fault io-limit memory-limit",
  peer: "network pipe child slow-peer remote",
  rest: "condition futex poll sleep stopped other interrupt",
  unknown: "unknown",
}).flatMap(([tone, words]) => words.split(" ").map(word => /** @type {[string, string]} */ ([word, tone])));
const tonesByWord = new Map(tones);
const toneOf = (/** @type {string} */ word) => tonesByWord.get(word) ?? "runtime";
