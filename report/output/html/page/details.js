// What the page says of one mark of a chart, in its tooltip or below the chart.
import { element } from "./dom.js";
import {
  bytesText,
  countText,
  directionText,
  momentText,
  percentText,
  timeText,
} from "./format.js";
import { SEVERAL, isSolid } from "./marks.js";
/** @import { Child } from "./dom.js" */
/** @import { Charts, Lane, Mark } from "./types.js" */

/** @param {Charts} charts @param {number} number @param {string} lead */
function lineText(charts, number, lead) {
  if (number === SEVERAL) return `${lead}several lines`;
  return (
    charts.texts[number] && element("span", "", lead, element("code", "", charts.texts[number]))
  );
}

/** @param {Mark} mark @param {boolean} isCopy */
function timesText(mark, isCopy) {
  const length = timeText(mark.end - mark.start);
  const start = momentText(mark.start, Math.max(mark.end - mark.start, 1000) / 10, mark.end);
  if (mark.count === 1) return mark.busy ? `${length}, at ${start}` : `At ${start}`;
  return isCopy && isSolid(mark)
    ? `${countText(mark.count)} copies together, ${length}, at ${start}`
    : `${countText(mark.count)} events, busy for ${timeText(mark.busy)} of ${length}, from ${start}`;
}

/** The site of a fault or a migration is its allocation's. A CPU fault's name is its own line.
 * @param {Charts} charts @param {string} category @param {Mark} mark */
function describePaging(charts, category, mark) {
  const isOnCpu = category === "cpu-fault";
  return [
    [directionText(category), !isOnCpu && charts.texts[mark.name]].filter(Boolean).join(" · "),
    timesText(mark, false),
    mark.amount > 0 && bytesText(mark.amount),
    isOnCpu &&
      (lineText(charts, mark.name, "Faulted at ") || "The line that faulted is not known."),
    lineText(charts, mark.site, "In memory allocated at "),
  ];
}

/** The first line is the heading.
 * @param {Charts} charts @param {Lane} lane @param {string} category @param {Mark} mark
 * @returns {Child[]} */
export function describeMark(charts, lane, category, mark) {
  const name = charts.texts[mark.name];
  switch (lane.kind) {
    case "memory":
      return [`${bytesText(mark.amount)} of ${category} memory in use`];
    case "steps":
      return [lane.title, `${countText(mark.count)} steps of ${timeText(mark.busy / mark.count)}`];
    case "gaps":
      return [
        `Gap: ${category}`,
        timesText(mark, false),
        `For ${percentText(mark.amount / mark.busy)} of it, ${charts.causes[category]}.`,
        lineText(charts, mark.site, "Before the copy at "),
      ];
    case "faults":
    case "migrations":
      return describePaging(charts, category, mark);
    case "site":
      if (category !== "call") return describePaging(charts, category, mark);
  }
  return [
    [directionText(name), category].filter(Boolean).join(" · "),
    lane.kind === "overview" && lane.title,
    timesText(mark, directionText(name) !== name),
    mark.amount > 0 && bytesText(mark.amount),
    lineText(charts, mark.site, ""),
  ];
}
