// Tables of many rows, shown a page at a time.

import { make } from "./dom.js";

const PAGE = 100;

export const clipped = (text) => make("span", { className: "clipped", dir: "auto" }, text?.slice(0, 400));

export function table(headings, rows) {
  const head = make("tr", {}, headings.map((words) => make("th", { scope: "col" }, words)));
  const body = rows.map((cells) => make("tr", {}, cells.map((cell) => make("td", {}, cell))));
  const whole = make("table", { className: "table" }, make("thead", {}, head), make("tbody", {}, body));
  return make("div", { className: "sideways", tabIndex: 0, role: "group", ariaLabel: "Table" }, whole);
}

/** `filters` maps a name to a test of a row. `fill` may be called again: the filter and the pages shown stay. */
export function filteredTable(headings, cellsOf, filters) {
  let rows = [];
  let shown = PAGE;
  const choice = make("select", { ariaLabel: "Rows to show" }, Object.keys(filters).map((name) => new Option(name)));
  const [count, place, more] = [make("span", { className: "note" }), make("div"), make("button", {}, "Show more")];
  const fill = (given) => {
    const kept = (rows = given).filter(filters[choice.value]);
    count.textContent = `${Math.min(shown, kept.length)} of ${kept.length} shown`;
    more.hidden = kept.length <= shown;
    place.replaceChildren(table(headings, kept.slice(0, shown).map(cellsOf)));
  };
  choice.onchange = () => fill(rows);
  more.onclick = () => {
    shown += PAGE;
    fill(rows);
  };
  return { element: make("div", {}, make("p", { className: "filters" }, choice, count), place, more), fill };
}
