// Drawing the timeline: its lanes, its ruler, and the picked stretch with its wake chain.
/* global report, State, colourOf, fitText, toneOf, duration */
/* exported LanePainter, labelWidth, rowHeight, rulerHeight */
"use strict";

const labelWidth = 190;
const rowHeight = 26;
const rulerHeight = 44;
const inset = 4;
const widestSliver = 4;

/**
 * A lane, or a heading.
 * @typedef {Lane | string} LaneRow
 */
/** @typedef {{lane: Lane, begin: number, end: number, hops: Hop[]}} Picked */

class LanePainter {
  /**
   * @param {TimelineData} data @param {CanvasRenderingContext2D} pen
   * @param {number} width @param {number} from @param {number} to
   */
  constructor(data, pen, width, from, to) {
    this.data = data;
    this.pen = pen;
    this.width = width;
    this.from = from;
    this.to = to;
    this.scale = (width - labelWidth) / (to - from);
    /** @type {Map<string, string>} */
    this.colours = new Map();
  }

  /** @param {string} name */
  colour(name) { return this.colours.get(name) ?? this.colours.set(name, colourOf(name)).get(name) ?? ""; }
  /** @param {number} time */
  x(time) { return labelWidth + Math.max(0, Math.min(this.width - labelWidth, (time - this.from) * this.scale)); }
  /** @type {(tone: string, x: number, y: number, width: number, height: number) => void} */
  box(tone, x, y, width, height) {
    this.pen.fillStyle = this.colour(tone);
    this.pen.fillRect(x, y, width, height);
  }

  /**
   * Its colours and their shares, from the bottom up.
   * @param {Stretch} stretch @returns {[string, number][]}
   */
  sharesOf({ lane, state, facts: [first, second, third] }) {
    if (state === State.unknown) return [["unknown", 1]];
    if (lane.cpu !== undefined) {
      const tone = this.data.threads[first]?.target ? "running" : "bystander";
      return state === State.mixed ? [[tone, second / 1000], ["unknown", third / 1000]] : [[tone, state === State.idle ? 0 : 1]];
    }
    if (state === State.mixed) {
      return [["running", first / 1000], ["runnable", second / 1000], ["rest-soft", third / 1000],
        ["unknown", 1 - (first + second + third) / 1000]];
    }
    return [[state === State.blocked ? `${toneOf(this.data.waits[first].reason)}-soft` : state === State.running ? "running"
      : "runnable", 1]];
  }

  /** @param {Stretch} stretch */
  labelOf({ lane, state, facts: [first] }) {
    if (state === State.blocked) {
      const { reason, object, site } = this.data.waits[first];
      const lead = reason === "other" && object ? "waiting for" : !object?.startsWith(reason) && reason;
      return [lead, object, site && `in ${site}`].filter(Boolean).join(" ");
    }
    if (state === State.running && lane.cpu !== undefined) return this.data.threads[first]?.comm ?? "";
    if (state === State.running) return first < 0 ? "running" : `running on CPU ${first}`;
    return { [State.runnable]: "runnable", [State.unknown]: "unknown" }[state] ?? "";
  }

  /** @type {(shares: Iterable<[string, number]>, x: number, y: number, width: number) => void} */
  column(shares, x, y, width) {
    const height = rowHeight - 2 * inset;
    let bottom = y + inset + height;
    for (const [tone, share] of shares) {
      if (share > 0.002) this.box(tone, x, bottom -= share * height, width, share * height);
    }
  }

  /**
   * Stretches narrower than a pixel share its column by their time.
   * @param {Track} track @param {number} y
   */
  track(track, y) {
    const order = ["running", "bystander", "runnable"];
    /** @type {Map<string, number>} */
    const shares = new Map(order.map(tone => [tone, 0]));
    const covers = track === track.lane.fine;
    let pixel = -1;
    const flush = () => {
      this.column(shares, pixel, y, 1);
      shares.forEach((_, tone) => shares.set(tone, 0));
    };
    /** @type {(stretch: Stretch, left: number, right: number) => void} */
    const sliver = (stretch, left, right) => {
      if (right <= left) return;
      if (Math.floor(left) !== pixel) flush();
      pixel = Math.floor(left);
      for (const [tone, share] of this.sharesOf(stretch)) shares.set(tone, (shares.get(tone) ?? 0) + share * (right - left));
    };
    for (const stretch of track.within(this.from, this.to)) {
      const [left, right] = [this.x(stretch.begin), this.x(stretch.end)];
      if (right - left >= widestSliver) {
        flush();
        this.solid(stretch, Math.round(left), y, Math.round(right) - Math.round(left), covers);
        continue;
      }
      const [first, last] = [Math.min(Math.ceil(left), right), Math.floor(right)];
      sliver(stretch, left, first);
      if (last > first) this.solid(stretch, first, y, last - first, covers);
      sliver(stretch, Math.max(first, last), right);
    }
    flush();
  }

