// The doubts, how the trace was recorded, and the keys.
/* global report, el, linkTo, counted */
/* exported aboutView, doubtsBanner */
"use strict";

/** @param {Doubt[]} doubts */
function doubtsBanner(doubts) {
  const serious = doubts.filter(doubt => !doubt.minor);
  return serious.length > 0 && el("a", { class: "banner", href: linkTo("about") },
    el("b", {}, counted(serious.length, "doubt")), el("span", {}, serious.map(doubt => doubt.text).join(" · ")));
}

/** @param {string} title @param {[Child, string][]} pairs */
const factsCard = (title, pairs) =>
  el("section", "card", el("h3", {}, title),
    el("dl", "facts", ...pairs.flatMap(([term, text]) => [el("dt", {}, term), el("dd", {}, text)])));

/** @returns {Shown} */
function aboutView() {
  const keys = {
    "1 to 9": "Go to a tab", "/": "Search or filter", "T": "Light or dark", "?": "This page",
    "W S": "Timeline: zoom in and out", "A D": "Timeline: pan; so do the arrows",
      "N P": "Timeline: the next and the previous stall",
    "0": "Timeline: the whole trace", "Arrows": "Flame graph: zoom to a caller, callee or neighbour",
      "Esc": "Drop the zoom or the choice",
  };
  const doubts = report.doubts.map(({ name, text, minor }) => /** @type {[Child, string]} */ (
    [el("code", {}, name), text + (minor ? " (too slight to change the answer)" : "")]));
  return {
    element: el("div", "document", el("div", "columns",
      el("div", {}, doubts.length > 0 ? factsCard("Doubts", doubts)
        : el("section", "card", el("h3", {}, "Doubts"),
          el("p", {}, "None: nothing was lost, and no report lacked what it needs.")),
      factsCard("How it was recorded", [["Report", `tsuite ${report.command}`], ...Object.entries(report.about)])),
      el("aside", {}, factsCard("Keys", Object.entries(keys).map(([key, text]) => [el("kbd", {}, key), text])),
        el("p", "note", "The address follows what you look at, so a link to this file opens the same view.")))),
  };
}
