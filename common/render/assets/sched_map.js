// Hover and zoom in the scheduler map. sched/map/chart_svg.cpp writes the settings and the lanes.
/* global svg, byId, metadata, names, set, make, unitOf */
"use strict";

/** @typedef {{begin: number, end: number, span: number, figures: number[]}} Stretch */
/** @typedef {{kind: string, y: number, height: number, name: number, stretches: Stretch[]}} Lane */
/** @typedef {[what: string, time: number]} Part */

(() => {
  /** @type {Record<"left" | "width" | "top" | "bottom" | "units" | "length" | "start", number>} */
  const { left, width, top, bottom, units, length, start } = JSON.parse(metadata("settings"));
  // A lane is "kind y height name", and then its stretches: "gap length figures...", all in nanoseconds.
  const lanes = metadata("lanes").split("\n").filter(line => line).map(line => {
    const [head, ...rest] = line.split(";"), [kind, y, height, name] = head.split(" ");
    let end = 0;
    const stretches = rest.map(text => {
      const [gap, span, ...figures] = text.split(" ").map(Number), begin = end + gap;
      return { begin, end: end = begin + span, span, figures };
    });
    return { kind, y: +y, height: +height, name: +name, stretches };
  });
  let from = 0, to = length, anchor = /** @type {number | null} */ (null);

  const xOf = (/** @type {number} */ time) => left + (time - from) / (to - from) * width;
  const timeOf = (/** @type {number} */ x) => from + Math.min(1, Math.max(0, (x - left) / width)) * (to - from);
  /** @param {MouseEvent} event */
  const pointOf = event => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM()?.inverse());
  /** @param {number} ns */
  function duration(ns) {
    const [size, unit] = unitOf(ns);
    return `${+(ns / size).toPrecision(3)} ${unit}`;
  }

  /** @param {Lane} lane @param {number} time */
  function firstAfter(lane, time) {
    let low = 0, high = lane.stretches.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (lane.stretches[middle].end <= time) low = middle + 1; else high = middle;
    }
    return low;
  }

  function drawAxis() {
    const axis = byId("axis"), rough = (to - from) / 9, power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * ([1, 2, 5].find(factor => factor * power >= rough) ?? 10));
    const [size, unit] = unitOf(to), decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    axis.replaceChildren();
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      const x = xOf(time);
      make("line", { x1: x, x2: x, y1: top - 14, y2: bottom }, axis);
      if (x < left + width - 50) make("text", { x: x + 3, y: top - 5 }, axis, `${(time / size).toFixed(decimals)} ${unit}`);
    }
  }

  function drawCaptions() {
    const captions = byId("captions");
    captions.replaceChildren();
    for (const lane of lanes.filter(each => each.kind === "cpu" && each.height >= 12)) {
      for (const stretch of lane.stretches.slice(firstAfter(lane, from), firstAfter(lane, to) + 1)) {
        const x = Math.max(left, xOf(stretch.begin)), room = Math.min(left + width, xOf(stretch.end)) - x;
        if (room < 36 || stretch.figures[3] !== stretch.span) continue;
        const text = [...names[stretch.figures[2]]].slice(0, (room - 6) / 6).join("");
        make("text", { x: x + 3, y: lane.y + lane.height / 2 + 3.5 }, captions, text);
      }
    }
  }

  /** @param {number} begin @param {number} end */
  function show(begin, end) {
    const span = Math.min(length, Math.max(end - begin, length / units * 100));
    from = Math.min(Math.max(0, begin), length - span);
    to = from + span;
    set(byId("plot"), { viewBox: `${from / length * units} ${top} ${span / length * units} ${bottom - top}` });
    byId("reset").style.display = span < length ? "" : "none";
    drawAxis();
    drawCaptions();
  }

  /** @param {Lane} lane @param {Stretch} stretch */
  function describe(lane, { begin, span, figures }) {
    const when = `${duration(span)} from ${((start + begin) / 1e9).toFixed(6)}`;
    const parts = (/** @type {Part[]} */ list) => list.filter(([, time]) => time > 0)
      .map(([what, time]) => time === span ? what : `${(100 * time / span).toFixed(0)}% ${what}`);
    if (lane.kind === "queue") return [`CPU ${lane.name}`, `${figures[0] / 100} threads waiting, on average`, when];
    if (lane.kind === "thread") {
      const [running, runnable, blocked] = figures, unknown = span - running - runnable - blocked;
      const states = parts([["running", running], ["runnable", runnable], ["blocked", blocked], ["unknown", unknown]]);
      return [names[lane.name], ...states, when];
    }
    const [busy, unknown, ...rest] = figures, occupants = /** @type {Part[]} */ ([]);
    for (let i = 0; i < rest.length; i += 2) occupants.push([names[rest[i]], rest[i + 1]]);
    const others = occupants.reduce((sum, occupant) => sum - occupant[1], busy);
    occupants.push(["others", others], ["idle", span - busy - unknown], ["unknown", unknown]);
    return [`CPU ${lane.name}`, ...parts(occupants), when];
  }

  /** @param {DOMPoint} point */
  function hover(point) {
    const tip = byId("tip"), time = timeOf(point.x);
    const lane = lanes.find(each => point.y >= each.y && point.y < each.y + each.height);
    const stretch = lane?.stretches[firstAfter(lane, time)];
    tip.replaceChildren();
    if (!stretch || stretch.begin > time) return;
    const box = make("rect", {}, tip), lines = describe(lane, stretch);
    const texts = lines.map((line, i) => make("text", { x: 8, y: 17 + 15 * i }, tip, line));
    const wide = 16 + Math.max(...texts.map(text => text.getComputedTextLength())), high = 10 + 15 * lines.length;
    set(box, { width: wide, height: high });
    const x = point.x + 14 + wide > left + width ? point.x - 14 - wide : point.x + 14;
    set(tip, { transform: `translate(${x} ${Math.min(point.y + 12, bottom - high + 30)})` });
  }

  const surface = byId("surface"), band = byId("band");
  surface.addEventListener("mousemove", event => hover(pointOf(event)));
  surface.addEventListener("mouseleave", () => byId("tip").replaceChildren());
  surface.addEventListener("mousedown", event => { anchor = timeOf(pointOf(event).x); event.preventDefault(); });
  surface.addEventListener("dblclick", () => show(0, length));
  surface.addEventListener("wheel", event => {
    if (!event.ctrlKey && !event.shiftKey) return;
    event.preventDefault();
    const turn = Math.sign(event.deltaY || event.deltaX), at = timeOf(pointOf(event).x), factor = 1.3 ** turn;
    if (event.shiftKey) pan(turn); else show(at - (at - from) * factor, at + (to - at) * factor);
  }, { passive: false });
  const pan = (/** @type {number} */ way) => show(from + way * (to - from) / 5, to + way * (to - from) / 5);
  /** @param {number} origin @param {MouseEvent} event */
  const dragged = (origin, event) => [origin, timeOf(pointOf(event).x)].sort((a, b) => a - b);
  window.addEventListener("mousemove", event => {
    if (anchor === null) return;
    const [begin, end] = dragged(anchor, event);
    set(band, { x: xOf(begin), width: xOf(end) - xOf(begin) });
  });
  window.addEventListener("mouseup", event => {
    if (anchor === null) return;
    const [begin, end] = dragged(anchor, event);
    anchor = null;
    set(band, { width: 0 });
    if (xOf(end) - xOf(begin) > 3) show(begin, end);
  });
  window.addEventListener("keydown", event => {
    if (event.key === "Escape") show(0, length);
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") pan(event.key === "ArrowLeft" ? -1 : 1);
  });
  byId("reset").addEventListener("click", () => show(0, length));
  byId("hint").textContent = "Drag to zoom. Ctrl+wheel zooms, arrow keys pan, Esc resets.";
  show(0, length);
})();
