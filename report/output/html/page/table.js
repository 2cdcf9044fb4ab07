// A table that sorts by any column, and says when some of its columns are out of sight.
import { button, element, fill } from "./dom.js";
import { countText } from "./format.js";
/** @import { Child } from "./dom.js" */
/** @import { Site } from "./types.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} kind its class
 * @property {(row: Row) => number | string | null} [key] to sort by
 */

/** As many as there are causes of gaps. */
const OPEN_ROWS = 12;

/** @template Row @param {string} title @param {(row: Row) => ?number} key
 * @param {(value: ?number) => string} format @returns {Column<Row>} */
export function figures(title, key, format) {
  return { title, key, kind: "figure", cell: (row) => format(key(row)) };
}

/** @template Row @param {string} title @param {(row: Row) => ?string} key @returns {Column<Row>} */
export function words(title, key, kind = "name") {
  return { title, key, kind, cell: (row) => key(row) ?? "–" };
}

/** @template Row @param {string} title @param {(row: Row) => ?string | undefined} name
 * @returns {Column<Row>} */
export function names(title, name) {
  const key = (/** @type {Row} */ row) => name(row) ?? null;
  return { title, key, kind: "", cell: (row) => element("code", "", key(row) ?? "–") };
}

/** A site, and the library's line after it.
 * @template {{site: ?Site, label?: string}} Row @param {string} title @returns {Column<Row>} */
export function places(title) {
  return names(title, (row) => row.label ?? row.site?.label ?? "(not known)");
}

/** @param {number} share @param {HTMLElement} bar */
export function meter(share, bar = element("span", "stretch plain")) {
  bar.style.width = `${100 * Math.min(share, 1)}%`;
  return element("span", "meter", bar);
}

/** What is not known comes last, in either direction.
 * @param {number | string | null} a @param {number | string | null} b @param {number} sign */
function compareKeys(a, b, sign) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (typeof a === "number" && typeof b === "number") return sign * (a - b);
  return sign * String(a).localeCompare(String(b), "en", { numeric: true });
}

/** @param {HTMLElement} scroller @param {HTMLElement[]} headings */
function overflowHint(scroller, headings) {
  const hint = element("p", "status hint");
  const update = () => {
    const { left, right } = scroller.getBoundingClientRect();
    const cut = headings.filter((heading) => heading.getBoundingClientRect().right > right + 1);
    const titles = cut.map((heading) => heading.textContent).filter(Boolean);
    const hasLeft = headings[0].getBoundingClientRect().left < left - 1;
    hint.hidden = scroller.scrollWidth <= scroller.clientWidth;
    hint.textContent = titles.length ? `Scroll for ${titles.join(", ")} →` : "← Scroll back";
    scroller.classList.toggle("cut-right", cut.length > 0);
    scroller.classList.toggle("cut-left", hasLeft);
  };
  scroller.addEventListener("scroll", update);
  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  for (const node of [scroller, ...headings]) observer.observe(node);
  return hint;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(Column<Row> | false)[]} wanted
 * @param {{length?: number, open?: number, show?: (row: Row) => void}} options the list's length
 *   before it was cut to fit the page, the rows shown at first, and what a click on a row does
 */
export function tableCard(rows, wanted, { length = rows.length, open = OPEN_ROWS, show } = {}) {
  if (!rows.length) return null;
  const columns = wanted.filter((column) => column !== false);
  const lines = rows.map((row) => {
    const cells = columns.map(({ cell, kind }) => element("td", kind, cell(row)));
    const line = element("tr", show ? "live" : "", ...cells);
    if (!show) return { row, line };
    // The button is for the keyboard. Its click reaches the row.
    line.append(
      element(
        "td",
        "action",
        button("Show", () => {}, "Show on timeline"),
      ),
    );
    line.addEventListener("click", ({ target }) => {
      if (getSelection()?.isCollapsed || target instanceof HTMLButtonElement) show(row);
    });
    return { row, line };
  });
  const body = element("tbody");
  const arrange = () =>
    lines.forEach(({ line }, position) => {
      line.classList.toggle("further", position >= open);
      body.append(line);
    });
  arrange();
  const headings = columns.map(({ title, kind, key }) => {
    const heading = element("th", kind, title);
    if (!key || rows.length < 2) return heading;
    const sort = () => {
      const before = heading.getAttribute("aria-sort");
      const ascends = before ? before === "descending" : kind !== "figure";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      lines.sort((a, b) => compareKeys(key(a.row), key(b.row), ascends ? 1 : -1));
      arrange();
    };
    fill(heading, [button(title, sort)]);
    return heading;
  });
  if (show) headings.push(element("th"));
  const head = element("thead", "", element("tr", "", ...headings));
  const scroller = element("div", "scroller", element("table", "", head, body));
  return element(
    "div",
    "card table",
    overflowHint(scroller, headings),
    scroller,
    rows.length > open &&
      element("details", "", element("summary", "", `${rows.length - open} more`)),
    length > rows.length && element("p", "status", `The JSON report has all ${countText(length)}.`),
  );
}
