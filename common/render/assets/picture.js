// What the flame graph and the scheduler map share. It comes before their own scripts.
// Data is read from the file's `metadata` elements, and names are only ever set as text content.
/* exported svg, names, make, unitOf */
"use strict";

const svg = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const byId = (/** @type {string} */ id) => /** @type {SVGElement} */ (svg.getElementById(id));
const metadata = (/** @type {string} */ id) => byId(id).textContent ?? "";
const names = metadata("names").split("\n");

/** @typedef {Record<string, string | number>} Attributes */

/** @type {<E extends Element>(element: E, attributes: Attributes) => E} */
const set = (element, attributes) => {
  for (const key in attributes) element.setAttribute(key, String(attributes[key]));
  return element;
};

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Element} parent @param {string} [text]
 */
function make(tag, attributes, parent, text) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  if (text !== undefined) element.textContent = text;
  return set(element, attributes);
}

/** @type {[size: number, name: string][]} */
const timeUnits = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];
const unitOf = (/** @type {number} */ ns) => timeUnits.find(([size]) => ns >= size) ?? timeUnits[3];