  /** @type {(stretch: Stretch, x: number, y: number, width: number, covers: boolean) => void} */
  solid(stretch, x, y, width, covers) {
    if (covers) this.box("panel", x, y + inset, width, rowHeight - 2 * inset);
    this.column(this.sharesOf(stretch), x, y, width);
    if (width < 12 || stretch.state === State.mixed) return;
    this.box("panel", x + width - 0.5, y + inset, 0.5, rowHeight - 2 * inset);
    this.pen.fillStyle = this.colour(stretch.state === State.blocked ? "text" : "on-tone");
    if (width > 34) fitText(this.pen, this.labelOf(stretch), x + 5, y + rowHeight / 2, width - 8);
  }

  /** @param {LaneRow} row @param {number} y */
  row(row, y) {
    const heading = typeof row === "string";
    if (heading) this.box("page", 0, y + 2, this.width, rowHeight - 4);
    this.pen.fillStyle = this.colour(heading || row.thread?.target === false ? "quiet" : "text");
    fitText(this.pen, heading ? row : row.label, heading ? 12 : 20, y + rowHeight / 2, heading ? this.width : labelWidth - 26);
    if (heading) return;
    this.track(row.coarse, y);
    if (this.data.grain_ns * this.scale > 2) this.track(row.fine, y);
  }

  /**
   * It lies behind the lanes.
   * @param {Picked} picked @param {number} top @param {number} height
   */
  band({ begin, end }, top, height) {
    const [left, right] = [Math.round(this.x(begin)), Math.round(this.x(end))];
    if (end < this.from || begin > this.to) return;
    this.box("picked", left, top, right - left, height);
    for (const x of [left - 1, right]) this.box("rest", x, top, 1, height);
  }

  /**
   * Outlines what is picked, and draws an arrow for each wakeup.
   * @param {Picked} picked @param {LaneRow[]} rows
   */
  chain(picked, rows) {
    const { pen } = this;
    const topOf = (/** @type {Lane} */ lane) => rulerHeight + rows.indexOf(lane) * rowHeight;
    const [left, right] = [this.x(picked.begin), this.x(picked.end)];
    pen.strokeStyle = pen.fillStyle = this.colour("text");
    pen.lineWidth = 1.5;
    if (right > left && rows.includes(picked.lane)) {
      pen.strokeRect(left, topOf(picked.lane) + inset - 1, right - left, rowHeight - 2 * inset + 2);
    }
    for (const { wait, waker } of picked.hops) {
      if (wait.end < this.from || wait.end > this.to || !rows.includes(waker) || !rows.includes(wait.lane)) continue;
      const [x, start, end] = [this.x(wait.end), topOf(waker) + rowHeight / 2, topOf(wait.lane) + rowHeight / 2];
      const back = 8 * Math.sign(start - end);
      pen.stroke(new Path2D(`M${x} ${start}V${end + back}`));
      pen.fill(new Path2D(`M${x} ${end}l-4.5 ${back}h9ZM${x - 3} ${start}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`));
    }
  }

  /**
   * The whole window with its stalls and the part in sight, over the trace's own seconds.
   * @param {number} top
   */
  ruler(top) {
    const { pen } = this;
    const overall = (/** @type {number} */ time) => labelWidth + time / report.duration_ns * (this.width - labelWidth);
    this.box("panel", 0, top, this.width, rulerHeight);
    this.box("page", labelWidth, top + 4, this.width - labelWidth, 14);
    this.box("running-soft", overall(this.from), top + 2, Math.max(3, overall(this.to) - overall(this.from)), 18);
    for (const { begin_ns, ns, kind } of report.stalls ?? []) {
      const begin = begin_ns - report.start_ns;
      this.box(toneOf(kind), overall(begin), top + 7, Math.max(3, overall(begin + ns) - overall(begin)), 8);
    }
    const power = 10 ** Math.floor(Math.log10(Math.max(1, 130 / this.scale)));
    const step = power * ([1, 2, 5].find(factor => factor * power * this.scale >= 130) ?? 10);
    const offset = report.start_ns % step;
    for (let time = Math.ceil((this.from + offset) / step) * step - offset; time < this.to; time += step) {
      this.box("quiet", Math.round(this.x(time)), top + 26, 1, rulerHeight - 26);
      pen.fillText(`${((report.start_ns + time) / 1e9).toFixed(Math.max(0, 9 - Math.floor(Math.log10(step))))} s`,
        this.x(time) + 5, top + 33);
    }
    this.box("rule", 0, top + rulerHeight - 1, this.width, 1);
    pen.fillStyle = this.colour("quiet");
    pen.fillText("Stalls in the whole trace", 12, top + 11);
    pen.fillText(`${duration(this.to - this.from)} in sight`, 12, top + 33);
  }
}
