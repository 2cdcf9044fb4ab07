// The time between transfers: by cause, the largest gaps, and where the host spent it.
import { element, section } from "./dom.js";
import { momentText, percentText, timeText } from "./format.js";
import { swatch } from "./palette.js";
import { figures, meter, places, tableCard, words } from "./table.js";
/** @import { Timeline } from "./timeline.js" */
/** @import { Gap, Result } from "./types.js" */

const OPEN_GAPS = 6;

/** @param {Record<string, number>} byCause */
function largestFirst(byCause) {
  return Object.entries(byCause)
    .filter(([, ns]) => ns > 0)
    .sort((a, b) => b[1] - a[1]);
}

/** @param {Gap} gap */
export function causesOf({ by_cause, host_line }) {
  return element(
    "span",
    "keys causes",
    ...largestFirst(by_cause).map(([name, ns]) =>
      element("span", "key", swatch(name), `${name} ${timeText(ns)}`),
    ),
    host_line &&
      element(
        "span",
        "sampled",
        `${timeText(host_line.host_ns)} of the host's at `,
        element("code", "", host_line.label),
      ),
  );
}

/** @param {Gap} gap */
function endsOf({ previous_label, next_label }) {
  const end = (/** @type {string} */ word, /** @type {?string} */ label) =>
    element("div", "", element("span", "word", word), element("code", "", label ?? "(not known)"));
  return element("div", "", end("from ", previous_label), end("to ", next_label));
}

/** @param {Result} result @param {Timeline} timeline */
function largestGaps({ gaps: { largest }, lengths }, timeline) {
  const latest = Math.max(...largest.map((gap) => gap.start_ns));
  return tableCard(
    largest,
    [
      figures("Largest gaps", (gap) => gap.gap_ns, timeText),
      figures(
        "At",
        (gap) => gap.start_ns,
        (ns) => momentText(ns ?? 0, Math.max(latest / 1e4, 1), latest),
      ),
      lengths.processes > 1 && words("Process", (gap) => timeline.nameOf(gap.process)),
      largest.some((gap) => gap.device) && words("GPU", (gap) => String(gap.device)),
      {
        title: "Between the copies",
        kind: "ends",
        key: (gap) => gap.next_label,
        cell: endsOf,
      },
      { title: "Causes", kind: "shares", key: (gap) => gap.cause, cell: causesOf },
    ],
    {
      open: OPEN_GAPS,
      show: (gap) => timeline.show({ kind: "gap", position: largest.indexOf(gap) }),
    },
  );
}

/** @param {Result} result @param {Timeline} timeline */
export function gapsSection(result, timeline) {
  const { gaps, charts } = result;
  const causes = largestFirst(gaps.by_cause);
  if (!causes.length) return null;
  const shareOf = (/** @type {number} */ whole) => (/** @type {?number} */ ns) =>
    percentText((ns ?? 0) / whole);
  return section(
    "gaps",
    "Gaps",
    `Between one transfer and the next: ${timeText(gaps.total_ns)} in all. Click a gap to see it on the timeline.`,
    tableCard(causes, [
      {
        title: "Cause",
        kind: "name",
        key: ([name]) => name,
        cell: ([name]) => element("span", "key", swatch(name), name),
      },
      figures("Time", ([, ns]) => ns, timeText),
      figures("Share", ([, ns]) => ns, shareOf(gaps.total_ns)),
      {
        title: "",
        kind: "gauge wide",
        cell: ([name, ns]) => meter(ns / gaps.total_ns, swatch(name, "stretch")),
      },
      words("Meaning", ([name]) => charts.causes[name], "remark"),
    ]),
    largestGaps(result, timeline),
    tableCard(gaps.host_lines ?? [], [
      places("Python's main thread was at"),
      figures("Time", (row) => row.host_ns, timeText),
      figures("Of the host's", (row) => row.host_ns, shareOf(gaps.by_cause.host || Infinity)),
    ]),
  );
}
