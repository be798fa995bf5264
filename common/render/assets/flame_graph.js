// Hover, zoom and search in a flame graph. flame_graph.cpp writes the settings and the table.
/* global svg, byId, metadata, names, set, make, unitOf */
"use strict";

/**
 * @typedef {object} Frame
 * @property {number} depth
 * @property {number} name its place in `names`
 * @property {number} colour its place in the palette
 * @property {number} total
 * @property {number} self
 * @property {number} before the earlier profile's part of `total`, in a comparison
 * @property {Frame[]} callees
 * @property {Frame} [caller]
 * @property {Frame} [merged] what stands for its callees that are too narrow to draw
 * @property {boolean} [narrow] it is such a stand-in
 * @property {SVGGElement} [element]
 * @property {boolean} [isMatch]
 * @property {boolean} [leadsToMatch]
 * @property {boolean} [counted] it or a caller is a match
 */

(() => {
  /**
   * @type {Record<"margin" | "row" | "letter" | "top" | "footer" | "height" | "minWidth" | "weightPerCount", number>
   *   & Record<"compare" | "complete" | "time", boolean> & {countName: string, narrowFill: string, palette: string[]}}
   */
  const settings = JSON.parse(metadata("settings"));
  const { margin, row, letter, top, footer, compare } = settings;
  const layer = byId("frames"), details = byId("details"), hint = "Click a frame to zoom. Esc resets, and / searches.";
  const mostShown = 3000;

  // Each frame is followed by its callees.
  const path = /** @type {Frame[]} */ ([]);
  const frames = metadata("table").split("\n").map(line => {
    const [depth, name, colour, total, self, before] = line.split(" ").map(Number);
    /** @type {Frame} */
    const frame = { depth, name, colour, total, self, before, caller: path[depth - 1], callees: [] };
    frame.caller?.callees.push(frame);
    return path[depth] = frame;
  });
  const root = frames[0], frameOf = /** @type {Map<Node | null, Frame>} */ (new Map());
  let focus = root, shown = /** @type {Frame[]} */ ([]), searching = false, height = 0;

  const counts = new Intl.NumberFormat("en-US");
  /** @param {number} weight */
  function amount(weight) {
    if (!settings.time) return `${counts.format(weight / settings.weightPerCount)} ${settings.countName}`.trim();
    const [size, unit] = unitOf(weight / .9995);  // 999.5 us rounds to 1.00 ms
    if (size === 1) return weight + " ns";
    const value = weight / size;
    return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2) + " " + unit;
  }
  const percent = (/** @type {number} */ share) => (100 * share).toFixed(1) + "%";
  const nameOf = (/** @type {Frame} */ frame) => frame.narrow ? "narrower frames" : names[frame.name];
  /** @param {{total: number, before: number}} frame */
  function measure(frame) {
    if (!compare) return `${amount(frame.total)}, ${percent(frame.total / root.total)}`;
    const { before } = frame, after = frame.total - before;
    const change = !before ? "new" : !after ? "gone" : (after < before ? "" : "+") + percent(after / before - 1);
    return `${amount(before)} \u2192 ${amount(after)}, ${change}`;
  }
  /** @param {Frame} frame @param {string} name */
  const describe = (frame, name) => frame.narrow ? name : `${name} (${measure(frame)})`;
  /** A dotted name loses its package, and then its class, before its method.
   * @param {string} name @param {number} room */
  function abbreviate(name, room) {
    const parts = /^[a-z_][^\s:+[]*[./]([^\s:+./]+)\.([a-z_<][^\s:+./]*)$/i.exec(name);
    if (!parts || name.length <= room) return name;
    const [, owner, method] = parts;
    return [`..${owner}.${method}`, `..${method}`].find((text) => text.length <= room) ?? method;
  }
  /** @param {string} name @param {number} pixels */
  function fit(name, pixels) {
    const room = Math.floor(pixels / letter);
    if (room < 3) return "";
    const text = abbreviate(name, room);
    // Letters from U+1100 on are taken to be twice as wide.
    let used = 0, kept = "";
    for (const next of text) {
      used += next >= "\u1100" ? 2 : 1;
      if (used > room) return kept + "..";
      if (used <= room - 2) kept += next;
    }
    return text;
  }

  /** @param {Frame} frame @param {number} x @param {number} width @param {boolean} isCaller */
  function show(frame, x, width, isCaller) {
    if (!frame.element) {
      frame.element = make("g", frame.narrow ? { class: "narrow" } : {}, layer);
      make("title", {}, frame.element, describe(frame, nameOf(frame)));
      make("rect", { height: row - 1, fill: settings.palette[frame.colour] ?? settings.narrowFill }, frame.element);
      frameOf.set(frame.element, frame);
    }
    const [, rect, text] = frame.element.children, y = -(frame.depth + 1) * row;
    set(rect, { x, y, width: width > 2 ? width - .6 : width });
    // Text is what takes a browser longest, and most frames are too narrow for any.
    const label = fit(nameOf(frame), width - 7);
    if (label) set(text ?? make("text", {}, frame.element), { x: x + 4, y: y + 12.5 }).textContent = label;
    else text?.remove();
    frame.element.classList.toggle("caller", isCaller);
    layer.appendChild(frame.element);
    shown.push(frame);
  }

  /**
   * The boxes from the focus up that are at least `least` pixels wide.
   * @param {number} span @param {number} least
   */
  function boxes(span, least) {
    /** @type {[frame: Frame, x: number, width: number][]} */
    const found = [[focus, margin, span]];
    const scale = span / focus.total;
    for (const [frame, left] of found) {
      let x = left, rest = frame.total - frame.self;
      for (const callee of frame.callees) {
        const width = callee.total * scale;
        if (width < least) continue;
        found.push([callee, x, width]);
        x += width;
        rest -= callee.total;
      }
      if (rest * scale >= least) {
        frame.merged ??= { narrow: true, depth: frame.depth + 1, caller: frame, callees: [],
                           name: -1, colour: -1, total: 0, self: 0, before: 0 };
        found.push([frame.merged, x, rest * scale]);
      }
    }
    return found;
  }

  function draw() {
    const width = Math.max(1000, window.innerWidth - 16), span = width - 2 * margin;
    let least = settings.minWidth, found = boxes(span, least);
    while (found.length > mostShown && least < span / 2) found = boxes(span, least = least * 2 + .1);
    layer.replaceChildren();
    shown = [];
    for (let frame = focus.caller; frame; frame = frame.caller) show(frame, margin, span, true);
    for (const [frame, x, size] of found) show(frame, x, size, false);

    // The picture only grows, and the page scrolls with it, so that nothing moves under the pointer.
    const needed = top + (found[found.length - 1][0].depth + 1) * row + footer, growth = height && needed - height;
    height = Math.max(height, needed, settings.height);
    set(svg, { width, height, viewBox: `0 0 ${width} ${height}` });
    if (growth > 0) window.scrollBy(0, growth);
    set(layer, { transform: `translate(0 ${height - footer})` });
    set(tools, { transform: `translate(${width - margin - 330} 14)` });
    set(matched, { x: width - margin });
    reset.style.display = focus === root && !searching ? "none" : "";
    highlight();
    placeStatus();
  }

  function placeStatus() {
    const bottom = Math.min(height, window.scrollY + window.innerHeight);
    set(byId("status"), { transform: `translate(0 ${bottom - footer + 6})` });
  }

  function highlight() {
    svg.classList.toggle("searching", searching);
    for (const frame of shown) {
      const hit = frame.narrow ? frame.caller?.callees.some(c => c.leadsToMatch && !c.element?.isConnected) : frame.isMatch;
      frame.element?.classList.toggle("match", !!hit);
    }
  }

  /** @param {string} pattern looked for as plain text and, where it finds nothing so, as a regular expression */
  function matchingNames(pattern) {
    const lower = pattern.toLowerCase(), plain = names.map(name => name.toLowerCase().includes(lower));
    if (plain.includes(true)) return plain;
    try {
      const expression = new RegExp(pattern, "i");
      return names.map(name => expression.test(name));
    } catch {
      return plain;
    }
  }

  /** @param {string} pattern */
  function search(pattern) {
    searching = pattern !== "";
    const matches = searching ? matchingNames(pattern) : [], sum = { total: 0, before: 0 };
    for (const frame of frames) {
      frame.leadsToMatch = frame.isMatch = frame !== root && !!matches[frame.name];
      frame.counted = frame.isMatch || frame.caller?.counted;
      if (!frame.isMatch || frame.caller?.counted) continue;
      sum.total += frame.total;
      sum.before += frame.before;
    }
    for (const { caller, leadsToMatch } of [...frames].reverse()) if (caller && leadsToMatch) caller.leadsToMatch = true;
    const verb = settings.complete ? "Matched " : "Matched at least ";
    matched.textContent = !searching ? "" : sum.total ? verb + measure(sum) : "No match";
    draw();
  }

  function clear() {
    focus = root;
    search(input.value = "");
  }

  const tools = make("g", {}, svg), reset = make("g", { id: "reset" }, tools);
  make("rect", { x: .5, y: .5, width: 69, height: 25, rx: 5 }, reset);
  make("text", { x: 35, y: 17, "text-anchor": "middle" }, reset, "Reset");
  const input = /** @type {HTMLInputElement} */ (document.createElementNS("http://www.w3.org/1999/xhtml", "input"));
  set(input, { id: "search", placeholder: "Search: text or regular expression", spellcheck: "false" });
  make("foreignObject", { x: 80, width: 250, height: 26 }, tools).append(input);
  const matched = make("text", { id: "matched", y: 17, "text-anchor": "end" }, byId("status"));
  const frameAt = (/** @type {Event} */ event) => frameOf.get(/** @type {Node} */ (event.target).parentNode);

  layer.addEventListener("click", event => {
    const frame = frameAt(event);
    if (!frame) return;
    focus = frame.narrow && frame.caller ? frame.caller : frame;
    draw();
  });
  layer.addEventListener("mouseover", event => {
    const frame = frameAt(event), room = svg.width.baseVal.value - (searching ? 560 : 300);
    if (frame) details.textContent = describe(frame, fit(nameOf(frame), room));
  });
  layer.addEventListener("mouseout", () => details.textContent = hint);
  reset.addEventListener("click", clear);
  input.addEventListener("input", () => search(input.value));
  window.addEventListener("keydown", event => {
    if (event.key === "Escape") clear();
    const find = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (find || (event.key === "/" && event.target !== input)) {
      event.preventDefault();
      input.focus();
    }
  });
  window.addEventListener("resize", draw);
  window.addEventListener("scroll", placeStatus);

  svg.classList.add("live");
  details.textContent = hint;
  search(input.value = new URLSearchParams(location.search).get("s") ?? "");
})();
