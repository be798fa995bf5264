// Who waits for whom, in layers from the top down.
/* global report, el, shape, linkTo, duration, counted, toneOf, chip */
/* exported graphView */
"use strict";

/**
 * A node, or a point that an edge passes.
 * @typedef {{island: number, layer: number, width: number, x: number, links: Spot[]}} Spot
 */

const nodeHeight = 46;
const layerHeight = 58;
const letterWidth = 7.2;
const longestName = 34;
const cut = (/** @type {string} */ text) => text.length > longestName ? `${text.slice(0, longestName - 1)}…` : text;

/**
 * Each node's depth. The lightest edge of a cycle points upwards.
 * @param {number} count @param {GraphEdge[]} edges heaviest first
 */
function depthsOf(count, edges) {
  /** @type {number[][]} */
  const below = Array.from({ length: count }, () => []);
  /** @type {(from: number, to: number) => boolean} */
  const reaches = (from, to) => from === to || below[from].some(next => reaches(next, to));
  for (const { from, to } of edges.filter(edge => edge.from !== edge.to)) {
    if (reaches(to, from)) below[to].push(from);
    else below[from].push(to);
  }
  const depths = below.map(() => 0);
  for (let round = 0; round < count; ++round) {
    below.forEach((nexts, node) => nexts.forEach(next => { depths[next] = Math.max(depths[next], depths[node] + 1); }));
  }
  // A node with nothing above it sits just over the highest that it waits for.
  return depths.map((depth, node) => depth > 0 || below[node].length === 0 ? depth
    : Math.min(...below[node].map(next => depths[next])) - 1);
}

/**
 * For each node, a number that it shares with all that it is joined to. Each island is drawn apart.
 * @param {number} count @param {GraphEdge[]} edges
 */
const islandsOf = (count, edges) => edges.reduce(
  (islands, { from, to }) => islands.map(island => island === islands[to] ? islands[from] : island), [...Array(count).keys()]);

/**
 * Moves each spot towards those that it is linked to, keeping a layer's spots apart.
 * @param {Spot[]} spots
 */
function spread(spots) {
  const [gap, rounds] = [22, 40];
  const layers = Array.from({ length: Math.max(...spots.map(spot => spot.layer)) + 1 },
    (_, layer) => spots.filter(spot => spot.layer === layer));
  for (let round = 0; round < rounds; ++round) {
    for (const layer of round % 2 ? [...layers].reverse() : layers) {
      // The first rounds look one way only, which is what untangles the order.
      const side = (/** @type {Spot} */ spot, /** @type {Spot} */ other) =>
        round >= rounds / 2 || other.layer > spot.layer === (round % 2 === 1);
      for (const spot of layer) {
        const others = spot.links.filter(other => side(spot, other));
        if (others.length > 0) spot.x = others.reduce((sum, other) => sum + other.x, 0) / others.length;
      }
      layer.sort((a, b) => a.x - b.x);
      const apart = layer.map((spot, at) => at === 0 ? 0 : (layer[at - 1].width + spot.width) / 2 + gap);
      const [right, left] = [layer.map(spot => spot.x), layer.map(spot => spot.x)];
      for (let at = 1; at < layer.length; ++at) right[at] = Math.max(right[at], right[at - 1] + apart[at]);
      for (let at = layer.length - 2; at >= 0; --at) left[at] = Math.min(left[at], left[at + 1] - apart[at + 1]);
      layer.forEach((spot, at) => { spot.x = (left[at] + right[at]) / 2; });
    }
  }
}

/** @param {GraphNode} node */
function captionOf(node) {
  if (node.kind !== "thread") return cut(node.caption ?? node.kind);
  return node.running_ns ? `ran for ${duration(node.running_ns)} of it` : node.target ? "in the target" : "outside the target";
}

/**
 * Nodes take the even layers, so that each edge has a spot of its own for its label.
 * @param {GraphNode[]} nodes @param {GraphEdge[]} edges @param {number[]} islands
 */
function layOut(nodes, edges, islands) {
  const depths = depthsOf(nodes.length, edges);
  /** @type {Spot[]} */
  const spots = nodes.map((node, index) => ({
    island: islands[index], layer: 2 * depths[index], x: index, links: [],
      width: 36 + letterWidth * Math.max(cut(node.name).length, 0.85 * captionOf(node).length),
  }));
  const paths = edges.map(({ from, to }) => {
    const path = [spots[from]];
    const step = Math.sign(spots[to].layer - spots[from].layer);
    const layers = Array.from({ length: Math.abs(spots[to].layer - spots[from].layer) - 1 },
      (_, at) => spots[from].layer + step * (at + 1));
    for (const layer of from === to ? [spots[from].layer + 1]
      : layers) path.push({ island: islands[from], layer, x: from, links: [], width: path.length === 1 ? 76 : 4 });
    spots.push(...path.slice(1));
    path.push(spots[to]);
    path.slice(1).forEach((spot, at) => spot.links.push(path[at]) && path[at].links.push(spot));
    return path;
  });
  for (const island of new Set(islands)) spread(spots.filter(spot => spot.island === island));
  return { spots, paths };
}

const heightOf = (/** @type {Spot} */ spot) => nodeHeight / 2 + spot.layer * layerHeight;

