// The flame graphs' view: callers above callees, with zoom and search.
/* global report, el, button, linkTo, remember, showTip, hideTip, legend, searchBox, Surface, colourOf, fitText, counted */
/* global flameTree, frameTone, frameFigures, matchedWeight, flameLegend */
/* exported flameView */
"use strict";

const frameHeight = 21;

class FlameView {
  /** @param {URLSearchParams} state */
  constructor(state) {
    this.data = report.flames.find(({ id }) => id === state.get("of")) ?? report.flames[0];
    // In a comparison, a thread that is idle now may be the story.
    const idle = new Set(this.data.compare || this.data.id === "on-cpu" ? [] : report.idle_names);
    this.withIdle = state.has("idle");
    this.apart = state.has("apart");
    this.frames = flameTree(this.data, this.withIdle ? new Set() : idle, !this.apart);
    this.zoomed = this.frames.find(({ id }) => id === Number(state.get("zoom"))) ?? this.frames[0];
    this.search = state.get("search") ?? "";
    this.surface = new Surface(this.data.heading, () => this.draw());
    this.status = el("span", { class: "status", role: "status" });
    const notes = [...this.data.notes, this.data.compare && "widths are the sum of before and after",
                   this.data.left_out > 0 && `${counted(this.data.left_out, "narrow frame")} did not fit`].filter(Boolean);
    this.element = el("div", "stage", this.tools(idle.size > 0), this.surface.element,
      el("div", "tools foot", legend(flameLegend(this.data)),
        el("span", "note", [this.data.heading, ...notes].join("; "), ". Click a frame to zoom.")));
    this.listen();
  }

  /** @param {Attributes} changes */
  link(changes = {}) {
    return linkTo("flames", { of: this.data.id, search: this.search, zoom: this.zoomed.id || undefined,
      idle: this.withIdle ? 1 : undefined, apart: this.apart ? 1 : undefined, ...changes });
  }

  /** @param {boolean} hasIdle */
  tools(hasIdle) {
    const go = (/** @type {Attributes} */ changes) => { location.hash = this.link({ ...changes, zoom: undefined }); };
    const choices = report.flames.map(({ id, title, heading }) => {
      const choice = button(title, heading, () => go({ of: id }));
      choice.setAttribute("aria-pressed", String(id === this.data.id));
      return choice;
    });
    /** @type {(key: string, on: boolean, words: string) => HTMLElement} */
    const toggle = (key, on, words) => {
      const box = el("input", { type: "checkbox", checked: on ? "" : undefined });
      box.addEventListener("change", () => go({ [key]: box.checked ? 1 : undefined }));
      return el("label", {}, box, words);
    };
    return el("div", "tools", el("span", "buttons", ...choices),
      searchBox("Search frames", this.search, text => { this.search = text; this.draw(); }),
      hasIdle && toggle("idle", this.withIdle, "Idle threads"), toggle("apart", this.apart, "Split pools"),
        button("Reset zoom", "Esc", () => this.zoom(this.frames[0])),
        this.status);
  }

  /** @param {Frame | undefined} frame */
  zoom(frame) {
    if (!frame) return;
    this.zoomed = frame;
    this.draw();
    this.surface.reveal(frame.depth * frameHeight, (frame.depth + 4) * frameHeight);
  }

  /** @param {Frame} frame */
  matches(frame) { return frame.depth > 0 && frame.name.toLowerCase().includes(this.search.toLowerCase()); }

  /** The frames in sight, with their edges in pixels. */
  boxes() {
    const scale = this.surface.element.clientWidth / this.zoomed.total;
    const boxes = [];
    for (let frame = this.zoomed.parent; frame; frame =
      frame.parent) boxes.push({ frame, x: 0, width: this.zoomed.total * scale });
    for (let pending = [this.zoomed], frame; (frame = pending.pop());) {
      boxes.push({ frame, x: (frame.left - this.zoomed.left) * scale, width: frame.total * scale });
      pending = pending.concat(frame.children.filter(child => child.total * scale >= 0.4));
    }
    return boxes;
  }

  draw() {
    const { data, surface, zoomed, frames: [root] } = this;
    if (root.total === 0) {
      this.status.textContent = "There is nothing to draw.";
      return;
    }
    const pen = surface.begin(frameHeight * (1 + this.boxes().reduce((most, { frame }) => Math.max(most, frame.depth), 0)));
    /** @type {Record<string, string>} */
    const colours = {};
    const colour = (/** @type {string} */ name) => colours[name] ??= colourOf(name);
    for (const { frame, x, width } of this.boxes()) {
      const y = frame.depth * frameHeight;
      if (y + frameHeight < surface.top || y > surface.top + surface.height) continue;
      const [tone, strength] = frameTone(data, frame);
      const found = this.search !== "" && this.matches(frame);
      const faded = !found && (this.search !== "" || frame.depth < zoomed.depth);
      pen.globalAlpha = found ? 1 : strength * (faded ? 0.55 : 1);
      pen.fillStyle = colour(found ? "found" : tone);
      pen.fillRect(x, y, Math.max(width - 1, Math.min(width, 0.6)), frameHeight - 1);
      pen.globalAlpha = faded ? 0.7 : 1;
      pen.fillStyle = colour(found ? "on-tone" : "text");
      fitText(pen, frame.name, x + 5, y + frameHeight / 2, width - 9);
    }
    const matched = this.search ? matchedWeight(root, frame => this.matches(frame)) : undefined;
    const status = !matched ? `${zoomed.name}: ${frameFigures(data, zoomed, root)}`
      : matched.total > 0 ? `Found: ${frameFigures(data, matched, root)}` : "No frame matches";
    this.status.textContent = status;
    remember(this.link());
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const point = this.surface.pointOf(event);
    const depth = Math.floor(point.y / frameHeight);
    return this.boxes().find(({ frame, x, width }) => frame.depth === depth && x <= point.x && point.x < x + width)?.frame;
  }

  listen() {
    const { canvas } = this.surface;
    canvas.addEventListener("click", event => this.zoom(this.frameAt(event)));
    canvas.addEventListener("mousemove", event => {
      const frame = this.frameAt(event);
      canvas.style.cursor = frame ? "pointer" : "";
      if (frame) showTip(event, el("b", {}, frame.name), frameFigures(this.data, frame, this.frames[0]));
      else hideTip();
    });
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const { parent, children } = this.zoomed;
    const siblings = parent?.children ?? [];
    const at = siblings.indexOf(this.zoomed);
    const moves = new Map([["ArrowUp", parent], ["ArrowDown", children[0]], ["ArrowLeft", siblings[at - 1]],
      ["ArrowRight", siblings[at + 1]],
                           ["Escape", this.frames[0]]]);
    this.zoom(moves.get(event.key));
    return moves.has(event.key);
  }
}

/** @param {URLSearchParams} state @returns {Shown} */
const flameView = state => new FlameView(state);
