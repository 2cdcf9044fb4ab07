// What the timeline can be asked to show: a finding, a gap, a line that waited, or the step.
import { element } from "./dom.js";
import { countText, timeText } from "./format.js";
import { causesOf } from "./gaps.js";
import { extentOf, marksOf, ofKinds } from "./marks.js";
/** @import { Child } from "./dom.js" */
/** @import { Lane, Mark, Result, Span } from "./types.js" */

/**
 * @typedef {"finding" | "gap" | "wait" | "step"} FocusKind
 * @typedef {{kind: FocusKind, position: number}} Focus the position counts from 0, in its list
 *
 * @typedef {object} Sight how a focus looks in one process
 * @property {string} title
 * @property {Child[]} caption
 * @property {number} [process] the one that shows it best
 * @property {?Span} span to move the view to; null if this process has nothing of it
 * @property {number[]} [sites] the numbers of the labels whose marks stand out
 * @property {Lane} [lane] of its own, above the others
 * @property {Span} [band] a stretch that stands out
 */

/** Enough of a finding's calls to show their rhythm, and few enough to read each. */
const CALLS_SHOWN = 5;
/** Merged calls have nothing to read, and would only look coarse from close by. */
const MERGED_MARKS_SHOWN = 400;
const STEPS_SHOWN = 3;

/** @param {?Span} span @param {number} share of it, added on each side */
function widened(span, share) {
  const margin = span ? share * (span.to - span.from) : 0;
  return span && { from: span.from - margin, to: span.to + margin };
}

/** A few marks from the middle. @param {Mark[]} marks */
function sampleOf(marks) {
  const count = marks[marks.length >> 1]?.count > 1 ? MERGED_MARKS_SHOWN : CALLS_SHOWN;
  const first = Math.max((marks.length - count) >> 1, 0);
  return marks.slice(first, first + count);
}

/** @param {Result} result @param {number} position @param {Lane[]} lanes @returns {?Sight} */
function findingSight({ findings }, position, lanes) {
  const finding = findings[position];
  if (!finding) return null;
  const title = `${position + 1}. ${finding.rule}`;
  const marked = lanes.filter((lane) => lane.findings?.includes(position));
  const sites = marked.map((lane) => lane.site ?? 0);
  const paging = marksOf(ofKinds(lanes, ["faults", "migrations"])).filter(({ site }) =>
    sites.includes(site),
  );
  // Paging comes in bursts of many events, so a few of them would show no rhythm.
  const shown =
    finding.rule.startsWith("managed-") && paging.length
      ? paging
      : sampleOf(marksOf(marked).sort((a, b) => a.start - b.start));
  const series = marked.flatMap((lane) => lane.series);
  return {
    title,
    caption: [element("code", "", finding.label)],
    process: finding.process,
    span: widened(extentOf(shown), shown.length > 2 ? 0.04 : 0.25),
    sites,
    lane: marked.length ? { kind: "site", title, series } : undefined,
  };
}

/** @param {Result} result @param {number} position @param {Lane[]} _ @param {number} process
 * @returns {?Sight} */
function gapSight({ gaps }, position, _, process) {
  const gap = gaps.largest[position];
  if (!gap) return null;
  const band = { from: gap.start_ns, to: gap.start_ns + gap.gap_ns };
  return {
    title: `Gap of ${timeText(gap.gap_ns)} on GPU ${gap.device}`,
    caption: [causesOf(gap)],
    process: gap.process,
    span: process === gap.process ? widened(band, 0.15) : null,
    band: process === gap.process ? band : undefined,
  };
}

/** @param {Result} result @param {number} position @param {Lane[]} lanes @returns {?Sight} */
function waitSight({ waits, charts }, position, lanes) {
  const line = waits.lines[position];
  if (!line) return null;
  const sites = charts.texts.flatMap((text, number) => (text === line.label ? [number] : []));
  const threads = ofKinds(lanes, ["thread"]).flatMap((lane) => lane.series);
  const own = (/** @type {Lane["series"]} */ series) =>
    series.flatMap(({ marks }) => marks.filter(({ site }) => sites.includes(site)));
  const waiting = own(threads.filter(({ category }) => category === "waiting"));
  const calls = waiting.length ? waiting : own(threads);
  const [longest] = calls.sort((a, b) => b.busy / b.count - a.busy / a.count);
  return {
    title: "Waits",
    caption: [element("code", "", line.label)],
    span: longest ? widened(extentOf([longest]), 1) : null,
    sites,
  };
}

/** @param {Result} result @param {number} position @param {Lane[]} _ @param {number} process
 * @returns {?Sight} */
function stepSight({ steady }, position, _, process) {
  if (!steady || position) return null;
  const middle = (steady.start_ns + steady.end_ns) / 2;
  const reach = (STEPS_SHOWN * steady.step_ns) / 2;
  return {
    title: "The repeating step",
    caption: [`${countText(steady.steps)} times, ${timeText(steady.step_ns)} on average`],
    process: steady.process,
    span: process === steady.process ? { from: middle - reach, to: middle + reach } : null,
  };
}

export const SIGHTS = { finding: findingSight, gap: gapSight, wait: waitSight, step: stepSight };

/** The steady state, as a lane of one mark. @param {NonNullable<Result["steady"]>} steady
 * @returns {Lane} */
export function steadyLane({ start_ns: start, end_ns: end, steps }) {
  const marks = [{ start, end, busy: end - start, count: steps, amount: 0, site: 0, name: 0 }];
  return { kind: "steps", title: "Steady state", series: [{ category: "steps", marks }] };
}