/** @param {GraphEdge} edge @param {Spot[]} path @param {number} heaviest */
function edgeShape(edge, path, heaviest) {
  const arrowLength = 9;
  const last = path.length - 1;
  const points = path.map((spot, at) => {
    if (at !== 0 && at !== last) return [spot.x, heightOf(spot)];
    const other = path[at === 0 ? 1 : at - 1];
    const reach = spot.width / 2 - 16;
    const lean = edge.from === edge.to ? (at === 0 ? -24 : 24) : (other.x - spot.x) / 2.5;
    return [spot.x + Math.max(-reach, Math.min(reach, lean)),
            heightOf(spot) + Math.sign(other.layer - spot.layer) * (nodeHeight / 2 + (at === 0 ? 0 : arrowLength))];
  });
  const curves = points.slice(1)
    .map(([x, y], at) => `C${points[at][0]} ${(points[at][1] + y) / 2} ${x} ${(points[at][1] + y) / 2} ${x} ${y}`);
  const thickness = 1.5 + 9 * edge.ns / heaviest;
  const [x, y] = points[last];
  const wing = thickness / 2 + 4;
  return shape("g", { class: `edge ${toneOf(edge.doing)}` }, shape("title", {}, edge.text),
    shape("path", { class: "wire", d: `M${points[0].join(" ")}${curves.join("")}`, "stroke-width": thickness }),
    shape("path", { class: "head",
      d: `M${x - wing} ${y}H${x + wing}L${x} ${y + arrowLength * Math.sign(path[last].layer - path[last - 1].layer)}Z` }),
    shape("rect", { x: points[1][0] - 36, y: points[1][1] - 10, width: 72, height: 20, rx: 10 }),
    shape("text", { x: points[1][0], y: points[1][1] + 4 }, duration(edge.ns)));
}

/** @param {GraphNode} node @param {Spot} spot @param {boolean} marked */
function nodeShape(node, spot, marked) {
  const y = heightOf(spot);
  const thread = node.kind === "thread";
  return shape("a", { class: `node ${thread ? "thread" : toneOf(node.kind)} ${marked ? "marked" : ""}`,
                      href: node.target ? linkTo("threads", { name: node.stem }) : undefined },
    shape("title", {}, node.name, node.caption && `, ${node.caption}`),
    shape("rect", { x: spot.x - spot.width / 2, y: y - nodeHeight / 2, width: spot.width, height: nodeHeight,
      rx: thread ? 7 : nodeHeight / 2 }),
    shape("text", { class: "name", x: spot.x, y: y - 3 }, cut(node.name || node.kind)),
    shape("text", { class: "caption", x: spot.x, y: y + 13 }, captionOf(node)));
}

/** @param {Spot[]} spots @param {SVGElement[]} shapes */
function picture(spots, shapes) {
  const margin = 16;
  const left = Math.min(...spots.map(spot => spot.x - spot.width / 2)) - margin;
  const width = Math.max(...spots.map(spot => spot.x + spot.width / 2)) + margin - left;
  const height = Math.max(...spots.map(heightOf)) + nodeHeight / 2 + 2 * margin;
  return shape("svg", { viewBox: `${left} ${-margin} ${width} ${height}`, width, style: `min-width: ${0.75 * width}px` },
    ...shapes);
}

/** @param {URLSearchParams} state @returns {Shown} */
function graphView(state) {
  const { nodes, edges, left_out } = report.graph ?? { nodes: [], edges: [], left_out: 0 };
  if (edges.length === 0) return { element: el("div", "document", el("p", "note", "The trace shows no hold-up of any thread.")) };
  const islands = islandsOf(nodes.length, edges);
  const { spots, paths } = layOut(nodes, edges, islands);
  const wires = edges.map((edge, at) => edgeShape(edge, paths[at], edges[0].ns));
  const boxes = nodes.map((node, at) => nodeShape(node, spots[at], node.stem === state.get("name")));
  const sentences = edges.map(edge => el("li", { tabindex: 0 },
    el("div", "line", el("span", "amount", duration(edge.ns)),
      el("b", "words", `${nodes[edge.from].name} → ${nodes[edge.to].name || nodes[edge.to].kind}`)),
    el("div", "line", el("span", "amount"), chip(edge.doing), el("span", "words note", edge.text))));
  /** @type {(element: Element, chosen: (edge: GraphEdge) => boolean) => void} */
  const lights = (element, chosen) => {
    for (const [type, on] of Object.entries({ mouseenter: true, focus: true, mouseleave: false, blur: false })) {
      element.addEventListener(type, () => edges.forEach((edge, at) =>
        [wires[at], sentences[at]].forEach(part => part.classList.toggle("dim", on && !chosen(edge)))));
    }
  };
  boxes.forEach((box, at) => lights(box, edge => edge.from === at || edge.to === at));
  edges.forEach((own, at) => [wires[at], sentences[at]].forEach(part => lights(part, edge => edge === own)));
  return {
    element: el("div", "split",
      el("div", "graph", ...[...new Set(islands)].map(island => picture(spots.filter(spot => spot.island === island),
        [...wires.filter((_, at) => islands[edges[at].from] === island), ...boxes.filter((_, at) => islands[at] === island)]))),
      el("aside", "panel", el("h3", {}, "Who waits for whom"),
        el("p", "note",
          "An arrow leads to what was waited for. Its time is what the target's threads lost along it, summed over them, ",
          "whether they waited there or further up. Waiting for work is left out.",
          left_out > 0 && ` So are ${counted(left_out, "lighter arrow")}.`),
        el("ul", "edges", ...sentences))),
  };
}
