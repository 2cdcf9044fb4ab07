// The evidence that is best read as rows.
import { element, section } from "./dom.js";
import {
  bytesText,
  costPartText,
  countText,
  directionText,
  percentText,
  rateText,
  timeText,
} from "./format.js";
import { swatch } from "./palette.js";
/** @import { Child } from "./dom.js" */
/** @import { Result, Site } from "./types.js" */

/** As many as there are causes of gaps. */
const OPEN_ROWS = 12;

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[string, (row: Row) => Child, string?][]} columns heading, cell, and class if not a figure
 * @param {number} length of the list, before it was cut to fit the page
 */
function tableCard(rows, columns, length = rows.length) {
  if (!rows.length) return null;
  const headings = columns.map(([title, , kind]) => element("th", kind ?? "figure", title));
  const lines = rows.map((row, index) => {
    const cells = columns.map(([, cell, kind]) => element("td", kind ?? "figure", cell(row)));
    return element("tr", index < OPEN_ROWS ? "" : "further", ...cells);
  });
  return element(
    "div",
    "card table",
    element(
      "table",
      "",
      element("thead", "", element("tr", "", ...headings)),
      element("tbody", "", ...lines),
    ),
    rows.length > OPEN_ROWS &&
      element("details", "", element("summary", "", `${rows.length - OPEN_ROWS} more`)),
    length > rows.length && element("p", "status", `The JSON report has all ${countText(length)}.`),
  );
}

/** @param {{site: ?Site, label?: string}} row */
function siteCell({ site, label }) {
  return element("code", "", label ?? site?.label ?? "(not known)");
}

/** @param {number} share @param {HTMLElement} bar */
function meter(share, bar = element("span", "stretch plain")) {
  bar.style.width = `${100 * Math.min(share, 1)}%`;
  return element("span", "meter", bar);
}

/** @param {Result} result */
export function transfersTable({ transfers }) {
  return tableCard(transfers, [
    ["Direction", (row) => directionText(row.direction), "name"],
    ["Memory", (row) => `${row.src_kind} to ${row.dst_kind}`, "name"],
    ["Copies", (row) => countText(row.count)],
    ["Bytes", (row) => bytesText(row.bytes)],
    ["Time", (row) => timeText(row.time_ns)],
    ["Achieved", (row) => rateText(row.achieved_bytes_per_s)],
    ["Attainable", (row) => rateText(row.attainable_bytes_per_s)],
    ["Share", (row) => (row.percent === null ? "–" : percentText(row.percent / 100))],
    ["", (row) => row.percent !== null && meter(row.percent / 100), "gauge"],
  ]);
}

/** @param {Result} result */
export function gapsSection({ gaps, charts }) {
  const causes = Object.entries(gaps.by_cause).filter(([, ns]) => ns > 0);
  if (!causes.length) return null;
  causes.sort((a, b) => b[1] - a[1]);
  return section(
    "gaps",
    "Gaps",
    `Between one transfer and the next: ${timeText(gaps.total_ns)} in all, by cause.`,
    tableCard(causes, [
      ["Cause", ([name]) => element("span", "key", swatch(name), name), "name"],
      ["Time", ([, ns]) => timeText(ns)],
      ["Share", ([, ns]) => percentText(ns / gaps.total_ns)],
      ["", ([name, ns]) => meter(ns / gaps.total_ns, swatch(name, "stretch")), "gauge wide"],
      ["Meaning", ([name]) => charts.causes[name], "remark"],
    ]),
  );
}

/** @param {Result} result @param {?HTMLElement} chart */
export function memorySection({ allocations, managed, lengths }, chart) {
  if (!chart && !allocations.sites.length) return null;
  return section(
    "memory",
    "Memory",
    "Bytes in use and managed migrations, over the same stretch as the timeline.",
    chart && element("div", "card", chart),
    tableCard(
      managed,
      [
        ["Managed allocation", siteCell, ""],
        ["Size", (row) => bytesText(row.bytes)],
        ["CPU faults", (row) => countText(row.cpu_faults)],
        ["GPU fault groups", (row) => countText(row.gpu_fault_groups)],
        ["To the GPU", (row) => bytesText(row.h2d_bytes)],
        ["To the host", (row) => bytesText(row.d2h_bytes)],
        ["Stalls", (row) => timeText(row.stall_ns)],
        ["What happened", (row) => row.summary, "remark"],
      ],
      lengths.managed,
    ),
    tableCard(allocations.sites, [
      ["Allocated at", siteCell, ""],
      ["Kind", (row) => row.kind, "name"],
      ["Calls", (row) => countText(row.count)],
      ["Peak", (row) => bytesText(row.peak_bytes)],
      ["Never freed", (row) => (row.never_freed_bytes ? bytesText(row.never_freed_bytes) : "–")],
    ]),
  );
}

/** @param {Result} result @param {HTMLElement} chart */
export function ranksSection({ processes, lengths }, chart) {
  if (processes.length < 2) return null;
  const rows = [...processes].sort((a, b) => (b.cost_ns ?? 0) - (a.cost_ns ?? 0));
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  return section(
    "ranks",
    "Ranks",
    "Each process's copies and kernels, over the same stretch as the timeline.",
    !chart.hidden && element("div", "card", chart),
    tableCard(
      rows,
      [
        ["Rank", (row) => String(row.rank ?? "–"), "name"],
        ["Pid", (row) => String(row.pid), "name"],
        ["Host", (row) => row.host, ""],
        ["GPU", (row) => row.devices.map((use) => use.device).join(", "), "name"],
        ["Copies", (row) => countText(sum(row.devices.map((use) => use.copies)))],
        ["Bytes", (row) => bytesText(sum(row.devices.map((use) => use.bytes)))],
        ["Ran", (row) => timeText(row.wall_ns)],
        ["Held up", (row) => timeText(row.cost_ns)],
        ["Saving", (row) => timeText(row.saving_ns)],
      ],
      lengths.processes,
    ),
  );
}

/** @param {Result} result */
export function sitesSection({ sites, waiting, checked, lengths }) {
  if (!sites.length) return null;
  const dearestNs = sites[0].cost_ns || 1;
  return section(
    "sites",
    "Sites",
    "The lines that move or allocate memory, and those that were checked and can stay.",
    tableCard(
      sites,
      [
        ["Site", siteCell, ""],
        ["Copies", (row) => (row.copies ? countText(row.copies) : "–")],
        ["Bytes", (row) => (row.copies ? bytesText(row.bytes) : "–")],
        ["Held up", (row) => timeText(row.cost_ns)],
        ["Mostly", (row) => (row.main_cost ? costPartText(row.main_cost) : "–"), ""],
        ["", (row) => meter((row.cost_ns ?? 0) / dearestNs), "gauge"],
      ],
      lengths.sites,
    ),
    tableCard(
      waiting,
      [
        ["Waiting for a kernel, not slow", siteCell, ""],
        ["Kernel", (row) => element("code", "", row.kernel), ""],
        ["Waiting", (row) => timeText(row.wait_ns)],
        ["Copying", (row) => timeText(row.copy_ns)],
      ],
      lengths.waiting,
    ),
    tableCard(
      checked,
      [
        ["Not worth changing", siteCell, ""],
        ["Rule", (row) => row.rule, "name"],
        ["Why", (row) => row.text, "remark"],
      ],
      lengths.checked,
    ),
  );
}
