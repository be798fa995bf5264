// The timeline's view: zooming, panning and picking.
/* global report, el, button, linkTo, remember, showTip, hideTip, legend, searchBox, Surface, counted, State */
/* global lanesOf, wakeChain, LanePainter, labelWidth, rowHeight, rulerHeight */
/* global stretchLines, stretchPanel, stallPanel, stallList */
/* exported timelineView */
"use strict";

/** @type {(lines: Line[], least: number) => Line[]} */
const flattened = (lines, least) =>
  lines.filter(line => line.ns >= least).flatMap(line => [line, ...flattened(line.causes ?? [], least)]);

class TimelineView {
  /** @param {TimelineData} data @param {URLSearchParams} state */
  constructor(data, state) {
    this.data = data;
    this.lanes = lanesOf(data);
    this.from = 0;
    this.to = report.duration_ns;
    this.filter = state.get("name") ?? "";
    /** The picked stall's rank, or 0. */
    this.stall = 0;
    /** @type {Picked | undefined} */
    this.picked = undefined;
    /** @type {Lane[]} */
    this.lifted = [];
    /** @type {LaneRow[]} */
    this.rows = [];
    this.surface = new Surface("The timeline of CPUs and threads", () => this.draw());
    this.panel = el("aside", "panel");
    this.element = el("div", "split", el("div", "stage", this.tools(), this.surface.element, this.footer()), this.panel);
    this.listen();
    this.pickStall(Number(state.get("stall")));
    if (state.has("lane")) this.pick(this.lanes.find(({ index }) =>
      index === Number(state.get("lane")))?.at(Number(state.get("at"))));
    if (Number(state.get("to")) > Number(state.get("from"))) this.look(Number(state.get("from")), Number(state.get("to")));
  }

  tools() {
    return el("div", "tools",
      searchBox("Filter threads", this.filter, text => { this.filter = text; this.draw(); }),
      el("span", "buttons", button("+", "Zoom in (W)", () => this.zoom(0.5)), button("−", "Zoom out (S)", () => this.zoom(2)),
        button("All", "The whole trace (0)", () => this.look(0, report.duration_ns))),
      el("span", "note", "Ctrl and the wheel zoom. Drag the lanes to pan, or the ruler to choose a span."));
  }

  footer() {
    return el("div", "tools foot",
      legend([["running", "running"], ["runnable", "waiting for a CPU"], ["lock-soft", "lock"], ["disk-soft", "disk"],
              ["peer-soft", "socket, pipe, child"], ["rest-soft", "other waits"], ["bystander", "outside the target"],
                ["unknown", "unknown"]]),
      this.data.left_out > 0 && el("span", "note", `No lane for ${counted(this.data.left_out, "less busy or dead thread")}.`));
  }

  /** @param {number} from @param {number} to */
  look(from, to) {
    const leastSpan = 1000;
    const length = Math.min(report.duration_ns, Math.max(leastSpan, to - from));
    this.from = Math.max(0, Math.min((from + to - length) / 2, report.duration_ns - length));
    this.to = this.from + length;
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor, around = (this.from + this.to) / 2) { this.look(around - (around - this.from) * factor,
    around + (this.to - around) * factor); }
  /** @param {number} time */
  pan(time) { this.look(this.from + time, this.to + time); }
  /** @param {number} begin @param {number} end */
  frame(begin, end) { this.look(begin - (end - begin) / 4, end + (end - begin) / 4); }
  /** @param {number} x */
  timeAt(x) { return this.from + (x - labelWidth) / (this.surface.width - labelWidth) * (this.to - this.from); }

  /** @param {Child} details */
  showPanel(details) {
    this.panel.replaceChildren(el("div", {},
      details || el("p", "note", "Pick a stall, or click any stretch of a lane, to see who woke whom."),
      Boolean(report.stalls?.length) && el("section", {}, el("h3", {}, "The longest stalls  ( N, P )"), stallList(this.stall))));
    this.panel.scrollTop = 0;
    this.draw();
  }

  /**
   * The threads of its chain move to the top.
   * @param {number} rank
   */
  pickStall(rank) {
    const stall = report.stalls?.[rank - 1];
    [this.stall, this.picked, this.lifted] = [stall ? rank : 0, undefined, []];
    if (!stall) return this.showPanel(null);
    const laneOf = (/** @type {Named} */ { tid, comm }) =>
      this.lanes.filter(({ thread }) => thread && thread.tid === tid && thread.comm === comm);
    const [begin, end] = [stall.begin_ns - report.start_ns, stall.begin_ns - report.start_ns + stall.ns];
    const lane = laneOf(stall).find(one => one.at(begin + stall.ns / 2));
    if (lane) {
      const hops = wakeChain(this.lanes, lane, begin, end);
      this.picked = { lane, begin, end, hops };
      this.lifted = [...new Set([lane, ...hops.map(hop => hop.waker), ...flattened(stall.chain, stall.ns / 50).flatMap(laneOf)])];
    }
    this.surface.element.scrollTop = 0;
    this.frame(begin, end);
    return this.showPanel(stallPanel(this.data, stall, this.picked));
  }

  /** @param {Stretch | undefined} stretch */
  pick(stretch) {
    [this.stall, this.picked] = [0, undefined];
    if (!stretch) return this.showPanel(null);
    const { lane, begin, end } = stretch;
    this.picked = { lane, begin, end, hops: stretch.state === State.blocked ? wakeChain(this.lanes, lane, begin, end) : [] };
    return this.showPanel(stretchPanel(this.data, stretch, this.picked));
  }

