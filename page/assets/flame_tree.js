// A flame graph's frames as a tree, with their colours and figures.
/* global duration, percent, toneOf */
/* exported flameTree, frameTone, frameFigures, weightText, matchedWeight, flameLegend */
"use strict";

/**
 * In a comparison `total` is the sum of both runs, so that what has gone is as wide as what is new.
 * @typedef {{id: number, name: string, kind: number, total: number, before: number, depth: number, left: number,
 *   parent?: Frame, children: Frame[]}} Frame
 */

/** As ProfileFrame::Kind. */
const FrameKind = { user: 0, kernel: 1, wakerUser: 2, wakerKernel: 3, runQueue: 4, thread: 5, label: 6, onCpu: 7 };

/**
 * Every frame, the root first. Callees are heaviest first.
 * @param {FlameData} data @param {Set<string>} hidden threads' names
 * @param {boolean} pooled whether threads whose names differ only in a number are one
 */
function flameTree(data, hidden, pooled) {
  const names = data.names.map((name, at) =>
    pooled && data.kinds[at] === FrameKind.thread ? name.replace(/(?<=[^\d/])\d+$/, "*") : name);
  /** @type {Frame[]} */
  const path = [];
  /** @type {Map<string, Frame>} */
  const byCaller = new Map();
  for (let at = 0, skipping = false; at < data.frames.length; at += 4) {
    const [depth, number, total, before] = data.frames.slice(at, at + 4);
    if (depth === 1 && (skipping = hidden.has(data.names[number]))) {
      path[0].total -= total;
      path[0].before -= before;
    }
    if (skipping) continue;
    const [name, kind, parent] = [names[number], data.kinds[number], path[depth - 1]];
    const key = `${parent?.id} ${kind} ${name}`;
    const frame = byCaller.get(key) ?? { id: at / 4, name, kind, total: 0, before: 0, depth, left: 0, parent, children: [] };
    if (!byCaller.has(key)) parent?.children.push(frame);
    byCaller.set(key, path[depth] = frame);
    frame.total += total;
    frame.before += before;
  }
  const frames = [...byCaller.values()];
  for (const frame of frames) {
    frame.children.sort((a, b) => b.total - a.total).reduce((left, child) => (child.left = left) + child.total, frame.left);
  }
  return frames;
}

/**
 * Its colour, and how strongly that shows.
 * @param {FlameData} data @param {Frame} frame @returns {[tone: string, strength: number]}
 */
function frameTone(data, { name, kind, total, before }) {
  if (data.compare) {
    const change = (total - 2 * before) / Math.max(before, total - before);
    return Math.abs(change) < 0.05 ? ["rest", 0.4] : [change > 0 ? "runnable" : "running", 0.2 + 0.5 * Math.abs(change)];
  }
  if (kind === FrameKind.label) {
    const tone = toneOf(name.slice(1).split(/[ \]]/)[0]);
    return [tone === "runtime" ? "rest" : tone, 0.6];
  }
  if (kind === FrameKind.thread) return ["bystander", 0.6];
  if (kind === FrameKind.runQueue || kind === FrameKind.onCpu) return [kind === FrameKind.onCpu ? "running" : "runnable", 0.7];
  const shade = [...name.slice(-24)].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 0) / 997;
  return [kind === FrameKind.user ? "user-frame" : kind === FrameKind.kernel ? "kernel-frame" : "waker-frame",
    0.3 + 0.22 * shade];
}

/** @param {FlameData} data @returns {[string, string][]} */
function flameLegend(data) {
  if (data.compare) return [["running", "less than before"], ["rest", "the same"], ["runnable", "more than before"]];
  /** @type {[number, string, string][]} */
  const all = [[FrameKind.thread, "bystander", "thread"], [FrameKind.user, "user-frame", "program"],
    [FrameKind.kernel, "kernel-frame", "kernel"],
               [FrameKind.wakerUser, "waker-frame", "waker's code"], [FrameKind.runQueue, "runnable", "waiting for a CPU"],
                 [FrameKind.onCpu, "running", "running"]];
  return all.filter(([kind]) => data.kinds.includes(kind)).map(([, tone, words]) => [tone, words]);
}

const weightText = (/** @type {FlameData} */ data, /** @type {number} */ weight) =>
  data.unit === "us" ? duration(weight) : `${weight.toLocaleString("en")} ${data.unit}`;

/** @param {FlameData} data @param {{total: number, before: number}} frame @param {Frame} root */
function frameFigures(data, { total, before }, root) {
  if (!data.compare) return `${weightText(data, total)}, ${percent(total, root.total)} of all`;
  const after = total - before;
  const change = before === 0 ? "new" : after === 0 ? "gone"
    : (after < before ? "−" : "+") + percent(Math.abs(after - before), before);
  return `${weightText(data, before)} → ${weightText(data, after)}, ${change}`;
}

/**
 * A match inside a match counts once.
 * @type {(frame: Frame, matches: (frame: Frame) => boolean) => {total: number, before: number}}
 */
const matchedWeight = (frame, matches) => matches(frame) ? frame : frame.children.map(child => matchedWeight(child, matches))
  .reduce((sum, part) => ({ total: sum.total + part.total, before: sum.before + part.before }), { total: 0, before: 0 });
