// Any report's tables, sortable and filtered. They know nothing of what a column means but its key.
/* global el, button, linkTo, remember, searchBox, counted, doubtsBanner, report */
/* exported sheetView */
"use strict";

/** @param {Cell} cell */
const numberOf = ([text, value]) => value === null ? parseFloat(text) : Number(value);

/**
 * What is not known comes last either way.
 * @param {TableData} table @param {number} order the column from 1, negative for descending
 */
function sortedRows(table, order) {
  const column = Math.abs(order) - 1;
  if (!table.columns[column]) return table.rows;
  return [...table.rows].sort(({ cells: a }, { cells: b }) => {
    if (table.columns[column].text) return Math.sign(order) * a[column][0].localeCompare(b[column][0], "en", { numeric: true });
    const [first, second] = [numberOf(a[column]), numberOf(b[column])];
    return Number(isNaN(first)) - Number(isNaN(second)) || Math.sign(order) * (first - second) || 0;
  });
}

/** @param {TableData} table @param {Cell[]} cells @param {{column: number, most: number}} [gauge] */
function cellsOf(table, cells, gauge) {
  return cells.map((cell, at) => {
    const [text] = cell;
    const { key, title, text: isText } = table.columns[at];
    if (key === "verdict") return el("td", "text", el("span", { class: "chip verdict", "data-verdict": text }, text));
    // A histogram's bars.
    if (title.trim() === "" && /^#+$/.test(text)) return el("td", "text",
      el("span", "bar", el("i", { class: "running", style: `width: ${2 * text.length}%` })));
    const share = at === gauge?.column ? numberOf(cell) / gauge.most : 0;
    return el("td", { class: isText ? "text" : undefined, title: isText ? text : undefined,
      style: share > 0 ? `--share: ${100 * share}%` : undefined },
      isText ? text : text.replace(/(?<=\d) ?(ns|us|ms|s)$/, (_, unit) => ` ${unit === "us" ? "µs" : unit}`));
  });
}

/** @param {TableData} table @param {Row} row @param {boolean} open @param {{column: number, most: number}} gauge */
function rowsOf(table, row, open, gauge) {
  const details = row.details.filter(Boolean);
  const lines = el("tr", { class: "details", hidden: open ? undefined : "" }, el("td"),
    el("td", { colspan: table.columns.length }, ...details.map(line => el("div", {}, line))));
  if (table.columns.length === 0) return [lines];
  const toggle = details.length > 0 &&
    el("button", { type: "button", class: "toggle", "aria-label": "Details", "aria-expanded": String(open) });
  const own = el("tr", toggle ? "opens" : {}, el("td", "lead", toggle), ...cellsOf(table, row.cells, gauge));
  if (!toggle) return [own];
  own.addEventListener("click", () => {
    if (getSelection()?.toString()) return;
    lines.hidden = !lines.hidden;
    toggle.setAttribute("aria-expanded", String(!lines.hidden));
  });
  return [own, lines];
}

/** @param {TableData} table @param {number} order @param {string} filter @param {(order: number) => void} sort */
function tableCard(table, order, filter, sort) {
  const linesOpenAtFirst = 30;
  const headings = table.columns.map(({ title, text }, at) => {
    const sorted = Math.abs(order) === at + 1;
    return el("th", { class: text ? "text" : undefined,
      "aria-sort": sorted ? (order > 0 ? "ascending" : "descending") : undefined },
      title.trim() && button(title, "Sort by this", () => sort(sorted ? -order : text ? at + 1 : -at - 1)));
  });
  const main = table.columns.findIndex(({ key, title }) => /(^|_)total_ns$/.test(key) || /^self$/i.test(title));
  const column = order !== 0 && table.columns[Math.abs(order) - 1]?.text === false ? Math.abs(order) - 1 : main;
  const gauge = { column, most: Math.max(...table.rows.map(row => row.cells[column] ? numberOf(row.cells[column]) || 0 : 0)) };
  const rows = sortedRows(table, order)
    .filter(row => [...row.cells.map(([text]) => text), ...row.details].join("\n").toLowerCase().includes(filter));
  let lines = 0;
  const body = rows.flatMap((row, at) =>
    rowsOf(table, row, (lines += row.details.length) <= linesOpenAtFirst || at === 0 || table.columns.length === 0, gauge));
  return el("section", "card sheet", table.title && el("h2", {}, table.title),
    el("table", {}, el("thead", {}, el("tr", {}, el("th"), ...headings)), el("tbody", {}, ...body),
      table.totals.length > 0 && !filter && el("tfoot", {}, el("tr", {}, el("td"), ...cellsOf(table, table.totals)))),
    rows.length === 0 && el("p", "note", filter ? "No row matches." : "There are no rows."),
    table.left_out > 0 && el("p", "note", `${counted(table.left_out, "more row")} did not fit; --format csv has them all.`));
}

/** @param {Sheet} sheet @param {URLSearchParams} state @returns {Shown} */
function sheetView(sheet, state) {
  const orders = sheet.tables.map((_, at) => Math.trunc(Number(state.get("sort")?.split(",")[at])) || 0);
  const cards = el("div");
  const show = () => {
    cards.replaceChildren(...sheet.tables.map((table, at) => tableCard(table, orders[at], box.value.toLowerCase(), order => {
      orders[at] = order;
      show();
      cards.children[at].querySelector("th[aria-sort]")?.querySelector("button")?.focus();
    })));
    remember(linkTo(sheet.id, { filter: box.value, sort: orders.some(Boolean) ? orders.join(",") : "" }));
  };
  const box = searchBox("Filter rows", state.get("filter") ?? "", show);
  show();
  const difference = sheet.id === "changes" && report.flames.some(({ compare }) => compare);
  return {
    element: el("div", "document", doubtsBanner(report.findings && sheet.id !== "changes" ? sheet.doubts : report.doubts),
      el("div", "tools", box, difference &&
        el("nav", "evidence", el("a", { href: linkTo("flames", { of: "difference" }) }, "As a flame graph"))),
      cards, ...sheet.notes.map(note => el("p", "note", note))),
  };
}