  arrange() {
    const wanted = this.filter.toLowerCase();
    const rest = this.lanes.filter(lane =>
      lane.thread && !this.lifted.includes(lane) && lane.label.toLowerCase().includes(wanted));
    /** @type {[string, Lane[]][]} */
    const sections = [["Behind the stall", this.lifted], ["CPUs", wanted ? [] : this.lanes.filter(lane => !lane.thread)],
                      ["Threads", rest.filter(lane => lane.thread?.target)],
                        ["Threads outside the target", rest.filter(lane => !lane.thread?.target)]];
    // Many CPUs would push every thread out of sight.
    if (sections[1][1].length > 16) sections.push(...sections.splice(1, 1));
    this.rows = sections.flatMap(([heading, lanes]) => lanes.length > 0 ? [heading, ...lanes] : []);
  }

  draw() {
    if (!this.element.isConnected) return;
    this.arrange();
    const { surface, rows, picked } = this;
    const pen = surface.begin(rulerHeight + rows.length * rowHeight);
    const painter = new LanePainter(this.data, pen, surface.width, this.from, this.to);
    if (picked) painter.band(picked, surface.top, surface.height);
    for (let at = Math.floor(surface.top / rowHeight); at < rows.length && at * rowHeight < surface.top + surface.height; ++at) {
      painter.row(rows[at], rulerHeight + at * rowHeight);
    }
    if (picked) painter.chain(picked, rows);
    painter.ruler(surface.top);
    const stretch = picked && !this.stall ? { lane: picked.lane.index, at: Math.floor((picked.begin + picked.end) / 2) } : {};
    const span = this.to - this.from < report.duration_ns ? { from: Math.round(this.from), to: Math.round(this.to) } : {};
    remember(linkTo("timeline", { stall: this.stall || undefined, ...stretch, ...span, name: this.filter }));
  }

  /** @param {MouseEvent} event */
  stretchAt(event) {
    const { x, y } = this.surface.pointOf(event);
    const row = this.rows[Math.floor((y - rulerHeight) / rowHeight)];
    return x > labelWidth && y - this.surface.top > rulerHeight && typeof row === "object" ? row.at(this.timeAt(x)) : undefined;
  }

  /**
   * A click picks, a drag on the lanes pans, and one on the ruler chooses a span.
   * @param {PointerEvent} down
   */
  drag(down) {
    const { surface } = this;
    const start = surface.pointOf(down);
    const [from, to] = start.y - surface.top < rulerHeight / 2 ? [0, report.duration_ns] : [this.from, this.to];
    const timeOf = (/** @type {number} */ x) => from + (x - labelWidth) / (surface.width - labelWidth) * (to - from);
    const onRuler = start.y - surface.top < rulerHeight;
    const band = el("div", "band");
    const dragging = new AbortController();
    let moved = false;
    addEventListener("pointermove", event => {
      const { x } = surface.pointOf(event);
      if (!(moved ||= Math.abs(x - start.x) > 3)) return;
      hideTip();
      if (!onRuler) this.look(from + timeOf(start.x) - timeOf(x), to + timeOf(start.x) - timeOf(x));
      else surface.sheet.appendChild(band).style.cssText = `left: ${Math.min(x, start.x)}px; width: ${Math.abs(x - start.x)}px`;
    }, { signal: dragging.signal });
    addEventListener("pointerup", event => {
      dragging.abort();
      band.remove();
      const ends = [timeOf(start.x), timeOf(surface.pointOf(event).x)];
      if (onRuler && moved) this.look(Math.min(...ends), Math.max(...ends));
      else if (onRuler) this.pan(ends[0] - (this.from + this.to) / 2);
      else if (!moved) this.pick(this.stretchAt(event));
    }, { signal: dragging.signal });
    addEventListener("pointercancel", () => dragging.abort(), { signal: dragging.signal });
  }

  listen() {
    const { canvas } = this.surface;
    canvas.addEventListener("pointerdown", event => event.button === 0 && this.drag(event));
    canvas.addEventListener("dblclick", () => this.picked && this.frame(this.picked.begin, this.picked.end));
    canvas.addEventListener("mousemove", event => {
      const stretch = event.buttons ? undefined : this.stretchAt(event);
      if (stretch) showTip(event, el("b", {}, stretch.lane.label), ...stretchLines(this.data, stretch));
      else hideTip();
    });
    canvas.addEventListener("wheel", event => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (zooms) this.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 120), this.timeAt(this.surface.pointOf(event).x));
      else this.pan(this.timeAt(event.deltaX) - this.timeAt(0));
    }, { passive: false });
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const step = (this.to - this.from) / 5;
    const stalls = report.stalls?.length ?? 0;
    /** @type {[keys: string, action: () => void][]} */
    const actions = [
      ["w + =", () => this.zoom(2 / 3)], ["s -", () => this.zoom(1.5)], ["a arrowleft", () => this.pan(-step)],
        ["d arrowright", () => this.pan(step)],
      ["arrowup", () => this.surface.element.scrollBy(0, -3 * rowHeight)],
        ["arrowdown", () => this.surface.element.scrollBy(0, 3 * rowHeight)],
      ["0", () => this.look(0, report.duration_ns)], ["escape", () => this.pickStall(0)],
      ["n", () => this.pickStall(this.stall % stalls + 1)], ["p", () => this.pickStall(this.stall > 1 ? this.stall - 1 : stalls)],
    ];
    const action = actions.find(([keys]) => keys.split(" ").includes(event.key.toLowerCase()));
    action?.[1]();
    return action !== undefined;
  }
}

/** @param {URLSearchParams} state @returns {Shown} */
const timelineView = state => new TimelineView(/** @type {TimelineData} */ (report.timeline), state);
