// Making elements, links, tips and canvases. Names are only ever set as text.
/* global plain */
/* exported el, shape, button, linkTo, remember, showTip, hideTip, colourOf, legend, searchBox, Surface, fitText */
"use strict";

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | undefined>} Attributes */
/**
 * What a tab shows. `key` says whether it used the key, and `draw` is called when its size or colours change.
 * @typedef {{element: HTMLElement, key?: (event: KeyboardEvent) => boolean, draw?: () => void}} Shown
 */

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
const filled = (element, attributes, children) => {
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(key, plain(String(value)));
  }
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? plain(child) : child);
  }
  return element;
};

/**
 * A string in the place of attributes is the class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes @param {Child[]} children
 */
function el(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), typeof attributes === "string" ? { class: attributes } : attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} text @param {string} title @param {() => void} action */
function button(text, title, action) {
  const element = el("button", { type: "button", title }, text);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} placeholder @param {string} value @param {(text: string) => void} changed */
function searchBox(placeholder, value, changed) {
  const box = el("input", { type: "search", placeholder: `${placeholder}  ( / )`, "aria-label": placeholder });
  box.value = value;
  box.addEventListener("input", () => changed(box.value));
  return box;
}

/** @param {string} view @param {Attributes} state */
function linkTo(view, state = {}) {
  const pairs = Object.entries(state).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])).toString();
  return `#${view}${query && "?"}${query}`;
}

let remembering = 0;
/**
 * Puts a view's state in the address. Browsers limit how often that may change.
 * @param {string} link
 */
function remember(link) {
  const from = location.hash;
  clearTimeout(remembering);
  remembering = setTimeout(() => location.hash === from && history.replaceState(null, "", link), 150);
}

const tip = el("div", { class: "tip", role: "tooltip", hidden: "" });
/** @param {MouseEvent} event @param {Child[]} lines */
function showTip(event, ...lines) {
  tip.replaceChildren(...lines.filter(Boolean).map(line => el("div", {}, line)));
  tip.hidden = false;
  document.body.append(tip);
  const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${below ? event.clientY + 18 : event.clientY - tip.offsetHeight - 10}px`;
}
function hideTip() { tip.hidden = true; }

const colourOf = (/** @type {string} */ name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const legend = (/** @type {[tone: string, words: string][]} */ entries) =>
  el("div", "legend", ...entries.map(([tone, words]) => el("span", {}, el("i", { style: `background: var(--${tone})` }), words)));

/**
 * Writes as much of the text as fits.
 * @type {(pen: CanvasRenderingContext2D, text: string, x: number, y: number, room: number) => void}
 */
const fitText = (pen, text, x, y, room) => {
  if (room < 20) return;
  let shown = plain(text.slice(0, room / 3));
  for (let keep = shown.length, width; keep > 1 && (width = pen.measureText(shown).width) > room;) {
    keep = Math.min(keep - 1, Math.floor(keep * room / width));
    shown = `${shown.slice(0, keep)}…`;
  }
  pen.fillText(shown, x, y);
};

/** A canvas that scrolls over a picture of any height, and holds only the part in sight. */
class Surface {
  /** @param {string} label @param {() => void} draw */
  constructor(label, draw) {
    this.canvas = el("canvas", { role: "img", "aria-label": label });
    this.sheet = el("div", {}, this.canvas);
    this.element = el("div", "surface", this.sheet);
    this.element.addEventListener("scroll", draw);
    this.canvas.addEventListener("mouseleave", hideTip);
    this.width = 0;
    this.height = 0;
  }

  get top() { return this.element.scrollTop; }

  /**
   * A clear pen, in the picture's own coordinates.
   * @param {number} pictureHeight
   */
  begin(pictureHeight) {
    this.height = this.element.clientHeight;
    this.sheet.style.height = `${Math.max(pictureHeight, this.height)}px`;
    this.width = this.element.clientWidth;
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    this.canvas.style.width = `${this.width}px`;
    this.canvas.style.height = `${this.height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(0, -this.top);
    pen.font = `12px ${colourOf("sans")}`;
    pen.textBaseline = "middle";
    return pen;
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top + this.top };
  }

  /**
   * Scrolls until this band is in sight.
   * @param {number} top @param {number} bottom
   */
  reveal(top, bottom) { this.element.scrollTop = Math.min(top, Math.max(this.top, bottom - this.height)); }
}
