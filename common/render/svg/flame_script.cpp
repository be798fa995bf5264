#include "common/render/svg/flame_script.hpp"

namespace tsuite {

std::string_view flame_style() {
  return R"css(
text, input { font: 12px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #57606a }
#heading { font-size: 18px; font-weight: 600; fill: #1b2330 }
.note { fill: #8a5a00 }
#frames text, #details { font: 11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  fill: #16202c; white-space: pre; pointer-events: none }
#frames rect { height: 17px; rx: 2px }
.live #frames g, #reset { cursor: pointer }
#frames g:hover rect { stroke: #16202c; stroke-width: 1 }
#frames .narrow text { fill: #6e7781; font-style: italic }
#frames .caller { opacity: .55 }
.searching #frames rect { fill-opacity: .35 }
.searching #frames .match rect { fill: #ee7fe0; fill-opacity: 1 }
#reset rect { fill: #f3f5f8; stroke: #c9d1d9 }
#reset text, #matched { fill: #1b2330 }
input { box-sizing: border-box; width: 100%; height: 26px; padding: 0 8px; border: 1px solid #c9d1d9;
  border-radius: 5px; outline: none; color: #1b2330; background: #fff }
input:focus { border-color: #4c8fe0 }
)css";
}

std::string_view flame_script() {
  return R"js(
"use strict";
(() => {
  const svg = document.documentElement, byId = id => document.getElementById(id);
  const settings = JSON.parse(byId("settings").textContent);
  const { margin, row, letter, top, footer, compare } = settings;
  const names = byId("names").textContent.split("\n");
  const layer = byId("frames"), details = byId("details"), hint = "Click a frame to zoom. Esc resets, and / searches.";
  const mostShown = 3000;

  // Each frame is followed by its callees.
  const path = [];
  const frames = byId("table").textContent.split("\n").map(line => {
    const [depth, name, colour, total, self, before] = line.split(" ").map(Number);
    const frame = { depth, name, colour, total, self, before, caller: path[depth - 1], callees: [] };
    frame.caller?.callees.push(frame);
    return path[depth] = frame;
  });
  const root = frames[0], frameOf = new Map();
  let focus = root, shown = [], matches = null, height = 0;

  function make(tag, attributes, parent, space = svg.namespaceURI) {
    return set(parent.appendChild(document.createElementNS(space, tag)), attributes);
  }
  function set(element, attributes) {
    for (const key in attributes) element.setAttribute(key, attributes[key]);
    return element;
  }

  const counts = new Intl.NumberFormat("en-US");
  function amount(weight) {
    if (!settings.time) return `${counts.format(weight / settings.weightPerCount)} ${settings.countName}`.trim();
    const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([size]) => weight >= size * .9995) ?? [];
    if (!unit) return weight + " ns";
    const value = weight / size;
    return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2) + " " + unit;
  }
  const percent = share => (100 * share).toFixed(1) + "%";
  const nameOf = frame => frame.narrow ? "narrower frames" : names[frame.name];
  function measure(frame) {
    if (!compare) return `${amount(frame.total)}, ${percent(frame.total / root.total)}`;
    const { before } = frame, after = frame.total - before;
    const change = !before ? "new" : !after ? "gone" : (after < before ? "" : "+") + percent(after / before - 1);
    return `${amount(before)} \u2192 ${amount(after)}, ${change}`;
  }
  const describe = (frame, name) => frame.narrow ? name : `${name} (${measure(frame)})`;
  function fit(text, pixels) {
    const room = Math.floor(pixels / letter);
    if (room < 3) return "";
    // Letters from U+1100 on are taken to be twice as wide.
    let used = 0, kept = "";
    for (const next of text) {
      used += next >= "\u1100" ? 2 : 1;
      if (used > room) return kept + "..";
      if (used <= room - 2) kept += next;
    }
    return text;
  }

  function show(frame, x, width, isCaller) {
    if (!frame.element) {
      frame.element = make("g", frame.narrow ? { class: "narrow" } : {}, layer);
      make("title", {}, frame.element).textContent = describe(frame, nameOf(frame));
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

  // The boxes from the focus up that are at least `least` pixels wide.
  function boxes(span, least) {
    const scale = span / focus.total, found = [[focus, margin, span]];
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
        frame.merged ??= { narrow: true, depth: frame.depth + 1, caller: frame, callees: [], total: 0, self: 0 };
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
    const needed = top + (found.at(-1)[0].depth + 1) * row + footer, growth = height && needed - height;
    height = Math.max(height, needed, settings.height);
    set(svg, { width, height, viewBox: `0 0 ${width} ${height}` });
    if (growth > 0) window.scrollBy(0, growth);
    set(layer, { transform: `translate(0 ${height - footer})` });
    set(tools, { transform: `translate(${width - margin - 330} 14)` });
    set(matched, { x: width - margin });
    reset.style.display = focus === root && !matches ? "none" : "";
    highlight();
    placeStatus();
  }

  function placeStatus() {
    const bottom = Math.min(height, window.scrollY + window.innerHeight);
    set(byId("status"), { transform: `translate(0 ${bottom - footer + 6})` });
  }

  function highlight() {
    svg.classList.toggle("searching", !!matches);
    for (const frame of shown) {
      const hit = frame.narrow ? frame.caller.callees.some(c => c.leadsToMatch && !c.element?.isConnected) : frame.isMatch;
      frame.element.classList.toggle("match", !!hit);
    }
  }

  // A pattern is looked for as plain text and, where it finds nothing so, as a regular expression.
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

  function search(pattern) {
    matches = pattern ? matchingNames(pattern) : null;
    const sum = { total: 0, before: 0 };
    for (const frame of frames) {
      frame.leadsToMatch = frame.isMatch = frame !== root && !!matches?.[frame.name];
      frame.counted = frame.isMatch || frame.caller?.counted;
      if (!frame.isMatch || frame.caller.counted) continue;
      sum.total += frame.total;
      sum.before += frame.before;
    }
    for (let i = frames.length - 1; i > 0; --i) frames[i].caller.leadsToMatch ||= frames[i].leadsToMatch;
    const verb = settings.complete ? "Matched " : "Matched at least ";
    matched.textContent = !matches ? "" : sum.total ? verb + measure(sum) : "No match";
    draw();
  }

  function zoom(frame) {
    focus = frame;
    draw();
  }
  function clear() {
    focus = root;
    search(input.value = "");
  }

  const tools = make("g", {}, svg), reset = make("g", { id: "reset" }, tools);
  make("rect", { x: .5, y: .5, width: 69, height: 25, rx: 5 }, reset);
  make("text", { x: 35, y: 17, "text-anchor": "middle" }, reset).textContent = "Reset";
  const input = make("input", { id: "search", placeholder: "Search: text or regular expression", spellcheck: false },
                     make("foreignObject", { x: 80, width: 250, height: 26 }, tools), "http://www.w3.org/1999/xhtml");
  const matched = make("text", { id: "matched", y: 17, "text-anchor": "end" }, byId("status"));
  const frameAt = event => frameOf.get(event.target.parentNode);

  layer.addEventListener("click", event => {
    const frame = frameAt(event);
    if (frame) zoom(frame.narrow ? frame.caller : frame);
  });
  layer.addEventListener("mouseover", event => {
    const frame = frameAt(event), room = svg.width.baseVal.value - (matches ? 560 : 300);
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
)js";
}

}  // namespace tsuite
