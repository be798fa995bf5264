// A stretch of the timeline in words: for its tip, and for the panel beside the lanes.
/* global report, el, State, anInterrupt, duration, percent, threadLabel, chip, chainTree, stackList */
/* exported stretchLines, stretchPanel, stallPanel */
"use strict";

const secondsOf = (/** @type {number} */ time) => ((report.start_ns + time) / 1e9).toFixed(6);

/** @param {TimelineData} data @param {Stretch} wait */
function wakerWords(data, { facts: [, waker, site] }) {
  if (waker === anInterrupt) return "woken by an interrupt";
  return waker < 0 ? "no wakeup was seen"
    : `woken by ${threadLabel(data.threads[waker])}${site < 0 ? "" : ` in ${data.sites[site]}`}`;
}

/** @param {TimelineData} data @param {Stretch} stretch @returns {string[]} */
function stretchLines(data, stretch) {
  const { lane, state, facts: [first, second, third] } = stretch;
  const length = duration(stretch.end - stretch.begin);
  const merged = "Too short to keep one by one this far from a stall.";
  if (state === State.unknown) return [`${length} of which the trace cannot tell`];
  if (lane.cpu !== undefined) {
    const thread = first < 0 ? "a thread" : threadLabel(data.threads[first]);
    if (state !== State.mixed) return [state === State.idle ? `idle for ${length}` : `ran ${thread} for ${length}`];
    return [`${length}: ${percent(second, 1000)} busy${first < 0 ? "" : `, among others with ${thread}`}`, merged];
  }
  const cpu = first < 0 ? "" : ` on CPU ${first}`;
  if (state === State.running) return [`ran for ${length}${cpu}`];
  if (state === State.runnable) return [`waited ${length} for a CPU${second ? ", preempted" : ""}`];
  if (state === State.mixed) {
    return [`${length}: ${percent(first, 1000)} running, ${percent(second, 1000)} runnable, ${percent(third, 1000)} blocked`,
      merged];
  }
  const { reason, object, site, estimated } = data.waits[first];
  return [`blocked for ${length}: ${reason}${object ? `, ${object}` : ""}`, site ? `in ${site}` : "",
          estimated ? "Its stack is estimated from a like wait." : "", wakerWords(data, stretch)].filter(Boolean);
}

/** @param {TimelineData} data @param {Picked} picked */
function wakeupList(data, picked) {
  return picked.hops.length > 0 && el("section", {}, el("h3", {}, "The wakeups that led to its end"),
    el("ul", "edges", ...[...picked.hops].sort((a, b) => a.wait.end - b.wait.end).map(({ wait }) => el("li", "line",
      el("span", "amount", `+${duration(wait.end - picked.begin)}`),
        el("span", "words", `${wait.lane.label} ${wakerWords(data, wait)}`)))));
}

/** @param {TimelineData} data @param {Stretch} stretch @param {Picked} picked */
function stretchPanel(data, stretch, picked) {
  const stack = stretch.state === State.blocked ? data.waits[stretch.facts[0]].stack : [];
  return el("section", "picked", el("h2", {}, stretch.lane.label),
    el("p", "note", `from ${secondsOf(stretch.begin)} to ${secondsOf(stretch.end)}`),
    ...stretchLines(data, stretch).map(line => el("p", {}, line)), wakeupList(data, picked),
    stack.length > 0 && el("section", {}, el("h3", {}, "Its stack"), stackList(stack)));
}

/** @param {TimelineData} data @param {Stall} stall @param {Picked | undefined} picked nothing if its thread has no lane */
function stallPanel(data, stall, picked) {
  const begin = stall.begin_ns - report.start_ns;
  return el("section", "picked",
    el("h2", {}, `${threadLabel(stall)} stalled for ${stall.open_ended ? "over " : ""}${duration(stall.ns)} `, chip(stall.kind)),
    el("p", "note", `from ${secondsOf(begin)} to ${secondsOf(begin + stall.ns)}`),
    el("h3", {}, "Its wake chain"), chainTree(stall.chain, stall.ns, stall.ns / 50), picked && wakeupList(data, picked));
}
