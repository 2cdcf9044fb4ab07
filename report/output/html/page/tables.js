// The sections that are mostly rows: transfers, memory, ranks and sites.
import { element, richText, section } from "./dom.js";
import {
  bytesText,
  costPartText,
  countText,
  directionText,
  percentText,
  rateText,
  timeText,
} from "./format.js";
import { figures, meter, names, places, tableCard, words } from "./table.js";
/** @import { Timeline } from "./timeline.js" */
/** @import { Result } from "./types.js" */

/** @param {Result} result */
export function transfersTable({ transfers }) {
  return tableCard(transfers, [
    words("Direction", (row) => directionText(row.direction)),
    words("Memory", (row) => `${row.src_kind} to ${row.dst_kind}`),
    figures("Copies", (row) => row.count, countText),
    figures("Bytes", (row) => row.bytes, bytesText),
    figures("Time", (row) => row.time_ns, timeText),
    figures("Achieved", (row) => row.achieved_bytes_per_s, rateText),
    figures("Attainable", (row) => row.attainable_bytes_per_s, rateText),
    figures(
      "Share",
      (row) => row.percent,
      (percent) => (percent === null ? "–" : percentText(percent / 100)),
    ),
    { title: "", kind: "gauge", cell: (row) => row.percent !== null && meter(row.percent / 100) },
  ]);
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
        places("Managed allocation"),
        figures("Size", (row) => row.bytes, bytesText),
        figures("CPU faults", (row) => row.cpu_faults, countText),
        figures("GPU fault groups", (row) => row.gpu_fault_groups, countText),
        figures("To the GPU", (row) => row.h2d_bytes, bytesText),
        figures("To the host", (row) => row.d2h_bytes, bytesText),
        figures("Stalls", (row) => row.stall_ns, timeText),
        { title: "What happened", kind: "remark", cell: (row) => richText(row.summary) },
      ],
      { length: lengths.managed },
    ),
    tableCard(allocations.sites, [
      places("Allocated at"),
      words("Kind", (row) => row.kind),
      figures("Calls", (row) => row.count, countText),
      figures("Peak", (row) => row.peak_bytes, bytesText),
      figures("Never freed", (row) => row.never_freed_bytes || null, bytesText),
    ]),
  );
}

/** @param {Result} result @param {Timeline} timeline */
export function ranksSection({ processes, lengths }, timeline) {
  if (processes.length < 2) return null;
  const chart = timeline.ranks.node;
  const rows = [...processes].sort((a, b) => (b.cost_ns ?? 0) - (a.cost_ns ?? 0));
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  return section(
    "ranks",
    "Ranks",
    "Each process's copies and kernels, over the same stretch as the timeline. Click a row to see it there.",
    !chart.hidden && element("div", "card", chart),
    tableCard(
      rows,
      [
        {
          title: "Rank",
          kind: "name",
          key: (row) => row.rank,
          cell: (row) =>
            element(
              "span",
              "",
              String(row.rank ?? "–"),
              row.slow && element("span", "tag warm", "slow"),
            ),
        },
        figures("Held up", (row) => row.cost_ns, timeText),
        figures("Saving", (row) => row.saving_ns, timeText),
        figures("Ran", (row) => row.wall_ns, timeText),
        figures("Copies", (row) => sum(row.devices.map((use) => use.copies)), countText),
        figures("Bytes", (row) => sum(row.devices.map((use) => use.bytes)), bytesText),
        words("GPU", (row) => row.devices.map((use) => use.device).join(", ")),
        words("Host", (row) => row.host, "host"),
        words("Pid", (row) => String(row.pid)),
      ],
      { length: lengths.processes, show: (row) => timeline.showProcess(processes.indexOf(row)) },
    ),
  );
}

/** @param {Result} result */
export function sitesSection({ sites, one_time_costs, waiting, checked, lengths }) {
  if (!sites.length) return null;
  const dearestNs = sites[0].cost_ns || 1;
  return section(
    "sites",
    "Sites",
    "The lines that move or allocate memory, and those that were checked and can stay.",
    tableCard(
      sites,
      [
        places("Site"),
        figures("Held up", (row) => row.cost_ns, timeText),
        figures("Copies", (row) => row.copies || null, countText),
        figures("Bytes", (row) => (row.copies ? row.bytes : null), bytesText),
        words("Mostly", (row) => row.main_cost && costPartText(row.main_cost)),
        { title: "", kind: "gauge", cell: (row) => meter((row.cost_ns ?? 0) / dearestNs) },
      ],
      { length: lengths.sites },
    ),
    tableCard(
      one_time_costs,
      [
        places("One-time costs, outside the steps"),
        figures("In all", (row) => row.total_ns, timeText),
        figures("Copying, allocating", (row) => row.memory_ns, timeText),
        figures("Loading code", (row) => row.loading_ns, timeText),
      ],
      { length: lengths.one_time_costs },
    ),
    tableCard(
      waiting,
      [
        places("Waiting for a kernel, not slow"),
        names("Kernel", (row) => row.kernel),
        figures("Waiting", (row) => row.wait_ns, timeText),
        figures("Copying", (row) => row.copy_ns, timeText),
      ],
      { length: lengths.waiting },
    ),
    tableCard(
      checked,
      [
        places("Not worth changing"),
        words("Rule", (row) => row.rule),
        { title: "Why", kind: "remark", cell: (row) => richText(row.text) },
      ],
      { length: lengths.checked },
    ),
  );
}
