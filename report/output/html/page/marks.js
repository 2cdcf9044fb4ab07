// Unpacks lanes, and finds things in them.
/** @import { Lane, Mark, PackedLane, Span } from "./types.js" */

export const SEVERAL = 1;
const FIELDS = 7;

/** @param {PackedLane} lane @returns {Lane} */
export function unpackLane(lane) {
  const series = lane.series.map(({ category, marks: numbers }) => {
    /** @type {Mark[]} */
    const marks = [];
    for (let at = 0, start = 0; at < numbers.length; at += FIELDS) {
      const [step, length, idle, count, amount, site, name] = numbers.slice(at, at + FIELDS);
      start += step;
      marks.push({ start, end: start + length, busy: length - idle, count, amount, site, name });
    }
    return { category, marks };
  });
  return { ...lane, series };
}

/** @param {Mark} mark @param {Span} span */
export function isWithin(mark, span) {
  return mark.end >= span.from && mark.start <= span.to;
}

/** One event, or the copies of a batch, as opposed to merged events with pauses between them.
 * @param {Mark} mark */
export function isSolid(mark) {
  return mark.count === 1 || mark.busy === mark.end - mark.start;
}

/** @param {Lane[]} lanes @param {string[]} kinds */
export function ofKinds(lanes, kinds) {
  return lanes.filter((lane) => kinds.includes(lane.kind));
}

/** @param {Lane[]} lanes */
export function marksOf(lanes) {
  return lanes.flatMap((lane) => lane.series.flatMap((series) => series.marks));
}

/** @param {Mark[]} marks @returns {?Span} */
export function extentOf(marks) {
  const span = { from: Infinity, to: -Infinity };
  for (const mark of marks) {
    span.from = Math.min(span.from, mark.start);
    span.to = Math.max(span.to, mark.end);
  }
  return marks.length ? span : null;
}

/** The mark at a time, or the nearest within `reach`, of those in view.
 * @param {Lane} lane @param {number} ns @param {number} reach @param {Span} view */
export function markAt(lane, ns, reach, view) {
  let found = null;
  for (const { category, marks } of lane.series) {
    for (const mark of marks) {
      if (!isWithin(mark, view)) continue;
      const distance = Math.max(mark.start - ns, ns - mark.end, 0);
      if (distance > reach || (found && distance === reach && mark.busy <= found.mark.busy))
        continue;
      reach = distance;
      found = { category, mark };
    }
  }
  return found;
}
