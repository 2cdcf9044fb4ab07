// The answer: what the trace lacks, the verdict, and where the run's time went.
import { button, element, richText, sentence } from "./dom.js";
import { bytesText, costPartText, countText, percentText, timeText } from "./format.js";
import { swatch } from "./palette.js";
/** @import { Timeline } from "./timeline.js" */
/** @import { Result } from "./types.js" */

/** @param {string} name @param {string} value @param {string} remark */
function tile(name, value, remark) {
  return element(
    "div",
    "",
    element("dt", "", name),
    element("dd", "", value, element("small", "", remark)),
  );
}

/** @param {number} wallNs @param {number} costNs @param {number} savingNs
 * @param {number} tracerNs */
function runBar(wallNs, costNs, savingNs, tracerNs) {
  const parts = [
    { ns: savingNs, name: "the fixes would save", look: "pageable" },
    { ns: costNs - savingNs, name: savingNs ? "other memory cost" : "memory cost", look: "pinned" },
    { ns: wallNs - costNs - tracerNs, name: "everything else", look: "" },
    { ns: Math.min(tracerNs, wallNs - costNs), name: "tracing", look: "profiler" },
  ].filter((part) => part.ns > 0);
  const paint = (/** @type {string} */ look, /** @type {string} */ className) =>
    look ? swatch(look, className) : element("span", `${className} rest`);
  const stretches = parts.map(({ ns, look }) => {
    const stretch = paint(look, "stretch");
    stretch.style.flexGrow = String(ns / wallNs);
    return stretch;
  });
  const keys = parts.map(({ ns, name, look }) =>
    element("span", "key", paint(look, "swatch"), `${name} ${timeText(ns)}`),
  );
  return element(
    "div",
    "run",
    element("div", "whole", ...stretches),
    element("div", "keys", ...keys),
  );
}

/** @param {Result["totals"]} totals */
function costParts(totals) {
  const parts = Object.entries(totals)
    .flatMap(([key, ns]) => (key.endsWith("_cost_ns") && ns ? [{ key, ns }] : []))
    .sort((a, b) => b.ns - a.ns)
    .map(({ key, ns }) => `${costPartText(key.replace("_cost_ns", ""))} ${timeText(ns)}`);
  return parts.length > 0 && element("p", "costs", `Held up by: ${parts.join(" · ")}`);
}

/** Keeps each figure on one line with its unit. @param {string} verdict */
function headline(verdict) {
  const parts = verdict.split(/(\d[\d.]* (?:[num]?s|h)\b)/);
  return element(
    "h1",
    "",
    ...parts.map((part, at) => (at % 2 ? element("span", "figure", part) : richText(part))),
  );
}

/** @param {Result} result @param {Timeline} timeline */
function steadyLine({ steady, lengths }, timeline) {
  if (!steady) return null;
  const { steps, step_ns, start_ns, end_ns, gpu_busy, process } = steady;
  return element(
    "p",
    "costs steady",
    `Steady state, as traced${lengths.processes > 1 ? ` in ${timeline.nameOf(process)}` : ""}: `,
    `${countText(steps)} steps of ${timeText(step_ns)} from ${timeText(start_ns)} to ${timeText(end_ns)}`,
    gpu_busy === null ? ". " : `, with the GPU ${Math.round(100 * gpu_busy)}% busy. `,
    button("Show the step", () => timeline.show({ kind: "step", position: 0 })),
  );
}

/** @param {Timeline} timeline */
function slowRankLine(timeline) {
  const slow = timeline.processes.find((process) => process.slow);
  if (!slow) return null;
  return element(
    "p",
    "costs slow",
    element("b", "", `Rank ${slow.rank} is the slow one: `),
    `moving memory held it up for ${timeText(slow.cost_ns)}. `,
    button(`Show rank ${slow.rank}`, () => timeline.showProcess(slow.index)),
  );
}

/** @param {Result} result @param {Timeline} timeline */
export function verdictSection(result, timeline) {
  const { filter, alerts, verdict, totals, managed, lengths } = result;
  const { wall_ns, cost_ns, saving_ns, bound_ns } = totals;
  const onlyBound = !saving_ns && !!bound_ns;
  const savingNs = onlyBound ? bound_ns : saving_ns;
  const processes = lengths.processes > 1 ? `${countText(lengths.processes)} processes` : "";
  const worked = totals.active_ns ? `${timeText(totals.active_ns)} with CUDA` : "";
  const migratedBytes = managed.reduce(
    (sum, row) => sum + (row.h2d_bytes ?? 0) + (row.d2h_bytes ?? 0),
    0,
  );
  const node = element(
    "section",
    "",
    filter && element("p", "alert filter", filter.text),
    ...alerts.map((alert) => Object.assign(sentence(alert, "alert"), { role: "alert" })),
    headline(verdict),
    element(
      "dl",
      "tiles",
      tile("Ran", timeText(wall_ns), [worked, processes].filter(Boolean).join(", ")),
      tile("Held up by memory", timeText(cost_ns), cost_ns === null ? "not known" : ""),
      tile(
        onlyBound ? "Fixes save up to" : "Fixes would save",
        savingNs === 0 ? "nothing" : timeText(savingNs),
        savingNs === null
          ? "needs a reference"
          : saving_ns && cost_ns
            ? `${percentText(saving_ns / cost_ns)} of that`
            : "",
      ),
      migratedBytes > 0 &&
        managed.length === lengths.managed &&
        tile("Migrated", bytesText(migratedBytes), "managed memory"),
      (!migratedBytes || !!totals.copies) &&
        tile(
          "Copied",
          bytesText(totals.bytes),
          `in ${countText(totals.copies)} cop${totals.copies === 1 ? "y" : "ies"}`,
        ),
    ),
    !!wall_ns &&
      cost_ns !== null &&
      runBar(wall_ns, cost_ns, saving_ns ?? 0, totals.tracer_ns ?? 0),
    costParts(totals),
    steadyLine(result, timeline),
    slowRankLine(timeline),
  );
  node.id = "verdict";
  return node;
}
